//! `papirus summary`: time, top-down, FLOP/s and bandwidth on one screen, and what to look at first.

use std::process::ExitCode;

use anyhow::Result;
use papirus::analysis::{Analysis, TopDown};
use papirus::metrics::Metric;
use papirus::tables::Share;
use papirus::{Event, Reading};
use serde::Serialize;

use crate::output::{Cell, OutputArgs, Page, Render, Stream, Table, Tone};
use crate::saved::{Kind, Measured, Quantity, Run, Stat};
use crate::stat;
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

/// It is saved as a result of `stat` with two more fields, so that reports and diffs take it.
#[derive(Serialize)]
struct Summary {
    #[serde(flatten)]
    stat: Stat,
    bottleneck: Option<&'static str>,
    look_first: String,
}

impl Kind for Summary {
    const KIND: &'static str = Stat::KIND;
}

pub fn run(args: Args) -> Result<ExitCode> {
    let output = args.output.open(Stream::Stderr)?;
    let (mut named, mut omitted) =
        (vec![("task-clock".into(), Event::named("task-clock")?)], Vec::new());
    for name in METRICS {
        let metric = Event::metric(name).and_then(Event::with_own_counts);
        match metric.and_then(|event| event.check().map(|()| event)) {
            Ok(event) => named.push((name.into(), event)),
            Err(error) => values::omit(&mut omitted, name, error.cause()),
        }
    }
    let share = |node: &Metric| {
        let share = Share::ALL.into_iter().find(|share| share.name() == node.name)?;
        Some(Event::share(share, None).map(|event| (node.name.to_owned(), event)))
    };
    let shares: papirus::Result<Vec<_>> = Metric::tree(2)?.into_iter().filter_map(share).collect();
    match shares.and_then(|shares| shares[0].1.check().map(|()| shares)) {
        Ok(shares) => named.extend(shares),
        Err(error) => values::omit(&mut omitted, "top-down", error.cause()),
    }
    let events: Vec<_> = named.iter().map(|one| one.1).collect();
    let summary = args.subject.measure(&output, &events, Levels::User, |run, runs| {
        let counts = named.iter().map(|(name, event)| stat::counted(name, *event, runs));
        let stat = Stat { run, events: counts.collect::<Result<_>>()?, omitted: omitted.clone() };
        let bottleneck = bottleneck(&subject::mean(runs));
        Ok(Summary {
            look_first: look_first(&stat, bottleneck),
            bottleneck: bottleneck.map(Share::name),
            stat,
        })
    })?;
    subject::finish(output, &summary)
}

fn bottleneck(readings: &[Reading]) -> Option<Share> {
    TopDown::from_readings(readings).ok()?.overall.bottleneck()
}

fn look_first(stat: &Stat, bottleneck: Option<Share>) -> String {
    let value = |name: &str| stat.events.iter().find(|count| count.name == name)?.figure.value;
    let (elapsed, busy) = (stat.run.elapsed_seconds.value, value("task-clock").map(|ns| ns / 1e9));
    let is_long = |seconds: &f64| *seconds >= LEAST_SECONDS;
    // Top-down analysis sees only the time in user mode, so these two come first.
    let busy_share = busy.zip(elapsed.filter(is_long)).map(|(busy, elapsed)| busy / elapsed);
    let kernel_share =
        stat.run.system_seconds.value.zip(busy.filter(is_long)).map(|(kernel, all)| kernel / all);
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
        _ => {
            "Nothing in its times stands out, and there is no top-down analysis to say more.".into()
        }
    }
}

impl Measured for Summary {
    fn run(&self) -> &Run {
        &self.stat.run
    }

    fn quantities(&self) -> Vec<Quantity> {
        let is_part = |name: &str| Share::ALL[4..].iter().any(|share| share.name() == name);
        let quantities = self.stat.quantities().into_iter();
        quantities.map(|one| Quantity { is_detail: is_part(&one.name), ..one }).collect()
    }
}

impl Render for Summary {
    fn text(&self, page: &mut Page) {
        let Stat { run, events, omitted } = &self.stat;
        run.introduce("Summary", page);
        let (shares, events): (Vec<_>, _) =
            events.iter().cloned().partition(|count| count.unit == "%");
        page.table(&Stat { events, ..self.stat.clone() }.table());
        let mut table = Table::new(["top-down", "of slots", "", "coverage", ""]);
        for share in shares.iter().filter(|share| share.figure.value.is_some()) {
            let is_top = Share::ALL[..4].iter().any(|top| top.name() == share.name);
            let is_bottleneck = self.bottleneck == Some(&share.name);
            if is_top || is_bottleneck {
                table.row([
                    Cell::text(if is_top { "" } else { "  " }.to_owned() + &in_words(&share.name)),
                    Cell::percent(share.figure.value).tone(Tone::Strong),
                    Cell::bar(share.figure.value.map(|percent| percent / 100.0), 20),
                    values::coverage(share.coverage),
                    Cell::text(if is_bottleneck { "◀ bottleneck" } else { "" }).tone(Tone::Bad),
                ]);
            }
        }
        if !table.is_empty() {
            page.gap();
            page.table(&table);
        }
        page.gap();
        page.labelled(Cell::text("Look first: ").tone(Tone::Strong), &self.look_first);
        run.conclude(page);
        // The bandwidth and the intensity have one note, unless the controllers gave the first.
        let mut of_memory: Vec<_> =
            self.stat.events.iter().filter(|count| METRICS[1..3].contains(&&*count.name)).collect();
        of_memory.dedup_by(|later, earlier| later.note == earlier.note);
        let notes = of_memory.iter().map(|count| format!("{}: {}", count.name, count.note));
        for note in notes.chain(omitted.iter().map(ToString::to_string)) {
            page.note(Cell::text(note).tone(Tone::Faint));
        }
        page.gap();
    }

    fn csv(&self) -> Table {
        self.stat.csv()
    }
}
