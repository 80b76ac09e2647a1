//! From a journal's raw words to values: for each call of a region, and in total for each name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::columns::Column;
use super::journal::{Entry, Journal, Moment};
use crate::error::StaticResult;
use crate::events::ValueType;
use crate::{Error, Evaluator, Reading, Value};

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

/// Programs that number their steps use each name once, and a pool would be most of their memory.
#[derive(Debug)]
enum Calls {
    /// Its offset in the journal.
    One(usize),
    Several(Box<Pool>),
}

#[derive(Debug, Default)]
pub struct Summary {
    calls: BTreeMap<PoolKey, Calls>,
    /// Whether any call has a value that was not counted throughout.
    pub has_partial: bool,
}

impl Summary {
    /// `on_loss` hears of each call whose counters were taken away.
    pub fn of(journal: &Journal, columns: &[Column], on_loss: impl Fn(&str, &Error)) -> Self {
        let mut summary = Self::default();
        for (at, entry) in journal.entries().filter(|(_, entry)| entry.moment == Moment::End) {
            let (readings, evaluator) = match readings(journal, &entry, columns) {
                Ok(readings) => (readings, entry.evaluator),
                Err(why) => {
                    on_loss(&journal.names[entry.name as usize], why);
                    (missing(columns), None)
                }
            };
            summary.has_partial |= readings.iter().any(|reading| reading.coverage < 1.0);
            let join = |calls: &mut Calls| {
                if let Calls::One(first) = *calls {
                    *calls = Calls::Several(Box::new(Pool::of_one(journal, first, columns)));
                }
                if let Calls::Several(pool) = calls {
                    pool.add(&entry, readings);
                }
            };
            summary.calls.entry((entry.name, evaluator)).and_modify(join).or_insert(Calls::One(at));
        }
        for (&(_, evaluator), calls) in &mut summary.calls {
            let (Some(evaluator), Calls::Several(pool)) = (evaluator, calls) else { continue };
            let evaluator = &journal.evaluators[evaluator as usize];
            pool.find_slots(evaluator);
            let pooled = evaluator.readings(&pool.interval).unwrap_or_else(|why| {
                on_loss(&pool.total.name, why);
                missing(columns)
            });
            pool.total.readings = mix(pooled, &pool.total.readings, columns);
        }
        summary
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn totals(&self, journal: &Journal, columns: &[Column]) -> impl Iterator<Item = Total> {
        let has_shares = columns.iter().any(|one| one.event.value_type() == ValueType::Double);
        self.calls.iter().map(move |(&(_, evaluator), calls)| match calls {
            Calls::Several(pool) => pool.total.clone(),
            &Calls::One(at) => {
                let mut pool = Pool::of_one(journal, at, columns);
                if let Some(evaluator) = evaluator.filter(|_| has_shares) {
                    pool.find_slots(&journal.evaluators[evaluator as usize]);
                }
                pool.total
            }
        })
    }

    /// What gives each call its values. It must see each call once.
    pub fn filler<'a>(&'a self, journal: &'a Journal, columns: &'a [Column]) -> Filler<'a> {
        Filler { summary: self, journal, columns, gaps: BTreeMap::new() }
    }
}

impl Pool {
    fn of_one(journal: &Journal, offset: usize, columns: &[Column]) -> Self {
        let (entry, _) = journal.entry(offset).expect("the offset is an entry's");
        let (name, slots) =
            (Arc::clone(&journal.names[entry.name as usize]), vec![None; columns.len()]);
        let mut pool = Self {
            total: Total { name, calls: 0, cycles: 0, real_time_nsec: 0, readings: vec![], slots },
            interval: vec![0; entry.interval.len()],
            gaps: vec![Gap::default(); columns.len()],
        };
        pool.add(&entry, readings(journal, &entry, columns).unwrap_or_else(|_| missing(columns)));
        pool
    }

    fn find_slots(&mut self, evaluator: &Evaluator) {
        if let Ok(slots) = evaluator.slots(&self.interval) {
            self.total.slots = slots;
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
        let key = (entry.name, entry.evaluator);
        if entry.moment == Moment::End
            && readings.iter().any(|reading| reading.value.is_none())
            && let Calls::Several(pool) = &self.summary.calls[&key]
        {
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

fn readings(journal: &Journal, entry: &Entry, columns: &[Column]) -> StaticResult<Vec<Reading>> {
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
    columns.iter().map(|one| Reading::unmeasured(one.event)).collect()
}
