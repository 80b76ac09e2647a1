//! What a plan is made of, and what it is made for.

use std::ffi::c_int;
use std::ops::Range;

use crate::counting::{Options, Probe};
use crate::perf::{Counter, Mode, Site, Unit};

/// How many words come before the counts of a rotating group.
pub const TIMES: usize = 2;

/// Everything but the inputs that a plan depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// Groups take turns if and only if `multiplex` is on.
    pub options: Options,
    /// As [`Site::task`] spells them.
    pub tasks: Box<[Option<c_int>]>,
    /// Context switches come from `getrusage`, as the kernel will not let us count them.
    pub switches_from_usage: bool,
    /// Trial runs can be made. They would tell nothing while this thread counts with another set.
    pub tries: bool,
}

/// What a group is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    /// Counts all the time. A hardware group is pinned for this, so the kernel fails its reads once it
    /// has lost its counters.
    Counts,
    /// As `Counts`, and its time enabled must keep up with its site's clock. The kernel stops both its
    /// times if it evicts the group from another task, but tells nobody if that task is a child or has
    /// exited.
    CountsChecked,
    /// Counts in turns with the other groups of its site. Its times are its first two words, and its
    /// time enabled also serves as the clock.
    Rotates,
    /// As `Rotates`, with the anchor's time running for its first word.
    RotatesWithinAnchor,
    /// Counts nothing, and is not pinned. Its time enabled goes on when a pinned group's stops.
    Clock,
    /// Counts nothing, and is pinned. Its time running is how long the task was within reach of the
    /// site's rotating groups.
    Anchor,
    /// Signals a software event's overflows. The kernel pauses it when they come too fast, so the
    /// count is taken from another counter.
    Signals,
}

impl Duty {
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Counts | Self::CountsChecked)
    }

    pub fn rotates(self) -> bool {
        matches!(self, Self::Rotates | Self::RotatesWithinAnchor)
    }
}

/// A group to open.
#[derive(Debug)]
pub struct PlannedGroup {
    pub site: Site,
    pub mode: Mode,
    pub duty: Duty,
    pub counters: Vec<Counter>,
    pub words: Range<usize>,
}

impl PlannedGroup {
    /// Where each of its counts will be found.
    pub fn places(&self) -> impl Iterator<Item = (Counter, Place)> {
        let times = self.duty.rotates().then_some(self.words.start);
        let words = times.map_or(self.words.start, |times| times + TIMES)..self.words.end;
        self.counters.iter().copied().zip(words.map(move |word| Place { word, times }))
    }
}

/// Where a count will be found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub word: usize,
    /// The first word of its group, if that rotates.
    pub times: Option<usize>,
}

/// One weighted count of an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Term {
    pub input: usize,
    /// Terms of one piece are at one site, and mean nothing unless all of them were measured.
    pub piece: usize,
    pub weight: i64,
    pub place: Place,
}

/// The groups and devices that count some inputs.
#[derive(Debug, Default)]
pub struct Plan {
    /// The value of each of the first words. Those of one device are neighbours.
    pub probes: Vec<Probe>,
    /// In the order in which they are started: hardware last, so that it sees least of us, and a
    /// site's clock after its other groups, so that none of those can have run for less time.
    pub groups: Vec<PlannedGroup>,
    /// For each site that has them, the first words of the groups that show whether its turns saw
    /// like work.
    pub samples: Vec<[usize; 3]>,
    /// In the order of their inputs.
    pub terms: Vec<Term>,
    /// How many words the probes and the groups have.
    pub words: usize,
}

impl Plan {
    /// Gives the first words to the terms that devices count, one word for each different value.
    pub(super) fn add_probes(&mut self, mut wanted: Vec<(Probe, Term)>) {
        while let Some(&(first, _)) = wanted.first() {
            let start = self.probes.len();
            for (probe, mut term) in wanted.extract_if(.., |one| one.0.shares_device_with(&first)) {
                let known = self.probes[start..].iter().position(|other| other.code == probe.code);
                term.place.word = known.map_or(self.probes.len(), |at| start + at);
                self.probes.extend(known.is_none().then_some(probe));
                self.terms.push(term);
            }
        }
        self.words = self.probes.len();
    }

    pub(super) fn add_group(
        &mut self,
        site: Site,
        duty: Duty,
        counters: Vec<Counter>,
        options: &Options,
    ) {
        let follows_task = site.task.is_some();
        // The metrics register is no count, and on a hybrid machine the instruction faults if the
        // thread has just moved to a core with fewer counters. A group that overflows has its pages
        // mapped for another purpose.
        let can_be_direct = options.is_one_own_thread()
            && duty.is_whole()
            && site == Site::here(Unit::Core)
            && counters.iter().all(|one| !one.encoding.is_top_down() && one.period == 0);
        let mode = Mode {
            pinned: duty == Duty::Anchor || duty.is_whole() && site.unit != Unit::Software,
            inherit: follows_task && options.inherits(),
            from_exec: follows_task && options.from_exec,
            direct: options.direct && can_be_direct,
            alone: !duty.is_whole() && counters.len() == 1,
            cgroup: options.cgroup().filter(|_| !matches!(site.unit, Unit::Shared { .. })),
        };
        let start = self.words;
        self.words += match duty {
            Duty::Counts | Duty::CountsChecked => counters.len(),
            Duty::Rotates | Duty::RotatesWithinAnchor => TIMES + counters.len(),
            Duty::Clock | Duty::Anchor | Duty::Signals => 0,
        };
        self.groups.push(PlannedGroup { site, mode, duty, counters, words: start..self.words });
    }
}
