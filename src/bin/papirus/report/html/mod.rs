//! The report as one web page, with no script and nothing to fetch. Maud escapes every name.

mod heat_map;
mod parts;
mod plots;
mod profile;
mod regions;
mod results;
mod roofline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::kinds::Content;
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

fn content(content: &Content) -> Markup {
    match content {
        Content::Regions(result) => regions::regions(result),
        Content::Job(result) => results::job(result),
        Content::Stat(result) => results::stat(result),
        Content::Topdown(result) => results::top_down(result),
        Content::Flops(result) => results::flops(result),
        Content::Profile(result) => profile::profile(result),
        Content::Roofline(result) => roofline::roofline(result),
        Content::Monitor(result) => results::timeline(result),
        Content::Validate(result) => results::validation(result),
        Content::Unfinished(result) => html! { p { (result.sentence()) } },
    }
}

fn name(section: &Section) -> Markup {
    html! { (section.content.title()) " " span.source { (printable(&section.source)) } }
}
