//! `papirus validate`: counts work whose counts are known.

mod cases;
mod view;

use std::process::ExitCode;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use papirus::events::{self, CoreType};
use papirus::tables::Accuracy;
use papirus::{Event, EventSet, Reading, machine};

use crate::output::{OutputArgs, Owner};
use crate::saved::{Check, Counter, Encoded, Group, Size, ValidatedCore, Validation, Verdict};
use cases::Case;
pub use view::{measurements, tone};

/// How far a count may be off and pass.
pub const TOLERANCE: f64 = 0.01;
/// How far a speculative or approximate count may be too high before it fails.
const INEXACT_EXCESS: f64 = 0.25;
/// How far traffic may be off: the controllers also see other programs, page walks and coherence.
const TRAFFIC_TOLERANCE: f64 = 0.1;
const TRIES: usize = 3;
const NOT_CHECKED_STATUS: u8 = 3;

const AFTER_HELP: &str = "\
Examples:
  papirus validate                    Check everything that can be counted here
  papirus validate flops matrix       Check FLOPs, and fail if they cannot be counted
  papirus validate -o result.json     Save what is needed to correct a CPU's table

Exit status:
  0  Nothing failed
  1  A check failed
  3  Nothing could be checked, or nothing in a group that was named";

/// Check the counters against work whose counts are known
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The kernels to run [default: all]
    #[arg(value_name = "GROUP", ignore_case = true, value_delimiter = ',')]
    groups: Vec<Group>,
    /// How much work the kernels do
    #[arg(long, ignore_case = true, default_value = "full")]
    size: Size,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let output = args.output.open("validate", Owner::Job)?;
    let cores = events::core_types()?.iter().map(|core| validate(core, args));
    let result = Validation {
        size: args.size,
        hypervisor: machine::processor()?.hypervisor.clone(),
        cores: cores.collect::<Result<_>>()?,
    };
    output.print(&result)?;
    let checked = || result.checks().filter(|check| check.verdict != Verdict::NotChecked);
    let is_checked = |group: &Group| checked().any(|check| check.group == *group);
    Ok(if result.tally(Verdict::Failed) > 0 {
        ExitCode::FAILURE
    } else if checked().next().is_none() || !args.groups.iter().all(is_checked) {
        NOT_CHECKED_STATUS.into()
    } else {
        ExitCode::SUCCESS
    })
}

fn validate(core: &CoreType, args: &Args) -> Result<ValidatedCore> {
    let mut cases = cases::all(core, args.size);
    cases.retain(|case| args.groups.is_empty() || args.groups.contains(&case.group));
    let placed = core.cpus().map_or(Ok(()), crate::kernels::stay_on);
    let mut result = ValidatedCore {
        core_type: core.name().into(),
        cpu_id: core.id()?.map(|id| id.to_string()),
        cpu_id_source: events::identity()?.source.to_string(),
        table: core.table()?.name.into(),
        events: Vec::new(),
        checks: Vec::new(),
    };
    let progress = ProgressBar::new(cases.len() as u64)
        .with_style(ProgressStyle::with_template("{bar:30.cyan} {pos}/{len} {wide_msg}")?)
        .with_finish(ProgressFinish::AndClear);
    for case in cases {
        progress.set_message(case.kernel.clone());
        let outcome = match &placed {
            Ok(()) => measure(&case),
            Err(error) => Err(anyhow::anyhow!(
                "cannot run on a CPU of {} ({error}); allow this process one of them",
                core.name()
            )),
        };
        if let Ok((event, _)) = outcome
            && result.events.iter().all(|known| known.name != case.event)
        {
            result.events.push(encoded(&case.event, event)?);
        }
        result.checks.push(judge(case, outcome));
        progress.inc(1);
    }
    Ok(result)
}

/// The count over the whole work less that over none of it, which cancels the fixed overhead.
fn measure(case: &Case) -> Result<(Event, i64)> {
    let event = Event::named(&case.event)?.allowing_estimates()?;
    let mut set = EventSet::new();
    set.add(event)?;
    if event.is_node_wide() {
        // A simulator follows a thread's instructions only while a core counts for it.
        _ = Event::named("instructions").and_then(|instructions| set.add(instructions));
    }
    // Interrupts and first calls only ever add to a count, so the least of several is the truest.
    let mut least = [i64::MAX; 2];
    for in_full in [false, true].repeat(TRIES) {
        let count = count(&mut set, &mut *case.prepare(in_full)?)?;
        least[usize::from(in_full)] = count.min(least[usize::from(in_full)]);
    }
    Ok((event, least[1] - least[0]))
}

fn count(set: &mut EventSet, work: &mut dyn FnMut()) -> Result<i64> {
    set.start()?;
    work();
    set.stop()?;
    let whole = set.readings()?.into_iter().next().filter(|reading| reading.coverage == 1.0);
    // The only metrics here are in GB/s, and their weight is the seconds.
    let bytes =
        |reading: Reading| Some((reading.value?.as_f64() * reading.weight? * 1e9).round() as i64);
    whole.and_then(|reading| reading.count().or_else(|| bytes(reading))).context(
        "the counters were in use for a part of the time; stop other profilers and try again",
    )
}

fn judge(case: Case, outcome: Result<(Event, i64)>) -> Check {
    let expected = case.expected as i64;
    let (measured, accuracy, reason) = match outcome {
        Ok((event, count)) => (Some(count), event.accuracy().ok(), None),
        Err(error) => {
            // Without the event's name, one cause reads the same for all the events that it stops.
            let cause =
                error.downcast_ref::<papirus::Error>().map(|error| error.cause().to_owned());
            (None, None, Some(cause.unwrap_or_else(|| format!("{error:#}"))))
        }
    };
    let excess = measured.map(|count| (count - expected) as f64 / case.scale as f64);
    let is_near_enough =
        |excess: f64| case.group == Group::Memory && excess.abs() <= TRAFFIC_TOLERANCE;
    let excess = excess.map(|excess| if is_near_enough(excess) { 0.0 } else { excess });
    Check {
        ratio: measured.filter(|_| expected != 0).map(|count| count as f64 / expected as f64),
        verdict: excess.zip(accuracy).map_or(Verdict::NotChecked, verdict),
        group: case.group,
        kernel: case.kernel,
        event: case.event,
        expected,
        measured,
        accuracy,
        reason,
    }
}

fn verdict((excess, accuracy): (f64, Accuracy)) -> Verdict {
    let excused = match accuracy {
        Accuracy::Exact => 0.0,
        Accuracy::Speculative | Accuracy::Approximate => INEXACT_EXCESS,
        Accuracy::Estimate => f64::INFINITY,
    };
    if excess.abs() <= TOLERANCE {
        Verdict::Passed
    } else if (0.0..=excused).contains(&excess) {
        Verdict::Overcounts
    } else {
        Verdict::Failed
    }
}

fn encoded(name: &str, event: Event) -> Result<Encoded> {
    let terms = event.recipe()?.inputs().iter().flatten().flat_map(|part| &part.terms);
    let counters = terms.map(|(_, encoding)| Counter {
        kind: encoding.kind,
        config: format!("{:#x}", encoding.config[0]),
        config1: format!("{:#x}", encoding.config[1]),
    });
    let formula =
        event.derived().map(|derived| derived.formula.infix(|place| &derived.terms[place]));
    Ok(Encoded {
        name: name.into(),
        accuracy: event.accuracy()?,
        note: event.note().into(),
        formula: formula.unwrap_or_else(|| name.into()),
        counters: counters.collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_excess_that_the_accuracy_warns_of_is_excused() {
        use {Accuracy::*, Verdict::*};
        for (excess, accuracy, expected) in [
            (0.009, Exact, Passed),
            (0.02, Exact, Failed),
            (-0.02, Exact, Failed),
            (0.2, Speculative, Overcounts),
            (1.0, Speculative, Failed),
            (1.0, Approximate, Failed),
            (9.0, Estimate, Overcounts),
            (-0.5, Estimate, Failed),
        ] {
            assert_eq!(verdict((excess, accuracy)), expected, "{excess} {accuracy:?}");
        }
    }
}
