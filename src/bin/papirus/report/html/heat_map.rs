//! A grid with a row for each figure and a column for each rank, in which the slow ones stand out.

use itertools::Itertools;
use maud::{Markup, html};

use super::plots::{figure, percent, row};
use crate::report::ranks::{Process, percent_above};

/// With more ranks, neighbours share a column and the highest of them shows.
const COLUMNS: usize = 128;

/// The upper ends of the shades, in percent above the median. There is one more shade beyond them.
const SHADES: [f64; 5] = [5.0, 10.0, 25.0, 50.0, 100.0];

fn median(values: &[Option<f64>]) -> Option<f64> {
    let values: Vec<_> = values.iter().flatten().copied().sorted_by(f64::total_cmp).collect();
    values.get(values.len().checked_sub(1)? / 2).copied()
}

/// The one of `ranks` with the highest value, and how far that is above `median`.
fn highest<'a>(
    ranks: &'a [Process],
    values: &[Option<f64>],
    median: f64,
) -> Option<(&'a Process, f64)> {
    let excess = |(rank, &value): (_, &Option<f64>)| Some((rank, percent_above(value?, median)?));
    ranks.iter().zip(values).filter_map(excess).max_by(|one, other| one.1.total_cmp(&other.1))
}

/// Each of `rows` has a label, and a value for each of `ranks`. It is empty if none has.
pub fn heat_map<'a>(
    caption: &str,
    ranks: &[Process],
    rows: impl Iterator<Item = (&'a str, &'a [Option<f64>])>,
) -> Markup {
    let sharing = ranks.len().div_ceil(COLUMNS).max(1);
    let columns = ranks.len().div_ceil(sharing) as f64;
    let line = |(label, values): (&str, &[Option<f64>])| {
        let median = median(values)?;
        let (worst, excess) = highest(ranks, values, median)?;
        let cells = ranks.chunks(sharing).zip(values.chunks(sharing)).enumerate().filter_map(|(at, (ranks, values))| {
            let (rank, excess) = highest(ranks, values, median)?;
            let shade = SHADES.partition_point(|&end| end < excess);
            Some(html! {
                rect class={ "cell shade" (shade) } x=(percent(at as f64 / columns)) width=(percent(1.0 / columns)) height="22" {
                    title { (rank) ": " (format!("{excess:+.0}%")) }
                }
            })
        });
        let words = format!("{} {excess:+.0}%", worst.name());
        let drawing = html! { @for cell in cells { (cell) } };
        Some(row(label, &format!("the highest is {words}"), drawing, &words))
    };
    let lines: Vec<_> = rows.filter_map(line).collect();
    let (Some(first), Some(last), false) = (ranks.first(), ranks.last(), lines.is_empty()) else {
        return html! {};
    };
    let body = html! {
        ul.legend {
            li.plain { "Above the median rank by" }
            @for (shade, end) in SHADES.iter().enumerate() { li class={ "shade" (shade) } { "≤ " (end) "%" } }
            li class={ "shade" (SHADES.len()) } { "more" }
        }
        .rows.heat.few[columns <= 32.0] {
            @for line in lines { (line) }
            span {}
            svg height="18" width="100%" aria-hidden="true" {
                text.tick x="0" y="13" { (first.name()) }
                text.tick x="100%" y="13" text-anchor="end" { (last.name()) }
            }
            span {}
        }
        @if sharing > 1 { p.faint { "A column shows the highest of " (sharing) " neighbouring ranks." } }
    };
    figure(caption, body)
}
