//! Taking figures side by side, and printing them as Markdown.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use capi_tests::Run;

/// A row gets at least the fewest rounds, and more until it has had its time or the most.
const ROUNDS: std::ops::RangeInclusive<usize> = 3..=41;
const ROW_TIME: Duration = Duration::from_secs(3);
/// Runs that take this long have averaged their own noise, however few they are.
const LONG_ROW: Duration = Duration::from_secs(4);

#[derive(Clone, Copy)]
pub enum Unit {
    Nanoseconds,
    Bytes,
    Count,
}

impl Unit {
    pub fn show(self, figure: f64) -> String {
        let names: &[_] = match self {
            Self::Nanoseconds => &["ns", "µs", "ms", "s"],
            Self::Bytes => &["B", "kB", "MB", "GB"],
            Self::Count => return format!("{figure:.0}"),
        };
        let step = ((figure.log10() / 3.0) as usize).min(3);
        let figure = figure / 1000f64.powi(step as i32);
        let decimals = 2usize.saturating_sub(figure.log10() as usize);
        format!("{figure:.decimals$} {}", names[step])
    }
}

#[derive(Clone, Copy)]
pub enum Goal {
    /// The peer's figure is at least so many times ours.
    Times(f64),
    /// Ours is within so many percent of the bare system calls.
    NearBare(f64),
    /// Ours adds to the bare system calls at most half of what the peer adds.
    AddsAtMostHalf,
    /// Ours is below this figure.
    Under(f64),
    /// The row informs, and judges nothing.
    None,
}

/// A program, and the way to get a figure from a run of it.
pub struct Probe {
    /// Owns the directory that the command runs in.
    _run: Run,
    command: Command,
    prints_figure: bool,
}

/// What one run gave.
struct Sample {
    figure: f64,
    stderr: String,
}

impl Probe {
    /// The number that the program prints.
    pub fn printed(mut run: Run) -> Self {
        Self { command: run.command(), _run: run, prints_figure: true }
    }

    /// The time from the program's start to its end.
    pub fn wall_time(run: Run) -> Self {
        let mut probe = Self { prints_figure: false, ..Self::printed(run) };
        probe.command.stdout(Stdio::null());
        probe
    }

    fn take(&mut self) -> Sample {
        let begun = Instant::now();
        let output = self.command.output().unwrap();
        let elapsed = begun.elapsed().as_nanos() as f64;
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
        assert!(output.status.success(), "{:?}\n{}\n{stderr}", self.command, output.status);
        let figure = if self.prints_figure { last_number(&stdout) } else { elapsed };
        Sample { figure, stderr: stderr.into() }
    }
}

fn last_number(text: &str) -> f64 {
    let number = text.split_whitespace().last().and_then(|word| word.parse().ok());
    number.unwrap_or_else(|| panic!("no figure ends {text:?}"))
}

/// Runs each probe in turn, round after round, and gives each one's samples.
fn rounds(probes: impl IntoIterator<Item = Probe>, time: Duration) -> Vec<Vec<Sample>> {
    let mut probes: Vec<_> = probes.into_iter().map(|probe| (probe, vec![])).collect();
    let begun = Instant::now();
    for round in 1..=*ROUNDS.end() {
        probes.iter_mut().for_each(|(probe, samples)| samples.push(probe.take()));
        let spent = begun.elapsed();
        if ROUNDS.contains(&round) && spent > time || spent > LONG_ROW {
            break;
        }
    }
    probes.into_iter().map(|(_, samples)| samples).collect()
}

fn quartile(which: usize, figures: impl Iterator<Item = f64>) -> f64 {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() * which / 4]
}

/// One figure for each probe. The first one's is its lower quartile, since noise only ever adds time.
/// A shared host's speed changes between rounds, so each other is compared with it round by round.
fn summarise(samples: &[Vec<Sample>], figure: fn(&Sample) -> f64) -> Vec<f64> {
    let first = quartile(1, samples[0].iter().map(figure));
    let summary = |own: &Vec<Sample>| {
        let ratios = own.iter().zip(&samples[0]).map(|(own, first)| figure(own) / figure(first));
        if first > 0.0 { first * quartile(2, ratios) } else { quartile(1, own.iter().map(figure)) }
    };
    samples.iter().map(summary).collect()
}

/// Begins a table whose rows compare `ours` with `peer`.
pub fn heading(title: &str, ours: &str, peer: &str) {
    println!("\n### {title}\n");
    println!("| Measure | {ours} | {peer} | Bare | Ratio | Goal | |");
    println!("|---|--:|--:|--:|--:|---|---|");
}

/// Measures and prints a row. The probes are ours, the peer's and, if there is one, the bare calls'.
pub fn row(label: &str, unit: Unit, goal: Goal, probes: impl IntoIterator<Item = Probe>) {
    print(label, unit, goal, &figures(probes, ROW_TIME));
}

/// Each probe's figure, taken side by side for about `time`.
pub fn figures(probes: impl IntoIterator<Item = Probe>, time: Duration) -> Vec<f64> {
    summarise(&rounds(probes, time), |sample| sample.figure)
}

/// Measures and prints the wall time and the peak memory of two runs, each divided by its number.
pub fn time_and_memory(label: &str, goal: Goal, runs: [(Run, u32); 2]) {
    let divisors = runs.each_ref().map(|run| f64::from(run.1));
    let samples =
        rounds(runs.map(|(run, _)| Probe::wall_time(run.under(["time", "-f", "%M"]))), ROW_TIME);
    let figures = |figure: fn(&Sample) -> f64| {
        let figures = summarise(&samples, figure);
        [0, 1].map(|at| figures[at] / divisors[at])
    };
    print(&format!("{label}: time"), Unit::Nanoseconds, goal, &figures(|sample| sample.figure));
    let memory = figures(|sample| last_number(&sample.stderr) * 1024.0);
    print(&format!("{label}: peak memory"), Unit::Bytes, goal, &memory);
}

fn print(label: &str, unit: Unit, goal: Goal, figures: &[f64]) {
    let (ours, peer, bare) = (figures[0], figures[1], figures.get(2).copied());
    let is_within = |factor| bare.is_some_and(|bare| ours <= factor * bare);
    let (goal, verdict) = match goal {
        Goal::Times(times) if peer >= times * ours => (format!("{times}x"), "met"),
        Goal::Times(times) if is_within(1.1) => (format!("{times}x"), "within 10% of bare"),
        Goal::Times(times) if matches!(unit, Unit::Nanoseconds) && ours < 100.0 => {
            (format!("{times}x"), "under 100 ns")
        }
        Goal::Times(times) => (format!("{times}x"), "**missed**"),
        Goal::NearBare(percent) => {
            let is_met = is_within(1.0 + percent / 100.0);
            (format!("bare + {percent}%"), if is_met { "met" } else { "**missed**" })
        }
        Goal::AddsAtMostHalf => {
            let [own, peers] = [ours, peer].map(|figure| figure - bare.expect("a bare figure"));
            let goal = format!("adds half or less: {own:.0} ns against {peers:.0}");
            (goal, if 2.0 * own <= peers { "met" } else { "**missed**" })
        }
        Goal::Under(limit) => {
            (format!("under {}", unit.show(limit)), if ours < limit { "met" } else { "**missed**" })
        }
        Goal::None => (String::new(), ""),
    };
    let ratio = if ours > 0.0 { format!("{:.2}x", peer / ours) } else { String::new() };
    let bare = bare.map(|bare| unit.show(bare)).unwrap_or_default();
    let (ours, peer) = (unit.show(ours), unit.show(peer));
    println!("| {label} | {ours} | {peer} | {bare} | {ratio} | {goal} | {verdict} |");
}
