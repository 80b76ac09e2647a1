//! What the page shows of a run's regions.

use maud::{Markup, html};
use papirus::events::share_name;
use papirus::tables::Share;

use super::heat_map::heat_map;
use super::parts::{headline, notes, table};
use super::plots::{self, Bar};
use crate::output::{Cell, printable};
use crate::report::regions::{Region, Regions, Spread};
use crate::values::duration_cell;

/// The regions in a plot, and in the tables. A page with more would be slow to open and to read.
const PLOTTED: usize = 25;
const LISTED: usize = 500;

fn share(region: &Region, share: Share) -> Option<f64> {
    let names =
        [share_name(share).to_string(), share.name().into(), format!("metric:::{}", share.name())];
    let is_it = |name: &str| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    Some(region.events.iter().find(|event| is_it(&event.name))?.value?.as_f64())
}

pub fn regions(summary: &Regions) -> Markup {
    let mut plotted: Vec<_> = summary.regions.iter().collect();
    plotted.sort_by(|one, other| other.mean_seconds().total_cmp(&one.mean_seconds()));
    plotted.truncate(PLOTTED);
    let times = plotted.iter().map(|region| {
        let (mean, Spread { min, max }) = (region.mean_seconds(), region.seconds_per_thread);
        let shown = duration_cell(Some(mean));
        Bar { label: region.name.clone(), value: Some(mean), range: Some((min, max)), shown }
    });
    let has_shares =
        plotted.iter().any(|one| Share::ALL[..4].iter().any(|&part| share(one, part).is_some()));
    let stacks = plotted.iter().map(|region| (&*region.name, move |part| share(region, part)));
    let mapped = summary.regions.iter().map(|region| (&*region.name, &*region.seconds_by_rank));
    let counts = [
        ("Regions", summary.regions.len() as u64),
        ("Processes", summary.processes),
        ("Threads", summary.threads),
    ];
    let counts = counts.map(|(label, count)| (label, Cell::number(count as f64, 0)));
    let length = summary.seconds.map(|seconds| ("Run", duration_cell(Some(seconds))));
    html! {
        (headline(length.into_iter().chain(counts)))
        (notes(summary.warnings()))
        (plots::bars("Time of a thread in each region: mean, and least to most", Vec::from_iter(times)))
        (heat_map("Time in each region, by rank", &summary.ranks, mapped))
        (table("Who is slow", &summary.imbalances(LISTED)))
        @if has_shares { (plots::top_down("Top-down by region, in % of slots", stacks)) }
        @if summary.regions.len() > PLOTTED {
            p.faint {
                "The plots show the " (PLOTTED) " regions that took longest, and the tables at most "
                (LISTED) ". The other forms of the report have them all."
            }
        }
        (table("Tree", &summary.tree_table(LISTED)))
        (table("Regions", &summary.overview(LISTED)))
        p.faint { (Regions::LEGEND) }
        @for (place, region) in summary.regions.iter().take(LISTED).enumerate() {
            @if !region.events.is_empty() {
                details open[place == 0] {
                    summary { "Events in " span.source { (printable(&region.name)) } (region.caveat()) }
                    (table(&region.name, &region.table()))
                }
            }
        }
    }
}
