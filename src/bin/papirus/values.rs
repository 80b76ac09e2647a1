//! Values that several subcommands take or show.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use papirus::tables::Accuracy;
use papirus::{Domain, Event, EventSet, Options, Reading};

use crate::output::{Cell, Page, Tone};
use crate::saved::Omission;

/// The privilege levels to count at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Levels {
    /// The program's own code
    User,
    /// The kernel's work for the program
    Kernel,
    /// Both
    #[value(alias = "user+kernel")]
    All,
}

impl Levels {
    pub fn domain(self) -> Domain {
        match self {
            Self::User => Domain::USER,
            Self::Kernel => Domain::KERNEL,
            Self::All => Domain::USER | Domain::KERNEL,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Kernel => "kernel",
            Self::All => "user+kernel",
        }
    }

    /// Whether this process may count there.
    pub fn check(self) -> papirus::Result<()> {
        EventSet::with_options(Options { domain: self.domain(), ..Options::default() }).map(drop)
    }
}

/// A time such as `2`, `0.5s`, `100ms` or `5m`.
pub fn duration(text: &str) -> Result<Duration, String> {
    const YEAR: f64 = 366.0 * 86400.0;
    let text = text.trim().to_ascii_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[number.len()..] {
        "ms" => Some(1e-3),
        "" | "s" | "sec" => Some(1.0),
        "m" | "min" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    };
    let seconds = number.trim().parse::<f64>().ok().zip(unit).map(|(number, unit)| number * unit);
    let seconds = seconds.filter(|seconds| (1e-3..=YEAR).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give 1 ms to a year, as in 2, 0.5s, 100ms or 5m".into())
}

/// The end of the interval after the one that was `due`. After a stall, such as a full pipe, those that
/// were missed are not made up.
pub fn next_due(due: Instant, period: Duration) -> Instant {
    let now = Instant::now();
    if due + period > now { due + period } else { now + period }
}

pub fn reading(readings: &[Reading], event: Event) -> Option<&Reading> {
    readings.iter().find(|reading| reading.event == event)
}

/// The factor that turns an event's counts into the unit that people know, and that unit.
pub fn familiar_unit(event: Event) -> (f64, &'static str) {
    event.scale().map_or((1.0, event.units()), |scale| (scale.factor, &scale.unit))
}

/// The unit in which [`figure`] shows values of `unit`.
pub fn shown_unit(unit: &str) -> &str {
    if unit == "ns" { "ms" } else { unit }
}

/// The unit to put beside a [`figure`], which has a percent sign already.
pub fn unit_cell(unit: &str) -> Cell {
    Cell::text(if unit == "%" { "" } else { shown_unit(unit) })
}

/// Such as `power (W)`, or the name alone if there is nothing to add.
pub fn qualified(name: &str, remark: &str) -> String {
    if remark.is_empty() { name.into() } else { format!("{name} ({remark})") }
}

/// A value as a number of thousands, millions and so on, and the prefix that says which.
pub fn prefixed(value: f64) -> (f64, &'static str) {
    let steps = [(1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, prefix) = steps.into_iter().find(|step| value.abs() >= step.0).unwrap_or((1.0, ""));
    (value / size, prefix)
}

/// A value of any size for people, with at least three digits unless it is a whole count.
pub fn figure(value: Option<f64>, unit: &str) -> Cell {
    let value = value.map(|value| if unit == "ns" { value / 1e6 } else { value });
    let size = value.map_or(0.0, f64::abs);
    match unit {
        "%" => Cell::percent(value),
        "" if size.fract() == 0.0 || size >= 100.0 => Cell::number(value, 0),
        // An amount of operations or bytes has a unit, but is a count all the same.
        _ if size >= 1e5 || size >= 100.0 && size.fract() == 0.0 => Cell::number(value, 0),
        _ if size == 0.0 => Cell::number(value, 2),
        _ => Cell::number(value, (2.0 - size.log10().floor()).clamp(2.0, 9.0) as usize),
    }
}

/// A time in the unit that suits it.
pub fn duration_cell(seconds: Option<f64>) -> Cell {
    let units = [(1.0, " s"), (1e-3, " ms"), (1e-6, " µs")];
    let (size, unit) =
        units.into_iter().find(|unit| seconds >= Some(unit.0)).unwrap_or((1e-9, " ns"));
    Cell::number(seconds.map(|seconds| seconds / size), 2).unit(unit)
}

/// `word` as a shell would need it.
pub fn quoted(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_alphanumeric() || "_-+=.,:/@%".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")).into(),
    }
}

/// A name in a result, such as `frontend_bound`, for people.
pub fn in_words(name: &str) -> String {
    const CAPITALS: &str =
        "4k amx c01 c02 cisc dram dsb dtlb fb fp itlb l1 l2 l3 lcp mite ms nt sq stlb tk";
    let spell = |word: &str| match CAPITALS.split(' ').any(|known| known == word) {
        true => word.to_uppercase(),
        false => word.into(),
    };
    let name = name.split('_').map(spell).join(" ");
    let (first, rest) = name.split_at_checked(1).unwrap_or(("", &name));
    first.to_uppercase() + rest
}

pub fn coverage(coverage: f64) -> Cell {
    // Rounding must not make a scaled count look whole.
    let tone = if coverage >= 1.0 { Tone::Faint } else { Tone::Warning };
    Cell::percent((1000.0 * coverage).floor() / 10.0).tone(tone)
}

pub fn accuracy(accuracy: Accuracy) -> Cell {
    Cell::text(accuracy.name()).tone(match accuracy {
        Accuracy::Exact | Accuracy::Speculative => Tone::Faint,
        Accuracy::Approximate => Tone::Warning,
        Accuracy::Estimate => Tone::Bad,
    })
}

pub fn plural(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", Cell::number(count as f64, 0).shown(), if count == 1 { one } else { many })
}

/// Such as `user and kernel mode`.
pub fn mode(domain: &str) -> String {
    domain.replace('+', " and ") + " mode"
}

/// Such as `, mean of 5 runs`, or nothing for one.
pub fn mean_of(runs: u32) -> String {
    if runs > 1 { format!(", mean of {runs} runs") } else { String::new() }
}

/// Such as ` and 3 more`, or nothing for none.
pub fn and_more(count: usize) -> String {
    if count > 0 { format!(" and {count} more") } else { String::new() }
}

/// From names with their causes, each cause once, after a list of the names that have it.
pub fn by_cause<'a, C: Eq + std::hash::Hash>(
    pairs: impl Iterator<Item = (&'a str, C)>,
) -> Vec<(String, C)> {
    let mut causes = IndexMap::<_, IndexSet<_>>::new();
    pairs.for_each(|(name, cause)| _ = causes.entry(cause).or_default().insert(name));
    causes.into_iter().map(|(cause, names)| (names.iter().join(", "), cause)).collect()
}

/// The word for an accuracy that needs one.
pub fn inexact(accuracy: Accuracy) -> Option<&'static str> {
    (accuracy != Accuracy::Exact).then(|| accuracy.name())
}

/// Explains coverage, if any is below 1.
pub fn explain_coverage(all: impl IntoIterator<Item = f64>, cure: &str, page: &mut Page) {
    let Some(lowest) = all.into_iter().filter(|&one| one < 1.0).reduce(f64::min) else { return };
    let missed = if lowest > 0.0 { "" } else { ", and those that had no turn are n/a" };
    let text =
        format!("Events took turns on the counters: each is scaled up from its coverage{missed}.");
    page.note(Tone::Faint.text(format!("{text} {cure}")));
}

/// Adds `name` to those that were left out for `reason`.
pub fn omit(omitted: &mut Vec<Omission>, name: &str, reason: impl ToString) {
    let reason = reason.to_string();
    match omitted.iter_mut().find(|known| known.reason == reason) {
        Some(known) if known.names.iter().any(|own| own == name) => {}
        Some(known) => known.names.push(name.into()),
        None => omitted.push(Omission { names: vec![name.into()], reason }),
    }
}

impl std::fmt::Display for Omission {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "No {}: {}.", self.names.join(", "), self.reason.trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_has_three_digits_and_a_count_has_no_decimals() {
        for (value, unit, shown) in [
            (97_684_024.3, "FLOP", "97,684,024"),
            (8000.0, "FLOP", "8,000"),
            (1.0 / 18.0, "FLOP/B", "0.0556"),
            (1_046_612_000.0, "ns", "1,046.61"),
        ] {
            assert_eq!(figure(Some(value), unit).shown(), shown);
        }
    }

    #[test]
    fn durations_are_taken_as_people_type_them() {
        for (text, millis) in [("2", 2000), (" 0.5 S", 500), ("100ms", 100), ("5m", 300_000)] {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)));
        }
        for text in ["", "0", "-1", "nan", "inf", "1e30", "1,5", "2 weeks", "1é"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
