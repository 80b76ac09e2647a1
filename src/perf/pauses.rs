//! How much a counter missed while the kernel paused it for overflowing too often.
//!
//! The kernel allows so many overflows between two timer ticks, and then pauses the counter until
//! the next. A `nohz_full` core has no ticks, so there even slow sampling is paused now and then, for
//! a tiny part of the time. That must be told from a counter that is too fast.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use perf_event_open_sys::bindings::*;

use super::ring::Record;
use crate::sys::clock;

/// Counts may be too low by one part in so many.
const TOLERANCE: u64 = 200;

/// What a run of records says. All times are in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Pauses {
    /// Their total length. One that has not ended counts as a whole tick.
    paused: u64,
    /// When that one began; 0 if there is none.
    paused_at: u64,
    samples: u64,
    last_sample_at: u64,
    shortest_period: u64,
}

impl Pauses {
    pub const NONE: Self =
        Self { paused: 0, paused_at: 0, samples: 0, last_sample_at: 0, shortest_period: u64::MAX };

    pub fn after(mut self, record: Record) -> Self {
        let time = record.word(1);
        match record.kind {
            PERF_RECORD_SAMPLE => {
                if self.samples != 0 {
                    let period = time.saturating_sub(self.last_sample_at);
                    self.shortest_period = self.shortest_period.min(period);
                }
                (self.samples, self.last_sample_at) = (self.samples + 1, time);
            }
            PERF_RECORD_THROTTLE => {
                (self.paused, self.paused_at) = (self.paused + clock::tick_length(), time);
            }
            // A pause that seems longer than a tick ended when the thread was switched out.
            PERF_RECORD_UNTHROTTLE if self.paused_at != 0 => {
                let unused =
                    clock::tick_length().saturating_sub(time.saturating_sub(self.paused_at));
                (self.paused, self.paused_at) = (self.paused.saturating_sub(unused), 0);
            }
            _ => {}
        }
        self
    }

    /// Nothing but the pause that has not ended, if there is one.
    pub fn still_going(self) -> Self {
        let paused = if self.paused_at == 0 { 0 } else { clock::tick_length() };
        Self { paused, paused_at: self.paused_at, ..Self::NONE }
    }

    /// The pauses of two counters in one group, with the samples of the one that tolerates less.
    pub fn beside(self, other: Self) -> Self {
        let stricter = std::cmp::min_by_key(self, other, Self::time_at_top_speed);
        Self { paused: self.paused + other.paused, ..stricter }
    }

    /// How long the samples would have taken at the fastest rate seen. A pause is weighed against
    /// this too, since it may have come in a burst that held most of the events.
    fn time_at_top_speed(&self) -> u64 {
        self.samples.max(1).saturating_mul(self.shortest_period)
    }

    pub fn are_negligible_in(self, time_running: u64) -> bool {
        self.paused <= time_running.min(self.time_at_top_speed()) / TOLERANCE
    }
}

/// [`Pauses`] that a signal handler writes while others read. A reader that sees half of a change is
/// off by one record at most.
#[derive(Debug)]
pub struct SharedPauses([AtomicU64; 5]);

impl From<Pauses> for SharedPauses {
    fn from(pauses: Pauses) -> Self {
        let shared = Self(Default::default());
        shared.set(pauses);
        shared
    }
}

impl SharedPauses {
    pub fn get(&self) -> Pauses {
        let [paused, paused_at, samples, last_sample_at, shortest_period] =
            self.0.each_ref().map(|word| word.load(Relaxed));
        Pauses { paused, paused_at, samples, last_sample_at, shortest_period }
    }

    pub fn set(&self, new: Pauses) {
        let new = [new.paused, new.paused_at, new.samples, new.last_sample_at, new.shortest_period];
        self.0.iter().zip(new).for_each(|(word, value)| word.store(value, Relaxed));
    }
}
