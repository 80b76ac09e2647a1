//! Start, read, accumulate, reset and stop. None allocates, locks or uses a thread-local, and each
//! may be interrupted by a signal handler that calls another.
//!
//! The kernel's counts are never reset: we keep baselines. A stopped set is read like a running one,
//! from its words as they were frozen.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};

use super::ledger::{Entry, Ledger};
use super::plain::Plain;
use super::plan::{Duty, Setting};
use super::source::{Source, Sources};
use super::wiring::{Measured, Wiring};
use super::{Target, faults};
use crate::error::Quick;
use crate::events::Recipe;
use crate::perf::{Group, Site};
use crate::sys::perf_event::Buffer;

const STOPPED: u8 = 0;
const RUNNING: u8 = 1;
const STARTING: u8 = 2;
const STOPPING: u8 = 3;
/// Stopped, with no final counts.
const SPOILED: u8 = 4;

/// The longest that the kernel leaves one group on the counters by default.
const LONGEST_TURN_NS: u64 = 10_000_000;

#[derive(Debug)]
enum Tally {
    Plain(Plain),
    Ledger(Ledger),
}

/// A set's open groups and baselines.
#[derive(Debug)]
pub struct Counting {
    phase: AtomicU8,
    pub sources: Sources,
    tally: Tally,
    pub wiring: Arc<Wiring>,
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

impl Counting {
    pub fn new(sources: Sources, wiring: Wiring, setting: &Setting) -> Self {
        let events = wiring.demands().len();
        let options = &setting.options;
        let competes = sources.groups().any(competes);
        Self {
            phase: AtomicU8::new(STOPPED),
            tally: match wiring.is_plain() {
                true => Tally::Plain(Plain::new(events)),
                false => Tally::Ledger(Ledger::new(wiring.words(), events)),
            },
            sources,
            wiring: Arc::new(wiring),
            unfrozen: AtomicBool::new(true),
            stale: AtomicBool::new(competes && !setting.tries),
            follows_starter: options.target == Target::ThisThread,
            competes,
            inherits: options.inherits(),
            from_exec: options.from_exec,
        }
    }

    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.phase.load(Acquire) == RUNNING && self.sources.owner.is_in_this_process()
    }

    /// Whether these groups count what the calling thread would mean by starting the set.
    #[inline(always)]
    pub fn suits_caller(&self) -> bool {
        let owner = &self.sources.owner;
        if self.follows_starter { owner.is_current() } else { owner.is_in_this_process() }
    }

    #[inline(always)]
    pub fn is_stale(&self) -> bool {
        self.stale.load(Relaxed)
    }

    /// Whether another set of this thread holds hardware counters that this one may need.
    #[inline(always)]
    pub fn has_rival(&self) -> bool {
        self.competes && self.sources.owner.hardware_sets.load(Relaxed) != 0
    }

    /// Notes that the groups have been run by other means than [`Self::start`].
    pub fn disturb(&self) {
        self.unfrozen.store(true, Relaxed);
    }

    /// Whether a read goes to the kernel, rather than to the frozen words.
    #[inline(always)]
    fn is_live(&self) -> Quick<bool> {
        if !self.sources.owner.is_in_this_process() {
            return Err(&faults::NOT_RUNNING);
        }
        match self.phase.load(Acquire) {
            RUNNING | STOPPING => Ok(true),
            SPOILED => Err(&faults::LOST),
            _ => Ok(false),
        }
    }

    #[inline(always)]
    pub fn start(&self) -> Quick {
        let is_stopped = |phase| matches!(phase, STOPPED | SPOILED).then_some(STARTING);
        let before =
            self.phase.fetch_update(Acquire, Relaxed, is_stopped).map_err(|_| &faults::RUNNING)?;
        if let Err(error) = self.take_baseline() {
            self.stale.store(true, Relaxed);
            self.phase.store(before, Release);
            return Err(error);
        }
        if self.competes {
            self.sources.owner.hardware_sets.fetch_add(1, Relaxed);
        }
        self.phase.store(RUNNING, Release);
        for source in &self.sources.all {
            let waits =
                self.from_exec && source.group.as_ref().is_some_and(|one| one.mode().from_exec);
            if !source.stays_on() && !waits {
                source.switch_on().inspect_err(|_| self.abandon_start())?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn take_baseline(&self) -> Quick {
        let unfrozen = self.unfrozen.load(Relaxed);
        if unfrozen {
            self.prepare_first_start()?;
        }
        let has_moved = |source: &Source| unfrozen || self.inherits || source.stays_on();
        self.sources.visit(has_moved, |source, words| {
            self.sources.freeze(source, words);
            if let Tally::Plain(plain) = &self.tally {
                plain.reset(words);
            }
            Ok(())
        })?;
        self.unfrozen.store(false, Relaxed);
        match &self.tally {
            Tally::Plain(_) => Ok(()),
            Tally::Ledger(ledger) => self.enter(ledger, Entry::Reset, &mut |_, _, _| ()),
        }
    }

    #[inline(never)]
    fn prepare_first_start(&self) -> Quick {
        // A rehearsal, so that the page faults of running our own code and writing each page of the
        // ledger for the first time come before the baseline.
        if let Tally::Ledger(ledger) = &self.tally {
            for entry in [Entry::Reset, Entry::Read, Entry::ReadAndReset] {
                self.enter(ledger, entry, &mut |_, _, _| ())?;
            }
        }
        let is_off = |source: &&Source| source.group.as_ref().is_some_and(|group| !group.is_on());
        let sources = self.sources.all.iter().filter(|source| source.stays_on());
        sources.filter(is_off).try_for_each(Source::switch_on)
    }

    #[cold]
    fn abandon_start(&self) {
        // The start's own error is the one to report.
        let _ = self.stop();
        self.stale.store(true, Relaxed);
    }

    /// Always leaves the set stopped, if it was running.
    #[inline(always)]
    pub fn stop(&self) -> Quick {
        if !self.sources.owner.is_in_this_process()
            || self.phase.compare_exchange(RUNNING, STOPPING, Acquire, Relaxed).is_err()
        {
            return Err(&faults::NOT_RUNNING);
        }
        let mut outcome = Ok(());
        for source in self.sources.all.iter().rev().filter(|source| !source.stays_on()) {
            outcome = source.switch_off().and(outcome);
        }
        if self.competes {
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
        if outcome.is_err() || starved || self.from_exec {
            self.stale.store(true, Relaxed);
        }
        self.phase.store(if outcome.is_ok() { STOPPED } else { SPOILED }, Release);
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

    /// The words of a plain set's only group.
    #[inline(always)]
    fn only_words<'a>(&self, buffer: &'a mut Buffer) -> Quick<&'a mut [u64]> {
        let source = self.sources.all.first().ok_or(&faults::EMPTY)?;
        self.sources.words(source, self.is_live()?, buffer)
    }

    #[inline(always)]
    fn enter(
        &self,
        ledger: &Ledger,
        entry: Entry,
        give: &mut dyn FnMut(usize, &Recipe, Measured),
    ) -> Quick {
        ledger.enter(entry, &self.wiring, &self.sources, &|| self.is_live(), give)
    }

    #[inline(always)]
    pub fn read(&self, values: &mut [i64]) -> Quick {
        match &self.tally {
            Tally::Plain(plain) => plain.read(self.only_words(&mut Buffer::new())?, values),
            Tally::Ledger(ledger) => self.deliver(ledger, Entry::Read, values),
        }
    }

    #[inline(always)]
    pub fn accumulate(&self, values: &mut [i64]) -> Quick {
        match &self.tally {
            Tally::Plain(plain) => plain.accumulate(self.only_words(&mut Buffer::new())?, values),
            Tally::Ledger(ledger) => self.deliver(ledger, Entry::ReadAndReset, values),
        }
    }

    #[inline(never)]
    fn deliver(&self, ledger: &Ledger, entry: Entry, values: &mut [i64]) -> Quick {
        self.enter(ledger, entry, &mut |event, recipe, Measured { bits, .. }| {
            let real = |bits: i64| f64::from_bits(bits as u64);
            if let Some(value) = values.get_mut(event) {
                *value = match (entry, recipe) {
                    (Entry::Read, _) => bits,
                    (_, Recipe::Share(_)) => (real(*value) + real(bits)).to_bits() as i64,
                    _ => value.wrapping_add(bits),
                };
            }
        })
    }

    #[inline(always)]
    pub fn reset(&self) -> Quick {
        if self.is_live().is_err() {
            // There is nothing left to zero, so reads may work again.
            let _ = self.phase.compare_exchange(SPOILED, STOPPED, Relaxed, Relaxed);
            if self.is_live().is_err() {
                return Ok(());
            }
        }
        match &self.tally {
            Tally::Plain(plain) => {
                self.only_words(&mut Buffer::new()).map(|words| plain.reset(words))
            }
            Tally::Ledger(ledger) => self.deliver(ledger, Entry::Reset, &mut []),
        }
    }

    /// Each event's outcome. This allocates.
    pub fn measure(&self, entry: Entry) -> Quick<Vec<Measured>> {
        let mut values = vec![0; self.wiring.demands().len()];
        match (&self.tally, entry) {
            (Tally::Ledger(ledger), _) => {
                let mut all = Vec::with_capacity(values.len());
                self.enter(ledger, entry, &mut |_, _, measured| all.push(measured))?;
                return Ok(all);
            }
            (Tally::Plain(_), Entry::Read) => self.read(&mut values)?,
            (Tally::Plain(_), _) => self.accumulate(&mut values)?,
        }
        Ok(values.into_iter().map(|bits| Measured { bits, coverage: 1.0 }).collect())
    }

    pub fn coverage(&self, coverage: &mut [f64]) {
        match &self.tally {
            Tally::Plain(_) => coverage.fill(1.0),
            Tally::Ledger(ledger) => {
                coverage.iter_mut().zip(ledger.coverage()).for_each(|(to, from)| *to = from)
            }
        }
    }

    #[inline(always)]
    pub fn snapshot(&self, snapshot: &mut [u64]) -> Quick {
        let live = self.is_live()?;
        self.sources.visit(
            |_| live,
            |source, words| {
                let room = snapshot.get_mut(source.words.clone()).ok_or(&faults::TOO_FEW_VALUES)?;
                room.iter_mut().zip(words).for_each(|(to, from)| *to = *from);
                Ok(())
            },
        )
    }
}

impl Drop for Counting {
    fn drop(&mut self) {
        // Closing is not enough: a forked child may keep the descriptors, and so the counters, alive.
        if self.is_running() {
            let _ = self.stop();
        }
    }
}

/// Whether `group` uses the calling thread's hardware counters wherever the thread runs.
pub fn competes(group: &Group) -> bool {
    group.site().unit.is_core() && group.site() == Site::here(group.site().unit)
}
