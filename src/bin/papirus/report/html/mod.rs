//! The report as one web page, with no script and nothing to fetch. Maud escapes every name.

mod heat_map;
mod parts;
mod plots;
pub mod profile;
pub mod regions;
pub mod results;
pub mod roofline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::section::Section;
use crate::output::printable;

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
                            @if let Some(missing) = section.missing_ranks() { p.warning { (missing) } }
                            (section.content.html())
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
