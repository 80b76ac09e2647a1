//! `papirus topdown`: where a program's issue slots went.

use std::process::ExitCode;

use anyhow::Result;
use itertools::chain;
use papirus::analysis::{self, Analysis, CoreShares};
use papirus::events::{CoreType, core_types};
use papirus::metrics::{Combine, Metric, Rating};
use papirus::tables::{Accuracy, Share};
use papirus::{Event, Reading, Value, machine};

use crate::choice::usable;
use crate::output::{Cell, OutputArgs, Owner, Page, Render, Table, Tone};
use crate::saved::{Measured, Quantity, Run, TopDown, TopDownCore, TopDownShare};
use crate::subject::{self, Subject};
use crate::values::{self, Levels, in_words};

/// Show what holds a program back in the CPU: the top-down tree
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus topdown -- ./solver input.dat         the tree, with the bottleneck marked
  papirus topdown -l 3 -- ./solver              which cache, or which part of the core
  papirus topdown -l 4 --passes -- ./solver     several runs, so that nothing takes turns
  papirus topdown -o tree.json -- ./solver      the same, saved for papirus report
  papirus topdown -p 4242 -d 5                  five seconds of a running process

The report goes to standard error. The exit status is the command's, or 125 if papirus fails.")]
pub struct Args {
    /// How deep to go. Intel's server cores have 4 levels, and other CPUs 1 or 2
    #[arg(short, long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=4))]
    level: u8,
    /// Below level 2, also show the parts of nodes that are under their thresholds
    #[arg(long)]
    all: bool,
    /// Whose work to count
    #[arg(long, ignore_case = true, default_value = "user")]
    domain: Levels,
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let output = args.output.open("topdown", Owner::Rank)?;
    let (tree, kinds) = (Metric::tree(args.level.into())?, core_types()?);
    let deep: Vec<_> = kinds.iter().map(|core| deep_nodes(&tree, core)).collect::<Result<_>>()?;
    let shares = Share::ALL.into_iter().filter(|share| args.level > 1 || share.parent().is_none());
    let shares =
        kinds.iter().flat_map(|core| shares.clone().map(|share| Event::share(share, Some(core))));
    let events = shares.chain(deep.iter().flatten().map(|node| Ok(node.1))).collect();
    let describe = |run, readings: &[Reading]| {
        let cores = analysis::TopDown::from_readings(readings)?.cores;
        let all_slots = cores.iter().map(|core| core.slots).sum();
        let saved = |(core, deep): (_, &Vec<_>)| saved(core, &tree, deep, readings, all_slots);
        let cores = cores.iter().zip(&deep).map(saved).collect::<Result<_>>()?;
        Ok(TopDown { run, cores, shows_all: args.all })
    };
    let result =
        args.subject.analyse("top-down analysis", &output, events, args.domain, describe)?;
    subject::finish(output, &result)
}

/// The nodes below level 2 that `core` can count.
fn deep_nodes(tree: &[&'static Metric], core: &CoreType) -> Result<Vec<(&'static str, Event)>> {
    let mut nodes = Vec::new();
    for node in tree.iter().filter(|node| node.level > 2) {
        let event = Event::metric(&core.aim(node.name));
        // A hypervisor refuses the events that need a register of their own.
        let event = if machine::processor()?.hypervisor.is_some() { usable(event) } else { event };
        nodes.extend(papirus::events::unless_transient(event)?.map(|event| (node.name, event)));
    }
    Ok(nodes)
}

impl Measured for TopDown {
    fn run(&self) -> &Run {
        &self.run
    }

    fn quantities(&self) -> Vec<Quantity> {
        let mut all = Vec::new();
        for core in &self.cores {
            // Format 1 has no slots, but they follow the CPU time.
            let time =
                self.run.user_seconds.value.zip(core.slots_percent).map(|(time, part)| time * part);
            let prefix =
                if self.cores.len() > 1 { format!("{}/", core.core_type) } else { String::new() };
            all.extend(core.shares.iter().map(|share| Quantity {
                coverage: Some(share.coverage),
                accuracy: Some(core.accuracy.at(share.coverage)),
                weight: core.slots.map(|slots| slots as f64).or(time),
                is_detail: share.parent.is_some(),
                ..Quantity::new(prefix.clone() + &share.name, "%", share.percent, Combine::Mean)
            }));
        }
        all
    }
}

fn saved(
    core: &CoreShares,
    tree: &[&'static Metric],
    deep: &[(&str, Event)],
    readings: &[Reading],
    all_slots: Option<i64>,
) -> Result<TopDownCore> {
    let measured = |name: &str| match Share::ALL.into_iter().find(|share| share.name() == name) {
        Some(share) => Some((core.shares.percent(share), core.shares.coverage(share))),
        None => {
            let event = deep.iter().find(|node| node.0 == name)?.1;
            let reading = values::reading(readings, event)?;
            Some((reading.value.map(Value::as_f64), reading.coverage))
        }
    };
    let percent = |name: &str| measured(name)?.0;
    let share = |node: &&Metric| {
        let (value, coverage) = measured(node.name)?;
        Some(TopDownShare {
            name: node.name.into(),
            parent: node.parent.map(Into::into),
            percent: value,
            coverage,
            of: node.unit.strip_prefix("% of ").filter(|whole| *whole != "slots").map(Into::into),
            stands_out: node.stands_out(&percent),
        })
    };
    let cause =
        core.shares.bottleneck().map(|share| Metric::of_share(share).deepest_cause(&percent));
    let depth = match (deep.is_empty(), tree.iter().any(|node| node.level > 2)) {
        (true, true) => "No formulas below level 2 are known for this core.",
        (false, _) => Rating::DEEP_NODES,
        (true, false) => "",
    };
    let slots = core.slots.zip(all_slots.filter(|&all| all > 0));
    let best = if deep.is_empty() { Accuracy::Exact } else { Accuracy::Approximate };
    Ok(TopDownCore {
        core_type: core.core_type.into(),
        slots: core.slots,
        slots_percent: slots.map(|(own, all)| 100.0 * own as f64 / all as f64),
        shares: tree.iter().filter_map(share).collect(),
        smt_contention_percent: core.smt_contention,
        bottleneck: cause.transpose()?.map(|node| node.name.into()),
        accuracy: core.accuracy.max(best),
        note: format!("{} {depth}", core.note).trim().into(),
    })
}

impl TopDownShare {
    /// What its percentage is of.
    pub fn whole(&self) -> &str {
        self.of.as_deref().unwrap_or("slots")
    }
}

impl TopDownCore {
    pub fn is_bottleneck(&self, share: &TopDownShare) -> bool {
        self.bottleneck.as_ref() == Some(&share.name)
    }

    fn node(&self, name: Option<&str>) -> Option<&TopDownShare> {
        self.shares.iter().find(|share| Some(share.name.as_str()) == name)
    }

    /// `share`, and then the nodes above it.
    pub fn lineage<'a>(
        &'a self,
        share: &'a TopDownShare,
    ) -> impl Iterator<Item = &'a TopDownShare> {
        // A saved result could have a node that is its own parent.
        std::iter::successors(Some(share), |share| self.node(share.parent.as_deref()))
            .take(self.shares.len())
    }

    /// What it means that the bottleneck is what it is, and what to try.
    pub fn advice(&self) -> Option<(String, &'static str)> {
        let node = Metric::named(self.bottleneck.as_deref()?).ok()??;
        Some((in_words(node.name) + ": ", node.advice))
    }

    fn text(&self, page: &mut Page, shows_all: bool) {
        let level = |share| self.lineage(share).count();
        let is_deep = self.shares.iter().any(|share| level(share) > 2);
        let (figure, whole) = if is_deep { ("share", "of") } else { ("of slots", "") };
        let mut table = Table::new(["", figure, whole, "", "coverage", ""]);
        let is_known = |share: &&TopDownShare| share.percent.is_some();
        let has_level_two = self.shares.iter().filter(is_known).any(|share| share.parent.is_some());
        let path = || {
            self.node(self.bottleneck.as_deref()).into_iter().flat_map(|last| self.lineage(last))
        };
        let is_on_path = |share: &TopDownShare| path().any(|step| step.name == share.name);
        let shown = self.shares.iter().filter(|share| match self.node(share.parent.as_deref()) {
            Some(parent) if parent.parent.is_some() => {
                shows_all || parent.stands_out || is_on_path(parent)
            }
            parent => has_level_two || parent.is_none(),
        });
        for share in shown.clone() {
            let (mark, is_cause) = match () {
                () if self.is_bottleneck(share) => ("◀ bottleneck", true),
                () if is_deep && is_on_path(share) => ("◀", true),
                () if is_deep && share.stands_out => ("above threshold", false),
                () => ("", false),
            };
            let [tone, bar, alarm] = match share.parent {
                _ if is_cause => [Tone::Bad; 3],
                None => [Tone::Strong, Tone::Accent, Tone::Warning],
                Some(_) => [Tone::Plain, Tone::Faint, Tone::Warning],
            };
            table.row([
                tone.text("  ".repeat(level(share) - 1) + &in_words(&share.name)),
                Cell::percent(share.percent).tone(share.percent.map_or(Tone::Faint, |_| tone)),
                Tone::Faint.text(if is_deep { share.whole() } else { "" }),
                Cell::bar(share.percent.map(|percent| percent / 100.0), 20).tone(bar),
                if is_known(&share) { values::coverage(share.coverage) } else { Cell::default() },
                alarm.text(mark),
            ]);
        }
        if let Some(percent) = self.smt_contention_percent {
            let figures = ["SMT contention".into(), Cell::percent(percent)]
                .map(|cell| cell.tone(Tone::Strong));
            table.row(chain!(figures, [Cell::default(), Cell::bar(percent / 100.0, 20)]));
        }
        page.table(&table);
        page.gap();
        if let Some((name, advice)) = self.advice() {
            page.labelled(Tone::Strong.text(name), advice);
            page.gap();
        }
        let mut faint = |text: &str| page.note(Tone::Faint.text(text));
        match self.accuracy {
            Accuracy::Exact if self.note.is_empty() => {}
            Accuracy::Exact => faint(&self.note),
            accuracy => faint(&format!("Accuracy: {}. {}", accuracy.name(), self.note)),
        }
        if self.bottleneck.is_none() {
            faint("Level 1 had no turn on the counters; measure a longer run.");
        } else if !has_level_two && self.shares.iter().any(|share| share.parent.is_some()) {
            faint("No level 2: this core lacks it, or the run was too short to give it a turn.");
        } else if !shown.clone().all(|share| is_known(&share)) {
            faint("n/a: this core lacks the share, or the run was too short to give it a turn.");
        }
        let hidden = self.shares.len() - shown.clone().count();
        if is_deep && has_level_two && hidden > 0 {
            faint(&format!(
                "{hidden} parts of nodes that are under their thresholds are hidden; --all shows them."
            ));
        }
        let coverages = shown.filter(is_known).map(|share| share.coverage);
        values::explain_coverage(coverages, "Long, steady runs suffer least.", page);
    }
}

impl Render for TopDown {
    fn text(&self, page: &mut Page) {
        self.run.introduce("Top-down analysis", page);
        for core in &self.cores {
            page.gap();
            if self.cores.len() > 1 {
                let part = match core.slots_percent {
                    Some(0.0) => ": the program did not run there".into(),
                    Some(percent) => format!(": {percent:.1}% of all slots"),
                    None => String::new(),
                };
                page.labelled(Tone::Strong.text(format!("On {}", core.core_type)), part);
                if core.slots_percent == Some(0.0) {
                    continue;
                }
            }
            core.text(page, self.shows_all);
        }
        self.run.conclude(page);
    }

    fn csv(&self) -> Table {
        let columns = "core_type share parent percent coverage accuracy bottleneck of stands_out";
        let mut table = Table::new(columns.split(' '));
        for core @ TopDownCore { core_type, accuracy, .. } in &self.cores {
            for share in &core.shares {
                let names = [core_type, &share.name, share.parent.as_deref().unwrap_or_default()];
                let marks = (core.is_bottleneck(share), share.whole(), share.stands_out);
                table.record((names, share.percent, share.coverage, accuracy, marks));
            }
            if let Some(percent) = core.smt_contention_percent {
                let coverage = core.shares.first().map_or(0.0, |share| share.coverage);
                let names = [core_type, "smt_contention", ""];
                table.record((names, percent, coverage, accuracy, false, "slots", false));
            }
        }
        table
    }
}
