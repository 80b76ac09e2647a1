//! A validation as text and as CSV.

use indexmap::IndexSet;
use papirus::tables::Accuracy;

use super::TOLERANCE;
use crate::output::{Cell, Page, Render, Table, Tone};
use crate::saved::{Check, Group, ValidatedCore, Validation, Verdict};
use crate::values::{by_cause, inexact, qualified};

impl Render for Validation {
    fn text(&self, page: &mut Page) {
        for core in &self.cores {
            page.heading(core.title());
            page.gap();
            if core.measured().next().is_some() {
                page.table(&measurements(core));
                page.gap();
            }
            for (events, note) in core.notes() {
                page.note(format!("{events}: {note}"));
                page.gap();
            }
            for (what, reason) in core.gaps() {
                page.labelled(Tone::Warning.text("Not checked: "), what);
                page.labelled("    Because: ", reason);
                page.gap();
            }
        }
        let tone = if self.tally(Verdict::Failed) > 0 { Tone::Bad } else { Tone::Strong };
        page.line([tone.text(self.totals())]);
        page.note(self.conclusion());
    }

    fn csv(&self) -> Table {
        let columns = "core_type kernel event expected measured ratio accuracy verdict reason";
        let mut table = Table::new(columns.split(' '));
        for core in &self.cores {
            for check in &core.checks {
                let Check {
                    kernel,
                    event,
                    expected,
                    measured,
                    ratio,
                    accuracy,
                    verdict,
                    reason,
                    ..
                } = check;
                let words = (accuracy.map_or("", Accuracy::name), verdict.words().to_lowercase());
                let reason = reason.as_deref().unwrap_or_default();
                table.record((
                    &core.core_type,
                    kernel,
                    event,
                    expected,
                    measured,
                    ratio,
                    words,
                    reason,
                ));
            }
        }
        table
    }
}

pub fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Passed => Tone::Good,
        Verdict::Failed => Tone::Bad,
        Verdict::Overcounts | Verdict::NotChecked => Tone::Warning,
    }
}

/// The checks that were made.
pub fn measurements(core: &ValidatedCore) -> Table {
    let mut table = Table::new(["Kernel", "Event", "Expected", "Measured", "Ratio", "Verdict"]);
    for check in core.measured() {
        let accuracy = check.accuracy.and_then(inexact).unwrap_or_default();
        table.row([
            Cell::text(&check.kernel),
            Cell::text(&check.event),
            Cell::count(check.expected),
            Cell::count(check.measured),
            Cell::number(check.ratio, 3),
            tone(check.verdict).text(qualified(check.verdict.words(), accuracy)),
        ]);
    }
    table
}

impl ValidatedCore {
    pub fn title(&self) -> String {
        let id = self.cpu_id.as_deref().unwrap_or("unknown CPU");
        format!("{id} ({}), table {}", self.core_type, self.table)
    }

    pub fn measured(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| check.verdict != Verdict::NotChecked)
    }

    /// What the table says of the events that did not pass, with their names.
    pub fn notes(&self) -> Vec<(String, &str)> {
        let amiss = self.measured().filter(|check| check.verdict != Verdict::Passed);
        let amiss: IndexSet<_> = amiss.map(|check| &check.event).collect();
        let noted =
            self.events.iter().filter(|one| !one.note.is_empty() && amiss.contains(&one.name));
        by_cause(noted.map(|event| (&*event.name, &*event.note)))
    }

    /// Each reason why checks were not made, with the events that it stopped.
    pub fn gaps(&self) -> Vec<(String, &str)> {
        by_cause(self.checks.iter().filter_map(|check| {
            let reason = check.reason.as_deref()?;
            let counts_elsewhere = self.events.iter().any(|event| event.name == check.event);
            Some((if counts_elsewhere { &*check.kernel } else { &*check.event }, reason))
        }))
    }
}

impl Validation {
    pub fn totals(&self) -> String {
        let [passed, over, failed, not] =
            [Verdict::Passed, Verdict::Overcounts, Verdict::Failed, Verdict::NotChecked]
                .map(|verdict| self.tally(verdict));
        format!("{passed} passed, {over} overcounting, {failed} failed, {not} not checked")
    }

    pub fn conclusion(&self) -> String {
        let measured = || self.cores.iter().flat_map(ValidatedCore::measured);
        if self.tally(Verdict::Failed) > 0 {
            "Do not trust the events that failed. A report of the fault should carry the file \
             from `papirus validate -o result.json`."
                .into()
        } else if measured().next().is_none() {
            "Nothing was checked. `papirus doctor` says what can be counted here.".into()
        } else if measured().all(|check| check.group == Group::Faults) {
            "No hardware counter was checked, so this says nothing about the CPU's table.".into()
        } else if self.tally(Verdict::Overcounts) > 0 {
            let most = measured().filter_map(|check| check.ratio).fold(1.0, f64::max);
            format!("Events that are labelled inexact read up to {most:.2} times the truth.")
        } else {
            format!("Every count that was checked is within {}% of the truth.", TOLERANCE * 100.0)
        }
    }
}
