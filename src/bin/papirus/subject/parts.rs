//! How the intervals and threads of a run are printed.

use itertools::chain;

use crate::output::{Cell, Table};
use crate::saved::{Breakdown, Heading, Part, Run};
use crate::values;

impl Heading {
    pub fn title(&self) -> String {
        values::qualified(&self.name, values::unit_cell(&self.unit).shown())
    }
}

impl Part {
    fn cells(&self, columns: &[Heading]) -> Vec<Cell> {
        let place = match &self.thread {
            Some(thread) => vec![Cell::text(thread.id.to_string()), Cell::text(&thread.name)],
            None => vec![Cell::number(self.seconds, 3)],
        };
        let figure = |(column, &value): (&Heading, _)| values::figure(value, &column.unit);
        chain!(
            place,
            columns.iter().zip(&self.values).map(figure),
            [values::coverage(self.coverage)]
        )
        .collect()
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
        let mut table = self.table();
        self.rows.clear();
        let widths = Vec::from_iter(table.header.iter().map(|title| title.shown().len().max(14)));
        table.header.retain(|_| with_titles);
        table.aligned(&widths)
    }
}

impl Run {
    /// The intervals and threads as one table for CSV, if there are any.
    pub fn parts_csv(&self) -> Option<Table> {
        let mut table =
            Table::new("seconds thread thread_name name value unit coverage".split(' '));
        for parts in [&self.timeline, &self.threads] {
            for Part { seconds, thread, values, coverage } in &parts.rows {
                let (id, who) = thread.as_ref().map(|thread| (thread.id, &*thread.name)).unzip();
                for (Heading { name, unit }, value) in parts.columns.iter().zip(values) {
                    table.record((
                        seconds,
                        id,
                        who.unwrap_or_default(),
                        name,
                        value,
                        unit,
                        coverage,
                    ));
                }
            }
        }
        (!table.is_empty()).then_some(table)
    }
}
