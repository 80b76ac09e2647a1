//! Start and stop, under the same rules as the calls in [`super::counting`].
//!
//! What runs between the last group's switching on and its switching off is counted as the caller's.
//! So those two steps, the brake, stand apart from all the rest.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::counting::Counting;
use super::ledger::Entry;
use super::phase::{SPOILED, STOPPED};
use super::plan::{Duty, Setting};
use super::source::{Source, Sources};
use super::{Target, faults};
use crate::error::StaticResult;
use crate::perf::{Group, Site};
use crate::sys::perf_event::{Leader, Shortcut};

/// The longest that the kernel leaves one group on the counters by default.
const LONGEST_TURN_NS: u64 = 10_000_000;

/// What start and stop need to know of a set.
#[derive(Debug)]
pub struct Switching {
    /// The last group, unless it stays on or something overflows.
    brake: Option<Leader>,
    /// That group, from when a start has switched it on until the stop.
    released: Shortcut,
    /// Whether it has been switched off, or is just about to be.
    is_braked: AtomicBool,
    /// The counters may have moved since they were frozen.
    unfrozen: AtomicBool,
    /// The groups must be opened again before they are started.
    stale: AtomicBool,
    follows_starter: bool,
    /// It takes hardware counters from the other sets of its thread.
    competes: bool,
    inherits: bool,
    from_exec: bool,
}

impl Switching {
    pub fn new(sources: &Sources, setting: &Setting) -> Self {
        let options = &setting.options;
        let competes = sources.groups().any(competes);
        // An overflow that is signalled as the brake goes on must find the set stopping.
        let has_brake =
            !options.from_exec && sources.groups().all(|group| group.overflows().is_empty());
        let last = sources.all.last().filter(|last| has_brake && !last.stays_on());
        Self {
            brake: last.and_then(|last| last.group.as_ref()).map(Group::leader),
            released: Shortcut::default(),
            is_braked: AtomicBool::new(false),
            unfrozen: AtomicBool::new(true),
            stale: AtomicBool::new(competes && !setting.tries),
            follows_starter: options.target == Target::ThisThread,
            competes,
            inherits: options.inherits(),
            from_exec: options.from_exec,
        }
    }
}

impl Counting {
    /// Whether these groups count what the calling thread would mean by starting the set, and can be
    /// trusted to.
    #[inline(always)]
    pub fn suits_caller(&self) -> bool {
        let (owner, switching) = (&self.sources.owner, &self.switching);
        let is_callers =
            if switching.follows_starter { owner.is_current() } else { owner.is_in_this_process() };
        is_callers && !switching.stale.load(Relaxed)
    }

    /// Whether another set of this thread holds hardware counters that this one may need.
    #[inline(always)]
    pub fn has_rival(&self) -> bool {
        self.switching.competes && self.sources.owner.hardware_sets.load(Relaxed) != 0
    }

    /// Notes that the groups may be run, or switched off, by a change to the set.
    pub fn disturb(&self) {
        self.switching.unfrozen.store(true, Relaxed);
    }

    /// Switches off what a failed stop may have left on, which would keep its successor off the counters.
    pub fn stop_strays(&self) {
        if self.switching.stale.load(Relaxed) && self.sources.owner.is_in_this_process() {
            self.switched(false).for_each(|source| _ = source.switch_off());
        }
    }

    /// The groups that start and stop switch, apart from the brake if `spares_last`.
    #[inline(always)]
    fn switched(&self, spares_last: bool) -> impl DoubleEndedIterator<Item = &Source> {
        let all = &self.sources.all[..];
        let all = all.split_last().filter(|_| spares_last).map_or(all, |(_, others)| others);
        all.iter().filter(|source| !source.stays_on())
    }

    /// All of a start but [`Self::release_brake`].
    #[inline(always)]
    pub fn begin_start(&self) -> StaticResult {
        let switching = &self.switching;
        if switching.unfrozen.load(Relaxed) {
            self.rehearse();
        }
        self.phase.begin_start()?;
        if let Err(error) = self.take_baseline() {
            switching.stale.store(true, Relaxed);
            self.phase.settle(SPOILED);
            return Err(error);
        }
        if switching.competes {
            self.sources.owner.hardware_sets.fetch_add(1, Relaxed);
        }
        switching.released.set(None);
        switching.is_braked.store(false, Relaxed);
        let only = self.sources.all.first().filter(|_| self.ledger.is_none());
        self.express.set(only.and_then(Source::bare_leader));
        self.phase.run();
        for source in self.switched(switching.brake.is_some()) {
            let waits_for_exec = source.group.as_ref().is_some_and(|group| group.mode().from_exec);
            if !waits_for_exec && source.switch_on().is_err() {
                return self.abandon_start();
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn release_brake(&self) -> StaticResult {
        match self.switching.brake {
            Some(brake) if brake.switch(true).is_err() => return self.abandon_start(),
            Some(brake) => self.switching.released.set(Some(brake)),
            None if !self.phase.is_running() => self.disturb(),
            None => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn take_baseline(&self) -> StaticResult {
        // A signal handler that stops the set in the middle of a start leaves groups on.
        let unfrozen =
            self.switching.unfrozen.load(Relaxed) || self.switching.released.get().is_some();
        if unfrozen {
            self.prepare_first_start()?;
        }
        let has_moved = |source: &Source| unfrozen || self.switching.inherits || source.stays_on();
        self.sources.visit(has_moved, |source, words| {
            self.sources.freeze(source, words);
            self.plain.reset(words);
            Ok(())
        })?;
        self.switching.unfrozen.store(false, Relaxed);
        self.ledger
            .as_ref()
            .map_or(Ok(()), |ledger| self.enter_as(true, ledger, Entry::Reset).map(drop))
    }

    /// Has the page faults of running our own code, and of writing each page of the ledger for the
    /// first time, come before the baseline.
    #[inline(never)]
    fn rehearse(&self) {
        if let Some(ledger) = self.ledger.as_ref().filter(|_| !self.phase.is_running()) {
            let _ = self.enter_as(false, ledger, Entry::Reset);
            let _ = self.enter_read(ledger, &mut []);
            let _ = self.enter_as(false, ledger, Entry::ReadAndReset);
        }
    }

    #[inline(never)]
    fn prepare_first_start(&self) -> StaticResult {
        let is_off = |source: &&Source| source.group.as_ref().is_some_and(|group| !group.is_on());
        let sources = self.sources.all.iter().filter(|source| source.stays_on());
        sources.filter(is_off).try_for_each(Source::switch_on)
    }

    #[cold]
    fn abandon_start(&self) -> StaticResult {
        // The start's own error is the one to report.
        let _ = self.finish_stop();
        self.switching.stale.store(true, Relaxed);
        self.phase.settle(SPOILED);
        Err(&faults::UNSWITCHABLE)
    }

    /// The first step of a stop. If it fails, [`Self::finish_stop`] tries again and reports it. It does
    /// not look out for forks.
    #[inline(always)]
    pub fn apply_brake(&self) {
        if let Some(brake) = self.switching.released.get() {
            // Before the call, since a handler that restarts the set runs just as the call returns.
            self.switching.is_braked.store(true, Relaxed);
            if !brake.switch_once(false) {
                self.switching.is_braked.store(false, Relaxed);
            }
        }
    }

    /// In a forked child, closes the descriptors of the parent's counters, and every way to them.
    pub fn close_inherited(&mut self) {
        self.express.set(None);
        self.switching.released.set(None);
        self.sources.all.iter_mut().for_each(|source| source.group = None);
    }

    /// Always leaves the set stopped, if it was running.
    #[inline(always)]
    pub fn finish_stop(&self) -> StaticResult {
        let switching = &self.switching;
        self.phase.begin_stop()?;
        self.express.set(None);
        switching.released.set(None);
        let mut outcome = Ok(());
        for source in self.switched(switching.is_braked.load(Relaxed)).rev() {
            outcome = source.switch_off().and(outcome);
        }
        if switching.competes {
            self.sources.owner.hardware_sets.fetch_sub(1, Relaxed);
        }
        let mut starved = false;
        let outcome = outcome.and(self.sources.visit(
            |_| true,
            |source, words| {
                starved |= source.duty == Duty::Rotates && self.never_ran(source, words);
                self.sources.freeze(source, words);
                Ok(())
            },
        ));
        // An exec switches a group on only once.
        if outcome.is_err() || starved || switching.from_exec {
            switching.stale.store(true, Relaxed);
        }
        self.phase.settle(if outcome.is_ok() { STOPPED } else { SPOILED });
        if starved { outcome.and(Err(&faults::NEVER_RAN)) } else { outcome }
    }

    /// Whether a group had no turn since the start, though there was time for all to have one.
    #[inline(never)]
    fn never_ran(&self, source: &Source, words: &[u64]) -> bool {
        let (&[enabled, running, ..], [enabled_then, running_then, ..]) =
            (words, self.sources.frozen(source))
        else {
            return false;
        };
        let site = |source: &Source| source.group.as_ref().map(Group::site);
        let rotation = || {
            let rivals = self.sources.all.iter().filter(|other| site(other) == site(source));
            (rivals.count() as u64 + 1) * LONGEST_TURN_NS
        };
        running == running_then.load(Relaxed)
            && enabled.saturating_sub(enabled_then.load(Relaxed)) > rotation()
    }
}

impl Drop for Counting {
    fn drop(&mut self) {
        // Closing is not enough: a forked child may keep the descriptors, and so the counters, alive.
        let _ = self.finish_stop();
    }
}

/// Whether `group` uses the calling thread's hardware counters wherever the thread runs.
pub fn competes(group: &Group) -> bool {
    group.site().unit.is_core() && group.site() == Site::here(group.site().unit)
}
