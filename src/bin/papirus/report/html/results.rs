//! What the page shows of each kind of result.

use indexmap::IndexMap;
use maud::{Markup, html};
use papirus::events::share_name;
use papirus::tables::{Accuracy, Share};

use super::plots::{self, Bar};
use super::{class, headline, notes, table};
use crate::output::{Cell, Table, Tone, printable};
use crate::report::inexact;
use crate::report::regions::{Region, Regions, Spread};
use crate::report::timeline::Timeline;
use crate::saved::{Check, Flops, Run, Stat, TopDown, ValidatedCore, Validation, Verdict};
use crate::{flops, topdown, validate, values};

/// The regions in a plot, and in the tables. A page with more would be slow to open and to read.
const PLOTTED: usize = 25;
const LISTED: usize = 500;

pub fn regions(summary: &Regions) -> Markup {
    let plotted = || summary.regions.iter().take(PLOTTED);
    let times = plotted().map(|region| {
        let (mean, Spread { min, max }) = (region.mean_seconds(), region.seconds_per_thread);
        let shown = Cell::number(mean, if mean < 0.1 { 6 } else { 3 }).unit(" s");
        Bar { label: region.name.clone(), value: Some(mean), range: Some((min, max)), shown }
    });
    let share = |region: &Region, share: Share| {
        let name = share_name(share);
        Some(
            region
                .events
                .iter()
                .find(|event| event.name.eq_ignore_ascii_case(&name))?
                .value?
                .as_f64(),
        )
    };
    let has_shares =
        plotted().any(|one| Share::ALL[..4].iter().any(|&part| share(one, part).is_some()));
    let stacks = plotted().map(|region| (&*region.name, move |part| share(region, part)));
    let counts = [
        ("Regions", summary.regions.len() as u64),
        ("Processes", summary.processes),
        ("Threads", summary.threads),
    ];
    html! {
        (headline(counts.map(|(label, count)| (label, Cell::number(count as f64, 0)))))
        (notes(summary.warnings()))
        (plots::bars("Time of a thread in each region: mean, and least to most", &Vec::from_iter(times)))
        @if has_shares { (plots::top_down("Top-down by region, in % of slots", stacks)) }
        @if summary.regions.len() > PLOTTED {
            p.faint {
                "The plots show the " (PLOTTED) " regions that took longest, and the tables at most "
                (LISTED) ". The other forms of the report have them all."
            }
        }
        (table("Regions", &summary.overview(LISTED)))
        p.faint { "Min, mean and max are those of a thread. A region includes the regions inside it." }
        @for (place, region) in summary.regions.iter().take(LISTED).enumerate() {
            @if !region.events.is_empty() {
                details open[place == 0] {
                    summary { "Events in " span.source { (printable(&region.name)) } }
                    (table(&region.name, &region.table()))
                }
            }
        }
    }
}

fn run<'a>(run: &Run, first: impl IntoIterator<Item = (&'a str, Cell)>) -> Markup {
    let times = [
        ("Elapsed", &run.elapsed_seconds),
        ("User", &run.user_seconds),
        ("System", &run.system_seconds),
    ];
    let times = times.map(|(label, figure)| (label, Cell::number(figure.value, 3).unit(" s")));
    let words = Vec::from_iter(run.command.iter().map(|word| values::quoted(word)));
    let runs = (run.runs > 1).then(|| ("Runs", Cell::count(i64::from(run.runs))));
    let status =
        run.exit_status.filter(|&status| status != 0).map(|status| ("Exit status", status));
    let end = status.or(run.signal.map(|signal| ("Ended by signal", signal)));
    let end = end.map(|(label, number)| (label, Cell::count(i64::from(number)).tone(Tone::Bad)));
    html! {
        p { code { (printable(&words.join(" "))) } " " span.faint { "in " (printable(&run.domain)) " mode" } }
        (headline(first.into_iter().chain(times).chain(runs).chain(end)))
    }
}

fn quality(coverage: f64, accuracy: Accuracy) -> [Cell; 2] {
    [values::coverage(coverage), values::accuracy(accuracy)]
}

pub fn stat(stat: &Stat) -> Markup {
    let noted = stat.events.iter().filter(|event| !event.note.is_empty());
    html! {
        (run(&stat.run, []))
        (table("Counts", &stat.table()))
        (notes(noted.map(|event| format!("{}: {}", event.name, event.note))))
        (notes(stat.omitted.iter().map(ToString::to_string)))
    }
}

pub fn top_down(result: &TopDown) -> Markup {
    let stacks = result.cores.iter().map(|core| {
        let share = |part: Share| core.shares.iter().find(|one| one.name == part.name())?.percent;
        (&*core.core_type, share)
    });
    let mut shares =
        Table::new(["Level 1", "Level 2", "Core type", "Slots", "Coverage", "Accuracy", ""]);
    for core in &result.cores {
        for share in &core.shares {
            let name = values::in_words(&share.name);
            let names = if share.parent.is_some() { ["", &name] } else { [&name, ""] };
            let is_bottleneck = core.bottleneck.as_ref() == Some(&share.name);
            let mark =
                Cell::text(if is_bottleneck { "◀ bottleneck" } else { "" }).tone(Tone::Strong);
            let figures = [Cell::text(&core.core_type), Cell::percent(share.percent)];
            let cells = names.map(Cell::text).into_iter().chain(figures);
            shares.row(cells.chain(quality(share.coverage, core.accuracy)).chain([mark]));
        }
        if let Some(percent) = core.smt_contention_percent {
            let names = ["SMT contention", "", &core.core_type].map(Cell::text);
            shares.row(names.into_iter().chain([Cell::percent(percent)]));
        }
    }
    html! {
        (run(&result.run, []))
        (plots::top_down("Top-down, in % of slots", stacks))
        @for share in Share::ALL {
            @if result.cores.iter().any(|core| core.bottleneck.as_deref() == Some(share.name())) {
                p { strong { (values::in_words(share.name())) ": " } (topdown::advice(share)) }
            }
        }
        (table("Top-down shares", &shares))
        (notes(result.cores.iter().map(|core| &core.note)))
    }
}

pub fn flops(result: &Flops) -> Markup {
    let mut classes = Table::new(["Class", "Operations", "GFLOP/s", "Coverage", "Accuracy"]);
    let mut bars = Vec::new();
    for class in &result.classes {
        let label = flops::class_name(class.precision, class.width);
        let cells =
            [Cell::text(&label), Cell::count(class.operations), Cell::number(class.gflops, 3)];
        classes.row(cells.into_iter().chain(quality(class.coverage, class.accuracy)));
        bars.push(Bar {
            label,
            value: class.gflops,
            range: None,
            shown: Cell::number(class.gflops, 3),
        });
    }
    bars.retain(|bar| bar.value != Some(0.0));
    let figures = [
        ("GFLOP/s", Cell::number(result.gflops, 3)),
        ("Operations", Cell::count(result.operations)),
        ("Vectorised", Cell::percent(result.vectorised_percent)),
    ];
    let accuracy =
        inexact(result.accuracy).map(|word| ("Accuracy", Cell::text(word).tone(Tone::Warning)));
    html! {
        (run(&result.run, figures.into_iter().chain(accuracy)))
        (notes(&result.notes))
        (plots::bars("GFLOP/s by precision and width", &bars))
        (table("Operations by class", &classes))
        p.faint { (printable(&result.integer_work)) }
    }
}

pub fn timeline(timeline: &Timeline) -> Markup {
    html! {
        p { (timeline.extent()) }
        (notes(timeline.warnings()))
        .charts {
            @for series in &timeline.columns {
                @let accuracy = inexact(series.column.accuracy).map(|word| format!(", {word}"));
                (plots::line(&(series.title() + &accuracy.unwrap_or_default()), "seconds", &series.points))
            }
        }
        (table("The whole machine", &timeline.totals()))
        (table("Each CPU", &timeline.by_cpu()))
    }
}

pub fn validation(result: &Validation) -> Markup {
    let verdicts = [
        ("Passed", Verdict::Passed),
        ("Overcounting", Verdict::Overcounts),
        ("Failed", Verdict::Failed),
        ("Not checked", Verdict::NotChecked),
    ];
    let tallies = verdicts.map(|(label, verdict)| {
        let count = result.tally(verdict);
        (
            label,
            Cell::count(count as i64).tone(if count > 0 {
                validate::tone(verdict)
            } else {
                Tone::Faint
            }),
        )
    });
    html! {
        (headline(tallies))
        p { (result.conclusion()) }
        @for core in &result.cores { (validated_core(core)) }
    }
}

fn validated_core(core: &ValidatedCore) -> Markup {
    // Each kernel is plotted by the event that is farthest off.
    let mut worst = IndexMap::<&str, (f64, &Check)>::new();
    for (ratio, check) in core.measured().filter_map(|check| Some((check.ratio?, check))) {
        let known = worst.entry(&check.kernel).or_insert((ratio, check));
        if (ratio - 1.0).abs() > (known.0 - 1.0).abs() {
            *known = (ratio, check);
        }
    }
    let ratios = worst
        .into_values()
        .map(|(ratio, check)| (check.kernel.clone(), ratio, class(validate::tone(check.verdict))));
    let ratios = Vec::from_iter(ratios);
    html! {
        h3 { (printable(&core.title())) }
        @if !ratios.is_empty() {
            (plots::ratios("Measured over expected, for each kernel's worst event", &ratios))
            details open[core.measured().any(|check| check.verdict == Verdict::Failed)] {
                summary { "Every check" }
                (table("Checks", &validate::measurements(core)))
            }
        }
        (notes(core.notes().iter().map(|(events, note)| format!("{events}: {note}"))))
        (notes(core.gaps().iter().map(|(what, reason)| format!("Not checked: {what}: {reason}"))))
    }
}
