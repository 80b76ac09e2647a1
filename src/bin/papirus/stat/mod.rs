//! `papirus stat`: counts of any events for a whole program.

mod view;

use std::process::ExitCode;

use crate::process::Ending;
use anyhow::Result;
use papirus::events::Recipe;
use papirus::metrics::{Combine, Rating};
use papirus::tables::Accuracy;
use papirus::{Event, Value};

use crate::event::cautions;
use crate::output::{OutputArgs, Stream};
use crate::saved::{Better, Count, Figure, Measured, Omission, Quantity, Run, Stat};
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

/// A row of the report.
struct Wanted {
    name: String,
    event: Event,
    /// How to take it from the command's `rusage`, if it is not counted.
    from_usage: Option<Usage>,
}

#[derive(Clone, Copy)]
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
    let output = args.output.open(Stream::Stderr)?;
    let may_count_kernel = Levels::All.check().is_ok();
    let levels = args.domain.unwrap_or(if may_count_kernel { Levels::All } else { Levels::User });
    let has_usage = !may_count_kernel && args.subject.is_command();
    let events;
    (events, args.subject.groups) = values::grouped_events(&args.events)?;
    let (mut events, mut omitted) = match events.is_empty() && args.metrics.is_empty() {
        true => defaults(may_count_kernel, has_usage)?,
        false => (events, Vec::new()),
    };
    let grouped = args.subject.groups.iter_mut().flat_map(|group| &mut group.events);
    for event in events.iter_mut().map(|one| &mut one.1).chain(grouped) {
        *event = event.with_own_counts()?;
    }
    let asked: Vec<_> = events.iter().map(|one| one.1).collect();
    let metrics = values::metrics(&args.metrics, &mut omitted)?;
    events.extend(metrics.into_iter().filter(|metric| !asked.contains(&metric.1)));
    let from_usage =
        |event| Usage::of(event, may_count_kernel).filter(|_| args.subject.is_command());
    let wanted = |(name, event)| Wanted { name, event, from_usage: from_usage(event) };
    let wanted: Vec<_> = events.into_iter().map(wanted).collect();
    let counted: Vec<_> =
        wanted.iter().filter(|one| one.from_usage.is_none()).map(|one| one.event).collect();

    let cautions = if args.events.is_empty() { Vec::new() } else { cautions::of_counted(&asked) };
    let stat = args.subject.measure(&output, &counted, levels, |run, runs| {
        let mut events: Vec<_> =
            wanted.iter().map(|one| count(one, runs)).collect::<Result<_>>()?;
        for (count, (accuracy, cautions)) in events.iter_mut().zip(&cautions) {
            count.accuracy = count.accuracy.max(*accuracy);
            count.note = [count.note.clone(), cautions.join(" ")].join(" ").trim().into();
        }
        Ok(Stat { run, events, omitted: omitted.clone() })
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
                ..Quantity::new(&count.name, &count.unit, count.figure.value, combine)
            }
        };
        self.events.iter().map(quantity).collect()
    }
}

type Chosen = (Vec<(String, Event)>, Vec<Omission>);

/// Those of the usual events that can be counted here.
fn defaults(may_count_kernel: bool, has_usage: bool) -> Result<Chosen> {
    let (mut events, mut omitted) = (Vec::new(), Vec::new());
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
            Ok(()) => events.push((name.into(), event)),
            Err(error) if name == SOFTWARE[0] => anyhow::bail!("{}", error.cause()),
            Err(error) => values::omit(&mut omitted, name, error.cause()),
        }
    }
    let no_pmu = papirus::missing_pmu();
    for name in HARDWARE {
        let event = no_pmu.clone().map_or_else(|| Event::named(name), Err);
        match event.and_then(|event| event.check().map(|()| event)) {
            Ok(event) => events.push((name.into(), event)),
            Err(error) => values::omit(&mut omitted, name, error.cause()),
        }
    }
    Ok((events, omitted))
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

fn count(wanted: &Wanted, runs: &[Measurement]) -> Result<Count> {
    let (name, event) = (wanted.name.clone(), wanted.event);
    let (factor, unit) = values::familiar_unit(event);
    if let Some(Usage { value, note }) = wanted.from_usage {
        return Ok(Count {
            name,
            figure: Figure::of(runs.iter().map(|run| Some(factor * value(run.ending?)))),
            unit: unit.into(),
            is_ratio: false,
            combine: Some(Combine::Sum),
            weight: None,
            is_node_wide: Some(false),
            mixes_scopes: false,
            coverage: 1.0,
            accuracy: Accuracy::Approximate,
            note: note.into(),
        });
    }
    counted(&name, event, runs)
}

/// The row of an event that was counted in `runs`.
pub fn counted(name: &str, event: Event, runs: &[Measurement]) -> Result<Count> {
    let (name, (factor, unit)) = (name.into(), values::familiar_unit(event));
    let readings = runs.iter().filter_map(|run| run.readings.iter().find(|one| one.event == event));
    let scope = if event.is_node_wide() && !event.note().contains(Rating::NODE_WIDE) {
        Rating::NODE_WIDE
    } else {
        ""
    };
    let has_gaps = runs.iter().any(|run| !run.gaps.is_empty()) && !event.is_node_wide();
    // A rate is over the time of its own pass.
    let is_of_odd_pass = event.combine() == Combine::Rate
        && runs.iter().flat_map(|run| &run.passes).any(|passes| passes.unlike_times().is_some());
    let coverage = readings.clone().map(|one| one.coverage).sum::<f64>() / runs.len() as f64;
    Ok(Count {
        name,
        figure: Figure::of(
            readings.clone().map(|one| one.value.map(|value| factor * Value::as_f64(value))),
        ),
        unit: unit.into(),
        is_ratio: !event.adds_up(),
        combine: Some(event.combine()),
        weight: Figure::of(readings.map(|one| one.weight)).value,
        is_node_wide: Some(event.is_node_wide()),
        mixes_scopes: event.mixes_scopes(),
        coverage,
        accuracy: event.accuracy()?.at(coverage).max(if has_gaps || is_of_odd_pass {
            Accuracy::Approximate
        } else {
            Accuracy::Exact
        }),
        note: format!("{} {scope}", event.note()).trim().into(),
    })
}
