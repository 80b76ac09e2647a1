//! Sets of events that are counted together.
//!
//! A change to a set goes through `demand` (which counters?), `plan` and `packing` (which groups?),
//! `opening` and `wiring`. The calls that count are in `counting` and `switching`.

mod arranging;
mod counting;
mod demand;
mod faults;
mod ledger;
mod opening;

mod packing;
mod phase;
mod plain;
mod plan;
mod reading;
mod scaling;
mod source;
mod switching;
mod wiring;

use std::sync::Arc;

pub use crate::counting::{Options, Target};
pub(crate) use phase::Echo;
pub use reading::{Evaluator, Reading};

use crate::error::StaticResult;
use crate::events::Event;
use crate::perf::{Counter, Group, Overflows, Site};
use crate::sync::fork_guard;
use crate::{Error, ErrorKind, Result};
use counting::Counting;
use demand::Member;
use ledger::Entry;

/// The most events in one set.
pub const EVENT_LIMIT: usize = 512;

/// Events that are started, read and stopped together.
///
/// A change that fails leaves the set as it was; one that succeeds zeroes its counts. The calls that
/// take `&self` and a slice allocate nothing, and are safe in a signal handler.
///
/// ```
/// use papirus::EventSet;
///
/// let mut set = EventSet::of(&["perf::PAGE-FAULTS", "perf::TASK-CLOCK"])?;
/// set.start()?;
/// let touched = std::hint::black_box(vec![1u8; 64 << 20]);
/// set.stop()?;
/// let faults = set.readings()?[0];
/// assert!(faults.count() > Some(0) && faults.coverage == 1.0);
/// # Ok::<(), papirus::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct EventSet {
    /// `None` while there are no events.
    counting: Option<Box<Counting>>,
    members: Vec<Member>,
    options: Options,
    planning: Option<arranging::Planning>,
    /// Takes effect at the next change.
    pub(crate) echo: Option<Echo>,
}

impl EventSet {
    /// An empty set that will count the thread that starts it, in user mode.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty set with `options`, if its target may be counted.
    pub fn with_options(options: Options) -> Result<Self> {
        let mut set = Self::new();
        set.set_options(options).map(|()| set)
    }

    /// A set of the events with these names.
    pub fn of(names: &[&str]) -> Result<Self> {
        let mut set = Self::new();
        names.iter().try_for_each(|name| set.add(Event::named(name)?)).map(|()| set)
    }

    /// How the set counts.
    pub fn options(&self) -> Options {
        self.options
    }

    /// Changes how the set counts. Turning multiplexing off is a [`ErrorKind::Conflict`] if the
    /// events do not fit without it.
    pub fn set_options(&mut self, options: Options) -> Result<()> {
        self.arrange(self.members.clone(), options)
    }

    /// The events, in the order of their values.
    pub fn events(&self) -> impl ExactSizeIterator<Item = Event> {
        self.members.iter().map(|member| member.event)
    }

    /// How many events the set has.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Whether the set has no events.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// Adds an event, if it can be counted beside the others.
    pub fn add(&mut self, event: Event) -> Result<()> {
        self.add_under(&[event], self.options)
    }

    /// Adds events and changes the options, in one step.
    pub(crate) fn add_under(&mut self, events: &[Event], options: Options) -> Result<()> {
        self.extend(events, options).map_err(|error| match events {
            [event] if !error.text().contains(event.name()) => error.about(event.name()),
            _ => error,
        })
    }

    /// Adds all of `events`, or none.
    pub fn add_all(&mut self, events: &[Event]) -> Result<()> {
        self.extend(events, self.options)
    }

    fn extend(&mut self, events: &[Event], options: Options) -> Result<()> {
        if self.len() + events.len() > EVENT_LIMIT {
            let text = format!("a set holds at most {EVENT_LIMIT} events; use several sets");
            return Err(Error::new(ErrorKind::Conflict, text));
        }
        let mut members = self.members.clone();
        for &event in events {
            event.component().enabled()?;
            if members.iter().any(|member| member.event == event) {
                let text = format!("{} is in the set already; add it only once", event.name());
                return Err(Error::new(ErrorKind::Conflict, text));
            }
            members.push(Member { event, period: 0 });
        }
        self.arrange(members, options)
    }

    /// Removes an event. Those after it move up by one.
    pub fn remove(&mut self, event: Event) -> Result<()> {
        let mut members = self.members.clone();
        members.remove(self.position(event)?);
        self.arrange(members, self.options)
    }

    /// Where `event`'s value is among the set's.
    pub fn position(&self, event: Event) -> Result<usize> {
        self.events().position(|other| other == event).ok_or_else(|| {
            Error::new(ErrorKind::Invalid, format!("{} is not in the set", event.name()))
        })
    }

    /// Whether the set is counting. In a forked child, the parent's sets are not.
    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.counting.as_ref().is_some_and(|counting| counting.phase.is_running())
    }

    /// Zeroes the counts and starts counting.
    #[inline]
    pub fn start(&mut self) -> Result<()> {
        if !self.is_ready()? {
            self.make_ready()?;
        }
        self.begin_start()?;
        Ok(self.finish_start()?)
    }

    /// False if counters must be opened before a start: for another thread, after a fork, or to see
    /// whether they fit beside another set's.
    #[inline(always)]
    pub(crate) fn is_ready(&self) -> StaticResult<bool> {
        let counting = self.counting()?;
        let is_ready = counting.suits_caller() && !counting.has_rival();
        if counting.phase.is_running() { Err(&faults::RUNNING) } else { Ok(is_ready) }
    }

    /// Most of the start of a set that [is ready](Self::is_ready), or has just been made so.
    #[inline(always)]
    pub(crate) fn begin_start(&self) -> StaticResult {
        self.counting()?.begin_start()
    }

    /// The rest, after which the caller should return in as few instructions as it can.
    #[inline(always)]
    pub(crate) fn finish_start(&self) -> StaticResult {
        self.counting()?.release_brake()
    }

    /// Stops counting, and keeps the counts for reading. The set is stopped even if this fails;
    /// [`ErrorKind::Lost`] means that some event could not be counted.
    #[inline(always)]
    pub fn stop(&self) -> StaticResult {
        if self.is_running() {
            self.begin_stop();
        }
        self.finish_stop()
    }

    /// The first step of a stop, which the caller should reach in as few instructions as it can. After a
    /// fork, [`Self::close_inherited`] must come first.
    #[inline(always)]
    pub(crate) fn begin_stop(&self) {
        self.counting.iter().for_each(|counting| counting.apply_brake());
    }

    #[inline(always)]
    pub(crate) fn finish_stop(&self) -> StaticResult {
        self.counting.as_ref().ok_or(&faults::NOT_RUNNING)?.finish_stop()
    }

    /// Zeroes the counts.
    #[inline(always)]
    pub fn reset(&self) -> StaticResult {
        self.counting.as_deref().map_or(Ok(()), Counting::reset)
    }

    /// Writes each event's value since the start or the last reset, as PAPI does: a share is the bits
    /// of an `f64`, and an event that had no turn is 0. [`Self::readings`] has types.
    #[inline(always)]
    pub fn read(&self, values: &mut [i64]) -> StaticResult {
        let values = self.room(values)?;
        self.counting.as_ref().map_or(Ok(()), |counting| counting.read(values))
    }

    /// As [`Self::read`] in the fewest instructions, where the set is simple enough. `values` is given
    /// the number of events. After a fork, [`Self::close_inherited`] must come first.
    #[cfg(feature = "capi")]
    #[inline(always)]
    pub(crate) fn read_express<'a>(
        &self,
        values: impl FnOnce(usize) -> &'a mut [i64],
    ) -> Option<StaticResult> {
        self.counting.as_ref()?.read_express(values)
    }

    /// As [`Self::read_express`], with no system call.
    #[cfg(feature = "capi")]
    #[inline(always)]
    pub(crate) fn read_directly<'a>(
        &self,
        values: impl FnOnce(usize) -> &'a mut [i64],
    ) -> Option<()> {
        self.counting.as_ref()?.read_directly(values)
    }

    /// As [`Self::read_express`], for a set of several groups, turns or formulas.
    #[cfg(feature = "capi")]
    #[inline(always)]
    pub(crate) fn read_ledger<'a>(
        &self,
        values: impl FnOnce(usize) -> &'a mut [i64],
    ) -> Option<StaticResult> {
        self.counting.as_ref()?.read_ledger(values)
    }

    /// Adds each event's value to `values` and resets, with no gap between the two.
    #[inline(always)]
    pub fn accumulate(&self, values: &mut [i64]) -> StaticResult {
        let values = self.room(values)?;
        self.counting.as_ref().map_or(Ok(()), |counting| counting.accumulate(values))
    }

    /// Writes the coverage of the values that were last read: see [`Reading::coverage`].
    pub fn coverage(&self, coverage: &mut [f64]) -> StaticResult {
        let coverage = self.room(coverage)?;
        self.counting.iter().for_each(|counting| counting.coverage(coverage));
        Ok(())
    }

    /// Each event's result since the start or the last reset.
    pub fn readings(&self) -> Result<Vec<Reading>> {
        self.measure(Entry::Read)
    }

    /// As [`Self::readings`], and resets, with no gap between the two.
    pub fn take_readings(&self) -> Result<Vec<Reading>> {
        self.measure(Entry::ReadAndReset)
    }

    fn measure(&self, entry: Entry) -> Result<Vec<Reading>> {
        let Some(counting) = &self.counting else { return Ok(vec![]) };
        let outcomes = counting.wiring.demands().zip(counting.measure(entry)?);
        Ok(outcomes.map(|(one, value)| Reading::new(one.member.event, value)).collect())
    }

    /// Writes the kernel's raw totals, [`Evaluator::words`] of them, which no reset affects. This is
    /// the way to measure intervals that nest or overlap.
    #[inline(always)]
    pub fn snapshot(&self, words: &mut [u64]) -> StaticResult {
        self.counting()?.snapshot(words)
    }

    /// What makes sense of the snapshots taken until the set is next changed or started.
    pub fn evaluator(&self) -> StaticResult<Evaluator> {
        Ok(Evaluator(Arc::clone(&self.counting()?.wiring)))
    }

    #[inline(always)]
    fn counting(&self) -> StaticResult<&Counting> {
        self.counting.as_deref().ok_or(&faults::EMPTY)
    }

    #[inline(always)]
    fn room<'a, T>(&self, values: &'a mut [T]) -> StaticResult<&'a mut [T]> {
        values.get_mut(..self.len()).ok_or(&faults::TOO_FEW_VALUES)
    }
}

/// What only the C interface needs.
#[cfg_attr(not(feature = "capi"), expect(dead_code))]
impl EventSet {
    /// Has the kernel signal the counted thread after each `period` counts of `event`; 0 for never.
    pub(crate) fn set_period(&mut self, event: Event, period: u64) -> Result<()> {
        let mut members = self.members.clone();
        members[self.position(event)?].period = period;
        self.arrange(members, self.options)
    }

    /// The sampling side of each group.
    pub(crate) fn overflows(&self) -> impl Iterator<Item = &Overflows> {
        self.counting.iter().flat_map(|counting| counting.sources.groups()).map(Group::overflows)
    }

    /// Whether this counter is one that overflows for the event at `position`.
    pub(crate) fn overflows_by(&self, position: usize, site: Site, counter: Counter) -> bool {
        let demand = self.counting.as_ref().and_then(|one| one.wiring.demands().nth(position));
        demand.is_some_and(|demand| demand.samplers().any(|one| one == (site, counter)))
    }

    /// In a forked child, closes the descriptors of the parent's counters.
    pub(crate) fn close_inherited(&mut self) {
        let inherited =
            self.counting.iter_mut().filter(|one| !one.sources.owner.is_in_this_process());
        inherited.for_each(|counting| counting.close_inherited());
    }
}

impl Drop for EventSet {
    fn drop(&mut self) {
        // Closing a descriptor is a cancellation point.
        if let Some(counting) = self.counting.take() {
            let _no_fork = fork_guard::enter();
            drop(counting);
        }
    }
}
