//! Which events of a set overflow, and what is due when they do.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use super::histogram::Histogram;
use super::thread_list;
use crate::perf::{Log, Overflows};
use crate::sync::identity::Identity;
use crate::sync::signal_claim::Claim;
use crate::sys::signal;
use crate::sys::signal_handler::Receiver;
use crate::sys::timer::CpuTimer;
use crate::{EVENT_LIMIT, Error, ErrorKind, Event, EventSet, Result, StaticResult};

/// One event that overflows.
#[derive(Debug)]
pub struct Watch {
    pub event: Event,
    pub threshold: i64,
    /// Takes the samples in place of the handler.
    pub histogram: Option<Histogram>,
    /// Where the event is in its set.
    position: usize,
    /// For a timer: the value at which it next overflows.
    deadline: AtomicI64,
    /// For a software-defined event: its id in libsde.
    pub sde_id: Option<u32>,
    /// libsde tells of each change to it, so the timer leaves it alone.
    pub is_announced: AtomicBool,
}

impl Watch {
    pub fn new(event: Event, threshold: i64, histogram: Option<Histogram>) -> Self {
        let (deadline, is_announced) = (AtomicI64::new(0), AtomicBool::new(false));
        Self { event, threshold, histogram, position: 0, deadline, sde_id: None, is_announced }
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

    /// Begins a period at this count, or else with the first change that is announced.
    pub fn begin_at(&self, count: Option<i64>) {
        let deadline = count.map_or(i64::MAX, |count| count.saturating_add(self.threshold));
        self.deadline.store(deadline, Relaxed);
    }

    /// Counts an overflow in the histogram, or else returns the event's bit for the handler.
    fn overflow(&self, address: usize, periods: u64) -> i64 {
        match &self.histogram {
            _ if periods == 0 => {}
            Some(histogram) => histogram.record(address, periods),
            None => return 1 << self.position,
        }
        0
    }
}

/// Calls that the handler is owed.
pub struct Due<Handler> {
    pub handler: Handler,
    /// A bit for the position of each event that overflowed.
    pub vector: i64,
    pub times: u64,
}

/// The watches of a set that has any. It must outlive the set's counters, which send it signals.
#[derive(Debug)]
pub struct Sampler<Handler> {
    pub watches: Vec<Watch>,
    pub handler: Option<Handler>,
    /// A timer looks at the counts, rather than the kernel signalling each overflow.
    pub by_timer: bool,
    /// Whether signals will find the set as it is now.
    pub is_armed: bool,
    /// The thread that they go to.
    thread: Option<Arc<Identity>>,
    timer: Option<CpuTimer>,
    receiver: Receiver,
    claims: Vec<Claim>,
}

impl<Handler: Copy> Sampler<Handler> {
    pub fn new(by_timer: bool, receiver: Receiver) -> Self {
        // The kernel sends SIGIO, which kills by default, when the queue of signals is full.
        let claims = [signal::usual(), libc::SIGIO].map(|one| Claim::new(one, receiver)).into();
        let (handler, thread, timer) = (None, None, None);
        Self {
            watches: vec![],
            handler,
            by_timer,
            is_armed: false,
            thread,
            timer,
            receiver,
            claims,
        }
    }

    fn polled(&self) -> impl Iterator<Item = &Watch> {
        self.watches.iter().filter(|watch| self.by_timer && !watch.is_announced.load(Relaxed))
    }

    pub fn has_histogram(&self) -> bool {
        self.watches.iter().any(|watch| watch.histogram.is_some())
    }

    /// Makes the signals of `events`, which the calling thread is about to start, find set `handle`.
    pub fn arm(&mut self, handle: c_int, events: &EventSet) -> Result<()> {
        for watch in &mut self.watches {
            watch.position = events.position(watch.event)?;
        }
        if self.by_timer {
            self.timer = Some(CpuTimer::new(handle).map_err(|cause| {
                let text = format!("cannot create a timer ({cause}); see `ulimit -i`");
                Error::new(ErrorKind::System, text)
            })?);
        }
        for number in logs(events).filter_map(Log::signal) {
            if self.claims.iter().all(|claim| claim.signal() != number) {
                self.claims.push(Claim::new(number, self.receiver));
            }
        }
        thread_list::add(handle)?;
        (self.thread, self.is_armed) = (Some(Identity::current()), true);
        Ok(())
    }

    /// After a start. A timer looks at the counts every `interval_ns`.
    pub fn started(&self, interval_ns: u32) {
        self.polled().for_each(|watch| watch.begin_at(Some(0)));
        self.start_timer(interval_ns);
    }

    pub fn start_timer(&self, interval_ns: u32) {
        if let (Some(timer), Some(_)) = (&self.timer, self.polled().next()) {
            timer.set(interval_ns);
        }
    }

    /// After a stop. Fails if overflows of the run were lost.
    pub fn stopped(&self, events: &EventSet) -> StaticResult {
        self.timer.iter().for_each(|timer| timer.set(0));
        logs(events).try_for_each(Log::check_all_taken)
    }

    /// Runs `reset`, and keeps each period going across it as the kernel does.
    pub fn across_reset<E>(
        &self,
        events: &EventSet,
        reset: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        if self.polled().next().is_none() {
            return reset().map(|()| events.overflows().for_each(Overflows::counts_were_zeroed));
        }
        let mut values = [0; EVENT_LIMIT];
        let before = events.read(&mut values);
        reset()?;
        for watch in self.polled().filter(|_| before.is_ok()) {
            watch.deadline.fetch_sub(values[watch.position], Relaxed);
        }
        Ok(())
    }

    /// Takes the overflows that the kernel has logged, until some are for the handler. Those of a set
    /// that has stopped are dropped.
    pub fn take_overflows(&self, events: &EventSet, address: usize) -> Option<Due<Handler>> {
        self.thread.as_ref().filter(|thread| thread.is_current())?;
        logs(events).find_map(|log| {
            let times = Some(log.take()).filter(|&times| times != 0 && events.is_running())?;
            let mut vector = 0;
            for watch in &self.watches {
                if events.overflows_by(watch.position, log.site, log.counter) {
                    (0..times).for_each(|_| vector |= watch.overflow(address, 1));
                }
            }
            self.due(vector, times)
        })
    }

    /// For the timer: finds the events that have passed a threshold since it last looked.
    // Apart from its caller, so that only a timer's signal needs this much stack.
    #[inline(never)]
    pub fn look_at_counts(&self, events: &EventSet, address: usize) -> Option<Due<Handler>> {
        let mut values = [0; EVENT_LIMIT];
        (self.by_timer && events.is_running() && events.read(&mut values).is_ok()).then_some(())?;
        let bit =
            |watch: &Watch| watch.overflow(address, watch.periods_up_to(values[watch.position]));
        self.due(self.polled().map(bit).sum(), 1)
    }

    /// For libsde, whose created counter `id` has just changed to `count` on the calling thread.
    pub fn take_change(&self, events: &EventSet, id: u32, count: i64) -> Option<Due<Handler>> {
        let watch = self.watches.iter().find(|watch| watch.sde_id == Some(id))?;
        self.thread.as_ref().filter(|thread| thread.is_current() && events.is_running())?;
        // Its library has reset it, or this is the first that we hear of it.
        if count < watch.deadline.load(Relaxed).saturating_sub(watch.threshold) {
            watch.begin_at(Some(count.saturating_sub(1)));
        }
        self.due(watch.overflow(0, watch.periods_up_to(count)), 1)
    }

    fn due(&self, vector: i64, times: u64) -> Option<Due<Handler>> {
        Some(Due { handler: self.handler.filter(|_| vector != 0)?, vector, times })
    }
}

fn logs(events: &EventSet) -> impl Iterator<Item = &Log> {
    events.overflows().flat_map(Overflows::logs)
}
