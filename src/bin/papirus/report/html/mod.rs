//! The report as one web page, with no script and nothing to fetch. Maud escapes every name.

mod plots;
mod results;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Content, Section};
use crate::output::{Cell, Table, Tone, printable};

pub fn page(sections: &[Section]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Papirus report" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    h1 { "Papirus report" }
                    @if sections.len() > 1 {
                        nav aria-label="Results" {
                            @for (index, section) in sections.iter().enumerate() {
                                a href={ "#result-" (index) } { (name(section)) }
                            }
                        }
                    }
                }
                main {
                    @for (index, section) in sections.iter().enumerate() {
                        section id={ "result-" (index) } {
                            h2 { (name(section)) }
                            p.faint { (printable(&section.place())) }
                            (content(&section.content))
                        }
                    }
                }
                footer.faint {
                    "Made by Papirus " (env!("CARGO_PKG_VERSION")) ". What was not measured is n/a, never 0."
                }
            }
        }
    };
    page.into_string() + "\n"
}

fn name(section: &Section) -> Markup {
    html! { (section.content.title()) " " span.source { (printable(&section.source)) } }
}

fn content(content: &Content) -> Markup {
    match content {
        Content::Regions(regions) => results::regions(regions),
        Content::Stat(stat) => results::stat(stat),
        Content::Topdown(top_down) => results::top_down(top_down),
        Content::Flops(flops) => results::flops(flops),
        Content::Monitor(timeline) => results::timeline(timeline),
        Content::Validate(validation) => results::validation(validation),
    }
}

/// The first cell of each row is its header.
fn table(label: &str, table: &Table) -> Markup {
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

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain | Tone::Accent => "plain",
        Tone::Strong => "strong",
        Tone::Faint => "faint",
        Tone::Good => "good",
        Tone::Warning => "warning",
        Tone::Bad => "bad",
    }
}

fn notes(notes: impl IntoIterator<Item = impl AsRef<str>>) -> Markup {
    html! {
        @for note in notes {
            @if !note.as_ref().is_empty() { p.note { (printable(note.as_ref())) } }
        }
    }
}

/// The few figures that matter most, large.
fn headline<'a>(figures: impl IntoIterator<Item = (&'a str, Cell)>) -> Markup {
    html! {
        dl.headline {
            @for (label, cell) in figures {
                div { dt { (label) } dd.(class(cell.tone)) { (cell.shown()) } }
            }
        }
    }
}
