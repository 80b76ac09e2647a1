//! The sampling side of a group: the counters that overflow, their signals, and what their ring
//! buffers tell.
//!
//! A signal only says that it is time to look. The ring says how many overflows there were, so none
//! is missed when signals merge or their queue is full, and a signal from an earlier run finds none.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use perf_event_open_sys::bindings::PERF_RECORD_SAMPLE;

use super::encoding::{Domain, Unit};
use super::pauses::{Pauses, SharedPauses};
use super::ring::Ring;
use super::{Counter, Site};
use crate::sys::perf_event::Descriptor;
use crate::sys::signal;
use crate::{Error, ErrorKind, Result, StaticResult};

/// Room for 2,000 overflows whose signals are held up.
const RING_BYTES: usize = 32 << 10;

static THROTTLED: Error = Error::fixed(
    ErrorKind::Lost,
    "the kernel paused the counters, as they overflowed more often than \
     kernel.perf_event_max_sample_rate allows, so their counts would be too low. Stop the set, and \
     raise the threshold or use PAPI_OVERFLOW_FORCE_SW",
);

static UNDELIVERED: Error = Error::fixed(
    ErrorKind::Lost,
    "overflows were lost: their signal was blocked for too long, or the program took it for itself. \
     Leave SIGRTMIN+2 and SIGURG to the library while it samples, or raise the threshold",
);

/// Empty, and free, for a group in which nothing overflows.
#[derive(Debug, Default)]
pub struct Overflows {
    logs: Vec<Log>,
    /// The group's time running at the last read, and when its counts were last zeroed.
    running: AtomicU64,
    running_at_zero: AtomicU64,
}

/// The ring of one counter.
#[derive(Debug)]
pub struct Log {
    pub site: Site,
    pub counter: Counter,
    ring: Ring,
    /// What the released records said since the counts were last zeroed.
    pauses: SharedPauses,
    /// Whether the ring has been full since the start.
    was_full: AtomicBool,
}

impl Overflows {
    /// Sets up those `members` of a group, the leader first, that it has not seen yet. Their signals
    /// go to the calling thread.
    pub fn watch<'a>(
        &mut self,
        site: Site,
        members: impl Iterator<Item = (&'a Counter, &'a Descriptor)> + Clone,
    ) -> Result<()> {
        if members.clone().all(|(counter, _)| counter.period == 0) {
            return Ok(());
        }
        for (at, (&counter, event)) in members.enumerate() {
            // Since Linux 6.16, a pause is logged in the leader's ring.
            let needs_ring = at == 0 || counter.period != 0;
            if needs_ring && self.logs.iter().all(|log| log.counter != counter) {
                self.logs.push(Log::open(site, counter, event)?);
            }
        }
        Ok(())
    }

    /// Lets go of the counters that are not `wanted`, which their rings would keep open.
    pub fn retain(&mut self, wanted: &[Counter]) {
        self.logs.retain(|log| wanted.contains(&log.counter));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.logs.is_empty()
    }

    /// Before the group is turned on: begins a fresh period for each counter that overflows, and
    /// forgets the last run.
    pub fn restart<'a>(
        &self,
        members: impl Iterator<Item = (&'a Counter, &'a Descriptor)>,
    ) -> std::io::Result<()> {
        for (counter, event) in members.filter(|(counter, _)| counter.period != 0) {
            event.set_period(counter.period)?;
        }
        for log in &self.logs {
            log.ring.records().release();
            log.pauses.set(Pauses::NONE);
            log.was_full.store(false, Relaxed);
        }
        self.running_at_zero.store(self.running.load(Relaxed), Relaxed);
        Ok(())
    }

    /// After each read of the group, with the time running that it gave: fails if the kernel has
    /// paused the counters for long enough to spoil the counts. No read shows such a pause.
    pub fn check(&self, time_running: u64) -> StaticResult {
        self.running.store(time_running, Relaxed);
        let mut pauses = Pauses::NONE;
        for log in self.logs.iter().filter(|log| log.site.unit != Unit::Software) {
            let records = log.ring.records();
            if records.fill_the_ring() || log.was_full.load(Relaxed) {
                return Err(&UNDELIVERED);
            }
            pauses = pauses.beside(records.fold(log.pauses.get(), Pauses::after));
        }
        let time_running = time_running.saturating_sub(self.running_at_zero.load(Relaxed));
        if pauses.are_negligible_in(time_running) { Ok(()) } else { Err(&THROTTLED) }
    }

    /// After a reset: the pauses before it no longer matter, nor does the time that outweighed them.
    pub fn counts_were_zeroed(&self) {
        self.logs.iter().for_each(|log| log.pauses.set(log.pauses.get().still_going()));
        self.running_at_zero.store(self.running.load(Relaxed), Relaxed);
    }

    pub fn logs(&self) -> &[Log] {
        &self.logs
    }
}

impl Log {
    fn open(site: Site, counter: Counter, event: &Descriptor) -> Result<Self> {
        let ring = Ring::map(event, RING_BYTES)?;
        ring.touch_pages();
        let log = Self { site, counter, ring, pauses: Pauses::NONE.into(), was_full: false.into() };
        if let Some(number) = log.signal() {
            signal::send_overflows_here(event.number(), number).map_err(|cause| {
                Error::new(ErrorKind::System, format!("cannot have overflows signalled: {cause}"))
            })?;
        }
        Ok(log)
    }

    /// The signal that its overflows send.
    pub fn signal(&self) -> Option<c_int> {
        let in_kernel = self.counter.counts_in(Domain::KERNEL);
        (self.counter.period != 0).then(if in_kernel { signal::harmless } else { signal::usual })
    }

    /// How often the counter has overflowed since the last call. Only the counted thread's signal
    /// handler calls this, so calls never overlap.
    pub fn take(&self) -> u64 {
        let mut records = self.ring.records();
        let (mut pauses, mut overflows) = (self.pauses.get(), 0);
        self.was_full.fetch_or(records.fill_the_ring(), Relaxed);
        for record in &mut records {
            pauses = pauses.after(record);
            overflows += u64::from(record.kind == PERF_RECORD_SAMPLE);
        }
        #[cfg(not(planted = "pauses_forgotten"))]
        self.pauses.set(pauses);
        records.release();
        overflows
    }

    /// After a stop: fails if overflows were never taken. One may be on its way at any stop.
    pub fn check_all_taken(&self) -> StaticResult {
        let waiting = self.ring.records().filter(|one| one.kind == PERF_RECORD_SAMPLE).count();
        if waiting > 1 || self.was_full.load(Relaxed) { Err(&UNDELIVERED) } else { Ok(()) }
    }
}
