//! The calls that count. None allocates, locks or uses a thread-local, and each may be interrupted by a
//! signal handler that makes another.
//!
//! What runs between two reads, or between a start and a stop, is counted as the caller's. So those
//! few steps are inlined into the entry points.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

mod ledger;
mod sources;
mod state;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub use ledger::Call;
pub use sources::{OpenDevice, OpenGroup, Sources};
pub use state::State;

use super::plan::Setting;
use super::{Layout, Totals, errors};
use crate::StaticResult;
use crate::perf::Unread;
use crate::sync::fork_guard;
use crate::sync::pages::Pages;
use ledger::Ledger;
use state::AtomicState;

/// A set's open groups and devices, with their baselines.
#[derive(Debug)]
pub struct Counters {
    pub(super) state: AtomicState,
    pub sources: Sources,
    pub layout: Arc<Layout>,
    ledger: Pages<Ledger>,
    /// The words at the last stop. A stopped set is read like a running one, from these.
    frozen: Box<[AtomicU64]>,
    /// What they were planned for.
    pub(super) setting: Setting,
    /// Whether they take hardware counters from the other sets of the thread that opened them.
    pub(super) compete: bool,
    /// Whether the groups of several counters that take turns should be tried again before a start.
    pub(super) doubts_teams: AtomicBool,
}

impl Counters {
    pub(super) fn new(sources: Sources, layout: Layout, setting: Setting) -> Self {
        let compete = sources.groups().any(|group| group.site.is_own_core());
        let is_untried = compete && !setting.tries;
        Self {
            state: AtomicState::new(if is_untried { State::Stale } else { State::Stopped }),
            sources,
            ledger: Pages::new(|| Ledger::new(&layout), layout.room),
            frozen: (0..layout.words).map(|_| AtomicU64::new(0)).collect(),
            layout: Arc::new(layout),
            setting,
            compete,
            doubts_teams: AtomicBool::new(false),
        }
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.state.is(State::Running)
    }

    pub(super) fn is_inherited(&self) -> bool {
        self.state.get() == State::Inherited
    }

    /// Takes the baselines, and switches the groups on.
    ///
    /// The words of the last stop would not do as baselines: the program may have switched the groups
    /// on since, with `prctl`.
    #[inline(always)]
    pub fn start(&self) -> StaticResult {
        if !self.state.step(State::Stopped, State::Starting) {
            return Err(&errors::RUNNING);
        }
        let started = self.sources.start_before_baseline();
        let outcome = started.and_then(|()| self.totals(Call::Start, |_| ()));
        self.sources.owner.hardware_sets.fetch_add(self.compete.into(), Relaxed);
        // The set is running before the groups are, so that their first overflow finds it so.
        self.state.set(if outcome.is_ok() { State::Running } else { State::Stopping });
        if let Err(error) = outcome.and_then(|()| self.sources.start_after_baseline()) {
            if outcome.is_err() || self.state.step(State::Running, State::Stopping) {
                let _ = self.finish_stop(self.sources.stop_groups().and(Err(error)));
            }
            return Err(error);
        }
        // A signal handler that has stopped the set meanwhile came too soon to switch these off.
        if self.is_running() { Ok(()) } else { self.sources.stop_groups() }
    }

    /// Switches the groups off, and keeps their counts. The set is stopped even if this fails.
    #[inline(always)]
    pub fn stop(&self) -> StaticResult {
        if !self.state.step(State::Running, State::Stopping) {
            return Err(&errors::NOT_RUNNING);
        }
        self.finish_stop(self.sources.stop_groups())
    }

    /// Keeps the counts of groups that have been `stopped`, and ends the state `Stopping`.
    #[inline(never)]
    fn finish_stop(&self, stopped: StaticResult) -> StaticResult {
        let outcome = stopped.and(self.freeze());
        // An exec switches a group on only once.
        let is_spent = self.sources.groups().any(|group| group.mode.from_exec);
        self.state.set(match outcome {
            Err(_) => State::Failed,
            Ok(()) if is_spent => State::Stale,
            Ok(()) => State::Stopped,
        });
        outcome
    }

    fn freeze(&self) -> StaticResult {
        self.sources.owner.hardware_sets.fetch_sub(self.compete.into(), Relaxed);
        let frozen = self.ledger.spare().ok_or(&errors::BUSY).and_then(|mut spare| {
            self.sources.read(Call::Stop, &mut spare.words)?;
            self.frozen.iter().zip(&**spare.words).for_each(|(to, &word)| to.store(word, Relaxed));
            if self.layout.rotates() { self.require_way_in(&spare.words) } else { Ok(()) }
        });
        frozen.and(self.sources.stop_devices())
    }

    /// A group that was shut out for the last part of a run has the same times as one that shared the
    /// counters all along, so at the stop each must show that it can still get on.
    fn require_way_in(&self, words: &[u64]) -> StaticResult {
        let has_gaps =
            self.ledger.inspect(|ledger| self.layout.has_long_gaps(words, &ledger.marks));
        if has_gaps && self.sources.any_is_shut_out() { Err(&errors::SHUT_OUT) } else { Ok(()) }
    }

    /// Writes the raw words, which no reset affects: the kernel's, or those at the last stop.
    #[inline]
    pub fn snapshot(&self, words: &mut [u64]) -> StaticResult {
        let words = words.get_mut(..self.frozen.len()).ok_or(&errors::TOO_FEW_VALUES)?;
        self.raw_words(Call::Read, words)
    }

    #[inline(always)]
    fn raw_words(&self, call: Call, words: &mut [u64]) -> StaticResult {
        match self.is_running() || call == Call::Start {
            true => self.sources.read(call, words),
            false => self.words_unless_running(call, words),
        }
    }

    #[inline(never)]
    fn words_unless_running(&self, call: Call, words: &mut [u64]) -> StaticResult {
        match self.state.get() {
            State::Running | State::Stopping => self.sources.read(call, words),
            State::Stopped | State::Stale => {
                words.iter_mut().zip(&self.frozen).for_each(|(to, word)| *to = word.load(Relaxed));
                if call.delivers() { self.sources.read_devices(true, words) } else { Ok(()) }
            }
            State::Starting => Err(&errors::BUSY),
            State::Failed => Err(&errors::NO_COUNTS),
            State::Inherited => Err(&errors::NOT_RUNNING),
        }
    }

    /// Writes the words since the last reset, for a layout that has no history. None can be starved.
    #[inline(never)]
    pub fn read_words(&self, words: &mut [u64]) -> StaticResult {
        self.ledger.inspect(|ledger| {
            self.raw_words(Call::Read, words)?;
            self.layout.since_reset(words, &ledger.marks);
            self.layout.finish(words, &[]).map(drop)
        })
    }

    /// As [`Self::read_words`], for a [single group](Sources::is_single). While that runs, its counts need
    /// only their baselines subtracted, which is done in passing.
    #[inline(always)]
    pub fn read_single(&self, counts: &mut [u64]) -> StaticResult {
        if let Some(group) = self.sources.groups().next().filter(|_| self.is_running())
            && let (version, ledger) = self.ledger.current()
            && let Some(marks) = ledger.marks.get(..counts.len())
        {
            let baselines = marks.iter().map(|mark| mark.load(Relaxed));
            match group.read_less(&self.sources.owner, baselines, counts) {
                Ok(_) if self.ledger.is_still(version) => return Ok(()),
                Ok(_) | Err(Unread::Busy) => {}
                Err(unread) => return Err(unread.into()),
            }
        }
        seldom();
        self.read_words(counts)
    }

    /// Makes `call`, and gives the totals that it found to `take`.
    pub fn totals<R>(&self, call: Call, take: impl FnOnce(Totals) -> R) -> StaticResult<R> {
        let mut spare = self.ledger.spare().ok_or(&errors::BUSY)?;
        let is_starved = if call == Call::Read && !self.layout.has_history() {
            self.read_words(&mut spare.words).map(|()| false)?
        } else {
            self.ledger.replace(&mut spare, |old, next, words| {
                self.raw_words(call, words)?;
                next.follow(old, call, &self.layout, words)
            })?
        };
        if matches!(call, Call::Reset | Call::ReadAndReset) {
            self.sources.reset_devices()?;
        }
        Ok(take(Totals { layout: &self.layout, words: &spare.words, is_starved }))
    }

    /// Zeroes the counts. A forked child's copy has none.
    pub fn reset(&self) -> StaticResult {
        self.state.step(State::Failed, State::Stale);
        match self.state.get() {
            State::Inherited | State::Starting => Ok(()),
            _ => self.totals(Call::Reset, |_| ()),
        }
    }

    /// Sets the values of a set whose inputs are those of one device, in order.
    pub fn write(&self, values: &[u64]) -> StaticResult {
        match &self.sources.devices[..] {
            [only] if self.sources.groups.is_empty() && self.layout.is_one_to_one() => {
                only.counters.write(values)
            }
            _ => Err(&errors::UNWRITABLE),
        }
    }
}

/// Has the compiler keep the path that calls it out of the way of the others.
#[cold]
#[inline(never)]
fn seldom() {}

impl Drop for Counters {
    fn drop(&mut self) {
        // Closing a descriptor is a cancellation point.
        let _no_fork = fork_guard::enter();
        // Closing is not enough: a forked child may keep the descriptors, and so the counters, alive.
        let _ = self.stop();
        self.sources.groups = Box::default();
        let devices = std::mem::take(&mut self.sources.devices);
        if self.is_inherited() {
            // They are the parent's, and their libraries may not work in a child at all.
            std::mem::forget(devices);
        } else if !devices.is_empty() {
            fork_guard::outside(|| drop(devices));
        }
    }
}
