//! The tally of a set whose events are just the counters of one group: a subtraction for each.
//!
//! Counts only grow, so each baseline can be moved by itself with one atomic maximum, and a signal
//! handler may call in at any point.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::faults;
use super::scaling::was_interrupted;
use super::wiring::TIMES;
use crate::error::Quick;

/// The group's words at the last start or reset.
#[derive(Debug)]
pub struct Plain {
    times: [AtomicU64; TIMES],
    counts: Box<[AtomicU64]>,
}

impl Plain {
    pub fn new(events: usize) -> Self {
        Self { times: Default::default(), counts: (0..events).map(|_| AtomicU64::new(0)).collect() }
    }

    /// The counts among `words`, unless the group missed some of the time since the baseline.
    #[inline(always)]
    fn checked<'a>(&self, words: &'a [u64]) -> Quick<&'a [u64]> {
        let (&[enabled, running], counts) = words.split_first_chunk().ok_or(&faults::UNREADABLE)?;
        if enabled != running {
            let since = |now: u64, then: &AtomicU64| now.saturating_sub(then.load(Relaxed));
            if was_interrupted(since(enabled, &self.times[0]), since(running, &self.times[1])) {
                return Err(&faults::LOST);
            }
        }
        Ok(counts)
    }

    #[inline(always)]
    pub fn read(&self, words: &[u64], values: &mut [i64]) -> Quick {
        for ((value, count), base) in values.iter_mut().zip(self.checked(words)?).zip(&self.counts)
        {
            *value = count.saturating_sub(base.load(Relaxed)) as i64;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn accumulate(&self, words: &[u64], values: &mut [i64]) -> Quick {
        for ((value, &count), base) in values.iter_mut().zip(self.checked(words)?).zip(&self.counts)
        {
            *value =
                value.wrapping_add(count.saturating_sub(base.fetch_max(count, Relaxed)) as i64);
        }
        self.times.iter().zip(words).for_each(|(base, &time)| base.store(time, Relaxed));
        Ok(())
    }

    #[inline(always)]
    pub fn reset(&self, words: &[u64]) {
        self.times.iter().zip(words).for_each(|(base, &time)| base.store(time, Relaxed));
        for (base, &count) in self.counts.iter().zip(words.get(TIMES..).unwrap_or_default()) {
            base.fetch_max(count, Relaxed);
        }
    }
}
