//! The tally of any set: several groups, turns and formulas.
//!
//! Each call turns one page of state into the next. It writes a spare page and then publishes it in
//! one atomic step, so a signal handler or another thread that calls in between sees a whole page,
//! and the interrupted call starts over. Nothing waits, and nothing allocates.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::faults;
use super::plan::Duty;
use super::scaling::{Stretch, was_interrupted};
use super::source::{Source, Sources};
use super::wiring::{Measured, TIMES, Wiring};
use crate::error::Quick;
use crate::events::Recipe;
use crate::sys::thread;

/// The current page, and one for each of three calls under way at once.
const PAGES: usize = 4;

/// What a call does to the counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Read,
    ReadAndReset,
    Reset,
}

/// What is kept for each word.
#[derive(Debug, Default)]
struct Line {
    /// The kernel's word when the open stretch began.
    mark: AtomicU64,
    /// The sum of the settled stretches since the reset, scaled up.
    settled: AtomicU64,
    /// The last settled stretch, as measured.
    last: AtomicU64,
    /// The settled stretches and the open one.
    total: AtomicU64,
}

/// What is kept for each event.
#[derive(Debug, Default)]
struct Outcome {
    /// The last value given out, and the bits of its coverage.
    bits: AtomicU64,
    coverage: AtomicU64,
    /// The greatest count given out since the reset.
    floor: AtomicU64,
}

#[derive(Clone, Copy)]
struct Page<'a> {
    lines: &'a [Line],
    outcomes: &'a [Outcome],
}

#[derive(Debug)]
pub struct Ledger {
    lines: Box<[Line]>,
    outcomes: Box<[Outcome]>,
    /// The current page's number, plus `PAGES` times the number of calls so far.
    current: AtomicU64,
    /// A bit for each page that a call is using.
    claimed: AtomicU32,
}

/// A page that no other call will write.
struct Claim<'a> {
    ledger: &'a Ledger,
    number: usize,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.ledger.claimed.fetch_and(!(1 << self.number), Release);
    }
}

impl Ledger {
    pub fn new(words: usize, events: usize) -> Self {
        Self {
            lines: (0..PAGES * words).map(|_| Line::default()).collect(),
            outcomes: (0..PAGES * events).map(|_| Outcome::default()).collect(),
            current: AtomicU64::new(0),
            claimed: AtomicU32::new(0),
        }
    }

    fn page(&self, number: usize) -> Page<'_> {
        fn part<T>(all: &[T], number: usize) -> &[T] {
            let size = all.len() / PAGES;
            all.get(number * size..(number + 1) * size).unwrap_or_default()
        }
        Page { lines: part(&self.lines, number), outcomes: part(&self.outcomes, number) }
    }

    fn claim(&self) -> Option<Claim<'_>> {
        let is_current = |number| self.current.load(Acquire) as usize % PAGES == number;
        (0..PAGES)
            .filter(|&number| !is_current(number))
            .filter(|&number| self.claimed.fetch_or(1 << number, Acquire) & (1 << number) == 0)
            .map(|number| Claim { ledger: self, number })
            // It may have been published, and let go, just before we took it.
            .find(|claim| !is_current(claim.number))
    }

    /// Makes `entry` with the words of `sources`, and hands each event's outcome to `give`.
    #[inline(never)]
    pub fn enter(
        &self,
        entry: Entry,
        wiring: &Wiring,
        sources: &Sources,
        is_live: &dyn Fn() -> Quick<bool>,
        give: &mut dyn FnMut(usize, &Recipe, Measured),
    ) -> Quick {
        let wait = |attempt| {
            self.claim().or_else(|| {
                thread::pause(attempt);
                None
            })
        };
        let claim = (0..200).find_map(wait).ok_or(&faults::BUSY)?;
        let new = self.page(claim.number);
        loop {
            let current = self.current.load(Acquire);
            let old = self.page(current as usize % PAGES);
            let live = is_live()?;
            let entered =
                sources.visit(|_| live, |source, words| new.advance(old, entry, source, words));
            new.conclude(old, entry, wiring);
            let next = (current / PAGES as u64 + 1) * PAGES as u64 + claim.number as u64;
            match entered {
                Ok(()) if self.current.compare_exchange(current, next, AcqRel, Acquire).is_ok() => {
                    break;
                }
                Err(error) if self.current.load(Acquire) == current => return Err(error),
                _ => {}
            }
        }
        if entry != Entry::Reset {
            for (event, (demand, outcome)) in wiring.demands().zip(new.outcomes).enumerate() {
                give(event, demand.recipe, outcome.get());
            }
        }
        Ok(())
    }

    /// The coverage of each value that was last given out.
    pub fn coverage(&self) -> impl Iterator<Item = f64> {
        let page = self.page(self.current.load(Acquire) as usize % PAGES);
        page.outcomes.iter().map(|outcome| outcome.get().coverage)
    }
}

impl Outcome {
    fn get(&self) -> Measured {
        let coverage = f64::from_bits(self.coverage.load(Relaxed));
        Measured { bits: self.bits.load(Relaxed) as i64, coverage }
    }

    fn set(&self, measured: Measured, floor: u64) {
        self.bits.store(measured.bits as u64, Relaxed);
        self.coverage.store(measured.coverage.to_bits(), Relaxed);
        self.floor.store(floor, Relaxed);
    }
}

impl Line {
    fn set(&self, mark: u64, settled: u64, last: u64) {
        self.mark.store(mark, Relaxed);
        self.settled.store(settled, Relaxed);
        self.last.store(last, Relaxed);
    }
}

// `old` may be written over while it is read here. The result is then thrown away, but the
// arithmetic must survive any value.
impl Page<'_> {
    /// Takes in one group's words.
    fn advance(self, old: Page, entry: Entry, source: &Source, words: &[u64]) -> Quick {
        let lines = |page: Self| page.lines.get(source.words.clone()).unwrap_or_default();
        let (old, new) = (old.lines.get(source.words.clone()).unwrap_or_default(), lines(self));
        let since = |word: u64, line: &Line| word.saturating_sub(line.mark.load(Relaxed));
        let (&[enabled, running, ..], [enabled_line, running_line, ..]) = (words, old) else {
            return Err(&faults::UNREADABLE);
        };
        let mut stretch = Stretch {
            enabled: since(enabled, enabled_line),
            running: since(running, running_line),
            ran_before: running_line.last.load(Relaxed),
        };
        let rotates = source.duty == Duty::Rotates;
        if !rotates {
            if entry != Entry::Reset && was_interrupted(stretch.enabled, stretch.running) {
                return Err(&faults::LOST);
            }
            stretch.enabled = stretch.running;
        }
        for (at, ((&word, old), new)) in words.iter().zip(old).zip(new).enumerate() {
            let (measured, settled) = (since(word, old), old.settled.load(Relaxed));
            let last = old.last.load(Relaxed);
            let total = settled.saturating_add(match at {
                0 => stretch.enabled,
                ..TIMES => stretch.running,
                _ => stretch.estimate(measured, last),
            });
            new.total.store(total, Relaxed);
            if entry != Entry::Read {
                new.set(word, 0, 0);
            } else if rotates && stretch.is_settled() {
                new.set(word, total, measured);
            } else {
                new.set(old.mark.load(Relaxed), settled, last);
            }
        }
        Ok(())
    }

    /// Works out each event's value from the totals.
    fn conclude(self, old: Page, entry: Entry, wiring: &Wiring) {
        let outcomes = old.outcomes.iter().zip(self.outcomes);
        if entry == Entry::Reset {
            return outcomes.for_each(|(old, new)| new.set(old.get(), 0));
        }
        let total = |word: usize| self.lines.get(word).map_or(0, |line| line.total.load(Relaxed));
        for ((demand, mut measured), (old, new)) in wiring.values(total).zip(outcomes) {
            // An estimate can be revised downward, but a count that falls breaks callers who subtract.
            if let Recipe::Count(_) = demand.recipe {
                measured.bits = measured.bits.max(old.floor.load(Relaxed) as i64);
            }
            new.set(measured, if entry == Entry::Read { measured.bits as u64 } else { 0 });
        }
    }
}
