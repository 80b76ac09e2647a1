//! How the intervals and threads of a run are printed.

use crate::output::{Cell, Table};
use crate::saved::{Breakdown, Heading, Part, Run};
use crate::values;

impl Heading {
    pub fn title(&self) -> String {
        match self.unit.as_str() {
            "" | "%" => self.name.clone(),
            unit => format!("{} ({})", self.name, values::shown_unit(unit)),
        }
    }
}

impl Part {
    fn cells(&self, columns: &[Heading]) -> Vec<Cell> {
        let place = match &self.thread {
            Some(thread) => vec![Cell::text(thread.id.to_string()), Cell::text(&thread.name)],
            None => vec![Cell::number(self.seconds, 3)],
        };
        let figures = columns
            .iter()
            .zip(&self.values)
            .map(|(column, &value)| values::figure(value, &column.unit));
        place.into_iter().chain(figures).chain([values::coverage(self.coverage)]).collect()
    }
}

impl Breakdown {
    pub fn table(&self) -> Table {
        let of_threads = self.rows.first().is_some_and(|row| row.thread.is_some());
        let place = if of_threads { &["thread", "name"][..] } else { &["seconds"] };
        let titles =
            place.iter().map(|&title| title.into()).chain(self.columns.iter().map(Heading::title));
        let mut table = Table::new(titles.chain(["coverage".into()]));
        self.rows.iter().for_each(|row| table.row(row.cells(&self.columns)));
        table
    }

    /// Gives up the rows so far as text, in columns that stay put from one call to the next.
    pub fn take_lines(&mut self, with_titles: bool) -> String {
        let table = self.table();
        self.rows.clear();
        let widths = Vec::from_iter(table.header.iter().map(|title| title.shown().len().max(14)));
        let line = |cells: &Vec<Cell>| {
            let fields =
                cells.iter().zip(&widths).map(|(cell, &width)| format!("{:>width$}", cell.shown()));
            fields.collect::<Vec<_>>().join("  ") + "\n"
        };
        with_titles.then_some(&table.header).into_iter().chain(&table.rows).map(line).collect()
    }
}

impl Run {
    /// The intervals and threads as one table for CSV, if there are any.
    pub fn parts_csv(&self) -> Option<Table> {
        let mut table =
            Table::new(["seconds", "thread", "thread_name", "name", "value", "unit", "coverage"]);
        for parts in [&self.timeline, &self.threads] {
            for Part { seconds, thread, values, coverage } in &parts.rows {
                for (column, &value) in parts.columns.iter().zip(values) {
                    table.row([
                        Cell::number(*seconds, 3),
                        Cell::count(thread.as_ref().map(|thread| thread.id.into())),
                        Cell::text(thread.as_ref().map_or("", |thread| &thread.name)),
                        Cell::text(&column.name),
                        Cell::number(value, 0),
                        Cell::text(&column.unit),
                        Cell::number(*coverage, 3),
                    ]);
                }
            }
        }
        (!table.is_empty()).then_some(table)
    }
}
