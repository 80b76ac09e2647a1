//! What the page shows of each kind of result.

use indexmap::IndexMap;
use itertools::{Itertools, chain};

use maud::{Markup, html};
use papirus::tables::{Accuracy, Share};

use super::heat_map::heat_map;
use super::parts::{class, headline, notes, table};
use super::plots::{self, Bar};
use crate::output::{Cell, Table, Tone, printable};
use crate::report::job::Job;
use crate::report::timeline::Timeline;
use crate::saved::{
    Advice, Breakdown, Check, Figure, Flops, Heading, Measured, Part, Quantity, Run, Stat, TopDown,
    ValidatedCore, Validation, Verdict,
};
use crate::values::inexact;
use crate::{validate, values};

/// The most rows of threads that the page lists, and the most points of a timeline that it plots.
const LISTED: usize = 500;

pub fn job(job: &Job) -> Markup {
    let main =
        job.figures.iter().filter(|figure| figure.highest.is_some() && !figure.quantity.is_detail);
    let rows = main.take(25).map(|figure| (&*figure.quantity.name, &*figure.by_rank));
    html! {
        p { (printable(&job.extent())) }
        (headline(job.headline()))
        (notes(&job.notes))
        (overview("all ranks", &job.quantities(), job.advice.as_ref()))
        (table("The whole job", &job.totals()))
        (heat_map("Each figure, by rank", &job.ranks, rows))
        (table("A rank", &job.spread()))
    }
}

/// The top-down shares among `figures`, and the advice of `summary`.
fn overview(label: &str, figures: &[Quantity], advice: Option<&Advice>) -> Markup {
    let share = |share: Share| figures.iter().find(|one| one.name == share.name())?.value;
    html! {
        @if let Some(advice) = advice { p { strong { "Look first: " } (printable(&advice.look_first)) } }
        @if share(Share::Retiring).is_some() {
            (plots::top_down("Top-down, in % of slots", [(label, share)].into_iter()))
        }
    }
}

/// A run's timeline and threads. Of a long timeline, neighbouring intervals are averaged.
fn parts(run: &Run) -> Markup {
    let Breakdown { columns, rows } = &run.timeline;
    let points = |column: usize| {
        let point = |rows: &[Part]| {
            let values = rows.iter().map(|row| *row.values.get(column)?);
            Some((rows.last()?.seconds?, Figure::of(values).value))
        };
        Vec::from_iter(rows.chunks(rows.len().div_ceil(LISTED).max(1)).filter_map(point))
    };
    let points: Vec<_> = (0..columns.len()).map(points).collect();
    let series = columns.iter().zip(&points).map(|(Heading { name, unit }, points)| {
        (&**name, values::qualified(name, unit) + ", in an interval", &**points)
    });
    let mut threads = run.threads.table();
    threads.rows.truncate(LISTED);
    html! {
        @if !rows.is_empty() { (plots::over_time(&Vec::from_iter(series))) }
        (table("Threads", &threads))
        @if run.threads.rows.len() > LISTED { p.faint { "These are the first " (LISTED) " threads." } }
    }
}

/// What every result of measuring a program begins with. `first` are its own main figures.
pub fn run<'a>(run: &Run, first: impl IntoIterator<Item = (&'a str, Cell)>) -> Markup {
    let times = [
        ("Elapsed", &run.elapsed_seconds),
        ("User", &run.user_seconds),
        ("System", &run.system_seconds),
    ];
    let times = times.map(|(label, figure)| (label, Cell::number(figure.value, 3).unit(" s")));
    let runs = (run.runs > 1).then(|| ("Runs", Cell::count(i64::from(run.runs))));
    let status =
        run.exit_status.filter(|&status| status != 0).map(|status| ("Exit status", status));
    let end = status.or(run.signal.map(|signal| ("Ended by signal", signal)));
    let end = end.map(|(label, number)| (label, Cell::count(i64::from(number)).tone(Tone::Bad)));
    html! {
        p { code { (printable(&run.title())) } " " span.faint { "in " (printable(&run.extent())) } }
        (headline(chain!(first, times, runs, end)))
        (notes(run.gaps.iter().cloned().chain(run.reliability().map(|(text, _)| text))))
        (parts(run))
    }
}

fn quality(coverage: f64, accuracy: Accuracy) -> [Cell; 2] {
    [values::coverage(coverage), values::accuracy(accuracy)]
}

pub fn stat(stat: &Stat) -> Markup {
    let noted = stat.events.iter().filter(|event| !event.note.is_empty());
    html! {
        (run(&stat.run, []))
        (overview("program", &stat.quantities(), stat.advice.as_ref()))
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
    let mut shares = Table::new(["Node", "Core type", "Share", "Of", "Coverage", "Accuracy", ""]);
    for core in &result.cores {
        for share in &core.shares {
            // Plain spaces would not indent a cell.
            let name =
                "\u{2003}".repeat(core.lineage(share).count() - 1) + &values::in_words(&share.name);
            let mark =
                Tone::Strong.text(if core.is_bottleneck(share) { "◀ bottleneck" } else { "" });
            let names = [&name, &core.core_type].map(Cell::text);
            let figures = [Cell::percent(share.percent), share.whole().into()];
            shares.row(chain!(names, figures, quality(share.coverage, core.accuracy), [mark]));
        }
        if let Some(percent) = core.smt_contention_percent {
            shares.row([
                "SMT contention".into(),
                Cell::text(&core.core_type),
                Cell::percent(percent),
            ]);
        }
    }
    html! {
        (run(&result.run, []))
        (plots::top_down("Top-down, in % of slots", stacks))
        @for (name, advice) in result.cores.iter().filter_map(|core| core.advice()).unique() {
            p { strong { (name) } (advice) }
        }
        (table("Top-down shares", &shares))
        (notes(result.cores.iter().map(|core| &core.note)))
    }
}

pub fn flops(result: &Flops) -> Markup {
    let mut classes = Table::new(["Class", "Operations", "GFLOP/s", "Coverage", "Accuracy"]);
    let mut bars = Vec::new();
    for class in &result.classes {
        let (label, shown) = (class.name(), Cell::number(class.gflops, 3));
        let cells = [Cell::text(&label), Cell::count(class.operations), shown.clone()];
        classes.row(chain!(cells, quality(class.coverage, class.accuracy)));
        bars.push(Bar { label, value: class.gflops, range: None, shown });
    }
    bars.retain(|bar| bar.value != Some(0.0));
    let figures = [
        ("GFLOP/s", Cell::number(result.gflops, 3)),
        ("Operations", Cell::count(result.operations)),
        ("Vectorised", Cell::percent(result.vectorised_percent)),
    ];
    let accuracy = inexact(result.accuracy).map(|word| ("Accuracy", Tone::Warning.text(word)));
    html! {
        (run(&result.run, figures.into_iter().chain(accuracy)))
        (notes(&result.notes))
        (plots::bars("GFLOP/s by precision and width", bars))
        (table("Operations by class", &classes))
        p.faint { (printable(&result.integer_work)) }
    }
}

pub fn timeline(timeline: &Timeline) -> Markup {
    let series = timeline.columns.iter().map(|series| {
        let accuracy = inexact(series.column.accuracy).map(|word| format!(", {word}"));
        (&*series.column.name, series.title() + &accuracy.unwrap_or_default(), &*series.points)
    });
    html! {
        p { (timeline.extent()) }
        (notes(timeline.warnings()))
        (plots::over_time(&Vec::from_iter(series)))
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
        let tone = if count > 0 { validate::tone(verdict) } else { Tone::Faint };
        (label, Cell::count(count as i64).tone(tone))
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
    let ratio = |(kernel, (ratio, check)): (_, (_, &Check))| {
        (kernel, ratio, class(validate::tone(check.verdict)))
    };
    let ratios: Vec<_> = worst.into_iter().map(ratio).collect();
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
