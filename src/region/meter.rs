//! One thread's counters and clocks. The counters run on between regions; a region is the difference
//! of two marks.

use std::sync::Arc;

use super::lap::{CYCLES, NSEC, Shape, TIMES_ONLY};
use super::shared::Shared;
use crate::sys::clock;
use crate::{Domain, Error, ErrorKind, EventSet, Result};

/// The interface through which the program makes its calls.
pub struct Host {
    /// Gets ready for a thread's counters to start, and says which privilege levels to count.
    pub prepare: fn() -> Domain,
    /// Frees the counters that it can, as the regions' do not fit beside them.
    pub give_way: fn(),
    /// These make a call as the program will, so that a rehearsal maps the same code.
    pub begin: fn(&str),
    pub read: fn(&str),
    pub end: fn(&str),
}

/// The real time of regions. All processes of a machine share this clock.
#[inline]
pub fn now_nsec() -> u64 {
    clock::nanoseconds(libc::CLOCK_MONOTONIC)
}

/// The clocks and counters at one moment.
#[derive(Debug, Default)]
pub struct Mark {
    pub words: Vec<u64>,
    /// Which unbroken stretch of counting had last begun.
    stretch: u64,
}

#[derive(Debug, Default)]
pub struct Meter {
    /// Shared by all threads if it counts the whole process.
    set: Option<Arc<EventSet>>,
    stretch: u64,
    /// That of the latest stretch.
    pub shape: Shape,
    /// Whether `start` has done all it can. With no events, that is nothing.
    pub is_started: bool,
    /// Why the last stretch ended, or the next could not begin.
    pub trouble: Option<Error>,
    failed_starts: u64,
    /// What our own housekeeping has counted, which marks leave out.
    own: Vec<u64>,
    has_own: bool,
    hides_own: bool,
    /// The first snapshot of the stretch, if an event is instant.
    origin: Option<Vec<u64>>,
    scratch: Vec<u64>,
}

impl Meter {
    /// Starts counting if it can.
    pub fn start(&mut self, shared: &Shared, host: &Host) {
        // Counters in use are asked for every time, but a failure that may be costly ever more rarely.
        let is_busy = |trouble: &Option<Error>| {
            trouble.as_ref().is_some_and(|why| why.kind() == ErrorKind::Running)
        };
        self.failed_starts += 1;
        if !is_busy(&self.trouble) && !self.failed_starts.is_power_of_two() {
            return;
        }
        let domain = (host.prepare)();
        self.trouble = self.try_start(shared, domain).err();
        if is_busy(&self.trouble) {
            (host.give_way)();
            self.trouble = self.try_start(shared, domain).err();
        }
        if self.trouble.is_none() {
            (self.is_started, self.failed_starts) = (true, 0);
        }
    }

    fn try_start(&mut self, shared: &Shared, domain: Domain) -> Result<()> {
        shared.start_counting(&mut self.set, domain)?;
        let Some(set) = &self.set else { return Ok(()) };
        let (evaluator, columns) = (set.evaluator()?, shared.columns());
        if columns.iter().any(|column| column.is_instant) {
            let origin = self.origin.insert(vec![0; evaluator.words()]);
            set.snapshot(origin)?;
            evaluator.make_origin(origin);
        }
        self.shape = Shape::new(evaluator, self.origin.is_some());
        (self.own, self.has_own, self.scratch) = (self.shape.zeros(), false, self.shape.zeros());
        // Where others' work is counted too, hiding ours would hide theirs.
        self.hides_own = !shared.is_whole && !columns.iter().any(|one| one.event.is_node_wide());
        self.stretch += 1;
        Ok(())
    }

    /// Ends the stretch, and keeps the counters open if they are the thread's own. False if none had begun.
    pub fn stop(&mut self, shared: &Shared) -> bool {
        let was_started = self.is_started;
        let kept = self.set.take().filter(|_| !shared.is_whole);
        // An event that never had a turn shows as such in each region.
        let _ = kept.as_ref().map(|set| set.stop());
        self.close(Error::new(
            ErrorKind::NotRunning,
            "counting was stopped inside it, by PAPI_hl_stop or to make room for a rate call",
        ));
        self.set = kept;
        was_started
    }

    /// Ends the stretch, and closes the counters.
    #[cold]
    pub fn close(&mut self, why: Error) {
        (self.set, self.is_started, self.trouble) = (None, false, Some(why));
    }

    /// Writes the counts of a mark, if the counters run.
    #[inline(always)]
    fn snapshot(&mut self, mark: &mut [u64]) {
        let Some(set) = self.set.as_ref().filter(|_| self.is_started) else { return };
        if let Err(why) = set.snapshot(self.shape.counts(mark)) {
            self.close(why.clone());
        } else if self.has_own {
            self.shape.subtract(mark, &self.own);
        }
    }

    /// The clocks are read outside the counters here and in [`Self::mark_end`], so that no region has
    /// more CPU time than real time.
    #[inline(always)]
    pub fn mark_beginning(&mut self, Mark { words, stretch }: &mut Mark) {
        (*stretch, words[NSEC], words[CYCLES]) = (self.stretch, now_nsec(), clock::ticks());
        self.snapshot(words);
    }

    #[inline(always)]
    pub fn mark_end(&mut self, words: &mut [u64]) {
        self.snapshot(words);
        (words[CYCLES], words[NSEC]) = (clock::ticks(), now_nsec());
    }

    /// Turns the `end` that was just marked into the lap since `beginning`, and gives its shape. It has
    /// counts only if the counters ran without a break.
    #[inline]
    pub fn measure(&self, end: &mut [u64], beginning: &Mark) -> &Shape {
        let is_unbroken = self.is_started && self.stretch == beginning.stretch;
        if let Some(origin) = self.origin.as_ref().filter(|_| is_unbroken) {
            self.shape.fill_so_far(end, origin);
        }
        let shape = if is_unbroken { &self.shape } else { &TIMES_ONLY };
        shape.subtract(end, &beginning.words);
        shape
    }

    /// Spares later marks the subtraction of the housekeeping so far. No region may be open.
    #[inline]
    pub fn forget_own(&mut self) {
        // An instant event goes on from the start of counting.
        self.has_own &= self.origin.is_some();
    }

    /// Does housekeeping, such as allocating, and keeps it out of the counts of open regions.
    #[cold]
    pub fn aside<T>(&mut self, housekeeping: impl FnOnce() -> T) -> T {
        self.mark_aside();
        let result = housekeeping();
        self.mark_aside();
        result
    }

    /// The first of two calls leaves a mark in `own`. The second leaves the raw counts less that mark,
    /// so that later marks go on from it.
    #[inline(never)]
    fn mark_aside(&mut self) {
        if self.hides_own {
            let mut mark = std::mem::take(&mut self.scratch);
            self.snapshot(&mut mark);
            self.scratch = std::mem::replace(&mut self.own, mark);
            self.has_own = true;
        }
    }
}
