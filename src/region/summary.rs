//! From raw words to values: in total for each name, and for each call that a report lists.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::columns::Column;
use super::journal::{Entry, Journal, Lap, Moment};
use super::ledger::{Ledger, Sum};
use crate::error::StaticResult;
use crate::{Error, Evaluator, Reading, Value};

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

/// What `totals` have together under `key`: an event, or one of the columns that every report has.
#[cfg(feature = "capi")]
pub fn value_of(totals: &[Total], columns: &[Column], key: &str) -> crate::Result<f64> {
    use crate::{ErrorKind, Event};

    let added = |field: fn(&Total) -> u64| Ok(totals.iter().map(field).sum::<u64>() as f64);
    let at = match key.trim() {
        "region_count" => return added(|total| total.calls),
        "real_time_nsec" => return added(|total| total.real_time_nsec),
        "cycles" => return added(|total| total.cycles),
        key if key.starts_with('#') => key[1..]
            .parse()
            .ok()
            .and_then(|nth: usize| nth.checked_sub(1))
            .filter(|&at| at < columns.len()),
        key => columns.iter().position(|column| column.key == key).or_else(|| {
            let event = Event::named(key).ok()?;
            columns.iter().position(|column| column.event == event)
        }),
    };
    let at = at.ok_or_else(|| {
        Error::new(
            ErrorKind::UnknownEvent,
            format!("regions do not count {key:?}; add it to PAPI_EVENTS"),
        )
    })?;
    let sum: Option<f64> =
        totals.iter().map(|total| Some(total.readings[at].value?.as_f64())).sum();
    sum.filter(|_| totals.len() == 1 || columns[at].is_count()).ok_or_else(|| {
        Error::new(ErrorKind::Lost, format!("{key} was not counted in all of the region's calls"))
    })
}

/// A ledger with the events that give its words a meaning.
#[derive(Clone, Copy)]
pub struct Summary<'a> {
    pub ledger: &'a Ledger,
    pub columns: &'a [Column],
}

impl<'a> Summary<'a> {
    fn evaluator(self, place: Option<u32>) -> Option<&'a Evaluator> {
        place.map(|place| &self.ledger.evaluators[place as usize])
    }

    fn try_readings(self, evaluator: Option<u32>, lap: &Lap) -> StaticResult<Vec<Reading>> {
        let Some(evaluator) = self.evaluator(evaluator) else { return Ok(self.missing()) };
        let mut readings = evaluator.readings(&lap.interval)?;
        if !lap.so_far.is_empty() {
            let instants = evaluator.readings(&lap.so_far)?;
            for (at, _) in self.columns.iter().enumerate().filter(|(_, column)| column.is_instant) {
                readings[at] = instants[at];
            }
        }
        Ok(readings)
    }

    pub fn readings(self, evaluator: Option<u32>, lap: &Lap) -> Vec<Reading> {
        self.try_readings(evaluator, lap).unwrap_or_else(|_| self.missing())
    }

    fn missing(self) -> Vec<Reading> {
        self.columns.iter().map(|column| Reading::unmeasured(column.event)).collect()
    }

    /// The regions whose counters were taken away, each with the cause.
    pub fn losses(self) -> impl Iterator<Item = (&'a str, &'static Error)> {
        self.ledger.sums.iter().filter(|sum| sum.calls > 0).filter_map(move |sum| {
            let why = self.try_readings(sum.evaluator, &self.ledger.lap(sum)).err()?;
            Some((&**self.ledger.name(sum.name), why))
        })
    }

    /// Those of one name or of all, in the order in which the names first began.
    pub fn totals(self, name: Option<u32>) -> impl Iterator<Item = Total> {
        let is_wanted = |sum: &&Sum| sum.calls > 0 && name.is_none_or(|name| name == sum.name);
        let mut sums: Vec<_> = self.ledger.sums.iter().filter(is_wanted).collect();
        sums.sort_by_key(|sum| (sum.name, sum.evaluator));
        sums.into_iter().map(move |sum| self.total(sum))
    }

    fn total(self, sum: &Sum) -> Total {
        let lap = self.ledger.lap(sum);
        let readings = self.readings(sum.evaluator, &lap);
        let slots = |one: &Reading| match one.value? {
            Value::Percent(_) => Some(one.weight?.round() as u64),
            _ => None,
        };
        Total {
            name: Arc::clone(self.ledger.name(sum.name)),
            calls: sum.calls,
            cycles: lap.cycles,
            real_time_nsec: lap.nsec,
            slots: readings.iter().map(slots).collect(),
            readings,
        }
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
    /// The length of the calls without a turn, and of those that have had their share.
    nsec: u64,
    shared_nsec: u64,
}

impl Gap {
    /// The next such call's share, by its length. The shares add up exactly.
    fn share(&mut self, nsec: u64) -> Option<Value> {
        let count = self.count?.max(0);
        let until = |nsec: u64| count * i128::from(nsec) / i128::from(self.nsec.max(1));
        let before = until(self.shared_nsec);
        self.shared_nsec += nsec.max(1);
        Some(Value::Count((until(self.shared_nsec) - before) as i64))
    }
}

/// What a sum has beyond its listed calls.
#[derive(Clone)]
struct Remainder<'a> {
    calls: u64,
    lap: Lap<'a>,
    /// One for each event.
    gaps: Vec<Gap>,
}

/// The values at a read or an end.
pub struct Sample {
    pub cycles: u64,
    pub nsec: u64,
    /// An estimate has a value, but no coverage.
    pub readings: Vec<Reading>,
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
    /// Whether each sum has a listed call.
    is_listed: Vec<bool>,
    /// By the sum's place, for those that have a listed call and another. Programs that number their
    /// steps use each name once, and these would be most of their memory.
    remainders: BTreeMap<u32, Remainder<'a>>,
}

impl<'a> Listing<'a> {
    pub fn new(summary: Summary<'a>, journal: &'a Journal) -> Self {
        let (ledger, mut order, mut remainders) = (summary.ledger, Vec::new(), BTreeMap::new());
        let mut is_listed = vec![false; ledger.sums.len()];
        for (offset, entry) in journal.entries() {
            order.push((entry.id, offset));
            let sum = &ledger.sums[entry.sum as usize];
            if entry.moment == Moment::End {
                is_listed[entry.sum as usize] = true;
                if sum.calls > 1 {
                    let rest =
                        remainders.entry(entry.sum).or_insert_with(|| Remainder::all(summary, sum));
                    rest.remove(summary, sum.evaluator, &entry.lap);
                }
            }
        }
        order.sort_unstable();
        remainders.values_mut().for_each(Remainder::close);
        Self { summary, journal, order, is_listed, remainders }
    }

    /// Visits the ended calls as they began, and then each name's further calls together.
    pub fn visit<E>(&self, mut visit: impl FnMut(&Listed) -> Result<(), E>) -> Result<(), E> {
        let (summary, mut remainders) = (self.summary, self.remainders.clone());
        let sum = |place: u32| &summary.ledger.sums[place as usize];
        let sample = |place: u32, lap: &Lap| {
            let readings = summary.readings(sum(place).evaluator, lap);
            Sample { cycles: lap.cycles, nsec: lap.nsec, readings }
        };
        for call in self.order.chunk_by(|one, other| one.0 == other.0) {
            let entries =
                call.iter().filter_map(|&(_, offset)| Some(self.journal.entry(offset)?.0));
            let mut entries: Vec<Entry<Lap>> = entries.collect();
            let Some(last) = entries.pop_if(|last| last.moment == Moment::End) else { continue };
            let mut end = sample(last.sum, &last.lap);
            let gaps = remainders.get_mut(&last.sum).into_iter().flat_map(|rest| &mut rest.gaps);
            for (reading, gap) in end.readings.iter_mut().zip(gaps) {
                reading.value = reading.value.or_else(|| gap.share(end.nsec));
            }
            let reads = entries.iter().map(|read| sample(read.sum, &read.lap)).collect();
            let name = summary.ledger.name(sum(last.sum).name);
            visit(&Listed { id: last.id, parent: last.parent, name, calls: 1, end, reads })?;
        }
        let ids = self.order.last().map_or(0, |last| last.0 + 1)..;
        let further = (0..).zip(&self.is_listed).filter_map(|(place, is_listed)| {
            let whole = || {
                let mut all = Remainder::all(summary, sum(place));
                all.close();
                all
            };
            let rest = if *is_listed { remainders.remove(&place)? } else { whole() };
            (rest.calls > 0).then_some((place, rest))
        });
        for (id, (place, mut rest)) in ids.zip(further) {
            let mut end = sample(place, &rest.lap);
            for (reading, gap) in end.readings.iter_mut().zip(&mut rest.gaps) {
                reading.value = gap.share(end.nsec).or(reading.value);
            }
            let name = summary.ledger.name(sum(place).name);
            visit(&Listed { id, parent: None, name, calls: rest.calls, end, reads: Vec::new() })?;
        }
        Ok(())
    }
}

impl<'a> Remainder<'a> {
    fn all(summary: Summary<'a>, sum: &Sum) -> Self {
        let lap = summary.ledger.lap(sum);
        let gap = |(total, column): (Reading, &Column)| {
            let count = total.count().filter(|_| column.is_count());
            Gap { count: count.map(i128::from), nsec: 0, shared_nsec: 0 }
        };
        let totals = summary.readings(sum.evaluator, &lap);
        Self {
            calls: sum.calls,
            gaps: totals.into_iter().zip(summary.columns).map(gap).collect(),
            lap,
        }
    }

    /// The calls that are left take their share of the gaps as one.
    fn close(&mut self) {
        let nsec = if self.calls > 0 { self.lap.nsec.max(1) } else { 0 };
        self.gaps.iter_mut().for_each(|gap| gap.nsec += nsec);
    }

    fn remove(&mut self, summary: Summary, evaluator: Option<u32>, call: &Lap) {
        self.calls -= 1;
        self.lap.cycles = self.lap.cycles.saturating_sub(call.cycles);
        self.lap.nsec = self.lap.nsec.saturating_sub(call.nsec);
        if let Some(evaluator) = summary.evaluator(evaluator) {
            evaluator.subtract(self.lap.interval.to_mut(), &call.interval);
        }
        for (gap, reading) in self.gaps.iter_mut().zip(summary.readings(evaluator, call)) {
            match reading.count() {
                Some(count) => gap.count = gap.count.map(|rest| rest - i128::from(count)),
                None => gap.nsec += call.nsec.max(1),
            }
        }
    }
}
