//! How a profile is printed.

use papirus::metrics::Combine;
use papirus::tables::Accuracy;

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
            false if error == 0.0 => {
                if value.fract() == 0.0 {
                    0
                } else {
                    2
                }
            }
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

    /// The rows that people are shown.
    pub fn chosen(&self, by: By) -> impl Iterator<Item = &ProfileRow> {
        let is_notable = |row| (0..self.columns.len()).any(|column| self.is_notable(row, column));
        let rows = self.rows(by).iter().enumerate();
        rows.filter(move |(at, row)| *at < self.top || is_notable(row)).map(|(_, row)| row)
    }

    pub fn table(&self, by: By) -> Table {
        let rows: Vec<_> = self.chosen(by).chain([&self.total]).collect();
        let mut table = Table::new(
            ["time".into()].into_iter().chain(self.columns.iter().map(ProfileColumn::title)),
        );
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
        let names = self
            .chosen(by)
            .map(|row| Cell::text(row.label()))
            .chain([Cell::text(all).tone(Tone::Strong)]);
        table.rows.iter_mut().zip(names).for_each(|(row, name)| row.push(name));
        table.header.push(by.titles()[0].into());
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
        let is_checked = |one: &&crate::saved::SampledCounter| one.counted / 16 >= one.period;
        if let Some(most) =
            others.iter().filter(is_checked).map(|one| one.unsampled).reduce(f64::max)
        {
            let within = (1000.0 * most).ceil() / 10.0;
            notes.push(format!(
                "Each event's samples add up to its counted total within {within:.1}%."
            ));
        }
        if let Some(least) =
            others.iter().map(|one| one.coverage).reduce(f64::min).filter(|&least| least < 0.99)
        {
            let least = values::coverage(least);
            notes.push(format!(
                "Events took turns on the counters, for {} of the time or more.",
                least.shown()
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
        let mut remarks: Vec<_> = self.columns.iter().filter(|one| !one.note.is_empty()).collect();
        remarks.dedup_by_key(|column| &column.note);
        notes.extend(remarks.iter().map(|one| match one.accuracy {
            Accuracy::Exact => format!("{}: {}", one.name, one.note),
            accuracy => format!("{} ({}): {}", one.name, accuracy.name(), one.note),
        }));
        notes.extend(self.omitted.iter().map(ToString::to_string));

        let warnings = self.troubles().map(|text| Cell::text(text).tone(Tone::Warning));
        notes.into_iter().map(|text| Cell::text(text).tone(Tone::Faint)).chain(warnings).collect()
    }

    /// A sentence for each loss and each warning.
    pub fn troubles(&self) -> impl Iterator<Item = String> {
        let throttled: u64 =
            self.counters.iter().map(|one| one.throttled).fold(0, u64::saturating_add);
        let losses = [
            (self.lost_records, "records were lost, as they came faster than they could be read"),
            (throttled, "times the kernel paused a counter that overflowed too often"),
        ];
        let losses = losses
            .into_iter()
            .filter(|loss| loss.0 > 0)
            .map(|(count, what)| format!("{count} {what}."));
        losses.chain(self.warnings.iter().cloned())
    }
}

impl Render for Profile {
    fn text(&self, page: &mut Page) {
        let what = if self.ranks > 1 {
            format!("Profile of {} ranks", self.ranks)
        } else {
            "Profile".into()
        };
        self.run.introduce(&what, page);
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
        let mut table = Table::new(
            ["by", "name", "within", "samples"].map(String::from).into_iter().chain(titles),
        );
        for (by, row) in
            self.by.iter().flat_map(|&by| self.rows(by).iter().map(move |row| (by, row)))
        {
            let names = [by.titles()[0], &row.name, &row.within].map(Cell::text);
            let figures = [&row.percent, &row.seconds]
                .into_iter()
                .chain(&row.figures)
                .take(2 + self.columns.len());
            let numbers = figures
                .flat_map(|one| [one.value, one.value.and(one.error)])
                .map(|one| Cell::number(one, 0));
            table.row(names.into_iter().chain([Cell::count(row.samples as i64)]).chain(numbers));
        }
        table
    }
}
