//! `papirus summary`: time, top-down, FLOP/s and bandwidth on one screen, and what to look at first.

use std::process::ExitCode;

use anyhow::Result;
use itertools::Itertools;
use papirus::Event;
use papirus::analysis::Shares;
use papirus::metrics::Metric;
use papirus::tables::Share;

use crate::choice::{Choice, usable};
use crate::output::{Cell, OutputArgs, Owner, Page, Table, Tone};
use crate::saved::{Advice, Measured, Quantity, Stat};
use crate::subject::{self, Subject};
use crate::values::{self, Levels, in_words};

/// In the order of their claim to be counted all the time.
const METRICS: [&str; 4] = ["gflops", "memory_bandwidth", "intensity", "ipc"];
/// A program waits if it keeps fewer CPUs than this busy, and the kernel matters above this share.
const LEAST_BUSY: f64 = 0.5;
const MOST_IN_KERNEL: f64 = 0.3;
/// The kernel samples its share of the time, which tells nothing of a shorter run.
const LEAST_SECONDS: f64 = 0.05;

/// Time, top-down, FLOP/s and bandwidth of a program, and what to look at first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus summary -- ./solver input.dat         the first thing to run on a program
  papirus summary --passes -- ./solver          several runs, so that nothing takes turns
  papirus summary -p 4242 -d 5                  five seconds of a running process

The report goes to standard error. The exit status is the command's, or 125 if papirus fails.")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    output: OutputArgs,
}

/// The result is saved as one of `stat` with advice, so that reports and diffs take it.
pub fn run(args: Args) -> Result<ExitCode> {
    let output = args.output.open("stat", Owner::Rank)?;
    let mut choice = Choice::default();
    choice.add("task-clock", Ok(Event::named("task-clock")?));
    for name in METRICS {
        choice.add(name, usable(Event::metric(name).and_then(Event::with_own_counts)));
    }
    let share = |node: &Metric| {
        let share = Share::ALL.into_iter().find(|share| share.name() == node.name)?;
        Some(Event::share(share, None).map(|event| (node.name.to_owned(), event)))
    };
    let shares: papirus::Result<Vec<_>> = Metric::tree(2)?.into_iter().filter_map(share).collect();
    match shares.and_then(|shares| shares[0].1.check().map(|()| shares)) {
        Ok(shares) => choice.events.extend(shares),
        Err(error) => choice.add("top-down", Err(error)),
    }
    let summary = args.subject.measure(&output, &choice.bare(), Levels::User, |run, runs| {
        let stat = Stat::of(&choice, run, runs)?;
        let figures = [stat.run.times(), stat.quantities()].concat();
        Ok(Stat { advice: Some(Advice::of(&figures, stat.run.elapsed_seconds.value)), ..stat })
    })?;
    subject::finish(output, &summary)
}

impl Advice {
    /// For a job, `elapsed` is the sum over its ranks, as its CPU time is.
    pub fn of(figures: &[Quantity], elapsed: Option<f64>) -> Self {
        let value = |name: &str| figures.iter().find(|figure| figure.name == name)?.value;
        let bottleneck = Shares::of(|share| value(share.name())).bottleneck();
        let busy = value("task-clock").map(|ns| ns / 1e9);
        let look_first = look_first(elapsed, busy, value("system_seconds"), bottleneck);
        Self { bottleneck: bottleneck.map(|share| share.name().into()), look_first }
    }

    /// The top-down shares among `figures` as bars, and then the advice itself.
    pub fn text(&self, figures: &[Quantity], page: &mut Page) {
        let mut table = Table::new(["top-down", "of slots", "", "coverage", ""]);
        for share in figures.iter().filter(|share| share.value.is_some()) {
            let is_top = Share::ALL[..4].iter().any(|top| top.name() == share.name);
            let is_bottleneck = self.bottleneck.as_ref() == Some(&share.name);
            if is_top || is_bottleneck {
                table.row([
                    Cell::text(if is_top { "" } else { "  " }.to_owned() + &in_words(&share.name)),
                    Cell::percent(share.value).tone(Tone::Strong),
                    Cell::bar(share.value.map(|percent| percent / 100.0), 20),
                    share.coverage.map(values::coverage).unwrap_or_default(),
                    Tone::Bad.text(if is_bottleneck { "◀ bottleneck" } else { "" }),
                ]);
            }
        }
        page.tables([table]);
        page.gap();
        page.labelled(Tone::Strong.text("Look first: "), &self.look_first);
    }
}

/// The times are in seconds.
fn look_first(
    elapsed: Option<f64>,
    busy: Option<f64>,
    in_kernel: Option<f64>,
    bottleneck: Option<Share>,
) -> String {
    let is_long = |seconds: &f64| *seconds >= LEAST_SECONDS;
    // Top-down analysis sees only the time in user mode, so these two come first.
    let busy_share = busy.zip(elapsed.filter(is_long)).map(|(busy, elapsed)| busy / elapsed);
    let kernel_share = in_kernel.zip(busy.filter(is_long)).map(|(kernel, all)| kernel / all);
    match (busy_share, kernel_share, bottleneck) {
        (Some(share @ ..LEAST_BUSY), ..) => format!(
            "The program was on a CPU for only {:.0}% of the time. Look for what it waits for: files, \
             the network, locks, or other programs that take the CPUs.",
            100.0 * share
        ),
        (_, Some(share @ MOST_IN_KERNEL..), _) => format!(
            "{:.0}% of its CPU time was in the kernel. Look for system calls and page faults: \
             `papirus stat` counts the faults.",
            100.0 * share.min(1.0)
        ),
        (.., Some(share)) => format!(
            "{}. {} `papirus topdown --level 3` tells more where the CPU can.",
            in_words(share.name()),
            Metric::of_share(share).advice
        ),
        _ if busy.is_none() => "Its CPU time is not known, so there is no advice.".into(),
        _ => {
            "Nothing in its times stands out, and there is no top-down analysis to say more.".into()
        }
    }
}

pub fn text(stat: &Stat, advice: &Advice, page: &mut Page) {
    stat.run.introduce("Summary", page);
    let events = stat.events.iter().filter(|count| count.unit != "%").cloned().collect();
    page.table(&Stat { events, ..stat.clone() }.table());
    advice.text(&stat.quantities(), page);
    stat.run.conclude(page);
    // The bandwidth and the intensity have one note, unless the controllers gave the first.
    let of_memory = stat.events.iter().filter(|count| METRICS[1..3].contains(&&*count.name));
    let of_memory = of_memory.unique_by(|count| &count.note);
    page.notes(Tone::Faint, of_memory.map(|count| format!("{}: {}", count.name, count.note)));
    page.notes(Tone::Faint, &stat.omitted);
    page.gap();
}
