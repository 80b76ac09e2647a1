//! How the result of `stat` is printed.

use papirus::metrics;

use crate::output::{Cell, Page, Render, Table, Tone};
use crate::saved::{Count, Stat};
use crate::values;

/// An event, the metric that it is best seen as, and what follows that metric's value.
const COMMENTS: [(&str, &str, &str); 3] = [
    ("instructions", "ipc", " per cycle"),
    ("cycles", "clock", " GHz"),
    ("branch-misses", "branch_miss_ratio", "% of branches"),
];

/// Other names of the events that those metrics are made from.
const SYNONYMS: [(&str, &str); 5] = [
    ("instructions", "PAPI_TOT_INS"),
    ("cycles", "PAPI_TOT_CYC"),
    ("cycles", "cpu-cycles"),
    ("branch-misses", "PAPI_BR_MSP"),
    ("branches", "PAPI_BR_INS"),
];

impl Render for Stat {
    fn text(&self, page: &mut Page) {
        if let Some(advice) = &self.advice {
            return crate::summary::text(self, advice, page);
        }
        self.run.introduce("Counts", page);
        page.table(&self.table());
        self.run.conclude(page);
        let noted = self.events.iter().filter(|count| !count.note.is_empty());
        for (names, note) in values::by_cause(noted.map(|count| (&*count.name, &count.note))) {
            page.note(format!("{names}: {note}"));
        }
        let took_turns =
            self.events.iter().any(|count| count.coverage > 0.0 && count.coverage < 1.0);
        let coverages = self.events.iter().map(|count| count.coverage).filter(|_| took_turns);
        values::explain_coverage(coverages, "Fewer events need no turns.", page);
        page.notes(Tone::Faint, &self.omitted);
        page.gap();
    }

    fn csv(&self) -> Table {
        let counts = self.events.iter().map(
            |Count { name, figure, unit, coverage, accuracy, note, .. }| {
                (
                    name,
                    figure.value,
                    figure.deviation,
                    unit,
                    coverage,
                    accuracy,
                    &self.run.domain,
                    note,
                )
            },
        );
        let mut table =
            Table::of_records("event value deviation unit coverage accuracy domain note", counts);
        for time in self.run.times() {
            table.record((time.name, time.value, time.deviation, time.unit, [""; 4]));
        }
        table
    }
}

impl Stat {
    pub fn table(&self) -> Table {
        let spread = if self.run.runs > 1 { "spread" } else { "" };
        let mut table = Table::new(["event", "value", "", spread, "coverage", "accuracy", ""]);
        for count in &self.events {
            let (value, unit) = (count.figure.value, count.unit.as_str());
            let is_small = value.is_some_and(|value| value != 0.0 && value < 1.0);
            let value = match unit {
                "" if !count.is_ratio => Cell::number(value, 0),
                _ if unit == "%" || unit.starts_with('%') && !is_small => Cell::number(value, 1),
                _ => values::figure(value, unit),
            };
            table.row([
                Cell::text(&count.name),
                if count.figure.value.is_some() { value.tone(Tone::Strong) } else { value },
                Cell::text(values::shown_unit(unit)),
                count.figure.spread(),
                values::coverage(count.coverage),
                values::accuracy(count.accuracy),
                Cell::text(self.comment(count).unwrap_or_default()),
            ]);
        }
        table
    }

    /// What a count comes to against another, or else per second.
    fn comment(&self, count: &Count) -> Option<String> {
        let value = count.figure.value.filter(|_| !count.is_ratio)?;
        let count_of = |event: &str| self.events.iter().find(|other| other.is(event))?.figure.value;
        // Time passes in the kernel too, so only all cycles make a clock rate.
        let is_fair = |metric| metric != "clock" || self.run.domain.contains('+');
        let comment = COMMENTS.iter().find(|comment| count.is(comment.0) && is_fair(comment.1));
        let ratio = comment.and_then(|(_, metric, unit)| {
            Some(format!("{:.2}{unit}", metrics::from_counts(metric, count_of)?))
        });
        let rate = value / self.run.elapsed_seconds.value.filter(|&seconds| seconds > 0.0)?;
        let (prefixed, prefix) = values::prefixed(rate);
        ratio.or(match count.unit.as_str() {
            "ns" => Some(format!("{:.2} CPUs busy", rate / 1e9)),
            "Joules" | "J" => Some(format!("{rate:.1} W")),
            "%" => None,
            "" if value == 0.0 => None,
            "" => Some(format!("{prefixed:.2} {prefix}/s")),
            unit => Some(format!("{rate:.2} {unit}/s")),
        })
    }
}

impl Count {
    fn is(&self, event: &str) -> bool {
        let name = self.name.strip_prefix("perf::").unwrap_or(&self.name);
        let synonyms = SYNONYMS.iter().filter(|pair| pair.0 == event).map(|pair| pair.1);
        synonyms.chain([event]).any(|known| known.eq_ignore_ascii_case(name))
    }
}
