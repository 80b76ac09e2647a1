//! One thread's counters and clocks. The counters run on between regions; a region is the difference
//! of two marks.

use std::sync::Arc;

use super::journal::Lap;
use super::shared::Shared;
use crate::machine::clock;
use crate::{Domain, Error, ErrorKind, Evaluator, EventSet, Result};

/// What the C interface does when a thread's counters are about to start.
pub struct Host {
    /// Gets ready, and says which privilege levels to count.
    pub prepare: fn() -> Domain,
    /// Frees the counters that it can, as the regions' do not fit beside them.
    pub give_way: fn(),
    /// Makes a call as the program will, so that a rehearsal maps the same code.
    pub call: fn(&str, Step),
}

#[derive(Clone, Copy)]
pub enum Step {
    Begin,
    Read,
    End,
}

/// The counters and clocks at one moment.
#[derive(Debug, Default)]
pub struct Mark {
    pub cycles: u64,
    pub nsec: u64,
    pub words: Vec<u64>,
    /// Which unbroken stretch of counting the words are from; `None` if there are no words.
    stretch: Option<u64>,
}

/// What the calls of a recursive region have taken, which the call around them must leave out.
#[derive(Debug, Default)]
pub struct Recursion {
    pub has_happened: bool,
    cycles: u64,
    nsec: u64,
    pub words: Vec<u64>,
}

#[derive(Debug, Default)]
pub struct Meter {
    /// Shared by all threads if it counts the whole process.
    set: Option<Arc<EventSet>>,
    /// That of the latest stretch.
    evaluator: Option<Evaluator>,
    stretch: Option<u64>,
    stretches: u64,
    /// Whether `start` has done all it can. With no events, that is nothing.
    pub is_started: bool,
    /// Why the last stretch ended, or the next could not begin.
    pub trouble: Option<Error>,
    failed_starts: u64,
    /// What our own housekeeping has counted, which marks leave out.
    own: Vec<u64>,
    has_own: bool,
    hides_own: bool,
    /// The first words of the stretch, if an event is instant.
    origin: Vec<u64>,
    /// The clocks and counters at the latest [`Self::look`], until [`Self::measure`] makes them a lap.
    latest: Lap<'static>,
    latest_stretch: Option<u64>,
    scratch: Vec<u64>,
}

impl Meter {
    #[inline]
    pub fn words(&self) -> usize {
        self.own.len()
    }

    /// Starts counting, and returns what makes sense of the laps if it now counts.
    pub fn start(&mut self, shared: &Shared, host: &Host) -> Option<Evaluator> {
        // Counters in use are asked for every time, but a failure that may be costly ever more rarely.
        let is_busy = self.trouble.as_ref().is_some_and(|why| why.kind() == ErrorKind::Running);
        self.failed_starts += 1;
        if !is_busy && !self.failed_starts.is_power_of_two() {
            return None;
        }
        let domain = (host.prepare)();
        let mut started = self.try_start(shared, domain);
        if started.as_ref().is_err_and(|why| why.kind() == ErrorKind::Running) {
            (host.give_way)();
            started = self.try_start(shared, domain);
        }
        self.trouble = started.as_ref().err().cloned();
        let evaluator = started.ok()?;
        (self.is_started, self.failed_starts) = (true, 0);
        evaluator
    }

    fn try_start(&mut self, shared: &Shared, domain: Domain) -> Result<Option<Evaluator>> {
        shared.start_counting(&mut self.set, domain)?;
        let Some(set) = &self.set else { return Ok(None) };
        let evaluator = set.evaluator()?;
        let columns = shared.columns();
        let words = evaluator.words();
        let instant_words = if columns.iter().any(|one| one.is_instant) { words } else { 0 };
        // Written out, as `vec![0; n]` may leave the pages unmapped.
        let zeros = |words: usize| std::iter::repeat_n(0, words).collect::<Vec<u64>>();
        (self.own, self.has_own, self.scratch) = (zeros(words), false, zeros(words));
        (self.latest.interval, self.latest.so_far) =
            (zeros(words).into(), zeros(instant_words).into());
        self.origin = zeros(instant_words);
        if instant_words > 0 {
            set.snapshot(&mut self.origin)?;
            evaluator.make_origin(&mut self.origin);
        }
        // Where others' work is counted too, hiding ours would hide theirs.
        self.hides_own = !shared.is_whole && !columns.iter().any(|one| one.event.is_node_wide());
        self.stretches += 1;
        self.stretch = Some(self.stretches);
        Ok(Some(self.evaluator.insert(evaluator).clone()))
    }

    /// Ends the stretch, and keeps the counters open if they are the thread's own.
    pub fn stop(&mut self, shared: &Shared) {
        let kept = self.set.take().filter(|_| !shared.is_whole);
        // An event that never had a turn shows as such in each region.
        let _ = kept.as_ref().map(|set| set.stop());
        self.close(Error::new(
            ErrorKind::NotRunning,
            "counting was stopped inside it, by PAPI_hl_stop or to make room for a rate call",
        ));
        self.set = kept;
    }

    /// Ends the stretch, and closes the counters.
    pub fn close(&mut self, why: Error) {
        (self.set, self.stretch, self.is_started) = (None, None, false);
        self.trouble = Some(why);
    }

    #[inline(always)]
    fn snapshot(&mut self, words: &mut [u64]) -> Option<u64> {
        let (set, stretch) = self.set.as_ref().zip(self.stretch)?;
        if let Err(why) = set.snapshot(words) {
            self.close(why.clone());
            return None;
        }
        if self.has_own {
            self.evaluator.as_ref()?.subtract(words, &self.own);
        }
        Some(stretch)
    }

    /// Marks a beginning. The clocks are read outside the counters here and in [`Self::look`], so that
    /// no region has more CPU time than real time.
    #[inline(always)]
    pub fn mark(&mut self, mark: &mut Mark) {
        (mark.nsec, mark.cycles) = (clock::real_nsec(), clock::real_cycles());
        mark.stretch = self.snapshot(&mut mark.words);
    }

    /// Marks the end of the next lap.
    #[inline(always)]
    pub fn look(&mut self) {
        let mut words = std::mem::take(&mut self.latest.interval).into_owned();
        self.latest_stretch = self.snapshot(&mut words);
        (self.latest.cycles, self.latest.nsec) = (clock::real_cycles(), clock::real_nsec());
        self.latest.interval = words.into();
    }

    /// Turns the latest look into the [lap](Self::lap) since `begun`. False if the counters did not
    /// run without a break, so that only its times are right.
    #[inline]
    pub fn measure(&mut self, begun: &Mark) -> bool {
        let lap = &mut self.latest;
        // The cycle counters of two CPUs may disagree a little.
        (lap.cycles, lap.nsec) =
            (lap.cycles.saturating_sub(begun.cycles), lap.nsec.saturating_sub(begun.nsec));
        let is_counted = self.latest_stretch.is_some() && self.latest_stretch == begun.stretch;
        let Some(evaluator) = self.evaluator.as_ref().filter(|_| is_counted) else { return false };
        if !self.origin.is_empty() {
            lap.so_far.to_mut().copy_from_slice(&lap.interval);
            evaluator.subtract(lap.so_far.to_mut(), &self.origin);
        }
        evaluator.subtract(lap.interval.to_mut(), &begun.words);
        true
    }

    #[inline]
    pub fn lap(&self) -> &Lap<'static> {
        &self.latest
    }

    /// Adds the lap to what an `outer` call of the same region is to leave out.
    pub fn add_to(&self, outer: &mut Recursion) {
        if !std::mem::replace(&mut outer.has_happened, true) {
            (outer.cycles, outer.nsec) = (0, 0);
            outer.words.fill(0);
        }
        (outer.cycles, outer.nsec) =
            (outer.cycles + self.latest.cycles, outer.nsec + self.latest.nsec);
        self.evaluator
            .iter()
            .for_each(|evaluator| evaluator.add(&mut outer.words, &self.latest.interval));
    }

    /// Takes the `inner` calls of the same region out of the lap.
    pub fn leave_out(&mut self, inner: &Recursion) {
        let lap = &mut self.latest;
        (lap.cycles, lap.nsec) =
            (lap.cycles.saturating_sub(inner.cycles), lap.nsec.saturating_sub(inner.nsec));
        self.evaluator
            .iter()
            .for_each(|evaluator| evaluator.subtract(lap.interval.to_mut(), &inner.words));
    }

    /// Spares later marks the subtraction of the housekeeping so far. No region may be open.
    #[inline]
    pub fn forget_own(&mut self) {
        // An instant event goes on from the start of counting.
        self.has_own &= !self.origin.is_empty();
    }

    /// Does housekeeping, such as allocating, and keeps it out of the counts of open regions.
    #[cold]
    pub fn aside<T>(&mut self, housekeeping: impl FnOnce() -> T) -> T {
        if !self.hides_own {
            return housekeeping();
        }
        let mut words = std::mem::take(&mut self.scratch);
        let began = self.snapshot(&mut words);
        // Marks must go on from this one, so the new `own` is the next raw snapshot less it.
        self.own.copy_from_slice(&words);
        self.has_own = true;
        let result = housekeeping();
        if began.and_then(|_| self.snapshot(&mut words)).is_some() {
            self.own.copy_from_slice(&words);
        }
        self.scratch = words;
        result
    }
}
