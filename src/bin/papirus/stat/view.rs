//! How the result of `stat` is printed.

use crate::output::{Cell, Page, Render, Table, Tone};
use crate::saved::{Count, Stat};
use crate::values;

/// A count, the count that it is best seen against, and the factor and unit of their ratio.
const RATIOS: [(&[&str], &[&str], f64, &str); 3] = [
    (&["instructions", "PAPI_TOT_INS"], CYCLES, 1.0, " per cycle"),
    (CYCLES, &["task-clock"], 1.0, " GHz"),
    (&["branch-misses", "PAPI_BR_MSP"], &["branches", "PAPI_BR_INS"], 100.0, "% of branches"),
];
const CYCLES: &[&str] = &["cycles", "cpu-cycles", "PAPI_TOT_CYC"];

impl Render for Stat {
    fn text(&self, page: &mut Page) {
        self.run.introduce("Counts", page);
        page.table(&self.table());
        self.run.conclude(page);
        let mut notes = Vec::new();
        for count in self.events.iter().filter(|count| !count.note.is_empty()) {
            values::omit(&mut notes, &count.name, &count.note);
        }
        for note in &notes {
            page.note(format!("{}: {}", note.names.join(", "), note.reason));
        }
        let took_turns =
            self.events.iter().any(|count| count.coverage > 0.0 && count.coverage < 1.0);
        let coverages = self.events.iter().map(|count| count.coverage).filter(|_| took_turns);
        values::explain_coverage(coverages, "Fewer events need no turns.", page);
        for omission in &self.omitted {
            page.note(Cell::text(omission.to_string()).tone(Tone::Faint));
        }
        page.gap();
    }

    fn csv(&self) -> Table {
        let mut table = Table::new([
            "event",
            "value",
            "deviation",
            "unit",
            "coverage",
            "accuracy",
            "domain",
            "note",
        ]);
        for count in &self.events {
            table.row([
                Cell::text(&count.name),
                Cell::number(count.figure.value, 0),
                Cell::number(count.figure.deviation, 0),
                Cell::text(&count.unit),
                Cell::number(count.coverage, 3),
                Cell::text(count.accuracy.name()),
                Cell::text(&self.run.domain),
                Cell::text(&count.note),
            ]);
        }
        table
    }
}

impl Stat {
    pub fn table(&self) -> Table {
        let spread = if self.run.runs > 1 { "spread" } else { "" };
        let mut table = Table::new(["event", "value", "", spread, "coverage", "accuracy", ""]);
        for count in &self.events {
            let (value, unit) = match (count.figure.value, count.unit.as_str()) {
                (value, "") => (Cell::number(value, 0), ""),
                (value, "ns") => (Cell::number(value.map(|ns| ns / 1e6), 2), "ms"),
                (value, unit @ "%") => (Cell::number(value, 1), unit),
                (value, unit) => (Cell::number(value, 2), unit),
            };
            table.row([
                Cell::text(&count.name),
                if count.figure.value.is_some() { value.tone(Tone::Strong) } else { value },
                Cell::text(unit),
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
        let is = |count: &Count, names: &[&str]| {
            let name = count.name.strip_prefix("perf::").unwrap_or(&count.name);
            names.iter().any(|known| known.eq_ignore_ascii_case(name))
        };
        let value = count.figure.value.filter(|_| !count.is_ratio)?;
        let ratio = RATIOS.iter().filter(|ratio| is(count, ratio.0)).find_map(
            |(_, against, factor, unit)| {
                let whole = self.events.iter().find(|other| is(other, against))?.figure.value?;
                // The clock runs in the kernel too, so only all cycles make a frequency.
                let is_fair = *unit != " GHz" || self.run.domain.contains('+');
                (whole > 0.0 && is_fair).then(|| format!("{:.2}{unit}", factor * value / whole))
            },
        );
        let rate = value / self.run.elapsed_seconds.value.filter(|&seconds| seconds > 0.0)?;
        ratio.or(match count.unit.as_str() {
            "ns" => Some(format!("{:.2} CPUs busy", rate / 1e9)),
            "Joules" => Some(format!("{rate:.1} W")),
            "%" => None,
            "" if value == 0.0 => None,
            "" => Some(format!("{}/s", with_prefix(rate))),
            unit => Some(format!("{rate:.2} {unit}/s")),
        })
    }
}

fn with_prefix(value: f64) -> String {
    let steps = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, prefix) = steps.into_iter().find(|step| value.abs() >= step.0).unwrap_or((1.0, ""));
    format!("{:.2} {prefix}", value / size)
}
