//! The tally of a set whose events are just the counters of one group: a subtraction for each.
//!
//! Counts only grow, so each baseline can be moved by itself with one atomic maximum, and a signal
//! handler may call in at any point.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::faults;
use super::scaling::was_interrupted;
use super::wiring::TIMES;
use crate::error::StaticResult;

/// The group's words at the last start or reset.
#[derive(Debug, Default)]
pub struct Plain {
    times: [AtomicU64; TIMES],
    counts: Box<[AtomicU64]>,
    /// Whether the times mean anything.
    has_times: bool,
}

/// Moves a baseline up to `count`, and returns where it was.
#[inline(always)]
fn raise(base: &AtomicU64, count: u64) -> u64 {
    let moved = base.fetch_update(Relaxed, Relaxed, |old| (old < count).then_some(count));
    moved.unwrap_or_else(|unmoved| unmoved)
}

impl Plain {
    pub fn new(events: usize, has_times: bool) -> Self {
        Self {
            counts: (0..events).map(|_| AtomicU64::new(0)).collect(),
            has_times,
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.counts.len()
    }

    /// The counts among `words`, unless the group missed some of the time since the baseline.
    #[inline(always)]
    fn checked<'a>(&self, words: &'a [u64]) -> StaticResult<&'a [u64]> {
        let (&[enabled, running], counts) = words.split_first_chunk().ok_or(&faults::UNREADABLE)?;
        if enabled != running {
            self.check_times(enabled, running)?;
        }
        Ok(counts)
    }

    #[cold]
    #[inline(never)]
    fn check_times(&self, enabled: u64, running: u64) -> StaticResult {
        let since = |now: u64, then: &AtomicU64| now.saturating_sub(then.load(Relaxed));
        let (enabled, running) = (since(enabled, &self.times[0]), since(running, &self.times[1]));
        if self.has_times && was_interrupted(enabled, running) {
            Err(&faults::LOST)
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    pub fn read(&self, words: &[u64], values: &mut [i64]) -> StaticResult {
        self.subtract(self.checked(words)?, |&count| Some(count), values);
        Ok(())
    }

    /// Writes each source's count less its baseline; `None` as soon as a count is.
    #[inline(always)]
    pub fn subtract<T>(
        &self,
        sources: &[T],
        count: impl Fn(&T) -> Option<u64>,
        values: &mut [i64],
    ) -> Option<()> {
        for ((value, base), source) in values.iter_mut().zip(&self.counts).zip(sources) {
            *value = count(source)?.saturating_sub(base.load(Relaxed)) as i64;
        }
        Some(())
    }

    #[inline(always)]
    pub fn accumulate(&self, words: &[u64], values: &mut [i64]) -> StaticResult {
        for ((value, base), &count) in values.iter_mut().zip(&self.counts).zip(self.checked(words)?)
        {
            *value = value.wrapping_add(count.saturating_sub(raise(base, count)) as i64);
        }
        self.times.iter().zip(words).for_each(|(base, &time)| base.store(time, Relaxed));
        Ok(())
    }

    #[inline(always)]
    pub fn reset(&self, words: &[u64]) {
        self.times.iter().zip(words).for_each(|(base, &time)| base.store(time, Relaxed));
        for (base, &count) in self.counts.iter().zip(words.get(TIMES..).unwrap_or_default()) {
            raise(base, count);
        }
    }
}
