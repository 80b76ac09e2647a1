//! `papirus stat`: counts of any events for a whole program.

mod view;

use std::process::ExitCode;

use anyhow::Result;
use papirus::Event;
use papirus::events::Recipe;
use papirus::metrics::{Combine, Rating};
use papirus::tables::{Accuracy, Share};

use crate::choice::{Choice, on_pmu, usable};
use crate::event::cautions;
use crate::output::{OutputArgs, Owner};
use crate::process::Ending;
use crate::saved::{Better, Count, Figure, Measured, Quantity, Run, Stat};
use crate::subject::{self, Measurement, Subject};
use crate::values::{self, Levels};

const SOFTWARE: [&str; 4] = ["task-clock", "context-switches", "cpu-migrations", "page-faults"];
const HARDWARE: [&str; 4] = ["cycles", "instructions", "branches", "branch-misses"];

/// Count events for a program, with its threads and children
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus stat -- ./solver input.dat            the default events
  papirus stat -e PAPI_L2_TCM,cs -- ./solver    events by any PAPI, libpfm4 or perf name
  papirus stat -m memory,ipc -- ./solver        bandwidth, and any other metrics
  papirus stat -r 10 -o run.json -- ./solver    mean and spread of ten runs, saved
  papirus stat -I 1s --per-thread -- ./solver   also each second, and each thread
  mpirun -np 4 papirus stat -o r.json -- ./app  a file for each rank
  papirus stat -p 4242 -d 5                     five seconds of a running process

The report goes to standard error. The exit status is the command's, or 125 if papirus fails.")]
pub struct Args {
    /// The events, separated by commas [default: time, faults, and cycles, instructions and branches where they can be counted]
    #[arg(short, long, visible_alias = "event", value_name = "LIST")]
    events: Vec<String>,
    /// Metrics or groups of them, such as ipc or memory; `papirus metrics` lists them
    #[arg(short, long, visible_alias = "metric", value_name = "LIST")]
    metrics: Vec<String>,
    /// Whose work to count [default: all if you may count the kernel's, or else user]
    #[arg(long, ignore_case = true)]
    domain: Option<Levels>,
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    output: OutputArgs,
}

/// How to take a value from the command's `rusage`, if it is not counted.
struct Usage {
    value: fn(Ending) -> f64,
    note: &'static str,
}

impl Usage {
    /// For perf's two CPU times, and for context switches if the kernel will not let us count them.
    fn of(event: Event, may_count_kernel: bool) -> Option<Self> {
        const TIME: &str = "From getrusage: it leaves out children that nobody waited for.";
        const SWITCHES: &str = "From getrusage, as you may not count inside the kernel: it has a few \
                                of the command's start, and none of children that nobody waited for.";
        let is = |name| event.name().trim_start_matches("perf::").split(':').next() == Some(name);
        if is("USER_TIME") {
            Some(Self { value: |end| end.user_time.as_nanos() as f64, note: TIME })
        } else if is("SYSTEM_TIME") {
            Some(Self { value: |end| end.system_time.as_nanos() as f64, note: TIME })
        } else {
            let switches = Self { value: |end| end.context_switches as f64, note: SWITCHES };
            Some(switches).filter(|_| !may_count_kernel && is_switches(event))
        }
    }
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    let output = args.output.open("stat", Owner::Rank)?;
    let may_count_kernel = Levels::All.check().is_ok();
    let levels = args.domain.unwrap_or(if may_count_kernel { Levels::All } else { Levels::User });
    let (mut choice, is_command) = (Choice::of_events(&args.events)?, args.subject.is_command());
    if choice.events.is_empty() && args.metrics.is_empty() {
        add_defaults(&mut choice, may_count_kernel, is_command)?;
    }
    args.subject.groups = std::mem::take(&mut choice.groups);
    let grouped = args.subject.groups.iter_mut().flat_map(|group| &mut group.events);
    for event in choice.events.iter_mut().map(|one| &mut one.1).chain(grouped) {
        *event = event.with_own_counts()?;
    }
    let asked = choice.bare();
    choice.add_metrics(&args.metrics)?;
    let usage = |event| Usage::of(event, may_count_kernel).filter(|_| is_command);
    let to_count: Vec<_> =
        choice.bare().into_iter().filter(|&event| usage(event).is_none()).collect();

    let cautions = if args.events.is_empty() { Vec::new() } else { cautions::of_counted(&asked) };
    let stat = args.subject.measure(&output, &to_count, levels, |run, runs| {
        let mut stat = Stat::of(&choice, run, runs)?;
        for (count, &(_, event)) in stat.events.iter_mut().zip(&choice.events) {
            let Some(Usage { value, note }) = usage(event) else { continue };
            let (factor, _) = values::familiar_unit(event);
            count.figure = Figure::of(runs.iter().map(|run| Some(factor * value(run.ending?))));
            (count.coverage, count.accuracy, count.note) =
                (1.0, Accuracy::Approximate, note.into());
        }
        for (count, (accuracy, cautions)) in stat.events.iter_mut().zip(&cautions) {
            count.accuracy = count.accuracy.max(*accuracy);
            count.note = format!("{} {}", count.note, cautions.join(" ")).trim().into();
        }
        Ok(stat)
    })?;
    subject::finish(output, &stat)
}

impl Measured for Stat {
    fn run(&self) -> &Run {
        &self.run
    }

    fn quantities(&self) -> Vec<Quantity> {
        let quantity = |count: &Count| {
            let combine =
                count.combine.unwrap_or(if count.is_ratio { Combine::Never } else { Combine::Sum });
            Quantity {
                deviation: count.figure.deviation,
                coverage: Some(count.coverage),
                accuracy: Some(count.accuracy),
                weight: count.weight,
                is_node_wide: count.is_node_wide.unwrap_or(count.note.contains(Rating::NODE_WIDE)),
                mixes_scopes: count.mixes_scopes,
                better: Better::for_event(&count.name, combine),
                is_detail: self.advice.is_some()
                    && Share::ALL[4..].iter().any(|part| part.name() == count.name),
                ..Quantity::new(&count.name, &count.unit, count.figure.value, combine)
            }
        };
        self.events.iter().map(quantity).collect()
    }
}

/// Adds those of the usual events that can be counted here.
fn add_defaults(choice: &mut Choice, may_count_kernel: bool, has_usage: bool) -> Result<()> {
    for name in SOFTWARE {
        let event = Event::named(name)?;
        // On our own thread, the library has a way round the kernel that `--pid` has not.
        let allowed = match (may_count_kernel, is_switches(event)) {
            (true, _) => Ok(()),
            (_, true) if has_usage => Ok(()),
            (_, true) => Levels::All.check(),
            (_, false) => event.check(),
        };
        match allowed {
            Err(error) if name == SOFTWARE[0] => anyhow::bail!("{}", error.cause()),
            _ => choice.add(name, allowed.map(|()| event)),
        }
    }
    HARDWARE.into_iter().for_each(|name| choice.add(name, usable(on_pmu(|| Event::named(name)))));
    Ok(())
}

/// Whether `event` is context switches on every CPU, under any of its names.
fn is_switches(event: Event) -> bool {
    let identity = |event: Event| match event.recipe() {
        Ok(Recipe::Count(sum)) => match sum.as_slice() {
            [part] if part.terms.len() == 1 => {
                part.terms.first().map(|(weight, one)| (*weight, one.role, one.cpu))
            }
            _ => None,
        },
        _ => None,
    };
    Event::named("context-switches").is_ok_and(|switches| identity(switches) == identity(event))
}

impl Stat {
    pub fn of(choice: &Choice, run: Run, runs: &[Measurement]) -> Result<Self> {
        let events = choice.events.iter().map(|(name, event)| count(name, *event, runs));
        let events = events.collect::<Result<_>>()?;
        Ok(Self { run, events, omitted: choice.omitted.clone(), advice: None })
    }
}

fn count(name: &str, event: Event, runs: &[Measurement]) -> Result<Count> {
    let (factor, unit) = values::familiar_unit(event);
    let readings = runs.iter().filter_map(|run| values::reading(&run.readings, event));
    let lacks_scope = event.is_node_wide() && !event.note().contains(Rating::NODE_WIDE);
    let scope = if lacks_scope { Rating::NODE_WIDE } else { "" };
    let has_gaps = runs.iter().any(|run| !run.gaps.is_empty()) && !event.is_node_wide();
    // A rate is over the time of its own pass.
    let is_of_odd_pass = event.combine() == Combine::Rate
        && runs.iter().flat_map(|run| &run.passes).any(|passes| passes.unlike_times().is_some());
    let coverage = readings.clone().map(|one| one.coverage).sum::<f64>() / runs.len() as f64;
    let best = if has_gaps || is_of_odd_pass { Accuracy::Approximate } else { Accuracy::Exact };
    Ok(Count {
        name: name.into(),
        figure: Figure::of(readings.clone().map(|one| Some(factor * one.value?.as_f64()))),
        unit: unit.into(),
        is_ratio: !event.adds_up(),
        combine: Some(event.combine()),
        weight: Figure::of(readings.map(|one| one.weight)).value,
        is_node_wide: Some(event.is_node_wide()),
        mixes_scopes: event.mixes_scopes(),
        coverage,
        accuracy: event.accuracy()?.at(coverage).max(best),
        note: format!("{} {scope}", event.note()).trim().into(),
    })
}
