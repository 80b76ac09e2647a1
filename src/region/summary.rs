//! From a journal's raw words to values: for each call of a region, and in total for each name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::columns::Column;
use super::journal::{Entry, Journal, Moment};
use crate::error::Quick;
use crate::{Error, Reading, Value};

/// What the ended calls of one region add up to on one thread.
///
/// A name has several totals if its counters were opened anew, or if some calls have no counts.
#[derive(Clone, Debug)]
pub struct Total {
    /// The region's name.
    pub name: Arc<str>,
    /// How many calls these are.
    pub calls: u64,
    /// Their length on the CPU's constant-rate counter.
    pub cycles: u64,
    /// Their length in real time.
    pub real_time_nsec: u64,
    /// One for each event. Multiplexed counts are scaled, and shares worked out, over all the calls
    /// together. An instant event has its value at the end of the last call.
    pub readings: Vec<Reading>,
    /// For each reading that is a top-down share, the slots that it is a part of.
    pub slots: Vec<Option<u64>>,
}

/// The calls with one name and one evaluator.
#[derive(Debug)]
struct Pool {
    total: Total,
    interval: Vec<u64>,
    /// One for each event.
    gaps: Vec<Gap>,
}

/// The part of an event's total that falls to the calls in which it had no turn.
#[derive(Clone, Copy, Debug, Default)]
struct Gap {
    /// What the other calls have.
    counted: i128,
    /// The length of the calls without a turn, and of those that have had their share.
    nsec: u64,
    shared_nsec: u64,
}

impl Gap {
    /// The next such call's share of `total`, by its length. The shares add up exactly.
    fn share(&mut self, total: i64, nsec: u64) -> i64 {
        let rest = (i128::from(total) - self.counted).max(0);
        let until = |nsec: u64| rest * i128::from(nsec) / i128::from(self.nsec.max(1));
        let before = until(self.shared_nsec);
        self.shared_nsec += nsec;
        (until(self.shared_nsec) - before) as i64
    }
}

type PoolKey = (u32, Option<u32>);

#[derive(Debug, Default)]
pub struct Summary {
    pools: BTreeMap<PoolKey, Pool>,
    /// Whether any call has a value that was not counted throughout.
    pub has_partial: bool,
}

impl Summary {
    /// `on_loss` hears of each call whose counters were taken away.
    pub fn of(journal: &Journal, columns: &[Column], on_loss: impl Fn(&str, &Error)) -> Self {
        let mut summary = Self::default();
        for (_, entry) in journal.entries().filter(|(_, entry)| entry.moment == Moment::End) {
            let name = &journal.names[entry.name as usize];
            let (readings, evaluator) = match readings(journal, &entry, columns) {
                Ok(readings) => (readings, entry.evaluator),
                Err(why) => {
                    on_loss(name, why);
                    (missing(columns), None)
                }
            };
            summary.has_partial |= readings.iter().any(|reading| reading.coverage < 1.0);
            let pool = summary.pools.entry((entry.name, evaluator));
            pool.or_insert_with(|| Pool::new(name, &entry, columns)).add(&entry, readings);
        }
        for (&(_, evaluator), pool) in &mut summary.pools {
            let Some(evaluator) = evaluator else { continue };
            let evaluator = &journal.evaluators[evaluator as usize];
            if let Ok(slots) = evaluator.slots(&pool.interval) {
                pool.total.slots = slots;
            }
            let pooled = evaluator.readings(&pool.interval).unwrap_or_else(|why| {
                on_loss(&pool.total.name, why);
                missing(columns)
            });
            pool.total.readings = mix(pooled, &pool.total.readings, columns);
        }
        summary
    }

    pub fn is_empty(&self) -> bool {
        self.pools.is_empty()
    }

    pub fn totals(&self) -> Vec<Total> {
        self.pools.values().map(|pool| pool.total.clone()).collect()
    }

    /// What gives each call its values. It must see each call once.
    pub fn filler<'a>(&'a self, journal: &'a Journal, columns: &'a [Column]) -> Filler<'a> {
        Filler { summary: self, journal, columns, gaps: BTreeMap::new() }
    }
}

impl Pool {
    fn new(name: &Arc<str>, first: &Entry, columns: &[Column]) -> Self {
        let (name, slots) = (Arc::clone(name), vec![None; columns.len()]);
        Self {
            total: Total { name, calls: 0, cycles: 0, real_time_nsec: 0, readings: vec![], slots },
            interval: vec![0; first.interval.len()],
            gaps: vec![Gap::default(); columns.len()],
        }
    }

    fn add(&mut self, entry: &Entry, readings: Vec<Reading>) {
        for (sum, word) in self.interval.iter_mut().zip(&*entry.interval) {
            *sum = sum.wrapping_add(*word);
        }
        for (gap, reading) in self.gaps.iter_mut().zip(&readings) {
            match reading.count() {
                Some(count) => gap.counted += i128::from(count),
                None => gap.nsec += entry.nsec.max(1),
            }
        }
        let total = &mut self.total;
        total.calls += 1;
        total.cycles = total.cycles.saturating_add(entry.cycles);
        total.real_time_nsec = total.real_time_nsec.saturating_add(entry.nsec);
        total.readings = readings;
    }
}

/// Most short calls miss most turns of a multiplexed event. Were they left at nothing, whoever adds
/// the calls up would get a fraction of the truth; so they share what the total has beyond the rest.
pub struct Filler<'a> {
    summary: &'a Summary,
    journal: &'a Journal,
    columns: &'a [Column],
    gaps: BTreeMap<PoolKey, Vec<Gap>>,
}

impl Filler<'_> {
    /// An estimate has a value, but no coverage.
    pub fn readings(&mut self, entry: &Entry) -> Vec<Reading> {
        let Ok(mut readings) = readings(self.journal, entry, self.columns) else {
            return missing(self.columns);
        };
        if entry.moment == Moment::End && readings.iter().any(|reading| reading.value.is_none()) {
            let key = (entry.name, entry.evaluator);
            let pool = &self.summary.pools[&key];
            let gaps = self.gaps.entry(key).or_insert_with(|| pool.gaps.clone());
            for (at, reading) in readings.iter_mut().enumerate() {
                let Column { is_instant, event, .. } = self.columns[at];
                if reading.value.is_none() && !is_instant && event.adds_up() {
                    let share = |total| Value::Count(gaps[at].share(total, entry.nsec.max(1)));
                    reading.value = pool.total.readings[at].count().map(share);
                }
            }
        }
        readings
    }
}

fn readings(journal: &Journal, entry: &Entry, columns: &[Column]) -> Quick<Vec<Reading>> {
    let Some(evaluator) = entry.evaluator else { return Ok(missing(columns)) };
    let evaluator = &journal.evaluators[evaluator as usize];
    let deltas = evaluator.readings(&entry.interval)?;
    if entry.so_far.is_empty() {
        return Ok(deltas);
    }
    Ok(mix(deltas, &evaluator.readings(&entry.so_far)?, columns))
}

fn mix(mut deltas: Vec<Reading>, instants: &[Reading], columns: &[Column]) -> Vec<Reading> {
    for (at, _) in columns.iter().enumerate().filter(|(_, column)| column.is_instant) {
        deltas[at] = instants[at];
    }
    deltas
}

fn missing(columns: &[Column]) -> Vec<Reading> {
    columns.iter().map(|one| Reading { event: one.event, value: None, coverage: 0.0 }).collect()
}
