//! `papirus topdown`: where a program's issue slots went.

use std::process::ExitCode;

use anyhow::Result;
use papirus::analysis::{self, Analysis, CoreShares};
use papirus::metrics::{Combine, Metric};
use papirus::tables::{Accuracy, Share};

use crate::output::{Cell, OutputArgs, Page, Render, Stream, Table, Tone};
use crate::saved::{Measured, Quantity, Run, TopDown, TopDownCore, TopDownShare};
use crate::subject::{self, Subject};
use crate::values::{self, Levels, in_words};

/// Show what holds a program back in the CPU: the top-down tree, levels 1 and 2
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus topdown -- ./solver input.dat         the tree, with the bottleneck marked
  papirus topdown -o tree.json -- ./solver      the same, saved for papirus report
  papirus topdown -p 4242 -d 5                  five seconds of a running process

The report goes to standard error. The exit status is the command's, or 125 if papirus fails.")]
pub struct Args {
    /// Whose work to count
    #[arg(long, ignore_case = true, default_value = "user")]
    domain: Levels,
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let output = args.output.open(Stream::Stderr)?;
    let events = analysis::TopDown::events();
    let result = args.subject.analyse(
        "top-down analysis",
        &output,
        events,
        args.domain,
        |run, readings| {
            let cores = analysis::TopDown::from_readings(readings)?.cores;
            let all_slots = cores.iter().map(|core| core.slots).sum();
            Ok(TopDown { run, cores: cores.iter().map(|core| saved(core, all_slots)).collect() })
        },
    )?;
    subject::finish(output, &result)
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

fn saved(core: &CoreShares, all_slots: Option<i64>) -> TopDownCore {
    let with_parts = |top: Share| {
        Share::ALL.into_iter().filter(move |&share| share == top || share.parent() == Some(top))
    };
    let level_one = Share::ALL.into_iter().filter(|share| share.parent().is_none());
    let share = |share: Share| TopDownShare {
        name: share.name().into(),
        parent: share.parent().map(|parent| parent.name().into()),
        percent: core.shares.percent(share),
        coverage: core.shares.coverage(share),
    };
    let slots = core.slots.zip(all_slots.filter(|&all| all > 0));
    TopDownCore {
        core_type: core.core_type.into(),
        slots: core.slots,
        slots_percent: slots.map(|(own, all)| 100.0 * own as f64 / all as f64),
        shares: level_one.flat_map(with_parts).map(share).collect(),
        smt_contention_percent: core.smt_contention,
        bottleneck: core.shares.bottleneck().map(|share| share.name().into()),
        accuracy: core.accuracy,
        note: core.note.into(),
    }
}

/// What it means that `share` is the bottleneck, and what to try.
pub fn advice(share: Share) -> &'static str {
    Metric::of_share(share).advice
}

impl TopDownCore {
    fn text(&self, page: &mut Page) {
        let mut table = Table::new(["", "of slots", "", "coverage", ""]);
        let is_known = |share: &&TopDownShare| share.percent.is_some();
        let has_level_two = self.shares.iter().filter(is_known).any(|share| share.parent.is_some());
        let shown = self.shares.iter().filter(|share| has_level_two || share.parent.is_none());
        for share in shown.clone() {
            let is_bottleneck = self.bottleneck.as_ref() == Some(&share.name);
            let (indent, tone, bar) = match (&share.parent, is_bottleneck) {
                (None, false) => ("", Tone::Strong, Tone::Accent),
                (Some(_), false) => ("  ", Tone::Plain, Tone::Faint),
                (parent, true) => (if parent.is_some() { "  " } else { "" }, Tone::Bad, Tone::Bad),
            };
            table.row([
                Cell::text(format!("{indent}{}", in_words(&share.name))).tone(tone),
                Cell::percent(share.percent).tone(if is_known(&share) {
                    tone
                } else {
                    Tone::Faint
                }),
                Cell::bar(share.percent.map(|percent| percent / 100.0), 20).tone(bar),
                if is_known(&share) { values::coverage(share.coverage) } else { Cell::default() },
                Cell::text(if is_bottleneck { "◀ bottleneck" } else { "" }).tone(Tone::Bad),
            ]);
        }
        if let Some(percent) = self.smt_contention_percent {
            let name = Cell::text("SMT contention").tone(Tone::Strong);
            table.row([
                name,
                Cell::percent(percent).tone(Tone::Strong),
                Cell::bar(percent / 100.0, 20),
            ]);
        }
        page.table(&table);
        page.gap();
        let is_bottleneck = |share: &Share| self.bottleneck.as_deref() == Some(share.name());
        if let Some(share) = Share::ALL.into_iter().find(is_bottleneck) {
            page.labelled(
                Cell::text(in_words(share.name()) + ": ").tone(Tone::Strong),
                advice(share),
            );
            page.gap();
        }
        let mut faint = |text: &str| page.note(Cell::text(text).tone(Tone::Faint));
        match self.accuracy {
            Accuracy::Exact if self.note.is_empty() => {}
            Accuracy::Exact => faint(&self.note),
            accuracy => faint(&format!("Accuracy: {}. {}", accuracy.name(), self.note)),
        }
        if self.bottleneck.is_none() {
            faint("Level 1 had no turn on the counters; measure a longer run.");
        } else if !has_level_two {
            faint("No level 2: this core lacks it, or the run was too short to give it a turn.");
        } else if !shown.clone().all(|share| is_known(&share)) {
            faint("n/a: this core lacks the share, or the run was too short to give it a turn.");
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
                page.labelled(
                    Cell::text(format!("On {}", core.core_type)).tone(Tone::Strong),
                    part,
                );
                if core.slots_percent == Some(0.0) {
                    continue;
                }
            }
            core.text(page);
        }
        self.run.conclude(page);
    }

    fn csv(&self) -> Table {
        let mut table = Table::new([
            "core_type",
            "share",
            "parent",
            "percent",
            "coverage",
            "accuracy",
            "bottleneck",
        ]);
        for core in &self.cores {
            let contention = core.smt_contention_percent.map(|percent| TopDownShare {
                name: "smt_contention".into(),
                parent: None,
                percent: Some(percent),
                coverage: core.shares.first().map_or(0.0, |share| share.coverage),
            });
            for share in core.shares.iter().chain(&contention) {
                table.row([
                    Cell::text(&core.core_type),
                    Cell::text(&share.name),
                    Cell::text(share.parent.as_deref().unwrap_or_default()),
                    Cell::percent(share.percent),
                    Cell::number(share.coverage, 3),
                    Cell::text(core.accuracy.name()),
                    Cell::text((core.bottleneck.as_ref() == Some(&share.name)).to_string()),
                ]);
            }
        }
        table
    }
}
