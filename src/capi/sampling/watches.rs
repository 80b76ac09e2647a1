//! Which events of a set overflow, and what happens when they do.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use super::delivery::{self, Overflows};
use super::histogram::Histogram;
use crate::capi::consts::*;
use crate::capi::options::defaults;
use crate::capi::status::{Failure, Outcome};
use crate::capi::types::PAPI_overflow_handler_t;
use crate::sys::interrupts::{CpuTimer, Installed, Sender};
use crate::{EVENT_LIMIT, Event, EventSet};

/// One event that overflows.
#[derive(Debug)]
pub struct Watch {
    pub event: Event,
    threshold: i64,
    /// Takes the samples in place of the handler.
    pub histogram: Option<Histogram>,
    /// Where the event is in its set.
    position: usize,
    /// For a timer: the value at which it next overflows.
    deadline: AtomicI64,
}

impl Watch {
    pub fn new(event: Event, threshold: i64, histogram: Option<Histogram>) -> Self {
        Self { event, threshold, histogram, position: 0, deadline: AtomicI64::new(0) }
    }

    /// How many thresholds `value` has passed since the last call.
    fn periods_up_to(&self, value: i64) -> u64 {
        let Ok(excess) = u64::try_from(value.saturating_sub(self.deadline.load(Relaxed))) else {
            return 0;
        };
        let periods = 1 + excess / self.threshold as u64;
        self.deadline.fetch_add((periods as i64).saturating_mul(self.threshold), Relaxed);
        periods
    }
}

/// The watches of a set that has any.
#[derive(Debug)]
pub struct Sampling {
    pub watches: Vec<Watch>,
    pub handler: PAPI_overflow_handler_t,
    /// A timer looks at the counts, rather than the kernel signalling each overflow.
    pub by_timer: bool,
    /// Whether signals will find the set as it is now.
    pub is_armed: bool,
    timer: Option<CpuTimer>,
    _installed: Installed,
}

impl Sampling {
    pub fn new(by_timer: bool) -> Self {
        let _installed = Installed::new::<Overflows>();
        Self { watches: vec![], handler: None, by_timer, is_armed: false, timer: None, _installed }
    }

    pub fn state(&self) -> c_int {
        let profiles = self.watches.iter().any(|watch| watch.histogram.is_some());
        PAPI_OVERFLOWING | if profiles { PAPI_PROFILING } else { 0 }
    }

    /// Makes the signals of `events`, which the calling thread is about to start, find set `handle`.
    pub fn arm(&mut self, handle: c_int, events: &EventSet) -> Outcome {
        for watch in &mut self.watches {
            watch.position = events.position(watch.event)?;
        }
        if self.by_timer {
            self.timer = Some(CpuTimer::new(handle).map_err(|cause| {
                Failure::new(PAPI_ESYS, format!("cannot create a timer ({cause}); see `ulimit -i`"))
            })?);
        }
        events.signalling_descriptors().try_for_each(|number| delivery::route(number, handle))?;
        self.is_armed = true;
        Ok(())
    }

    pub fn started(&self) {
        if let Some(timer) = &self.timer {
            self.watches.iter().for_each(|watch| watch.deadline.store(watch.threshold, Relaxed));
            timer.set(defaults::TIMER_NS.get().max(1) as u32);
        }
    }

    pub fn stopped(&self) {
        self.timer.iter().for_each(|timer| timer.set(0));
    }

    /// Runs `reset`, and keeps each period going across it as the kernel does.
    pub fn across_reset(&self, events: &EventSet, reset: &mut dyn FnMut() -> Outcome) -> Outcome {
        if !self.by_timer {
            return reset();
        }
        let mut values = [0; EVENT_LIMIT];
        let before = events.read(&mut values);
        reset()?;
        for watch in self.watches.iter().filter(|_| before.is_ok()) {
            watch.deadline.fetch_sub(values[watch.position], Relaxed);
        }
        Ok(())
    }

    /// Counts what overflowed in its histogram, and returns the bits of the events that have none.
    pub fn take_sample(&self, events: &EventSet, sender: Sender, address: usize) -> i64 {
        let mut vector = 0;
        let mut overflow = |watch: &Watch, periods| match &watch.histogram {
            _ if periods == 0 => {}
            Some(histogram) => histogram.record(address, periods),
            None => vector |= 1 << watch.position,
        };
        match sender {
            Sender::Descriptor(number) => {
                events.look_for_throttling();
                for position in events.overflowed(number) {
                    let watches = self.watches.iter().filter(|watch| watch.position == position);
                    watches.for_each(|watch| overflow(watch, 1));
                }
            }
            Sender::Timer(_) => self.look_at_counts(events, &mut overflow),
        }
        vector
    }

    #[inline(never)]
    fn look_at_counts(&self, events: &EventSet, overflow: &mut dyn FnMut(&Watch, u64)) {
        let mut values = [0; EVENT_LIMIT];
        if self.by_timer && events.read(&mut values).is_ok() {
            for watch in &self.watches {
                overflow(watch, watch.periods_up_to(values[watch.position]));
            }
        }
    }
}
