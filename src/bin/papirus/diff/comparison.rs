//! The changes from one side to the other, and how they are printed.

use std::collections::HashSet;

use serde::Serialize;

use super::side::{Described, Side};
use super::statistics::{self, RISK};
use crate::output::{Cell, Page, Render, Table, Tone};
use crate::saved::{Better, Quantity};
use crate::values::{self, plural};

#[derive(Serialize)]
pub struct Diff {
    /// From 0 to 1. It holds for all judged changes together.
    confidence: f64,
    pub fail_above_percent: Option<f64>,
    pub comparisons: Vec<Comparison>,
}

/// The results of one kind.
#[derive(Serialize)]
pub struct Comparison {
    kind: String,
    before: Described,
    after: Described,
    pub changes: Vec<Change>,
}

#[derive(Serialize)]
pub struct Change {
    pub name: String,
    unit: String,
    pub before: Option<f64>,
    pub after: Option<f64>,
    /// The change, relative to the value before.
    percent: Option<f64>,
    /// Where `after - before` lies, in the quantity's unit. It takes repeats on both sides.
    pub interval: Option<[f64; 2]>,
    /// `None` if it is not judged.
    pub better: Option<Better>,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// There is no interval.
    Unknown,
    WithinNoise,
    /// Beyond the noise, and neither good nor bad in itself.
    Changed,
    Better,
    Worse,
    /// Worse by more than `--fail-above`.
    Regression,
}

impl Diff {
    /// `is_chosen` says which quantities to show and judge.
    pub fn of(
        pairs: &[(&Side, &Side)],
        is_chosen: impl Fn(&Quantity) -> bool,
        fail_above_percent: Option<f64>,
    ) -> Self {
        let quantities = pairs.iter().flat_map(|(before, _)| &before.first().quantities);
        let judged = quantities.filter(|one| one.better.is_some() && is_chosen(one)).count();
        let compare = |&(before_side, after_side): &(&Side, &Side)| {
            let (before, after) = (before_side.quantities(), after_side.quantities());
            let new = after.iter().filter(|(name, _)| !before.contains_key(*name));
            let chosen = before.iter().chain(new);
            let own = |name: &str| [&before, &after].map(|side| side.get(name).map(|one| one.0));
            let chosen =
                chosen.filter(|(name, _)| own(name).iter().flatten().any(|one| is_chosen(one)));
            let changes = chosen.map(|(name, (quantity, _))| {
                let errors = own(name).map(|one| one?.sampling_error);
                let runs = [&before, &after].map(|side| side.get(name)?.1);
                Change::of(quantity, runs, errors, judged, fail_above_percent)
            });
            let changes = changes.collect();
            let [before, after] = [before_side, after_side].map(|side| side.described.clone());
            Comparison { kind: before_side.first().kind.clone(), before, after, changes }
        };
        let comparisons = pairs.iter().map(compare).collect();
        Self { confidence: 1.0 - RISK, fail_above_percent, comparisons }
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.comparisons.iter().flat_map(|comparison| &comparison.changes)
    }

    /// A change that should be judged and cannot be. A region or a function may come and go, which
    /// shows in the run's time, unless it `is_asked_for` by name.
    pub fn unanswered(&self, is_asked_for: bool) -> Option<&Change> {
        self.comparisons.iter().find_map(|Comparison { kind, changes, .. }| {
            let answered = changes.iter().filter(|change| change.interval.is_some());
            let lasting: HashSet<_> = answered.filter_map(Change::owner).collect();
            let is_due = |owner| is_asked_for || kind != "profile" && lasting.contains(owner);
            changes.iter().find(|change| {
                change.better.is_some()
                    && change.interval.is_none()
                    && change.before.or(change.after).is_some()
                    && change.owner().is_none_or(is_due)
            })
        })
    }

    pub fn regressions(&self) -> usize {
        self.changes().filter(|change| change.verdict == Verdict::Regression).count()
    }
}

impl Change {
    /// The region or function that it is of.
    fn owner(&self) -> Option<&str> {
        Some(self.name.rsplit_once(": ")?.0)
    }

    /// `errors` are the error bars of two profiles.
    fn of(
        quantity: &Quantity,
        [before, after]: [Option<statistics::Runs>; 2],
        errors: [Option<f64>; 2],
        judged: usize,
        limit_percent: Option<f64>,
    ) -> Self {
        let interval =
            before.zip(after).and_then(|(one, other)| statistics::interval(one, other, judged));
        let (before, after) = (before.map(|runs| runs.mean), after.map(|runs| runs.mean));
        // It is infinite if there was nothing before.
        let percent =
            before.zip(after).map(|(before, after)| 100.0 * (after - before) / before.abs());
        let is_over =
            percent.zip(limit_percent).is_some_and(|(percent, limit)| percent.abs() > limit);
        let is_within_errors = || Some((after? - before?).abs() <= errors[0]?.hypot(errors[1]?));
        let verdict = match (interval, quantity.better) {
            // Without repeats, a change can still be seen to lie within the error bars.
            (None, _) if is_within_errors() == Some(true) => Verdict::WithinNoise,
            (None, _) => Verdict::Unknown,
            (Some([low, high]), _) if low <= 0.0 && high >= 0.0 => Verdict::WithinNoise,
            (_, None) => Verdict::Changed,
            (Some([low, _]), Some(better)) if (low > 0.0) == (better == Better::Higher) => {
                Verdict::Better
            }
            _ if is_over => Verdict::Regression,
            _ => Verdict::Worse,
        };
        let (name, unit, percent) =
            (quantity.name.clone(), quantity.unit.clone(), percent.filter(|one| one.is_finite()));
        Self { name, unit, before, after, percent, interval, better: quantity.better, verdict }
    }

    /// A difference for people: in points for a share, and else in percent of the value before.
    fn relative(&self, difference: f64) -> Option<String> {
        let before = self.before.filter(|&before| before != 0.0);
        // An interval is symmetric, but what is never negative cannot lose more than all of itself.
        let is_signed = [self.before, self.after].into_iter().flatten().any(|value| value < 0.0);
        let least = if is_signed { f64::MIN } else { -100.0 };
        match self.unit.as_str() {
            "%" => Some(format!("{:+.1} pt", difference.max(least))),
            _ => Some(format!("{:+.1}%", (100.0 * difference / before?.abs()).max(least))),
        }
    }
}

impl Verdict {
    fn cell(self) -> Cell {
        let (word, tone) = match self {
            Self::Unknown => ("", Tone::Plain),
            Self::WithinNoise => ("within noise", Tone::Faint),
            Self::Changed => ("changed", Tone::Plain),
            Self::Better => ("better", Tone::Good),
            Self::Worse => ("worse", Tone::Warning),
            Self::Regression => ("REGRESSION", Tone::Bad),
        };
        tone.text(word)
    }
}

impl Render for Diff {
    fn text(&self, page: &mut Page) {
        let interval = format!("{:.0}% interval", 100.0 * self.confidence);
        for Comparison { kind, before, after, changes } in &self.comparisons {
            page.heading(format!("Changes in {kind}"));
            for (label, side) in [("before  ", before), ("after   ", after)] {
                let runs = plural(side.runs.into(), "run", "runs");
                page.labelled(
                    Tone::Faint.text(label),
                    format!("{runs} of {}; {}", side.title, side.place),
                );
            }
            page.gap();
            let mut table = Table::new(["", "Before", "After", "", "Change", &interval, ""]);
            for change in changes {
                let both = change.before.zip(change.after);
                let difference = both.and_then(|(before, after)| change.relative(after - before));
                let ends = change.interval.and_then(|[low, high]| {
                    Some(format!("{} to {}", change.relative(low)?, change.relative(high)?))
                });
                table.row([
                    Cell::text(&change.name),
                    values::figure(change.before, &change.unit),
                    values::figure(change.after, &change.unit),
                    values::unit_cell(&change.unit),
                    Cell::text(format!("{:>8}", difference.unwrap_or_default())),
                    Cell::text(ends.unwrap_or_default()),
                    change.verdict.cell(),
                ]);
            }
            page.table(&table);
            page.gap();
        }
        if self.changes().all(|change| change.interval.is_none()) {
            page.note(
                "One run cannot tell a change from noise. Measure both sides with -r 5 or more, or keep repeats in a directory for each.",
            );
        }
        let Some(limit) = self.fail_above_percent else { return };
        page.note(match self.regressions() as u64 {
            0 => Tone::Good.text(format!("No regression above {limit}% was found.")),
            count => Tone::Bad
                .text(format!("{} above {limit}%.", plural(count, "regression", "regressions"))),
        });
    }

    fn csv(&self) -> Table {
        let mut table =
            Table::new("kind name unit before after percent low high verdict".split(' '));
        for Comparison { kind, changes, .. } in &self.comparisons {
            for Change { name, unit, before, after, percent, interval, verdict, .. } in changes {
                let ends = interval.map_or([None; 2], |ends| ends.map(Some));
                let verdict = verdict.cell().shown().to_lowercase().replace(' ', "_");
                table.record((kind, name, unit, before, after, percent, ends, verdict));
            }
        }
        table
    }
}
