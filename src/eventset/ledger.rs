//! The tally of any set: several groups, turns and formulas.
//!
//! Each call turns one page of state into the next. It writes a spare page and then publishes it in
//! one atomic step, so a signal handler or another thread that calls in between sees a whole page,
//! and the interrupted call starts over. Nothing waits, and nothing allocates.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::faults;
use super::plan::Duty;
use super::scaling::{Stretch, was_interrupted};
use super::source::{Source, Sources};
use super::wiring::{Measured, TIMES, Wiring};
use crate::error::StaticResult;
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

/// What is kept for each word. An event that is computed from words has a line too, for its `total`.
#[derive(Debug, Default)]
struct Line {
    /// The kernel's word when the open stretch began.
    mark: AtomicU64,
    /// The sum of the settled stretches since the reset, scaled up.
    settled: AtomicU64,
    /// The last settled stretch, as measured.
    last: AtomicU64,
    /// The settled stretches and the open one, at the last read.
    total: AtomicU64,
}

#[derive(Debug)]
struct Page {
    lines: Box<[Line]>,

    /// An estimate can be revised downward, but a count that falls breaks callers who subtract. So the
    /// totals under this mask are the least that the next can be: all ones, or none after a reset.
    floor: AtomicU64,
    /// Whether a call is using the page.
    is_claimed: AtomicBool,
}

#[derive(Debug)]
pub struct Ledger {
    pages: [Page; PAGES],
    /// The current page's number, plus `PAGES` times the number of calls so far.
    current: AtomicU64,
}

/// The page of one call, which no other will write until this is dropped.
pub struct Entered<'a>(&'a Page);

impl Entered<'_> {
    /// Has `take` put each event's value into its element of `values`.
    #[inline(always)]
    pub fn deliver<T>(&self, wiring: &Wiring, values: &mut [T], mut take: impl FnMut(&mut T, i64)) {
        let lines = &self.0.lines[..];
        for (value, &line) in values.iter_mut().zip(wiring.lines()) {
            let Some(line) = lines.get(line) else { break };
            take(value, line.total.load(Relaxed) as i64);
        }
    }

    pub fn measured(&self, wiring: &Wiring) -> Vec<Measured> {
        let word = |word| total(&self.0.lines, word);
        let mut all: Vec<_> = wiring.outputs().iter().map(|output| output.value(&word)).collect();
        self.deliver(wiring, &mut all, |measured, bits| measured.bits = bits);
        all
    }
}

impl Drop for Entered<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.is_claimed.store(false, Release);
    }
}

impl Ledger {
    pub fn new(wiring: &Wiring) -> Self {
        let page = |_| Page {
            lines: (0..wiring.words() + wiring.computed().len()).map(|_| Line::default()).collect(),
            floor: AtomicU64::new(0),
            is_claimed: AtomicBool::new(false),
        };
        Self { pages: std::array::from_fn(page), current: AtomicU64::new(0) }
    }

    #[inline(always)]
    fn claim(&self) -> StaticResult<(u64, Entered<'_>)> {
        const PATIENCE: u32 = 200 * PAGES as u32;
        let current = || self.current.load(Acquire) as usize % PAGES;
        let first = current() + 1;
        for attempt in 0..PATIENCE {
            let number = (first + attempt as usize) % PAGES;
            if !self.pages[number].is_claimed.swap(true, Acquire) {
                let claim = Entered(&self.pages[number]);
                // Only its claimer can publish a page, so from here on this cannot change.
                if number != current() {
                    return Ok((number as u64, claim));
                }
            } else if attempt >= PAGES as u32 {
                thread::pause(attempt);
            }
        }
        Err(&faults::BUSY)
    }

    /// Makes `entry` with the words of `sources`.
    #[inline(always)]
    pub fn enter(
        &self,
        entry: Entry,
        wiring: &Wiring,
        sources: &Sources,
        is_live: impl Fn() -> StaticResult<bool>,
    ) -> StaticResult<Entered<'_>> {
        let (number, claim) = self.claim()?;
        loop {
            let current = self.current.load(Acquire);
            let (old, new) = (&self.pages[current as usize % PAGES], claim.0);
            let live = is_live()?;
            let entered =
                sources.visit(|_| live, |source, words| new.advance(old, entry, source, words));
            new.conclude(old, entry, wiring);
            let next = (current | (PAGES as u64 - 1)) + 1 + number;
            match entered {
                Ok(()) if self.current.compare_exchange(current, next, AcqRel, Acquire).is_ok() => {
                    return Ok(claim);
                }
                Err(error) if self.current.load(Acquire) == current => return Err(error),
                _ => {}
            }
        }
    }

    /// The coverage of each value at the last read.
    pub fn coverage(&self, wiring: &Wiring, coverage: &mut [f64]) {
        loop {
            let current = self.current.load(Acquire);
            let found = self.pages[current as usize % PAGES].coverage(wiring);
            coverage.iter_mut().zip(found).for_each(|(to, from)| *to = from);
            std::sync::atomic::fence(Acquire);
            if self.current.load(Relaxed) == current {
                return;
            }
        }
    }
}

impl Line {
    #[inline(always)]
    fn set(&self, mark: u64, settled: u64, last: u64, total: u64) {
        self.mark.store(mark, Relaxed);
        self.settled.store(settled, Relaxed);
        self.last.store(last, Relaxed);
        self.total.store(total, Relaxed);
    }

    /// Becomes `old` with `word` taken in. `estimate` scales a stretch's count, given the last one's.
    /// The bits of the old total that are in `floor` are the least that the new one can be.
    #[inline(always)]
    fn follow(
        &self,
        old: &Self,
        word: u64,
        step: Step,
        floor: Option<u64>,
        estimate: impl Fn(u64, u64) -> u64,
    ) {
        let (mark, settled) = (old.mark.load(Relaxed), old.settled.load(Relaxed));
        let (measured, last) = (word.saturating_sub(mark), old.last.load(Relaxed));
        let sum = settled.wrapping_add(estimate(measured, last));
        let total = floor.map_or(sum, |floor| sum.max(old.total.load(Relaxed) & floor));
        match step {
            Step::LeaveOpen => self.set(mark, settled, last, total),
            Step::Settle => self.set(word, sum, measured, total),
            Step::Close => self.set(word, 0, 0, total),
        }
    }
}

#[inline(always)]
fn total(lines: &[Line], line: usize) -> u64 {
    lines.get(line).map_or(0, |line| line.total.load(Relaxed))
}

/// What becomes of the open stretch.
#[derive(Clone, Copy)]
enum Step {
    LeaveOpen,
    Settle,
    Close,
}

// `old` may be written over while it is read here. The result is then thrown away, but the
// arithmetic must survive any value.
impl Page {
    /// Takes in one group's words.
    #[inline(always)]
    fn advance(&self, old: &Self, entry: Entry, source: &Source, words: &[u64]) -> StaticResult {
        let floor = old.floor.load(Relaxed);
        let (Some(old), Some(new)) =
            (old.lines.get(source.words.clone()), self.lines.get(source.words.clone()))
        else {
            return Err(&faults::UNREADABLE);
        };
        if entry == Entry::Reset {
            let lines = words.iter().zip(old).zip(new);
            lines.for_each(|((&word, old), new)| new.set(word, 0, 0, old.total.load(Relaxed)));
            return Ok(());
        }
        let (Some((&[enabled, running], counts)), Some((old_times, old)), Some((new_times, new))) = (
            words.split_first_chunk(),
            old.split_first_chunk::<TIMES>(),
            new.split_first_chunk::<TIMES>(),
        ) else {
            return Err(&faults::UNREADABLE);
        };
        let mut stretch = Stretch {
            enabled: enabled.saturating_sub(old_times[0].mark.load(Relaxed)),
            running: running.saturating_sub(old_times[1].mark.load(Relaxed)),
            ran_before: old_times[1].last.load(Relaxed),
        };
        let rotates = source.duty == Duty::Rotates;
        if !rotates {
            if was_interrupted(stretch.enabled, stretch.running) {
                return Err(&faults::LOST);
            }
            stretch.enabled = stretch.running;
        }
        // A copy of the loop for each step.
        macro_rules! take_in {
            ($step:expr, $is_settled:expr) => {{
                new_times[0].follow(&old_times[0], enabled, $step, None, |_, _| stretch.enabled);
                new_times[1].follow(&old_times[1], running, $step, None, |_, _| stretch.running);
                let estimate = stretch.estimator($is_settled);
                for ((&count, old), new) in counts.iter().zip(old).zip(new) {
                    new.follow(old, count, $step, Some(floor), estimate);
                }
            }};
        }
        match entry {
            Entry::Read if rotates && stretch.is_settled() => take_in!(Step::Settle, true),
            Entry::Read => take_in!(Step::LeaveOpen, false),
            _ => take_in!(Step::Close, stretch.is_settled()),
        }
        Ok(())
    }

    /// Works out the events that are more than one word.
    #[inline(always)]
    fn conclude(&self, old: &Self, entry: Entry, wiring: &Wiring) {
        self.floor.store(if entry == Entry::Read { !0 } else { 0 }, Relaxed);
        if entry != Entry::Reset && !wiring.computed().is_empty() {
            self.compute(old, wiring);
        }
    }

    #[inline(never)]
    fn compute(&self, old: &Self, wiring: &Wiring) {
        let outputs = wiring.computed().iter().filter_map(|&event| wiring.outputs().get(event));
        for (output, (line, new)) in outputs.zip(self.lines.iter().enumerate().skip(wiring.words()))
        {
            let floor = if output.is_count() { old.floor.load(Relaxed) } else { 0 };
            let value = output.value(&|word| total(&self.lines, word)).bits as u64;
            new.total.store(value.max(total(&old.lines, line) & floor), Relaxed);
        }
    }

    fn coverage(&self, wiring: &Wiring) -> impl Iterator<Item = f64> {
        wiring
            .outputs()
            .iter()
            .map(|output| output.value(&|word| total(&self.lines, word)).coverage)
    }
}
