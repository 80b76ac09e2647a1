//! How the answers of `event` are printed.

use itertools::{Itertools, chain};

use super::{Answer, Answers};
use crate::output::{Cell, Page, Render, Table, Tone};
use crate::values;

impl Render for Answers {
    fn text(&self, page: &mut Page) {
        if self.search.is_none() {
            return self.events.iter().for_each(|answer| answer.text(page));
        }
        for answers in self.events.chunk_by(|a, b| a.cpu == b.cpu) {
            page.gap();
            page.heading(format!("Events of {}", answers[0].cpu));
            for answer in answers {
                let code = answer.raw.as_deref().unwrap_or_default();
                page.line([
                    Tone::Accent.text(format!("  {code:10} ")),
                    Tone::Strong.text(&answer.papi),
                ]);
                page.labelled(" ".repeat(13), Tone::Faint.text(&answer.description));
            }
        }
    }

    fn csv(&self) -> Table {
        let rows = self.events.iter().map(|answer| {
            let Answer { asked, cpu, papi, libpfm, perf, perf_terms, raw, formula, .. } = answer;
            let optional = [libpfm, perf, perf_terms, raw, formula]
                .map(|one| one.as_deref().unwrap_or_default());
            let accuracy = answer.accuracy.map_or("", |accuracy| accuracy.name());
            let note = chain!([&answer.note], &answer.refusal, &answer.cautions).join(" ");
            (asked, cpu, papi, optional, accuracy, &answer.description, note.trim().to_owned())
        });
        let columns = "asked cpu papi libpfm perf perf_terms raw formula accuracy description note";
        Table::of_records(columns, rows)
    }
}

impl Answer {
    fn text(&self, page: &mut Page) {
        page.gap();
        let cpu = if self.cpu.is_empty() { String::new() } else { format!(" on {}", self.cpu) };
        page.line([Tone::Strong.text(&self.asked), Cell::text(cpu)]);
        let mut row = |label: &str, cell: Cell| page.fact(format!("{label:10}"), cell);
        let optional = |text: &Option<String>| Cell::text(text.as_deref().unwrap_or_default());
        row("counts", Cell::text(&self.description));
        row("PAPI", Cell::text(&self.papi));
        row("libpfm4", optional(&self.libpfm));
        row("perf", optional(&self.perf));
        let terms = self.perf_terms.clone().filter(|_| self.perf_terms != self.perf);
        row("", optional(&terms));
        row("raw", optional(&self.raw).tone(Tone::Accent));
        let mut fields =
            self.fields.iter().map(|field| format!("{} {:#04x}", field.name, field.value));
        row("fields", Cell::text(fields.join(", ")));
        row("PMU", optional(&self.pmu));
        row("counters", Cell::text(&self.counters));
        row("also", Cell::text(self.aliases.join(", ")));
        row("formula", optional(&self.formula));
        for (place, term) in self.terms.iter().enumerate() {
            let code = term.raw.as_deref().unwrap_or_default();
            let label = if place == 0 { "events" } else { "" };
            row(label, format!("{code:7} {}", term.name).into());
        }
        row("accuracy", self.accuracy.map(values::accuracy).unwrap_or_default());
        row("note", Cell::text(&self.note));
        row("refused", optional(&self.refusal).tone(Tone::Bad));
        self.cautions.iter().for_each(|caution| row("caution", Tone::Warning.text(caution)));
    }
}
