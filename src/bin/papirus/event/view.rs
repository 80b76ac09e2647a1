//! How the answers of `event` are printed.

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
                    Cell::text(format!("  {code:10} ")).tone(Tone::Accent),
                    Cell::text(&answer.papi).tone(Tone::Strong),
                ]);
                page.labelled(" ".repeat(13), Cell::text(&answer.description).tone(Tone::Faint));
            }
        }
    }

    fn csv(&self) -> Table {
        let mut table = Table::new([
            "asked",
            "cpu",
            "papi",
            "libpfm",
            "perf",
            "perf_terms",
            "raw",
            "formula",
            "accuracy",
            "description",
            "note",
        ]);
        for answer in &self.events {
            let optional =
                [&answer.libpfm, &answer.perf, &answer.perf_terms, &answer.raw, &answer.formula];
            let notes = [&answer.note].into_iter().chain(&answer.refusal).chain(&answer.cautions);
            let note = notes.cloned().collect::<Vec<_>>().join(" ");
            let accuracy = answer.accuracy.map_or("", |accuracy| accuracy.name());
            let fields = [answer.asked.as_str(), &answer.cpu, &answer.papi].into_iter();
            let fields = fields.chain(optional.map(|field| field.as_deref().unwrap_or_default()));
            table.row(fields.chain([accuracy, &answer.description, note.trim()]).map(Cell::text));
        }
        table
    }
}

impl Answer {
    fn text(&self, page: &mut Page) {
        page.gap();
        let cpu = if self.cpu.is_empty() { String::new() } else { format!(" on {}", self.cpu) };
        page.line([Cell::text(&self.asked).tone(Tone::Strong), Cell::text(cpu)]);
        let mut row = |label: &str, cell: Cell| {
            if !cell.shown().is_empty() {
                page.labelled(Cell::text(format!("{label:10}")).tone(Tone::Faint), cell);
            }
        };
        let optional = |text: &Option<String>| Cell::text(text.as_deref().unwrap_or_default());
        row("counts", Cell::text(&self.description));
        row("PAPI", Cell::text(&self.papi));
        row("libpfm4", optional(&self.libpfm));
        row("perf", optional(&self.perf));
        row(
            "",
            optional(&self.perf_terms.clone().filter(|terms| Some(terms) != self.perf.as_ref())),
        );
        row("raw", optional(&self.raw).tone(Tone::Accent));
        let fields = self.fields.iter().map(|field| format!("{} {:#04x}", field.name, field.value));
        row("fields", Cell::text(fields.collect::<Vec<_>>().join(", ")));
        row("PMU", optional(&self.pmu));
        row("counters", Cell::text(&self.counters));
        row("also", Cell::text(self.aliases.join(", ")));
        row("formula", optional(&self.formula));
        for (place, term) in self.terms.iter().enumerate() {
            let code = term.raw.as_deref().unwrap_or_default();
            row(
                if place == 0 { "events" } else { "" },
                Cell::text(format!("{code:7} {}", term.name)),
            );
        }
        row("accuracy", self.accuracy.map(values::accuracy).unwrap_or_default());
        row("note", Cell::text(&self.note));
        row("refused", optional(&self.refusal).tone(Tone::Bad));
        self.cautions
            .iter()
            .for_each(|caution| row("caution", Cell::text(caution).tone(Tone::Warning)));
    }
}
