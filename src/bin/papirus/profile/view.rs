//! How a profile is printed.

use itertools::{Itertools, chain};
use papirus::metrics::Combine;

use crate::output::{Cell, Page, Render, Table, Tone};
use crate::saved::{By, Profile, ProfileColumn, ProfileRow, Sampled};
use crate::values;

/// A row past the first few is still shown if it has this part of some event.
const NOTABLE: f64 = 0.05;
const LONGEST_NAME: usize = 120;

impl By {
    /// What a row is, and what it is within.
    pub fn titles(self) -> [&'static str; 2] {
        match self {
            Self::Function => ["function", "library"],
            Self::Line => ["line", "function"],
            Self::Library => ["library", ""],
            Self::Thread => ["thread", "process"],
        }
    }
}

impl Sampled {
    /// The value and its error, to the digits that the error leaves a meaning to.
    fn cells(&self, unit: &str) -> [Cell; 2] {
        let (Some(value), Some(error)) = (self.value, self.error) else {
            return [Cell::number(None, 0), Cell::default()];
        };
        let scale = if unit == "ns" { 1e-6 } else { 1.0 };
        let (value, error) = (value * scale, error * scale);
        let decimals = match unit.starts_with('%') {
            true => 1,
            false if error == 0.0 && value.fract() == 0.0 => 0,
            false if error == 0.0 => 2,
            false => (1.0 - error.log10().floor()).clamp(0.0, 4.0) as usize,
        };
        let error = Cell::text(format!("±{}", Cell::number(error, decimals).shown()));
        [Cell::number(value, decimals).unit(if unit.starts_with('%') { "%" } else { "" }), error]
    }
}

impl ProfileColumn {
    pub fn title(&self) -> String {
        match values::shown_unit(&self.unit) {
            unit if unit.is_empty() || unit.starts_with('%') => self.name.clone(),
            "GFLOP/s" if self.name == "gflops" => self.unit.clone(),
            unit => format!("{} ({unit})", self.name),
        }
    }
}

impl ProfileRow {
    /// Its name, and what it is within where that adds something.
    pub fn label(&self) -> String {
        let short = |text| console::truncate_str(text, LONGEST_NAME, "…");
        match self.name.starts_with(&self.within) {
            true => short(&self.name).into(),
            false => format!("{} ({})", short(&self.name), short(&self.within)),
        }
    }
}

impl Profile {
    pub fn rows(&self, by: By) -> &[ProfileRow] {
        match by {
            By::Function => &self.functions,
            By::Line => &self.lines,
            By::Library => &self.libraries,
            By::Thread => &self.threads,
        }
    }

    /// Whether its rows of this kind were made. Lines are made only on request.
    pub fn has(&self, by: By) -> bool {
        by != By::Line || self.by.contains(&by)
    }

    /// Whether a row has much of the event in a column.
    pub fn is_notable(&self, row: &ProfileRow, column: usize) -> bool {
        let [own, all] = [row, &self.total]
            .map(|row| row.figures.get(column).and_then(|one| one.value).unwrap_or(0.0));
        self.columns[column].combine == Combine::Sum && own > 0.0 && own >= NOTABLE * all
    }

    /// The rows that people are shown. Of those with too few samples for a share, that is at most the first.
    pub fn chosen(&self, by: By) -> impl Iterator<Item = &ProfileRow> {
        let is_notable = |row| (0..self.columns.len()).any(|column| self.is_notable(row, column));
        let is_top =
            |at, row: &ProfileRow| at < self.top && (at == 0 || row.percent.value.is_some());
        let rows = self.rows(by).iter().enumerate();
        rows.filter(move |(at, row)| is_top(*at, row) || is_notable(row)).map(|(_, row)| row)
    }

    pub fn table(&self, by: By) -> Table {
        let rows: Vec<_> = self.chosen(by).chain([&self.total]).collect();
        let titles = self.columns.iter().map(ProfileColumn::title);
        let mut table = Table::new(chain!(["time".into()], titles, [by.titles()[0].into()]));
        table.rows.resize(rows.len(), vec![]);
        let units = ["%"].into_iter().chain(self.columns.iter().map(|column| &*column.unit));
        for (at, unit) in units.enumerate() {
            let figure =
                |row: &ProfileRow| [&row.percent].into_iter().chain(&row.figures).nth(at).copied();
            let cells =
                Vec::from_iter(rows.iter().map(|row| figure(row).unwrap_or_default().cells(unit)));
            // The errors are padded, so that the values stand under each other.
            let width =
                cells.iter().map(|[_, error]| error.shown().chars().count()).max().unwrap_or(0);
            for (row, [value, error]) in table.rows.iter_mut().zip(cells) {
                row.push(value.unit(&format!(" {:width$}", error.shown())));
            }
        }
        let all = match self.rows(by).len() + 1 - rows.len() {
            0 => "all".into(),
            others => format!("all, with {others} not shown"),
        };
        let names = self.chosen(by).map(|row| row.label().into()).chain([Tone::Strong.text(all)]);
        table.rows.iter_mut().zip(names).for_each(|(row, name)| row.push(name));

        table
    }

    /// What a reader must know of the figures.
    pub fn notes(&self) -> Vec<Cell> {
        let Some((time, others)) = self.counters.split_first() else { return vec![] };
        let mut notes = vec![format!(
            "{} samples stand for {} s in user mode, of {:.3} s on the CPUs. The truth is within ± in 19 \
             cases of 20, and a figure with too few samples is n/a.",
            Cell::count(self.total.samples as i64).shown(),
            Cell::number(self.total.seconds.guess(), 3).shown(),
            time.counted as f64 / 1e9,
        )];
        let checked = others.iter().filter(|one| one.counted / 16 >= one.period);
        if let Some(most) = checked.map(|one| one.unsampled).reduce(f64::max) {
            let within = (1000.0 * most).ceil() / 10.0;
            notes.push(format!(
                "Each event's samples add up to its counted total within {within:.1}%."
            ));
        }
        let least = others.iter().map(|one| one.coverage).fold(1.0, f64::min);
        if least < 0.99 {
            let least = values::coverage(least).shown().to_owned();
            notes.push(format!(
                "Events took turns on the counters, for {least} of the time or more."
            ));
        }
        if others.iter().any(|one| !one.is_precise) {
            notes.push(
                "Some hardware samples are not precise: they fall up to some hundred cycles late, so a \
                 line, or a function that short, may be charged with what came before it."
                    .into(),
            );
        }
        if self.columns.iter().any(|column| column.combine == Combine::Rate) {
            notes.push(
                "A rate is for each second of a row's CPU time, as one thread would see it.".into(),
            );
        }
        let noted = self.columns.iter().filter(|one| !one.note.is_empty());
        for ProfileColumn { name, accuracy, note, .. } in noted.dedup_by(|a, b| a.note == b.note) {
            let name = values::qualified(name, values::inexact(*accuracy).unwrap_or_default());
            notes.push(format!("{name}: {note}"));
        }
        notes.extend(self.omitted.iter().map(ToString::to_string));

        let warnings = self.troubles().map(|text| Tone::Warning.text(text));
        notes.into_iter().map(|text| Tone::Faint.text(text)).chain(warnings).collect()
    }

    /// A sentence for each loss and each warning.
    pub fn troubles(&self) -> impl Iterator<Item = String> {
        let throttled: u64 =
            self.counters.iter().map(|one| one.throttled).fold(0, u64::saturating_add);
        let losses = [
            (self.lost_records, "records were lost, as they came faster than they could be read"),
            (throttled, "times the kernel paused a counter that overflowed too often"),
        ];
        let losses = losses.into_iter().filter(|&(count, _)| count > 0);
        losses.map(|(count, what)| format!("{count} {what}.")).chain(self.warnings.clone())
    }
}

impl Render for Profile {
    fn text(&self, page: &mut Page) {
        let ranks = (self.ranks > 1).then(|| format!("Profile of {} ranks", self.ranks));
        self.run.introduce(ranks.as_deref().unwrap_or("Profile"), page);
        for &by in &self.by {
            match self.rows(by) {
                [] if self.total.samples == 0 => {
                    page.note("It was too short for a sample; raise --frequency.")
                }
                [] => continue,
                _ => page.table(&self.table(by)),
            }
            page.gap();
        }
        self.notes().into_iter().for_each(|note| page.note(note));
        self.run.conclude(page);
    }

    fn csv(&self) -> Table {
        let titles =
            ["percent", "seconds"].into_iter().chain(self.columns.iter().map(|one| &*one.name));
        let titles = titles.flat_map(|title| [title.into(), format!("{title}_error")]);
        let mut table =
            Table::new(chain!(["by", "name", "within", "samples"].map(String::from), titles));
        for &by in &self.by {
            for ProfileRow { name, within, samples, percent, seconds, figures } in self.rows(by) {
                let figures = chain!([percent, seconds], figures.iter().take(self.columns.len()));
                let figures: Vec<_> =
                    figures.map(|one| [one.value, one.value.and(one.error)]).collect();
                table.record((by, name, within, samples, figures));
            }
        }
        table
    }
}
