//! Reads every CPU's counters, and makes each column's values and total from them.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;
use papirus::{Domain, Event, EventSet, Reading};

use super::busy::{self, Ticks};
use super::plan::{Plan, Source, options};
use crate::saved::Sample;
use crate::subject;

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

/// A value that can be added up: `amount / per`, or `amount` alone for a rate.
#[derive(Clone, Copy)]
struct Part {
    amount: f64,
    per: Option<f64>,
}

impl<'a> Sampler<'a> {
    pub fn start(plan: &'a Plan, domain: Domain) -> Result<Self> {
        let mut places = Vec::new();
        for (index, cpu) in plan.cpus.iter().copied().map(Some).chain([None]).enumerate() {
            let mut events = Vec::new();
            for event in plan.columns.iter().flat_map(|column| column.sources[index].events()) {
                if !events.contains(&event) {
                    events.push(event);
                }
            }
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
                row.push(interval.part(source).and_then(Part::value));
            }
            let counted = places.filter(|(source, _)| !matches!(source, Source::Elsewhere));
            let parts = counted.clone().map(|(&source, interval)| interval.part(source));
            let total = parts.reduce(|a, b| Some(a?.plus(b?))).flatten();
            sample.total.push(total.and_then(Part::value));
            let coverages = counted.map(|(&source, interval)| interval.coverage(source));
            sample.coverage.push(coverages.fold(1.0, f64::min));
        }
        Ok(sample)
    }
}

impl Interval {
    fn reading(&self, event: Event) -> Option<&Reading> {
        self.readings.iter().find(|reading| reading.event == event)
    }

    fn part(&self, source: Source) -> Option<Part> {
        let value = |event| Some(self.reading(event)?.value?.as_f64());
        let (amount, per) = match source {
            Source::Busy => {
                let Ticks { busy, idle } = self.ticks?;
                (100.0 * busy as f64, Some((busy + idle) as f64))
            }
            Source::Rate(event, factor) => (factor * value(event)? / self.seconds, None),
            Source::Ratio(above, below) => (value(above)?, Some(value(below)?)),
            Source::Share(share, slots) => match value(slots)? {
                // An idle CPU has no shares, and takes nothing from the total's.
                0.0 => (0.0, Some(0.0)),
                slots => (value(share)? * slots, Some(slots)),
            },
            Source::Unknown | Source::Elsewhere => return None,
        };
        Some(Part { amount, per })
    }

    fn coverage(&self, source: Source) -> f64 {
        let of = |event| self.reading(event).map_or(0.0, |reading| reading.coverage);
        match source {
            Source::Share(_, slots)
                if self.part(source).is_some_and(|part| part.per == Some(0.0)) =>
            {
                of(slots)
            }
            _ => source.events().into_iter().map(of).fold(1.0, f64::min),
        }
    }
}

impl Part {
    fn plus(self, other: Self) -> Self {
        Self {
            amount: self.amount + other.amount,
            per: self.per.zip(other.per).map(|(a, b)| a + b),
        }
    }

    fn value(self) -> Option<f64> {
        Some(self.amount / self.per.unwrap_or(1.0)).filter(|value| value.is_finite())
    }
}
