//! Rows of cells, for a page or for CSV.

use anyhow::Result;
use indexmap::IndexMap;

use super::Cell;

/// A column that holds a number is aligned to the right.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub header: Vec<Cell>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// A table with these column titles. `Table::default()` has none.
    pub fn new(header: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = &Vec<Cell>> {
        Some(&self.header).filter(|header| !header.is_empty()).into_iter().chain(&self.rows)
    }

    /// An array with an object for each row, in which a number is a number and a missing one `null`.
    pub fn json(&self) -> Result<String> {
        let object = |row: &Vec<Cell>| {
            let names = self.header.iter().map(Cell::shown);
            names.zip(row.iter().map(Cell::json)).collect::<IndexMap<_, _>>()
        };
        Ok(serde_json::to_string(&self.rows.iter().map(object).collect::<Vec<_>>())? + "\n")
    }

    pub fn csv(&self) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for line in self.lines() {
            writer.write_record(line.iter().map(|cell| cell.field().into_owned()))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}
