//! The summary of a saved `monitor`, whose size does not depend on how long that ran.

use anyhow::{Result, ensure};
use itertools::chain;
use papirus::metrics::Metric;
use serde::{Deserialize, Serialize};

use super::mean::Mean;
use crate::output::{Cell, Page, Render, Table, Tone};
use crate::saved::{Column, Monitor, Omission, Sample};
use crate::values::{self, inexact, plural};

/// The most points in a plot. Beyond it, neighbours are merged.
const POINTS: usize = 512;

#[derive(Debug, Serialize, Deserialize)]
pub struct Timeline {
    pub samples: u64,
    pub seconds: f64,
    pub cpus: Vec<u32>,
    pub columns: Vec<Series>,
    pub omitted: Vec<Omission>,
    /// Whether the file ended in the middle of a sample, which is left out.
    pub cut_short: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Series {
    #[serde(flatten)]
    pub column: Column,
    /// Of the samples that have a value, for the whole machine.
    pub mean: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// The mean for each CPU; empty if only totals were saved.
    pub cpu_means: Vec<Option<f64>>,
    /// The part of the time, from 0 to 1, in which it was counted.
    pub coverage: Option<f64>,
    /// When each stretch ended, and its mean.
    #[serde(default)]
    pub points: Vec<(f64, Option<f64>)>,
}

#[derive(Clone, Default)]
struct Sums {
    mean: Mean,
    min: Option<f64>,
    max: Option<f64>,
    coverage: Mean,
    cpus: Vec<Mean>,
    points: Vec<(f64, Mean)>,
}

impl Sums {
    /// Makes each point cover twice as many samples.
    fn halve(&mut self) {
        let merged =
            self.points.as_chunks().0.iter().map(|&[(_, one), (end, next)]| (end, one + next));
        self.points = merged.collect();
    }
}

impl Timeline {
    pub fn of(json: &[u8]) -> Result<Self> {
        let Monitor { cpus, columns, omitted, .. } = crate::saved::read(json)?;
        let busy = columns.iter().position(|column| column.name == "busy");
        // A ratio describes only the time in which a CPU was busy.
        let is_ratio = |Column { name, unit, .. }: &Column| {
            matches!(Metric::named(name), Ok(Some(_))) && !unit.ends_with("/s") && unit != "W"
        };
        let weights: Vec<_> = columns.iter().map(|one| busy.filter(|_| is_ratio(one))).collect();
        let mut all = vec![Sums::default(); columns.len()];
        let (mut samples, mut seconds, mut per_point) = (0, 0.0, 1);
        for sample in crate::saved::samples(json) {
            let sample = sample?;
            check(&sample, samples + 1, seconds, (columns.len(), cpus.len()))?;
            let is_full = samples == per_point * POINTS as u64;
            per_point <<= u32::from(is_full);
            for (place, sums) in all.iter_mut().enumerate() {
                let length = sample.seconds - seconds;
                let weight = |row: &[Option<f64>]| {
                    length * weights[place].map_or(1.0, |busy| row[busy].unwrap_or(0.0))
                };
                let value = sample.total[place];
                let part = Mean::of(value, weight(&sample.total));
                sums.mean = sums.mean + part;
                sums.min = sums.min.into_iter().chain(value).reduce(f64::min);
                sums.max = sums.max.into_iter().chain(value).reduce(f64::max);
                sums.coverage = sums.coverage + Mean::of(Some(sample.coverage[place]), length);
                sums.cpus.resize(sums.cpus.len().max(sample.cpus.len()), Mean::default());
                for (mean, row) in sums.cpus.iter_mut().zip(&sample.cpus) {
                    *mean = *mean + Mean::of(row[place], weight(row));
                }
                if is_full {
                    sums.halve();
                }
                let unfinished = if samples % per_point == 0 { None } else { sums.points.pop() };
                sums.points.push((sample.seconds, unfinished.unwrap_or_default().1 + part));
            }
            (samples, seconds) = (samples + 1, sample.seconds);
        }
        let columns = columns.into_iter().zip(all).map(|(column, sums)| Series {
            column,
            mean: sums.mean.value(),
            min: sums.min,
            max: sums.max,
            cpu_means: sums.cpus.into_iter().map(Mean::value).collect(),
            coverage: sums.coverage.value(),
            points: sums.points.into_iter().map(|(end, mean)| (end, mean.value())).collect(),
        });
        let cut_short = !json.trim_ascii_end().ends_with(b"}");
        Ok(Self { samples, seconds, cpus, columns: columns.collect(), omitted, cut_short })
    }

    pub fn extent(&self) -> String {
        let samples = plural(self.samples, "sample", "samples");
        let cpus = plural(self.cpus.len() as u64, "CPU", "CPUs");
        format!("{samples} of {cpus} over {:.1} s", self.seconds)
    }

    pub fn totals(&self) -> Table {
        let mut table = Table::new(["Whole machine", "Mean", "Min", "Max", "Coverage", ""]);
        for series in &self.columns {
            let figures = [series.mean, series.min, series.max].map(|value| Cell::number(value, 2));
            let coverage = series.coverage.map_or(Cell::percent(None), values::coverage);
            let remark = Cell::text(inexact(series.column.accuracy).unwrap_or_default());
            table.row(chain!(
                [series.title().into()],
                figures,
                [coverage, remark.tone(Tone::Warning)]
            ));
        }
        table
    }

    /// Each CPU's means; empty if only totals were saved.
    pub fn by_cpu(&self) -> Table {
        let titles = self.columns.iter().map(Series::title);
        let mut table = Table::new(["Mean of CPU".into()].into_iter().chain(titles));
        let saved = self.columns.first().map_or(0, |series| series.cpu_means.len());
        for (place, cpu) in self.cpus.iter().enumerate().take(saved) {
            let means = self.columns.iter().map(|series| Cell::number(series.cpu_means[place], 2));
            table.row([cpu.to_string().into()].into_iter().chain(means));
        }
        table
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let noted =
            self.columns.iter().map(|series| &series.column).filter(|one| !one.note.is_empty());
        let notes = noted.map(|column| format!("{}: {}", column.name, column.note));
        let cut = self.cut_short.then(|| "The last sample is cut short, and left out.".into());
        notes.chain(self.omitted.iter().map(Omission::to_string)).chain(cut)
    }
}

fn check(sample: &Sample, number: u64, start: f64, (columns, cpus): (usize, usize)) -> Result<()> {
    let rows = sample.cpus.iter().chain([&sample.total]).map(Vec::len);
    ensure!(
        rows.chain([sample.coverage.len()]).all(|length| length == columns)
            && [0, cpus].contains(&sample.cpus.len())
            && sample.seconds >= start,
        "sample {number} does not fit the first line's columns and CPUs, or goes back in time; keep \
         each run of monitor in a file of its own"
    );
    Ok(())
}

impl Series {
    pub fn title(&self) -> String {
        values::qualified(&self.column.name, &self.column.unit)
    }
}

impl Render for Timeline {
    fn text(&self, page: &mut Page) {
        page.note(self.extent());
        page.tables([self.totals(), self.by_cpu()]);
        for warning in self.warnings() {
            page.gap();
            page.note(warning);
        }
    }

    fn csv(&self) -> Table {
        let mut table = Table::new("column unit cpu mean min max coverage accuracy".split(' '));
        for Series { column, mean, min, max, coverage, cpu_means, .. } in &self.columns {
            let (names, accuracy) =
                ([&column.name, &column.unit], column.accuracy.at(coverage.unwrap_or(1.0)));
            table.record((names, "all", mean, min, max, coverage, accuracy));
            for (cpu, &mean) in self.cpus.iter().zip(cpu_means) {
                table.record((names, cpu.to_string(), [mean, None, None, None], accuracy));
            }
        }
        table
    }
}
