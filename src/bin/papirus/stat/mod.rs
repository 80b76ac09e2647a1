//! `papirus stat`: counts of any events for a whole program.

mod view;

use std::process::ExitCode;

use anyhow::Result;
use papirus::events::Recipe;
use papirus::process::{Ending, Signals};
use papirus::tables::Accuracy;
use papirus::{Event, Value};

use crate::event::cautions;
use crate::output::{OutputArgs, Stream};
use crate::saved::{Count, Figure, Omission, Run, Stat};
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
  papirus stat -r 10 -o run.json -- ./solver    mean and spread of ten runs, saved
  papirus stat -p 4242 -d 5                     five seconds of a running process

The report goes to standard error. The exit status is the command's, or 125 if papirus fails.")]
pub struct Args {
    /// The events, separated by commas [default: time, faults, and cycles, instructions and branches where they can be counted]
    #[arg(short, long, visible_alias = "event", value_name = "LIST")]
    events: Vec<String>,
    /// Run the command N times, or until it fails, and give the mean and spread
    #[arg(short, long, value_name = "N", default_value_t = 1, conflicts_with = "pid")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100_000))]
    repeat: u32,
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
    /// Context switches that the kernel will not let us count, taken from the child's `rusage`.
    from_usage: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let output = args.output.open(Stream::Stderr)?;
    let may_count_kernel = Levels::All.check().is_ok();
    let levels = args.domain.unwrap_or(if may_count_kernel { Levels::All } else { Levels::User });
    let has_usage = !may_count_kernel && args.subject.pid.is_none();
    let (events, omitted) = match values::events(&args.events)? {
        events if events.is_empty() => defaults(may_count_kernel, has_usage)?,
        events => (events, Vec::new()),
    };
    let wanted =
        |(name, event)| Wanted { name, event, from_usage: has_usage && is_switches(event) };
    let wanted: Vec<_> = events.into_iter().map(wanted).collect();
    let counted: Vec<_> =
        wanted.iter().filter(|one| !one.from_usage).map(|one| one.event).collect();

    let words = args.subject.words();
    let mut runs = repeat(&args, &counted, levels)?;
    let last = runs.last().and_then(|run| run.ending);
    // A run that was cut short would pull down the mean of those that were not.
    if runs.len() > 1 && !went_well(last) {
        runs.pop();
    }
    let mut events: Vec<_> = wanted.iter().map(|one| count(one, &runs)).collect::<Result<_>>()?;
    if !args.events.is_empty() {
        let asked: Vec<_> = wanted.iter().map(|one| one.event).collect();
        for (count, (accuracy, cautions)) in events.iter_mut().zip(cautions::of_counted(&asked)) {
            count.accuracy = count.accuracy.max(accuracy);
            count.note = [count.note.clone(), cautions.join(" ")].join(" ").trim().into();
        }
    }
    let stat =
        Stat { run: Run::new(words, args.subject.pid, levels, &runs, last), events, omitted };
    subject::end_as(&stat.run, output.print(&stat))
}

fn repeat(args: &Args, events: &[Event], levels: Levels) -> Result<Vec<Measurement>> {
    let signals = Signals::hold();
    let mut runs = Vec::new();
    for _ in 0..args.repeat {
        let run = args.subject.measure(events, levels.domain(), &signals)?;
        let goes_on = went_well(run.ending);
        runs.push(run);
        if !goes_on {
            break;
        }
    }
    Ok(runs)
}

fn went_well(ending: Option<Ending>) -> bool {
    ending.is_some_and(|ending| ending.status.success() && ending.request.is_none())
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
            Err(error) if name == SOFTWARE[0] => anyhow::bail!("{}", values::cause(&error)),
            Err(error) => values::omit(&mut omitted, name, values::cause(&error)),
        }
    }
    let no_pmu = papirus::missing_pmu();
    for name in HARDWARE {
        let event = no_pmu.clone().map_or_else(|| Event::named(name), Err);
        match event.and_then(|event| event.check().map(|()| event)) {
            Ok(event) => events.push((name.into(), event)),
            Err(error) => values::omit(&mut omitted, name, values::cause(&error)),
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
    if wanted.from_usage {
        return Ok(Count {
            name,
            figure: Figure::of(runs.iter().map(|run| Some(run.ending?.context_switches as f64))),
            unit: unit.into(),
            is_ratio: false,
            coverage: 1.0,
            accuracy: Accuracy::Approximate,
            note: "From getrusage, as you may not count inside the kernel: it has a few of the \
                   command's start, and none of children that nobody waited for."
                .into(),
        });
    }
    let readings = runs.iter().filter_map(|run| run.readings.iter().find(|one| one.event == event));
    let scope = if event.is_node_wide() {
        "Counted for the whole machine, not for this program alone."
    } else {
        ""
    };
    let coverage = readings.clone().map(|one| one.coverage).sum::<f64>() / runs.len() as f64;
    Ok(Count {
        name,
        figure: Figure::of(
            readings.clone().map(|one| one.value.map(|value| factor * Value::as_f64(value))),
        ),
        unit: unit.into(),
        is_ratio: !event.adds_up(),
        coverage,
        accuracy: event.accuracy()?.at(coverage),
        note: format!("{} {scope}", event.note()).trim().into(),
    })
}
