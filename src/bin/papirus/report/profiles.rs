//! Profiles in a report: their ranks as one profile, and their functions as figures to compare.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use itertools::{Itertools, chain, izip};
use papirus::metrics::{Combine, Combined};
use papirus::profile::Estimate;

use super::ranks::Process;
use crate::profile::ranked;
use crate::saved::{
    Better, By, Figure, Measured, Origin, Profile, ProfileRow, Quantity, Run, Sampled,
};

/// A ratio over ranks is missing unless those that know it have this part of the row's time.
const LEAST_KNOWN: f64 = 0.9;
/// `diff` lists a function that has this share of the time on either side, or else only its notable events.
const LISTED_PERCENT: f64 = 1.0;

impl Measured for Profile {
    fn run(&self) -> &Run {
        &self.run
    }

    /// They are named `FUNCTION: FIGURE`, and the whole program's `total: FIGURE`.
    fn quantities(&self) -> Vec<Quantity> {
        let rows = || [&self.total].into_iter().chain(&self.functions);
        let namesakes = rows().map(|row| &*row.name).counts();
        let mut quantities = Vec::new();
        for row in rows() {
            let function = match namesakes[&*row.name] {
                2.. if !row.within.is_empty() => format!("{} ({})", row.name, row.within),
                _ => row.name.clone(),
            };
            let is_brief = row.percent.value.is_none_or(|percent| percent < LISTED_PERCENT);
            let columns =
                self.columns.iter().map(|column| (&*column.name, &*column.unit, column.combine));
            let columns = chain!([("seconds", "s", Combine::Sum)], columns);
            for (at, (name, unit, combine), figure) in
                izip!(0.., columns, chain!([&row.seconds], &row.figures))
            {
                quantities.push(Quantity {
                    sampling_error: figure.error,
                    is_minor: is_brief && (at == 0 || !self.is_notable(row, at - 1)),
                    better: Better::for_event(name, combine),
                    ..Quantity::new(format!("{function}: {name}"), unit, figure.value, combine)
                });
            }
        }
        quantities
    }
}

/// The profiles of several ranks as one. `flaws` say why they are not those of a whole run.
pub fn merge(ranks: &[(&Origin, &Profile)], flaws: Vec<String>) -> Result<Profile> {
    let mut all = ranks[0].1.clone();
    let profiles = || ranks.iter().map(|rank| rank.1);
    let names = |one: &Profile| {
        Vec::from_iter(one.columns.iter().map(|column| (column.name.clone(), column.unit.clone())))
    };
    ensure!(
        profiles().all(|one| names(one) == names(&all)),
        "the ranks' profiles have different events or metrics; name them with -m, or report each apart"
    );

    let times = |time: fn(&Run) -> &Figure, join: fn(f64, f64) -> f64| Figure {
        value: profiles().filter_map(|one| time(&one.run).value).reduce(join),
        deviation: None,
    };
    all.run = Run {
        elapsed_seconds: times(|run| &run.elapsed_seconds, f64::max),
        user_seconds: times(|run| &run.user_seconds, |a, b| a + b),
        system_seconds: times(|run| &run.system_seconds, |a, b| a + b),
        gaps: chain!(flaws, profiles().flat_map(|one| one.run.gaps.clone()).unique()).collect(),
        exit_status: None,
        signal: None,
        ..all.run
    };
    all.ranks = ranks.len() as u32;
    all.warnings = profiles().flat_map(|one| one.warnings.clone()).unique().collect();
    for rank in profiles().skip(1) {
        all.lost_records = all.lost_records.saturating_add(rank.lost_records);
        for (sum, one) in all.counters.iter_mut().zip(&rank.counters) {
            sum.samples = sum.samples.saturating_add(one.samples);
            sum.counted = sum.counted.saturating_add(one.counted);
            sum.throttled = sum.throttled.saturating_add(one.throttled);
            (sum.unsampled, sum.coverage) =
                (sum.unsampled.max(one.unsampled), sum.coverage.min(one.coverage));
            sum.is_precise &= one.is_precise;
        }
    }

    let rules = Vec::from_iter(all.columns.iter().map(|column| column.combine));
    all.total = joined(&Vec::from_iter(profiles().map(|one| &one.total)), &rules, None);
    let rows = |by: By| {
        let mut parts = IndexMap::<(&str, String), Vec<&ProfileRow>>::new();
        for (origin, rank) in ranks.iter().filter(|_| profiles().all(|one| one.has(by))) {
            for row in rank.rows(by) {
                // Threads on different hosts may have the same ids.
                let process = (by == By::Thread).then(|| Process::of(origin).to_string());
                let within = process.unwrap_or_else(|| row.within.clone());
                parts.entry((&row.name, within)).or_default().push(row);
            }
        }
        let row = |((_, within), parts): (_, Vec<_>)| ProfileRow {
            within,
            ..joined(&parts, &rules, Some(&all.total))
        };
        let unsampled = all.counters.first().map_or(0.0, |time| time.unsampled);
        ranked(parts.into_iter().map(row), &all.total, unsampled)
    };
    [all.functions, all.lines, all.libraries, all.threads] = By::ALL.map(rows);
    Ok(all)
}

/// One row from its `parts` in several ranks, whose samples are independent.
fn joined(parts: &[&ProfileRow], rules: &[Combine], total: Option<&ProfileRow>) -> ProfileRow {
    let figure = |(at, &rule): (usize, &Combine)| {
        let of = |row: &ProfileRow| row.figures.get(at).copied().unwrap_or_default();
        match rule {
            Combine::Sum => sum(parts.iter().map(|row| of(row)), total.map(of)),
            // A profile's rates are for each second of CPU time, so they too are means.
            Combine::Mean | Combine::Rate => {
                mean(parts.iter().map(|row| (of(row), row.samples as f64))).unwrap_or_default()
            }
            Combine::Never => Sampled::default(),
        }
    };
    ProfileRow {
        samples: parts.iter().map(|row| row.samples).fold(0, u64::saturating_add),
        seconds: sum(parts.iter().map(|row| row.seconds), total.map(|total| total.seconds)),
        figures: rules.iter().enumerate().map(figure).collect(),
        ..parts[0].clone()
    }
}

/// The `whole` program's amount is missing if any rank's counter failed, and then so are its parts.
fn sum(parts: impl Iterator<Item = Sampled>, whole: Option<Sampled>) -> Sampled {
    let added = || {
        let each = parts.map(|part| part.guess().zip(part.error)).collect::<Option<Vec<_>>>()?;
        let (amount, error) = each.into_iter().reduce(|a, b| (a.0 + b.0, a.1.hypot(b.1)))?;
        let is_known =
            Estimate::is_telling(amount, error, whole.map_or(Some(0.0), |whole| whole.guess())?);
        let (value, rough) = if is_known { (Some(amount), None) } else { (None, Some(amount)) };
        Some(Sampled { value, error: Some(error), weight: None, rough })
    };
    added().unwrap_or_default()
}

/// Each part comes with its samples of the time.
fn mean(parts: impl Iterator<Item = (Sampled, f64)> + Clone) -> Option<Sampled> {
    let whole = |(part, time): (Sampled, f64)| Some((part.value?, part.error?, part.weight?, time));
    let known = || parts.clone().filter_map(whole);
    let known_time: f64 = known().map(|(.., time)| time).sum();
    let all_time: f64 = parts.clone().map(|(_, time)| time).sum();
    let each =
        known().map(|(value, _, weight, _)| Combined::of(Combine::Mean, Some(value), Some(weight)));
    let value =
        each.reduce(Combined::beside)?.value().filter(|_| known_time >= LEAST_KNOWN * all_time)?;
    let weight: f64 = known().map(|(_, _, weight, _)| weight).sum();
    // Where the ranks differ, the chance in their weights adds to that in their values.
    let of_weight =
        |own: f64, time: f64| (own - value) * Estimate::CONFIDENCE / time.max(1.0).sqrt();
    let errors =
        known().map(|(own, error, part, time)| error.hypot(of_weight(own, time)) * part / weight);
    let error = errors.reduce(f64::hypot);
    Some(Sampled { value: Some(value), error, weight: Some(weight), rough: None })
}
