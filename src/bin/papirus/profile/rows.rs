//! From the samples of each address to the rows of a profile.

use std::collections::BTreeMap;

use anyhow::Result;
use papirus::Event;
use papirus::metrics::Combine;
use papirus::profile::{Estimate, Plan, Totals};

use super::mapped_file::MappedFile;
use super::symbols::{self, Source};
use super::tally::{Place, Tally};
use crate::saved::{By, Profile, ProfileColumn, ProfileRow, Run, Sampled, SampledCounter};
use crate::values;

/// The samples of each counter, by a row's `name` and `within`.
#[derive(Default)]
struct Sums(BTreeMap<(String, String), Vec<u64>>);

impl Sums {
    fn add(&mut self, name: &str, within: &str, samples: &[u64]) {
        let sums =
            self.0.entry((name.into(), within.into())).or_insert_with(|| vec![0; samples.len()]);
        sums.iter_mut().zip(samples).for_each(|(sum, samples)| *sum += samples);
    }
}

#[derive(Default)]
struct Code {
    functions: Sums,
    lines: Sums,
    libraries: Sums,
    warnings: Vec<String>,
}

impl Code {
    fn of(tally: &Tally, with_lines: bool) -> Self {
        let (mut code, mut of_files) =
            (Self::default(), BTreeMap::<usize, BTreeMap<u64, &[u64]>>::new());
        for (&place, samples) in &tally.places {
            match place {
                Place::InFile(file, offset) => {
                    _ = of_files.entry(file).or_default().insert(offset, samples)
                }
                Place::Kernel => code.add("[kernel]", "[kernel]", None, samples),
                Place::Unknown => code.add("[unknown]", "[unknown]", None, samples),
            }
        }
        if tally.has_doubtful_names {
            let text = "Records were lost, and a process ended before its libraries could be looked \
                        up again, so some names may be wrong.";
            code.warnings.push(text.into());
        }
        for (file, places) in of_files {
            let (file, offsets) = (&tally.files[file], Vec::from_iter(places.keys().copied()));
            let library = file.name(tally.files.values());
            let mut sources = code.sources(file, &library, &offsets, with_lines).into_iter();
            for samples in places.into_values() {
                let Source { function, line } = sources
                    .next()
                    .unwrap_or_else(|| Source { function: library.clone(), line: None });
                code.add(&library, &function, line, samples);
            }
        }
        code
    }

    /// None at all for a file that cannot be trusted.
    fn sources(
        &mut self,
        file: &MappedFile,
        library: &str,
        offsets: &[u64],
        with_lines: bool,
    ) -> Vec<Source> {
        if !file.is_a_file() {
            return vec![];
        }
        let look_up = |opened| symbols::look_up(opened, &file.path, library, offsets, with_lines);
        let sources = file.trusted().and_then(|opened| look_up(opened).ok_or("is no ELF file"));
        sources.unwrap_or_else(|cause| {
            self.warnings
                .push(format!("{} {cause}, so its functions are not named.", file.path.display()));
            vec![]
        })
    }

    fn add(&mut self, library: &str, function: &str, line: Option<String>, samples: &[u64]) {
        self.libraries.add(library, "", samples);
        self.functions.add(function, library, samples);
        self.lines.add(line.as_deref().unwrap_or("[no line]"), function, samples);
    }
}

impl Sampled {
    pub const WHOLE: Self =
        Self { value: Some(100.0), error: Some(0.0), weight: None, rough: None };

    fn of(estimate: Estimate, factor: f64, combine: Combine) -> Self {
        let Estimate { value, error, weight, is_known } = estimate;
        let rough =
            value.filter(|_| !is_known && combine == Combine::Sum).map(|value| factor * value);
        let value = value.filter(|_| is_known).map(|value| factor * value);
        let error = value.or(rough).map(|_| factor * error);
        Self { value, error, weight: value.and(weight), rough }
    }

    /// The value, or else the rough guess at it.
    pub fn guess(&self) -> Option<f64> {
        self.value.or(self.rough)
    }
}

impl ProfileRow {
    /// Works out its share of the time. The samples fall as in a binomial draw, and the
    /// `unsampled` part of all the time may have been its own.
    pub fn share_of(mut self, total: &Self, unsampled: f64) -> Self {
        let Some((own, all)) =
            self.seconds.guess().zip(total.seconds.guess().filter(|&all| all > 0.0))
        else {
            return Self { percent: Sampled::default(), ..self };
        };
        let (part, draws) = (own / all, total.samples as f64);
        let drawn = Estimate::CONFIDENCE * (draws * part * (1.0 - part) + 1.0).sqrt() / draws;
        let error = 100.0 * drawn.hypot(unsampled);
        let value = Estimate::is_telling(100.0 * part, error, 100.0).then_some(100.0 * part);
        self.percent = Sampled { value, error: value.and(Some(error)), ..Sampled::default() };
        self
    }
}

/// Gives `rows` their shares, and puts the most time first.
pub fn ranked(
    rows: impl Iterator<Item = ProfileRow>,
    total: &ProfileRow,
    unsampled: f64,
) -> Vec<ProfileRow> {
    let mut rows: Vec<_> = rows.map(|row| row.share_of(total, unsampled)).collect();
    let key = |row: &ProfileRow| {
        [Some(&row.seconds), row.figures.first()]
            .map(|one| one.and_then(Sampled::guess).unwrap_or(0.0))
    };
    rows.sort_by(|a, b| {
        let [time, figure] = [0, 1].map(|at| key(b)[at].total_cmp(&key(a)[at]));
        time.then(b.samples.cmp(&a.samples)).then(figure)
    });
    rows
}

pub fn profile(
    run: Run,
    columns: &[(String, Event)],
    tally: &Tally,
    totals: &Totals,
    by: Vec<By>,
) -> Result<Profile> {
    let row = |(name, within), samples, estimates: Vec<Estimate>| {
        let figure = |((_, event), &estimate): (&(String, Event), _)| {
            Sampled::of(estimate, values::familiar_unit(*event).0, event.combine())
        };
        let seconds = Sampled::of(estimates[Plan::TIME], 1e-9, Combine::Sum);
        let figures = columns.iter().zip(&estimates[1..]).map(figure).collect();
        ProfileRow { name, within, samples, percent: Sampled::WHOLE, seconds, figures }
    };
    let total =
        row(("total".into(), String::new()), totals.counters[Plan::TIME].samples, totals.whole());
    let rows = |sums: Sums| {
        let rows = sums.0.into_iter();
        let rows = rows.map(|(names, own)| row(names, own[Plan::TIME], totals.estimates(&own)));
        ranked(rows, &total, totals.unsampled(Plan::TIME))
    };

    let (code, mut threads) = (Code::of(tally, by.contains(&By::Line)), Sums::default());
    for (task, (name, samples)) in &tally.threads {
        let (name, within) =
            (format!("{name} {}", task.thread), format!("process {}", task.process));
        threads.add(&name, &within, samples);
    }
    let faults = totals.counters.iter().enumerate().filter_map(|(at, counter)| {
        Some(format!("Figures that need {} are missing: it {}.", counter.name, totals.fault(at)?))
    });
    let column = |(name, event): &(String, Event)| {
        let (unit, note) = (values::familiar_unit(*event).1.into(), event.note().into());
        let (name, combine) = (name.clone(), event.combine());
        Ok(ProfileColumn { name, unit, combine, accuracy: event.accuracy()?, note })
    };
    Ok(Profile {
        run,
        ranks: 1,
        columns: columns.iter().map(column).collect::<Result<_>>()?,
        functions: rows(code.functions),
        lines: if by.contains(&By::Line) { rows(code.lines) } else { vec![] },
        libraries: rows(code.libraries),
        threads: rows(threads),
        total,
        by,
        top: 0,
        counters: (0..totals.counters.len()).map(|at| counter(totals, at)).collect(),
        lost_records: totals.lost_records,
        warnings: faults.chain(code.warnings).collect(),
        omitted: vec![],
    })
}

fn counter(totals: &Totals, at: usize) -> SampledCounter {
    let papirus::profile::Sampled {
        period, samples, counted, coverage, throttled, is_precise, ..
    } = totals.counters[at];
    let (name, unsampled) = (totals.counters[at].name.clone(), totals.unsampled(at));
    SampledCounter { name, period, samples, counted, unsampled, coverage, throttled, is_precise }
}
