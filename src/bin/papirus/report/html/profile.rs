//! What the page shows of a profile.

use maud::{Markup, html};
use papirus::tables::Share;

use super::parts::{notes, table};
use super::plots::{self, Bar};
use crate::output::{Cell, printable};
use crate::saved::{By, Profile, ProfileRow};

pub fn profile(profile: &Profile) -> Markup {
    let functions: Vec<_> = profile.chosen(By::Function).map(|row| (row.label(), row)).collect();
    let bar = |(label, row): &(String, &ProfileRow)| {
        let (value, error) = (row.percent.value, row.percent.error);
        let range = value.zip(error).map(|(value, error)| (value - error, value + error));
        Bar { label: label.clone(), value, range, shown: Cell::percent(value) }
    };
    let column =
        |share: Share| profile.columns.iter().position(|column| column.name == share.name());
    let stacks = functions
        .iter()
        .map(|(label, row)| (&**label, move |share| row.figures.get(column(share)?)?.value));
    let lists = By::ALL.into_iter().filter(|&by| !profile.rows(by).is_empty());
    let warnings = profile.run.failure().into_iter().chain(profile.run.gaps.clone());
    html! {
        p { code { (printable(&profile.run.title())) } @if profile.ranks > 1 { ", " (profile.ranks) " ranks" } }
        (notes(warnings))
        (plots::bars("Share of the time in user mode, with 95% intervals", functions.iter().map(bar).collect()))
        @if column(Share::Retiring).is_some() { (plots::top_down("Top-down of each function, in % of slots", stacks)) }
        @for by in lists {
            // The page makes the first column the rows' headers.
            @let mut rows = profile.table(by);
            @let () = rows.rows.iter_mut().chain([&mut rows.header]).for_each(|row| row.rotate_right(1));
            (table(by.titles()[0], &rows))
        }
        (notes(profile.notes().iter().map(Cell::shown)))
    }
}
