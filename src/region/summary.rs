//! From raw words to values: in total for each name, and for each call that a report lists.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::columns::Column;
use super::journal::{Entry, Journal, Moment};
use super::lap::{CYCLES, NSEC};
use super::ledger::{Ledger, Sum};
use crate::{Error, Reading, Value};

/// What the ended calls of one region add up to on one thread. Where the region recurs, the time and
/// counts of the inner calls are in it once.
///
/// A name has several totals if some calls have no counts, or if its events were arranged anew.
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

/// A ledger with the events that give its words a meaning.
#[derive(Clone, Copy)]
pub struct Summary<'a> {
    pub ledger: &'a Ledger,
    pub columns: &'a [Column],
}

/// The values of a lap.
pub struct Sample {
    pub cycles: u64,
    pub nsec: u64,
    /// An estimate has a value, but no coverage.
    pub readings: Vec<Reading>,
}

impl<'a> Summary<'a> {
    pub fn sample(self, table: u32, lap: &[u64]) -> Sample {
        let missing = || self.columns.iter().map(|one| Reading::unmeasured(one.event)).collect();
        let readings = self.ledger.shape(table).readings(lap, self.columns).ok().flatten();
        Sample { cycles: lap[CYCLES], nsec: lap[NSEC], readings: readings.unwrap_or_else(missing) }
    }

    /// The regions whose counters were taken away, each with the cause.
    pub fn losses(self) -> impl Iterator<Item = (&'a str, &'static Error)> {
        self.ledger.sums(None).filter_map(move |(sum, _, lap)| {
            let why = self.ledger.shape(sum.table).readings(lap, self.columns).err()?;
            Some((self.ledger.names.text(sum.name), why))
        })
    }

    /// Those of one name or of all, in the order in which the names first began.
    pub fn totals(self, name: Option<u32>) -> impl Iterator<Item = Total> {
        let slots = |one: &Reading| match one.value? {
            Value::Percent(_) => Some(one.weight?.round() as u64),
            _ => None,
        };
        self.ledger.sums(name).map(move |(sum, calls, lap)| {
            let Sample { cycles, nsec, readings } = self.sample(sum.table, lap);
            let (name, slots) =
                (self.ledger.names.text(sum.name).into(), readings.iter().map(slots).collect());
            Total { name, calls, cycles, real_time_nsec: nsec, readings, slots }
        })
    }
}

/// The part of an event's total that falls to the calls in which it had no turn.
///
/// Most short calls miss most turns of a multiplexed event. Were they left at nothing, whoever adds
/// the calls up would get a fraction of the truth. So they share what the total has beyond the rest.
#[derive(Clone, Copy, Debug)]
struct Gap {
    /// The total, less what the other calls have. `None` if it cannot be shared out.
    count: Option<i128>,
    /// The [weight](Self::weight) of the calls without a turn, and of those that have had their share.
    weight: u64,
    shared_weight: u64,
}

impl Gap {
    /// That of some calls is their length. Each gets a nanosecond more, as the clock may be coarse.
    fn weight(calls: u64, lap: &[u64]) -> u64 {
        lap[NSEC] + calls
    }

    /// The share of the next such calls. The shares add up exactly.
    fn share(&mut self, weight: u64) -> Option<Value> {
        let count = self.count?.max(0);
        let until = |weight: u64| count * i128::from(weight) / i128::from(self.weight.max(1));
        let before = until(self.shared_weight);
        self.shared_weight += weight;
        Some(Value::Count((until(self.shared_weight) - before) as i64))
    }
}

/// What a sum has beyond its listed calls.
#[derive(Clone)]
struct Remainder {
    calls: u64,
    lap: Vec<u64>,
    /// One for each event.
    gaps: Vec<Gap>,
}

impl Remainder {
    fn all(summary: Summary, table: u32, calls: u64, lap: &[u64]) -> Self {
        let gap = |(total, column): (&Reading, &Column)| {
            let count = total.count().filter(|_| column.is_count()).map(i128::from);
            Gap { count, weight: Gap::weight(calls, lap), shared_weight: 0 }
        };
        let totals = summary.sample(table, lap).readings;
        Self { calls, lap: lap.into(), gaps: totals.iter().zip(summary.columns).map(gap).collect() }
    }

    fn remove(&mut self, summary: Summary, Entry { sum, lap, .. }: &Entry) {
        self.calls -= 1;
        summary.ledger.shape(sum.table).subtract(&mut self.lap, lap);
        for (gap, reading) in self.gaps.iter_mut().zip(summary.sample(sum.table, lap).readings) {
            if let Some((rest, count)) = gap.count.as_mut().zip(reading.count()) {
                *rest -= i128::from(count);
                gap.weight -= Gap::weight(1, lap);
            }
        }
    }
}

/// An item of a report's `regions`: one call, or all of a name's that are not listed singly.
pub struct Listed<'a> {
    pub id: u64,
    pub parent: Option<u64>,
    pub name: &'a str,
    pub calls: u64,
    pub end: Sample,
    pub reads: Vec<Sample>,
}

/// A thread's calls, with values that add up to its totals.
pub struct Listing<'a> {
    summary: Summary<'a>,
    journal: &'a Journal,
    /// Each entry's id and offset, in the order in which the calls began.
    order: Vec<(u64, usize)>,
    /// The sums that are just one listed call, in order. Programs that number their steps use each
    /// name once, and remainders would be most of their memory.
    singles: Vec<Sum>,
    /// Those of the other sums that have a listed call.
    remainders: FxHashMap<Sum, Remainder>,
}

impl<'a> Listing<'a> {
    pub fn new(summary: Summary<'a>, journal: &'a Journal) -> Self {
        let (order, singles, remainders) = Default::default();
        let mut listing = Self { summary, journal, order, singles, remainders };
        for (offset, entry) in journal.entries() {
            listing.order.push((entry.id, offset));
            match summary.ledger.sum(entry.sum).filter(|_| entry.moment == Moment::End) {
                None => (),
                Some((1, _)) => listing.singles.push(entry.sum),
                Some((calls, lap)) => {
                    let all = || Remainder::all(summary, entry.sum.table, calls, lap);
                    listing.remainders.entry(entry.sum).or_insert_with(all).remove(summary, &entry);
                }
            }
        }
        listing.order.sort_unstable();
        listing.singles.sort_unstable();
        listing
    }

    /// Visits the ended calls as they began, and then each name's further calls together.
    pub fn visit<E>(&self, mut visit: impl FnMut(&Listed) -> Result<(), E>) -> Result<(), E> {
        let (summary, mut remainders) = (self.summary, self.remainders.clone());
        let (names, sample) =
            (&summary.ledger.names, |entry: &Entry| summary.sample(entry.sum.table, &entry.lap));
        for call in self.order.chunk_by(|one, other| one.0 == other.0) {
            let mut entries = call.iter().filter_map(|&(_, at)| Some(self.journal.entry(at)?.0));
            let Some(last) = entries.next_back().filter(|last| last.moment == Moment::End) else {
                continue;
            };
            let mut end = sample(&last);
            let gaps = remainders.get_mut(&last.sum).into_iter().flat_map(|rest| &mut rest.gaps);
            for (reading, gap) in end.readings.iter_mut().zip(gaps) {
                reading.value = reading.value.or_else(|| gap.share(Gap::weight(1, &last.lap)));
            }
            let (name, reads) =
                (names.text(last.sum.name), entries.map(|one| sample(&one)).collect());
            visit(&Listed { id: last.id, parent: last.parent, name, calls: 1, end, reads })?;
        }
        let mut id = self.order.last().map_or(0, |last| last.0 + 1);
        for (sum, calls, lap) in
            summary.ledger.sums(None).filter(|one| self.singles.binary_search(&one.0).is_err())
        {
            let all = || Remainder::all(summary, sum.table, calls, lap);
            let Remainder { calls: calls @ 1.., lap, gaps } =
                remainders.remove(&sum).unwrap_or_else(all)
            else {
                continue;
            };
            let (name, mut end) = (names.text(sum.name), summary.sample(sum.table, &lap));
            for (reading, mut gap) in end.readings.iter_mut().zip(gaps) {
                reading.value = gap.share(Gap::weight(calls, &lap)).or(reading.value);
            }
            visit(&Listed { id, parent: None, name, calls, end, reads: Vec::new() })?;
            id += 1;
        }
        Ok(())
    }
}
