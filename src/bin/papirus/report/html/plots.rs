//! Plots in inline SVG. Each states its figures in words too, and none relies on colour alone.

use itertools::Itertools;
use maud::{Markup, html};
use papirus::tables::Share;

use crate::output::{Cell, printable};
use crate::values::prefixed;

const LEVEL_ONE: [(Share, &str); 4] = [
    (Share::Retiring, "Retiring"),
    (Share::BadSpeculation, "Bad speculation"),
    (Share::FrontendBound, "Frontend bound"),
    (Share::BackendBound, "Backend bound"),
];

pub fn percent(part: f64) -> String {
    format!("{:.2}%", if part.is_finite() { part.clamp(0.0, 1.0) * 100.0 } else { 0.0 })
}

pub fn figure(caption: &str, body: Markup) -> Markup {
    html! { figure { figcaption { (printable(caption)) } (body) } }
}

/// A label, a drawing whose coordinates are percentages, and a figure.
pub fn row(label: &str, spoken: &str, drawing: Markup, figure: &str) -> Markup {
    let label = printable(label);
    html! {
        span.label title=(label) { (label) }
        svg height="22" width="100%" role="img" aria-label={ (label) ": " (spoken) } { (drawing) }
        span.number { (figure) }
    }
}

pub struct Bar {
    pub label: String,
    pub value: Option<f64>,
    /// The ends of a whisker.
    pub range: Option<(f64, f64)>,
    pub shown: Cell,
}

/// The longest bar comes first.
pub fn bars(caption: &str, mut bars: Vec<Bar>) -> Markup {
    bars.sort_by(|one, other| other.value.unwrap_or(0.0).total_cmp(&one.value.unwrap_or(0.0)));
    let ends =
        bars.iter().flat_map(|bar| bar.value.into_iter().chain(bar.range.map(|range| range.1)));
    let most = ends.fold(0.0, f64::max);
    let drawing = |bar: &Bar| {
        html! {
            @if let Some(value) = bar.value {
                rect.bar y="3" height="16" rx="2" width=(percent(value / most)) {}
            }
            @if let Some((low, high)) = bar.range.filter(|(low, high)| low < high) {
                @let (low, high) = (percent(low / most), percent(high / most));
                line.whisker x1=(low) x2=(high) y1="11" y2="11" {}
                @for end in [&low, &high] { line.whisker x1=(end) x2=(end) y1="6" y2="16" {} }
            }
        }
    };
    let rows =
        bars.iter().map(|bar| row(&bar.label, bar.shown.shown(), drawing(bar), bar.shown.shown()));
    figure(caption, html! { .rows { @for row in rows { (row) } } })
}

/// One stacked bar of level-1 shares for each label. `share` gives a label's percentages.
pub fn top_down<'a, F: Fn(Share) -> Option<f64>>(
    caption: &str,
    stacks: impl Iterator<Item = (&'a str, F)>,
) -> Markup {
    let stack = |(label, share): (&str, F)| {
        let shares = LEVEL_ONE.map(|(one, title)| (one, title, share(one)));
        let words =
            shares.map(|(_, title, value)| format!("{title} {}", Cell::percent(value).shown()));
        let mut start = 0.0;
        let parts = shares.iter().zip(&words).filter_map(|(&(share, _, value), words)| {
            let (from, width) = (start, value? / 100.0);
            start += width;
            Some(html! {
                rect.share.(share.name()) x=(percent(from)) width=(percent(width)) height="22" {
                    title { (words) }
                }
                @if width >= 0.08 {
                    text.inside x=(percent(from + width / 2.0)) y="15" { (format!("{:.1}", width * 100.0)) }
                }
            })
        });
        let drawing =
            html! { rect.unknown width="100%" height="22" {} @for part in parts { (part) } };
        let is_empty = shares.iter().all(|share| share.2.is_none());
        row(label, &words.join(", "), drawing, if is_empty { "n/a" } else { "" })
    };
    let body = html! {
        (legend())
        .rows { @for one in stacks { (stack(one)) } }
    };
    figure(caption, body)
}

/// Measured over expected for each label, on a logarithmic scale around 1, with a class of colour.
pub fn ratios(caption: &str, ratios: &[(&str, f64, &str)]) -> Markup {
    let octaves = ratios.iter().map(|one| one.1.log2().abs()).filter(|octaves| octaves.is_finite());
    let reach = octaves.fold(1.0, f64::max).ceil();
    let place = |ratio: f64| percent(0.5 + (ratio.max(0.0).log2() / reach).max(-1.0) * 0.48);
    let far = 2f64.powf(reach);
    let body = html! {
        .rows.tight {
            span {}
            svg height="22" width="100%" aria-hidden="true" {
                text.tick x="2%" y="15" text-anchor="middle" { "1/" (far) }
                text.tick x="50%" y="15" text-anchor="middle" { "1" }
                text.tick x="98%" y="15" text-anchor="middle" { (far) }
            }
            span {}
            @for (label, ratio, class) in ratios {
                @let shown = format!("{ratio:.3}");
                (row(label, &shown, html! {
                    @for x in ["2%", "98%"] { line.grid x1=(x) x2=(x) y2="22" {} }
                    line.axis x1="50%" x2="50%" y2="22" {}
                    line.stem.(class) x1="50%" x2=(place(*ratio)) y1="11" y2="11" {}
                    circle.dot.(class) cx=(place(*ratio)) cy="11" r="4.5" {}
                }, &shown))
            }
        }
    };
    figure(caption, body)
}

const LEFT: f64 = 52.0;
const RIGHT: f64 = 444.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 160.0;

/// A line of the grid at the height `y`, with its value beside it.
pub fn level(value: f64, left: f64, right: f64, y: f64) -> Markup {
    html! {
        line.grid x1=(left) x2=(right) y1=(y) y2=(y) {}
        text.tick x=(left - 6.0) y=(y + 4.0) text-anchor="end" { (brief(value)) }
    }
}

/// The coordinate that lies a `part` of the way between two others.
pub fn between(from: f64, to: f64, part: f64) -> f64 {
    ((from + part * (to - from)) * 10.0).round() / 10.0
}

/// The frame of a chart over time.
struct Axes {
    end: f64,
    up: Vec<f64>,
}

impl Axes {
    fn x(&self, seconds: f64) -> f64 {
        between(LEFT, RIGHT, seconds / self.end)
    }

    fn y(&self, value: f64) -> f64 {
        between(BOTTOM, TOP, value / self.up[self.up.len() - 1])
    }

    fn around(&self, caption: &str, spoken: &str, drawing: Markup) -> Markup {
        html! {
            svg.chart viewBox="0 0 460 200" role="img" aria-label={ (printable(caption)) ": " (spoken) } {
                @for &tick in &self.up { (level(tick, LEFT, RIGHT, self.y(tick))) }
                @for tick in ticks(self.end).into_iter().filter(|&tick| tick <= self.end) {
                    text.tick x=(self.x(tick)) y=(BOTTOM + 17.0) text-anchor="middle" { (brief(tick)) }
                }
                line.axis x1=(LEFT) x2=(RIGHT) y1=(BOTTOM) y2=(BOTTOM) {}
                text.tick x=((LEFT + RIGHT) / 2.0) y="195" text-anchor="middle" { "seconds" }
                (drawing)
            }
        }
    }
}

/// When each interval ended, and its value.
pub type Points = [(f64, Option<f64>)];

fn end_of(points: &Points) -> f64 {
    points.iter().map(|point| point.0).fold(f64::MIN_POSITIVE, f64::max)
}

/// The least and the greatest value.
fn range(points: &Points) -> Option<(f64, f64)> {
    points.iter().filter_map(|point| point.1).minmax().into_option()
}

/// A missing value is a gap in the line.
fn line(caption: &str, points: &Points) -> Markup {
    let axes = Axes { end: end_of(points), up: ticks(range(points).map_or(0.0, |(_, most)| most)) };
    // The step of no length makes a lone point a dot.
    let step =
        |&(at, value): &(f64, Option<f64>)| Some(format!("{},{}", axes.x(at), axes.y(value?)));
    let runs = points.split(|point| point.1.is_none()).filter(|run| !run.is_empty());
    let path = runs.map(|run| format!("M{}h0", run.iter().filter_map(step).join(" ")));
    let spoken = match range(points) {
        Some((least, most)) => format!("from {} to {}", brief(least), brief(most)),
        None => "not measured".into(),
    };
    let drawing = html! {
        path.series d=(path.collect::<String>()) {}
        @if points.len() <= 40 {
            @for &(at, value) in points {
                @if let Some(value) = value {
                    circle.point cx=(axes.x(at)) cy=(axes.y(value)) r="3" { title { (brief(at)) ": " (brief(value)) } }
                }
            }
        }
    };
    figure(caption, axes.around(caption, &spoken, drawing))
}

/// The four shares of level 1, each on top of the last. An interval that lacks one stays empty.
fn stacked(caption: &str, shares: [&Points; 4]) -> Markup {
    let axes = Axes { end: end_of(shares[0]), up: ticks(100.0) };
    let (mut paths, mut start, mut spoken) = (<[String; 4]>::default(), 0.0, Vec::new());
    for (at, &(end, _)) in shares[0].iter().enumerate() {
        let values: Option<Vec<f64>> = shares.iter().map(|points| points.get(at)?.1).collect();
        let mut below = 0.0;
        for (path, value) in paths.iter_mut().zip(values.unwrap_or_default()) {
            let above = f64::min(below + value, 100.0);
            let (left, right) = (axes.x(start), axes.x(end));
            *path += &format!("M{left},{}H{right}V{}H{left}z", axes.y(below), axes.y(above));
            below = above;
        }
        start = end;
    }
    for ((_, title), points) in LEVEL_ONE.iter().zip(shares) {
        spoken.extend(
            range(points).map(|(least, most)| format!("{title} from {least:.0}% to {most:.0}%")),
        );
    }
    let drawing = html! {
        @for ((share, title), path) in LEVEL_ONE.iter().zip(paths) { path.layer.(share.name()) d=(path) { title { (title) } } }
    };
    figure(caption, html! { (legend()) (axes.around(caption, &spoken.join(", "), drawing)) })
}

fn legend() -> Markup {
    html! { ul.legend { @for (share, title) in LEVEL_ONE { li.(share.name()) { (title) } } } }
}

/// A chart for each of `series`, which has a name, a caption and points. The shares of top-down's first
/// level make one together.
pub fn over_time(series: &[(&str, String, &Points)]) -> Markup {
    let named = |share: Share| series.iter().find(|one| one.0 == share.name()).map(|one| one.2);
    let shares = LEVEL_ONE.iter().filter_map(|&(share, _)| named(share)).collect_array();
    let is_stacked =
        |name: &str| shares.is_some() && LEVEL_ONE.iter().any(|(share, _)| share.name() == name);
    html! {
        .charts {
            @if let Some(shares) = shares { (stacked("Top-down over time, in % of slots", shares)) }
            @for (name, caption, points) in series { @if !is_stacked(name) { (line(caption, points)) } }
        }
    }
}

/// Round numbers from 0 to `most` or beyond, unless it is only a hair above the last.
fn ticks(most: f64) -> Vec<f64> {
    let most = if (1e-300..1e300).contains(&most) { most * 0.995 } else { 1.0 };
    let magnitude = 10f64.powf((most / 5.0).log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|digit| digit * magnitude);
    let step = steps.find(|step| step * 6.0 >= most).unwrap_or(10.0 * magnitude);
    (0..=(most / step).ceil() as u32).map(|index| f64::from(index) * step).collect()
}

/// Three significant digits, such as `0.25` and `1.2M`.
pub fn brief(value: f64) -> String {
    let (scaled, prefix) = prefixed(value);
    let rounded: f64 = format!("{scaled:.2e}").parse().unwrap_or(value);
    format!("{rounded}{prefix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_reach_the_largest_value() {
        for (most, expected) in [
            (0.0, "0 0.2 0.4 0.6 0.8 1"),
            (0.3, "0 0.05 0.1 0.15 0.2 0.25 0.3"),
            (7.3e6, "0 2M 4M 6M 8M"),
        ] {
            assert_eq!(ticks(most).into_iter().map(brief).join(" "), expected);
        }
    }
}
