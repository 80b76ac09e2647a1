//! The pieces that every section of the page is made of.

use maud::{Markup, html};

use crate::output::{Cell, Table, Tone, printable};

/// The first cell of each row is its header.
pub fn table(label: &str, table: &Table) -> Markup {
    let is_number =
        |place| table.rows.iter().any(|row| row.get(place).is_some_and(Cell::is_number));
    let numbers: Vec<_> = (0..table.header.len()).map(is_number).collect();
    html! {
        @if !table.is_empty() {
            .scroll tabindex="0" role="group" aria-label=(printable(label)) {
                table {
                    thead { tr {
                        @for (cell, &is_number) in table.header.iter().zip(&numbers) {
                            @if cell.shown().is_empty() { td {} } @else {
                                th.number[is_number] scope="col" { (cell.shown()) }
                            }
                        }
                    } }
                    tbody {
                        @for row in &table.rows {
                            tr {
                                th scope="row" { (row[0].shown()) }
                                @for cell in &row[1..] {
                                    td.(class(cell.tone)).number[cell.is_number()] { (cell.shown()) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

pub fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain | Tone::Accent => "plain",
        Tone::Strong => "strong",
        Tone::Faint => "faint",
        Tone::Good => "good",
        Tone::Warning => "warning",
        Tone::Bad => "bad",
    }
}

pub fn notes(notes: impl IntoIterator<Item = impl AsRef<str>>) -> Markup {
    html! {
        @for note in notes {
            @if !note.as_ref().is_empty() { p.note { (printable(note.as_ref())) } }
        }
    }
}

/// The few figures that matter most, large.
pub fn headline<'a>(figures: impl IntoIterator<Item = (&'a str, Cell)>) -> Markup {
    html! {
        dl.headline {
            @for (label, cell) in figures {
                div { dt { (label) } dd.(class(cell.tone)) { (cell.shown()) } }
            }
        }
    }
}
