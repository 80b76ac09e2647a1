//! The roofline's section, with a plot of each roof on logarithmic axes.

use std::ops::RangeInclusive;

use maud::{Markup, html};
use papirus::tables::Precision;

use super::parts::{class, notes, table};
use super::plots::{between, brief, figure, level};
use super::results;
use crate::flops::class_name;
use crate::output::printable;
use crate::saved::{Ceilings, Point, Roof, Roofline};

/// The most points that a plot has. The first took longest.
const PLOTTED: usize = 20;

const LEFT: f64 = 58.0;
const RIGHT: f64 = 620.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 420.0;

pub fn roofline(result: &Roofline) -> Markup {
    html! {
        @if result.has_run() { (results::run(&result.run, [])) }
        (notes(result.remarks()))
        @for roof in &result.roofs {
            h3 { "Ceilings of " (printable(&roof.title())) }
            @if let Some(ceilings) = &roof.ceilings {
                @let source = ceilings.source();
                p.(class(source.tone)) { (source.shown()) }
                @if let Some(plot) = plot(roof, ceilings) { (plot) }
            }
            (table("Under the roof", &roof.table()))
            @for remark in roof.remarks() { p { (printable(&remark)) } }
            .charts { @for one in roof.ceilings.iter().flat_map(Ceilings::tables) { (table("Ceilings", &one)) } }
        }
    }
}

/// Whole powers of ten, laid out between two coordinates.
struct Axis {
    powers: RangeInclusive<i32>,
    from: f64,
    to: f64,
}

impl Axis {
    /// It has at most eight decades, up from `least` or else down from `most`.
    fn new(least: f64, most: f64, from: f64, to: f64) -> Self {
        let top = most.log10().ceil().clamp(-30.0, 30.0) as i32;
        Self { powers: (least.log10().floor() as i32).clamp(top - 8, top - 1)..=top, from, to }
    }

    fn ends(&self) -> (f64, f64) {
        (10f64.powi(*self.powers.start()), 10f64.powi(*self.powers.end()))
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        self.powers.clone().map(|power| 10f64.powi(power))
    }

    /// A value beyond an end is put there.
    fn at(&self, value: f64) -> f64 {
        let (least, most) = self.ends();
        let part = (value.clamp(least, most) / least).log10() / (most / least).log10();
        between(self.from, self.to, part)
    }
}

/// Moves the heights of labels, which are in order, down until none overlaps.
fn apart(heights: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
    heights.scan(f64::MIN, |last, height| {
        *last = height.max(*last + 13.0);
        Some(*last)
    })
}

fn plot(roof: &Roof, ceilings: &Ceilings) -> Option<Markup> {
    let is_drawn =
        |point: &&Point| point.gflops > 0.0 && point.intensity.is_none_or(|one| one > 0.0);
    let points: Vec<_> = roof.points.iter().filter(is_drawn).take(PLOTTED).collect();
    let (double, single) = (ceilings.peak(Precision::Double)?, ceilings.peak(Precision::Single));
    let is_single = |point: &&Point| point.precision == Precision::Single;
    let main =
        single.filter(|_| !points.is_empty() && points.iter().all(is_single)).unwrap_or(double);
    let peaks =
        [Some(double), single].into_iter().flatten().filter(|one| one.precision != main.precision);
    let widths =
        ceilings.compute.iter().filter(|one| one.precision == main.precision && one.gflops > 0.0);
    let mut flats: Vec<_> = widths.chain(peaks).collect();
    flats.sort_by(|one, other| other.gflops.total_cmp(&one.gflops));
    let slopes: Vec<_> = ceilings.bandwidth.iter().filter(|one| one.gb_per_second > 0.0).collect();
    let (memory, highest, lowest) =
        (ceilings.memory()?, flats.first()?.gflops, flats.last()?.gflops);
    let fastest = slopes.iter().map(|one| one.gb_per_second).fold(memory, f64::max);

    let intensities =
        || points.iter().filter_map(|point| point.intensity.map(|one| one.clamp(1e-4, 5e3)));
    let rates = || points.iter().map(|point| point.gflops);
    let least = intensities().fold(lowest / fastest, f64::min);
    let most = intensities().fold(highest / memory, f64::max);
    let across = Axis::new(least / 1.5, most * 2.0, LEFT, RIGHT);
    let left = across.ends().0;
    let (least, most) = (rates().fold(left * memory, f64::min), rates().fold(highest, f64::max));
    let up = Axis::new(least, most * 1.2, BOTTOM, TOP);
    let place = |intensity: f64, gflops: f64| format!("{},{}", across.at(intensity), up.at(gflops));
    let foot = |rate: f64| left.max(up.ends().0 / rate);
    let decade =
        |axis: &Axis| (axis.to - axis.from) / f64::from(axis.powers.end() - axis.powers.start());
    let angle = decade(&up).atan2(decade(&across)).to_degrees().round();
    let spot =
        |point: &Point| (across.at(point.intensity.unwrap_or(f64::MAX)), up.at(point.gflops));
    let words = |point: &Point| {
        let intensity =
            point.intensity.map_or("no traffic".into(), |one| format!("{} FLOP/B", brief(one)));
        format!("{}: {intensity}, {} GFLOP/s", printable(&point.name), brief(point.gflops))
    };
    let mut labelled = points.clone();
    labelled.sort_by(|one, other| other.gflops.total_cmp(&one.gflops));
    let heights =
        apart(labelled.iter().map(|point| spot(point).1 + 14.0)).map(|y| y.min(BOTTOM - 3.0));
    let spoken =
        format!("A peak of {} GFLOP/s, and {} GB/s from memory", brief(main.gflops), brief(memory));

    let drawing = html! {
        svg.roofline viewBox="0 0 790 462" role="img" aria-label=(spoken) {
            @for tick in up.ticks() { (level(tick, LEFT, RIGHT, up.at(tick))) }
            @for tick in across.ticks() {
                line.grid x1=(across.at(tick)) x2=(across.at(tick)) y1=(TOP) y2=(BOTTOM) {}
                text.tick x=(across.at(tick)) y=(BOTTOM + 17.0) text-anchor="middle" { (brief(tick)) }
            }
            text.tick x=((LEFT + RIGHT) / 2.0) y="456" text-anchor="middle" { "FLOP for each byte to or from memory" }
            text.tick transform={ "translate(11," ((TOP + BOTTOM) / 2.0) ") rotate(-90)" } text-anchor="middle" { "GFLOP/s" }
            @for (flat, y) in flats.iter().zip(apart(flats.iter().map(|one| up.at(one.gflops) + 4.0))) {
                path.ceiling d={ "M" (place(flat.gflops / fastest, flat.gflops)) "H" (RIGHT) } {}
                text.tick x=(RIGHT + 8.0) y=(y) { (class_name(flat.precision, flat.width)) " " (brief(flat.gflops)) }
            }
            @for slope in &slopes {
                @let rate = slope.gb_per_second;
                @let start = place(foot(rate), foot(rate) * rate);
                path.ceiling d={ "M" (start) " " (place(highest / rate, highest)) } {}
                text.tick transform={ "translate(" (start) ") rotate(" (angle) ")" } x="12" y="-4" {
                    (printable(&slope.level)) " " (brief(rate)) " GB/s"
                }
            }
            path.series d={
                "M" (place(foot(memory), foot(memory) * memory)) " " (place(main.gflops / memory, main.gflops)) "H" (RIGHT)
            } {}
            @for (point, height) in labelled.iter().zip(heights) {
                @let (x, y) = spot(point);
                @let is_right = x > RIGHT - 130.0;
                @let beside = x + if is_right { -9.0 } else { 9.0 };
                line.axis x1=(x) y1=(y) x2=(beside) y2=(height - 6.0) {}
                circle.placed cx=(x) cy=(y) r="5" { title { (words(point)) } }
                text.name x=(beside) y=(height) text-anchor=(if is_right { "end" } else { "start" }) {
                    (console::truncate_str(&printable(&point.name), 28, "…"))
                }
            }
        }
    };
    Some(figure("Roofline", drawing))
}
