//! Shows each sample as it comes: as a live view, or as rows of text, CSV or JSON, or for export.

use std::io::Write;
use std::time::SystemTime;

use anyhow::Result;
use console::{Term, measure_text_width, truncate_str};
use papirus::analysis::Shares;
use papirus::tables::{Accuracy, Share};

use super::export::{self, Export};
use crate::output::{self, Cell, Form, Output, Table, Tone};
use crate::saved::{self, Column, Machine, Monitor, Sample};
use crate::values;

pub struct View<'a> {
    output: &'a Output,
    /// `None` if each sample replaces the last.
    writer: Option<Box<dyn Write>>,
    export: Option<Export>,
    host: String,
    monitor: Monitor,
    only_total: bool,
    /// The terminal of a live view.
    screen: Option<Term>,
    /// The greatest value that the first column has had on one CPU: the length of a full bar.
    peak: f64,
}

impl<'a> View<'a> {
    pub fn new(
        output: &'a Output,
        export: Option<Export>,
        monitor: Monitor,
        only_total: bool,
    ) -> Result<Self> {
        let is_live = |term: &Term| {
            output.form == Form::Text && term.size_checked().is_some() && !console::is_dumb()
        };
        let screen = output.terminal().filter(|term| export.is_none() && is_live(term));
        let writer = (export != Some(Export::Prometheus)).then(|| output.rows()).transpose()?;
        let mut view = Self {
            output,
            writer,
            export,
            host: Machine::here().host,
            monitor,
            only_total,
            screen,
            peak: 0.0,
        };
        let columns = view.monitor.columns.iter();
        let first = match (output.form, &view.screen) {
            _ if export.is_some() => String::new(),
            (Form::Json, _) => saved::first_line(&view.monitor)?,
            (Form::Text, Some(_)) => "\x1b[H\x1b[2J".to_owned() + &view.frame(None),
            (Form::Text, None) => view.monitor.aligned(&view.titles(columns.map(Column::title))),
            (Form::Csv, _) => Table::new(view.titles(columns.map(Column::key))).csv()?,
        };
        if view.screen.is_none() {
            view.notes().iter().for_each(output::warn);
        }
        if export.is_none() {
            view.write(&first)?;
        }
        Ok(view)
    }

    pub fn is_live(&self) -> bool {
        self.screen.is_some()
    }

    pub fn show(&mut self, mut sample: Sample) -> Result<()> {
        if self.only_total {
            sample.cpus.clear();
        }
        self.peak = sample.cpus.iter().filter_map(|row| row[0]).fold(self.peak, f64::max);
        let now = saved::nanoseconds(SystemTime::now());
        let text = match (self.output.form, &self.screen) {
            _ if self.export == Some(Export::Prometheus) => {
                export::prometheus(&self.monitor, &sample, now)
            }
            _ if self.export == Some(Export::Influx) => {
                export::influx(&self.monitor, &sample, &self.host, now)
            }
            (Form::Json, _) => saved::line(&sample)?,
            (Form::Text, Some(_)) => self.frame(Some(&sample)),
            (Form::Text, None) => {
                self.rows(&sample).map(|row| self.monitor.aligned(&row)).collect()
            }
            (Form::Csv, _) => {
                let mut table = Table::default();
                self.rows(&sample).for_each(|row| table.row(row));
                table.csv()?
            }
        };
        self.write(&text)
    }

    fn write(&mut self, text: &str) -> Result<()> {
        let Some(writer) = &mut self.writer else { return self.output.write(text) };
        writer.write_all(text.as_bytes())?;
        Ok(writer.flush()?)
    }

    fn titles(&self, columns: impl Iterator<Item = String>) -> Vec<Cell> {
        let titles = ["seconds".into(), "cpu".into()].into_iter().chain(columns);
        titles.chain(["coverage".into()]).map(Cell::text).collect()
    }

    fn cells(&self, values: &[Option<f64>]) -> Vec<Cell> {
        self.monitor.columns.iter().zip(values).map(|(column, &value)| column.cell(value)).collect()
    }

    fn rows(&self, sample: &Sample) -> impl Iterator<Item = Vec<Cell>> {
        let coverage = sample.coverage.iter().copied().fold(1.0, f64::min);
        let coverage = match self.output.form {
            Form::Csv => Cell::number(coverage, 3),
            _ => values::coverage(coverage),
        };
        let cpus = self.monitor.cpus.iter().map(u32::to_string).zip(&sample.cpus);
        cpus.chain([("all".into(), &sample.total)]).map(move |(cpu, values)| {
            let place = vec![Cell::number(sample.seconds, 3), Cell::text(cpu)];
            [place, self.cells(values), vec![coverage.clone()]].concat()
        })
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for column in &self.monitor.columns {
            let accuracy = match column.accuracy {
                Accuracy::Exact => String::new(),
                accuracy => format!("{}. ", values::in_words(accuracy.name())),
            };
            if !(accuracy.is_empty() && column.note.is_empty()) {
                values::omit(&mut notes, &column.name, accuracy + &column.note);
            }
        }
        let notes = notes.iter().map(|note| format!("{}: {}", note.names.join(", "), note.reason));
        notes.chain(self.monitor.omitted.iter().map(ToString::to_string)).collect()
    }

    /// A whole screen, drawn over the last.
    fn frame(&self, sample: Option<&Sample>) -> String {
        let (height, width) = self.screen.as_ref().map_or((24, 80), Term::size);
        let Monitor { interval_seconds, domain, .. } = &self.monitor;
        let mut foot = self.output.page();
        foot.gap();
        self.notes().iter().for_each(|note| foot.note(Cell::text(note).tone(Tone::Faint)));
        let foot = foot.into_text();

        let mut page = self.output.page();
        let seconds = sample.map_or(0.0, |sample| sample.seconds);
        let domain = domain.replace('+', " and ");
        page.line([
            Cell::text("papirus monitor").tone(Tone::Strong),
            Cell::text(format!(
                "  at {seconds:.1} s, every {interval_seconds} s, {domain} mode; q ends it"
            )),
        ]);
        // It has a line of its own, as a narrow terminal cuts off the last columns.
        if let Some((share, percent)) = sample.and_then(|sample| self.bottleneck(sample)) {
            let words = format!(
                "Bottleneck: {}, {percent:.1}% of all slots",
                share.name().replace('_', " ")
            );
            page.line([Cell::text(words).tone(Tone::Bad)]);
        }
        page.gap();
        if let Some(sample) = sample {
            let room = usize::from(height).saturating_sub(8 + foot.lines().count()).max(1);
            page.table(&self.table(sample, room, width.into()));
            if sample.cpus.len() > room {
                let hidden = sample.cpus.len() - room;
                page.note(
                    Cell::text(format!("and {hidden} CPUs with lower values")).tone(Tone::Faint),
                );
            }
        }
        let text = page.into_text() + &foot;
        let lines = text.trim_end().lines().take(usize::from(height).saturating_sub(1));
        let fit = |line| {
            truncate_str(line, usize::from(width).saturating_sub(1), "…").into_owned() + "\x1b[K\n"
        };
        format!("\x1b[H{}\x1b[J", lines.map(fit).collect::<String>())
    }

    fn bottleneck(&self, sample: &Sample) -> Option<(Share, f64)> {
        let place = |share: Share| {
            self.monitor.columns.iter().position(|column| column.name == share.name())
        };
        let shares = Shares::of(|share| sample.total[place(share)?]);
        shares.bottleneck().and_then(|share| Some((share, shares.percent(share)?)))
    }

    /// The total, and as many CPUs as there is `room` for: those that lead the first column.
    fn table(&self, sample: &Sample, room: usize, width: usize) -> Table {
        let columns = &self.monitor.columns;
        let titles = ["cpu".into()].into_iter().chain(columns.iter().map(Column::short_title));
        let mut titles: Vec<_> = titles.collect();
        titles.insert(2, String::new());
        let mut table = Table::new(titles);
        let taken: usize = columns.iter().map(|column| column.short_width() + 2).sum();
        let bar_width = Some(width.saturating_sub(taken + 13).min(16)).filter(|&width| width >= 6);
        let mut row = |name: &str, cells: Vec<Cell>, bar| {
            let cells = cells
                .into_iter()
                .zip(columns)
                .map(|(cell, column)| cell.widened(column.short_width()));
            let mut cells: Vec<_> = [Cell::text(name)].into_iter().chain(cells).collect();
            cells.insert(2, bar);
            table.row(cells);
        };
        let total = self.cells(&sample.total).into_iter().map(|cell| cell.tone(Tone::Strong));
        row("all", total.collect(), Cell::default());
        let mut cpus: Vec<_> = self.monitor.cpus.iter().zip(&sample.cpus).collect();
        cpus.sort_by(|a, b| b.1[0].unwrap_or(0.0).total_cmp(&a.1[0].unwrap_or(0.0)));
        cpus.truncate(room);
        cpus.sort_by_key(|(cpu, _)| **cpu);
        let full = if columns[0].unit == "%" { 100.0 } else { self.peak };
        for (cpu, values) in cpus {
            row(
                &cpu.to_string(),
                self.cells(values),
                Cell::bar(values[0].map(|value| value / full), bar_width.unwrap_or(0)),
            );
        }
        if sample.coverage.iter().any(|&coverage| coverage < 1.0) {
            row(
                "coverage",
                sample.coverage.iter().copied().map(values::coverage).collect(),
                Cell::default(),
            );
        }
        table
    }
}

impl Monitor {
    /// One line of text, in columns that stay put from one interval to the next.
    fn aligned(&self, cells: &[Cell]) -> String {
        let widths = [9, 4].into_iter().chain(self.columns.iter().map(Column::width)).chain([8]);
        let fields =
            cells.iter().zip(widths).map(|(cell, width)| format!("{:>width$}", cell.shown()));
        fields.collect::<Vec<_>>().join("  ") + "\n"
    }
}

impl Column {
    fn title(&self) -> String {
        let mark = if self.accuracy == Accuracy::Estimate { "(estimate)" } else { "" };
        match (self.name.as_str(), self.unit.as_str()) {
            ("gflops", unit) => format!("{unit}{mark}"),
            ("ipc", _) => "IPC".into(),
            (name, "%" | "") => format!("{name}{mark}"),
            (name, "/s") => format!("{name}/s{mark}"),
            (name, unit) => format!("{name}({unit}){mark}"),
        }
    }

    /// The live view has little room, and its shares of level 1 come last.
    fn short_title(&self) -> String {
        let short = [
            ("bad_speculation", "bad spec"),
            ("frontend_bound", "frontend"),
            ("backend_bound", "backend"),
        ];
        let name = short.iter().find(|pair| pair.0 == self.name).map(|pair| pair.1);
        let mark = if self.accuracy == Accuracy::Estimate { "~" } else { "" };
        name.map_or_else(
            || self.title().replace("(estimate)", mark),
            |name| format!("{name}{mark}"),
        )
    }

    fn short_width(&self) -> usize {
        measure_text_width(&self.short_title()).max(if self.is_count() { 13 } else { 6 })
    }

    /// As wide as its numbers are likely to get.
    fn width(&self) -> usize {
        measure_text_width(&self.title()).max(if self.is_count() { 17 } else { 8 })
    }

    fn is_count(&self) -> bool {
        matches!(self.unit.as_str(), "/s" | "ns/s")
    }

    fn cell(&self, value: Option<f64>) -> Cell {
        match self.unit.as_str() {
            "%" => Cell::percent(value),
            _ => Cell::number(value, if self.is_count() { 0 } else { 2 }),
        }
    }
}
