//! Shows each sample as it comes: as a live view, or as rows of text, CSV or JSON, or for export.

use std::io::Write;
use std::time::SystemTime;

use anyhow::Result;
use console::{Term, measure_text_width, truncate_str};
use itertools::{chain, izip};
use papirus::analysis::Shares;
use papirus::tables::{Accuracy, Share};

use super::args::Args;
use super::export;
use crate::output::{self, Cell, Form, Output, Table, Tone};
use crate::saved::{self, Column, Machine, Monitor, Sample};
use crate::values;

enum Style {
    Live(Term),
    Text,
    Csv,
    Json,
    Prometheus,
    Influx { host: String },
}

pub struct View<'a> {
    output: &'a Output,
    /// `None` if each sample replaces the last.
    writer: Option<Box<dyn Write>>,
    style: Style,
    monitor: Monitor,
    only_total: bool,
    /// The greatest value that the first column has had on one CPU: the length of a full bar.
    peak: f64,
}

impl<'a> View<'a> {
    pub fn new(output: &'a Output, args: &Args, monitor: Monitor) -> Result<Self> {
        let screen =
            output.terminal().filter(|term| term.size_checked().is_some() && !console::is_dumb());
        let style = match output.form {
            _ if args.influx => Style::Influx { host: Machine::here().host },
            _ if args.prometheus => Style::Prometheus,
            Form::Text if args.output.ends_in(&["prom"]) => Style::Prometheus,
            Form::Text => screen.map_or(Style::Text, Style::Live),
            Form::Csv => Style::Csv,
            Form::Json => Style::Json,
        };
        let writer = (!matches!(style, Style::Prometheus)).then(|| output.rows()).transpose()?;
        let mut view = Self { output, writer, style, monitor, only_total: args.total, peak: 0.0 };
        if !view.is_live() {
            view.notes().iter().for_each(output::warn);
        }
        let first = match &view.style {
            Style::Live(screen) => "\x1b[H\x1b[2J".to_owned() + &view.frame(screen, None),
            Style::Text => view.aligned(&view.titles(Column::title)),
            Style::Csv => view.titles(Column::key).csv()?,
            Style::Json => saved::first_line(output.kind, &view.monitor)?,
            Style::Prometheus | Style::Influx { .. } => return Ok(view),
        };
        view.write(&first)?;
        Ok(view)
    }

    pub fn is_live(&self) -> bool {
        matches!(self.style, Style::Live(_))
    }

    pub fn show(&mut self, mut sample: Sample) -> Result<()> {
        if self.only_total {
            sample.cpus.clear();
        }
        self.peak = sample.cpus.iter().filter_map(|row| row[0]).fold(self.peak, f64::max);
        let (now, coverage) = (saved::nanoseconds(SystemTime::now()), sample.lowest_coverage());
        self.write(&match &self.style {
            Style::Live(screen) => self.frame(screen, Some(&sample)),
            Style::Text => self.aligned(&self.rows(&sample, values::coverage(coverage))),
            Style::Csv => self.rows(&sample, Cell::number(coverage, 3)).csv()?,
            Style::Json => saved::line(&sample)?,
            Style::Prometheus => export::prometheus(&self.monitor, &sample, now),
            Style::Influx { host } => export::influx(&self.monitor, &sample, host, now),
        })
    }

    fn write(&mut self, text: &str) -> Result<()> {
        let Some(writer) = &mut self.writer else { return self.output.write(text) };
        writer.write_all(text.as_bytes())?;
        Ok(writer.flush()?)
    }

    fn titles(&self, title: fn(&Column) -> String) -> Table {
        let columns = self.monitor.columns.iter().map(title);
        Table::new(chain!(["seconds".into(), "cpu".into()], columns, ["coverage".into()]))
    }

    fn aligned(&self, table: &Table) -> String {
        let widths = chain!([9, 4], self.monitor.columns.iter().map(Column::width), [8]);
        table.aligned(&widths.collect::<Vec<_>>())
    }

    fn cells(&self, values: &[Option<f64>]) -> Vec<Cell> {
        self.monitor.columns.iter().zip(values).map(|(column, &value)| column.cell(value)).collect()
    }

    fn rows(&self, sample: &Sample, coverage: Cell) -> Table {
        let mut table = Table::default();
        let cpus = self.monitor.cpus.iter().map(u32::to_string).zip(&sample.cpus);
        for (cpu, values) in cpus.chain([("all".into(), &sample.total)]) {
            let place = [Cell::number(sample.seconds, 3), cpu.into()];
            table.row(chain!(place, self.cells(values), [coverage.clone()]));
        }
        table
    }

    fn notes(&self) -> Vec<String> {
        let notes = self.monitor.columns.iter().map(|column| {
            let accuracy =
                values::inexact(column.accuracy).map(|word| values::in_words(word) + ". ");
            (&*column.name, accuracy.unwrap_or_default() + &column.note)
        });
        let notes = values::by_cause(notes.filter(|(_, note)| !note.is_empty()));
        let notes = notes.iter().map(|(names, note)| format!("{names}: {note}"));
        notes.chain(self.monitor.omitted.iter().map(ToString::to_string)).collect()
    }

    /// A whole screen, drawn over the last.
    fn frame(&self, screen: &Term, sample: Option<&Sample>) -> String {
        let (height, width) = screen.size();
        let Monitor { interval_seconds, domain, .. } = &self.monitor;
        let mut foot = self.output.page();
        foot.gap();
        foot.notes(Tone::Faint, self.notes());
        let foot = foot.into_text();

        let mut page = self.output.page();
        let seconds = sample.map_or(0.0, |sample| sample.seconds);
        let mode = values::mode(domain);
        let when = format!("  at {seconds:.1} s, every {interval_seconds} s, {mode}; q ends it");
        page.line([Tone::Strong.text("papirus monitor"), when.into()]);
        // It has a line of its own, as a narrow terminal cuts off the last columns.
        if let Some((share, percent)) = sample.and_then(|sample| self.bottleneck(sample)) {
            let name = share.name().replace('_', " ");
            page.line([Tone::Bad.text(format!("Bottleneck: {name}, {percent:.1}% of all slots"))]);
        }
        page.gap();
        if let Some(sample) = sample {
            let room = usize::from(height).saturating_sub(8 + foot.lines().count()).max(1);
            page.table(&self.table(sample, room, width.into()));
            if sample.cpus.len() > room {
                let hidden = sample.cpus.len() - room;
                page.note(Tone::Faint.text(format!("and {hidden} CPUs with lower values")));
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
            let cells = izip!(cells, columns).map(|(cell, one)| cell.widened(one.short_width()));
            let mut cells: Vec<_> = chain!([name.into()], cells).collect();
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
            let bar = Cell::bar(values[0].map(|value| value / full), bar_width.unwrap_or(0));
            row(&cpu.to_string(), self.cells(values), bar);
        }
        if sample.lowest_coverage() < 1.0 {
            let coverages = sample.coverage.iter().copied().map(values::coverage);
            row("coverage", coverages.collect(), Cell::default());
        }
        table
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
        let mark = if self.accuracy == Accuracy::Estimate { "~" } else { "" };
        match self.name.as_str() {
            "bad_speculation" => format!("bad spec{mark}"),
            "frontend_bound" => format!("frontend{mark}"),
            "backend_bound" => format!("backend{mark}"),
            _ => self.title().replace("(estimate)", mark),
        }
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
