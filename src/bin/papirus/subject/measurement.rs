//! What one run gave, and how the readings of several runs or targets make one.

use std::time::Duration;

use itertools::Itertools;
use papirus::metrics::{Combine, Combined, Missing};
use papirus::{Event, Reading, Value};

use crate::process::Ending;
use crate::saved::{Figure, Passes, Thread};
use crate::values::reading;

/// One run, or one stretch or thread of it.
#[derive(Default)]
pub struct Measurement {
    /// One for each event that was asked for, and perhaps more.
    pub readings: Vec<Reading>,
    pub elapsed: Duration,
    /// Only for the whole run of a command.
    pub ending: Option<Ending>,
    /// A sentence for each part of the work that the readings lack.
    pub gaps: Vec<String>,
    /// With `--passes`.
    pub passes: Option<Passes>,
    /// With `--per-thread`.
    pub threads: Vec<(Thread, Vec<Reading>)>,
}

impl Measurement {
    pub fn of(readings: Vec<Reading>, elapsed: Duration) -> Self {
        Self { readings, elapsed, ..Self::default() }
    }

    pub fn went_well(&self) -> bool {
        self.ending.is_some_and(|ending| ending.status.success() && ending.request.is_none())
    }
}

/// What the first run that lacks anything lacks.
pub fn gaps(runs: &[Measurement]) -> Vec<String> {
    runs.iter().map(|run| run.gaps.clone()).find(|gaps| !gaps.is_empty()).unwrap_or_default()
}

/// `number` as the kind of value that `like` is.
fn retyped(like: Value, number: f64) -> Value {
    match like {
        Value::Count(_) => Value::Count(number.round() as i64),
        Value::Percent(_) => Value::Percent(number),
        Value::Real(_) => Value::Real(number),
    }
}

/// Each event's mean over the runs that measured it.
pub fn mean(runs: &[Measurement]) -> Vec<Reading> {
    let [first, _, ..] = runs else {
        return runs.iter().flat_map(|run| run.readings.clone()).collect();
    };
    let of = |first: &Reading| {
        let all = || runs.iter().filter_map(|run| reading(&run.readings, first.event));
        let mean = |number: fn(&Reading) -> Option<f64>| Figure::of(all().map(number)).value;
        let value = all().find_map(|one| one.value).zip(mean(|one| Some(one.value?.as_f64())));
        Reading {
            value: value.map(|(like, mean)| retyped(like, mean)),
            coverage: mean(|one| Some(one.coverage)).unwrap_or(0.0),
            missing: first.missing.filter(|_| value.is_none()),
            weight: mean(|one| one.weight),
            error: mean(|one| one.error),
            ..*first
        }
    };
    first.readings.iter().map(of).collect()
}

/// The readings of sets that counted different threads or CPUs, as if one set had counted all. Each
/// has its CPU time as `clock`.
///
/// A thread that was too short for an event to have a turn is taken to be like the others, just as the
/// moments of one thread are in which the event has no turn.
pub fn combined(parts: &[Vec<Reading>], clock: Event) -> Vec<Reading> {
    let time = |part| reading(part, clock).and_then(Reading::count).unwrap_or(0) as f64;
    let of = |first: &Reading| {
        let having =
            parts.iter().filter_map(|part| Some((time(part), reading(part, first.event)?)));
        match &having.collect::<Vec<_>>()[..] {
            [_] => *first,
            several => combine(several),
        }
    };
    parts.iter().flatten().unique_by(|one| one.event).map(of).collect()
}

/// Each part comes after its CPU time.
fn combine(parts: &[(f64, &Reading)]) -> Reading {
    let (first, rule) = (*parts[0].1, parts[0].1.event.combine());

    let measured = || parts.iter().filter(|(_, reading)| reading.value.is_some());
    let all_time: f64 = parts.iter().map(|(time, _)| time).sum();
    let measured_time: f64 = measured().map(|(time, _)| time).sum();
    let covered_time: f64 = measured().map(|(time, reading)| time * reading.coverage).sum();
    let scale = if all_time == measured_time { 1.0 } else { all_time / measured_time };

    let each =
        measured().map(|(_, one)| Combined::of(rule, one.value.map(Value::as_f64), one.weight));
    let number =
        each.reduce(Combined::beside).filter(|_| rule != Combine::Never).and_then(Combined::value);
    let weights = measured().filter_map(|(_, reading)| reading.weight);
    let (number, weight) = match rule {
        Combine::Mean => (number, Some(scale * weights.sum::<f64>())),
        _ => (number.map(|number| scale * number), weights.reduce(f64::max)),
    };
    let like = measured().find_map(|(_, reading)| reading.value);
    let number = number.filter(|number| number.is_finite());
    let value = like.zip(number).map(|(like, number)| retyped(like, number));
    let coverage =
        value.map_or(0.0, |_| if all_time > 0.0 { covered_time / all_time } else { 1.0 });
    let cause = parts.iter().find_map(|(_, reading)| reading.missing).unwrap_or(Missing::Lacking);
    let missing = value.is_none().then_some(cause);
    let has_error = measured_time > 0.0 && measured().any(|(_, one)| one.error.is_some());
    let errors = measured().map(|(time, one)| time * one.error.unwrap_or(0.0));
    let error = has_error.then(|| errors.sum::<f64>() / measured_time);
    Reading { value, missing, coverage, weight: value.and(weight), error, ..first }
}
