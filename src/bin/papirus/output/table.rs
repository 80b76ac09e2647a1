//! Rows of cells, for a page or for CSV.

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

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

    /// A table for CSV, from the names of its columns with spaces between them. Each row is a tuple of
    /// texts, numbers and flags, in which a list fills several cells.
    pub fn of_records(names: &str, rows: impl IntoIterator<Item = impl Serialize>) -> Self {
        let mut table = Self::new(names.split(' '));
        rows.into_iter().for_each(|row| table.record(row));
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Adds a row as [`Self::of_records`] takes it.
    pub fn record(&mut self, row: impl Serialize) {
        fn cells(value: Value) -> Vec<Cell> {
            match value {
                Value::Array(values) => values.into_iter().flat_map(cells).collect(),
                Value::String(text) => vec![Cell::text(text)],
                Value::Bool(flag) => vec![Cell::flag(flag)],
                whole if whole.is_i64() => vec![Cell::count(whole.as_i64())],
                real => vec![Cell::number(real.as_f64(), 0)],
            }
        }
        self.rows.push(cells(serde_json::json!(row)));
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

    /// Lines of text in columns of these widths, which stay put from one table to the next.
    pub fn aligned(&self, widths: &[usize]) -> String {
        let field = |(cell, &width): (&Cell, &usize)| format!("{:>width$}", cell.shown());
        self.lines().map(|line| line.iter().zip(widths).map(field).join("  ") + "\n").collect()
    }

    pub fn csv(&self) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for line in self.lines() {
            writer.write_record(line.iter().map(|cell| cell.field().into_owned()))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}
