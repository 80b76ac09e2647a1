//! What a plan is made of, and what it is made for.

use std::ffi::c_int;

use crate::counting::{Options, Probe};
use crate::perf::{Counter, Mode, Site, Unit};

/// Everything but the inputs that a plan depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// Groups take turns if and only if `multiplex` is on.
    pub options: Options,
    /// As [`Site::task`] spells them.
    pub tasks: Vec<Option<c_int>>,
    /// Context switches come from `getrusage`, as the kernel will not let us count them.
    pub switches_from_usage: bool,
    /// Trial runs can be made. They would tell nothing while this thread counts with another set.
    pub tries: bool,
}

/// What a group is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    /// Counts all the time. A hardware group is pinned for this.
    Counts,
    /// Counts in turns with the other groups of its site.
    Rotates,
    /// Counts nothing, and is not pinned. Its time enabled goes on when a pinned group's stops.
    Clock,
    /// Counts nothing, and is pinned. Its time running is how long the task was within reach of the
    /// site's rotating groups.
    Anchor,
    /// Signals a software event's overflows. The kernel pauses it when they come too fast, so the
    /// count is taken from another counter.
    Signals,
}

/// A group to open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedGroup {
    pub site: Site,
    pub mode: Mode,
    pub duty: Duty,
    pub counters: Vec<Counter>,
}

/// Where a count will be found: which group or device has it, and at which position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Group(usize, usize),
    Device(usize, usize),
}

/// One weighted count of an input.
#[derive(Clone, Copy, Debug)]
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
    /// In the order in which they are started: hardware last, so that it sees least of us, and a
    /// site's clock after its other groups, so that none of those can have run for less time.
    pub groups: Vec<PlannedGroup>,
    /// The values that are read from each device.
    pub devices: Vec<Vec<Probe>>,
    /// For each site that has them, the groups that show whether its turns saw like work.
    pub samples: Vec<[usize; 3]>,
    /// In the order of their inputs.
    pub terms: Vec<Term>,
}

impl Plan {
    pub(super) fn add_probe(&mut self, probe: Probe) -> Place {
        let known = self.devices.iter().position(|probes| probes[0].shares_device_with(&probe));
        let device = known.unwrap_or_else(|| {
            self.devices.push(vec![]);
            self.devices.len() - 1
        });
        let probes = &mut self.devices[device];
        let position = probes.iter().position(|other| other.code == probe.code);
        let position = position.unwrap_or_else(|| {
            probes.push(probe);
            probes.len() - 1
        });
        Place::Device(device, position)
    }

    pub(super) fn add_group(
        &mut self,
        site: Site,
        duty: Duty,
        counters: Vec<Counter>,
        options: &Options,
    ) {
        let follows_task = site.task.is_some();
        let is_pinned = match duty {
            Duty::Counts => site.unit != Unit::Software,
            Duty::Anchor => true,
            Duty::Rotates | Duty::Clock | Duty::Signals => false,
        };
        // The metrics register is no count, and on a hybrid machine the instruction faults if the
        // thread has just moved to a core with fewer counters. A group that overflows has its pages
        // mapped for another purpose.
        let can_be_direct = options.is_one_own_thread()
            && duty == Duty::Counts
            && site == Site::here(Unit::Core)
            && counters.iter().all(|counter| !counter.is_top_down() && counter.period == 0);
        let mode = Mode {
            pinned: is_pinned,
            inherit: follows_task && options.inherits(),
            from_exec: follows_task && options.from_exec,
            direct: options.direct && can_be_direct,
            alone: duty != Duty::Counts && counters.len() == 1,
            cgroup: options.cgroup().filter(|_| !matches!(site.unit, Unit::Shared { .. })),
        };
        self.groups.push(PlannedGroup { site, mode, duty, counters });
    }
}
