//! Reads every CPU's counters, and makes each column's values and total from them.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;
use papirus::metrics::{Combine, Combined};
use papirus::{Domain, EventSet, Reading};

use super::busy::{self, Ticks};
use super::plan::{Plan, Source, options};
use crate::saved::Sample;
use crate::{subject, values};

pub struct Sampler<'a> {
    plan: &'a Plan,
    places: Vec<Place>,
    ticks: HashMap<u32, Ticks>,
    start: Instant,
}

/// One CPU, or the units that all share.
struct Place {
    cpu: Option<u32>,
    /// `None` if it has nothing to count, so that `busy` alone needs no permission.
    set: Option<EventSet>,
    /// Each has its own, as reading hundreds of CPUs takes a while.
    last_read: Instant,
}

/// What happened at a place in one interval.
struct Interval {
    readings: Vec<Reading>,
    seconds: f64,
    ticks: Option<Ticks>,
}

impl<'a> Sampler<'a> {
    pub fn start(plan: &'a Plan, domain: Domain) -> Result<Self> {
        let mut places = Vec::new();
        for (index, cpu) in plan.cpus.iter().copied().map(Some).chain([None]).enumerate() {
            let events = plan.columns.iter().filter_map(|column| column.sources[index].event());
            let events: Vec<_> = events.unique().collect();
            let set = (!events.is_empty()).then(|| subject::open(&events, options(cpu, domain)));
            places.push(Place { cpu, set: set.transpose()?, last_read: Instant::now() });
        }
        for place in &mut places {
            place.set.iter_mut().try_for_each(EventSet::start)?;
            place.last_read = Instant::now();
        }
        Ok(Self { plan, places, ticks: busy::read()?, start: Instant::now() })
    }

    /// The interval since the last sample.
    pub fn sample(&mut self) -> Result<Sample> {
        let before = std::mem::replace(&mut self.ticks, busy::read()?);
        let mut intervals = Vec::with_capacity(self.places.len());
        for place in &mut self.places {
            let mut readings =
                place.set.as_ref().map_or(Ok(Vec::new()), EventSet::take_readings)?;
            let seconds =
                std::mem::replace(&mut place.last_read, Instant::now()).elapsed().as_secs_f64();
            let ticks = place.cpu.and_then(|cpu| before.get(&cpu).zip(self.ticks.get(&cpu)));
            // The kernel stops a CPU's counters for good when it goes offline; they would read 0.
            if ticks.is_none() && place.cpu.is_some() {
                (place.set, readings) = (None, Vec::new());
            }
            let ticks = ticks.map(|(before, now)| Ticks {
                busy: now.busy.saturating_sub(before.busy),
                idle: now.idle.saturating_sub(before.idle),
            });
            intervals.push(Interval { readings, seconds, ticks });
        }
        let seconds = (self.start.elapsed().as_secs_f64() * 1e3).round() / 1e3;
        let cpus = vec![Vec::new(); self.plan.cpus.len()];
        let mut sample = Sample { seconds, total: Vec::new(), cpus, coverage: Vec::new() };
        for column in &self.plan.columns {
            let places = column.sources.iter().zip(&intervals);
            for (row, (&source, interval)) in sample.cpus.iter_mut().zip(places.clone()) {
                row.push(interval.part(source).and_then(Combined::value));
            }
            let counted = places.filter(|(source, _)| !matches!(source, Source::Elsewhere));
            let parts = counted.clone().map(|(&source, interval)| interval.part(source));
            let total = parts.reduce(|a, b| Some(a?.beside(b?))).flatten();
            sample.total.push(total.and_then(Combined::value));
            let coverages = counted.map(|(&source, interval)| interval.coverage(source));
            sample.coverage.push(coverages.fold(1.0, f64::min));
        }
        Ok(sample)
    }
}

impl Interval {
    fn reading(&self, source: Source) -> Option<&Reading> {
        values::reading(&self.readings, source.event()?)
    }

    fn part(&self, source: Source) -> Option<Combined> {
        let (rule, value, weight) = match (source, self.reading(source)) {
            (Source::Busy, _) => {
                let Ticks { busy, idle } = self.ticks?;
                let all = (busy + idle) as f64;
                (Combine::Mean, (all > 0.0).then(|| 100.0 * busy as f64 / all), Some(all))
            }
            (_, Some(reading)) if is_idle(reading) => (Combine::Mean, None, None),
            (Source::Event(event, factor), Some(reading)) => {
                let seconds = if event.adds_up() { self.seconds } else { 1.0 };
                (event.combine(), Some(factor * reading.value?.as_f64() / seconds), reading.weight)
            }
            _ => return None,
        };
        Some(Combined::of(rule, value, weight))
    }

    fn coverage(&self, source: Source) -> f64 {
        match self.reading(source) {
            Some(reading) if !is_idle(reading) => reading.coverage,
            None if source.event().is_some() => 0.0,
            _ => 1.0,
        }
    }
}

/// An idle CPU has no shares or ratios, and takes nothing from those of the total.
fn is_idle(reading: &Reading) -> bool {
    reading.weight == Some(0.0)
}
