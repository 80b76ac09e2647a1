//! An event, and how events join and leave their tables and groups.

use super::throttle::Throttle;
use super::topdown::Registers;
use super::{Errno, Id, Kernel, MAX_EVENTS, Place, family, members};
use crate::cpus::{FIRST_METRIC, Pmu, SLOTS_COUNTER};
use crate::quantity::Weights;

/// The period of an event that does not sample: half the range of a 48-bit counter.
pub const MAX_PERIOD: i64 = (1 << 47) - 1;

#[derive(Clone, Copy, PartialEq, PartialOrd, Default)]
#[repr(u8)]
pub enum State {
    #[default]
    Exited,
    Error,
    Off,
    /// Enabled, without a counter.
    Inactive,
    Active,
}

/// Whom to tell of an overflow, as `fcntl` set it.
#[derive(Clone, Copy, Default)]
pub struct Notice {
    /// The descriptor through which `O_ASYNC` was set, which the signal names.
    pub fd: Option<i32>,
    pub signal: i32,
    pub target: i32,
    pub to_thread: bool,
}

/// A count with its times.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub count: u64,
    pub enabled: u64,
    pub running: u64,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.count = self.count.wrapping_add(other.count);
        self.enabled += other.enabled;
        self.running += other.running;
    }
}

/// What was asked for at open. Inherited copies share it.
#[derive(Clone, Copy)]
pub struct Spec {
    /// None for a software event.
    pub pmu: Option<Pmu>,
    /// A software clock that has joined hardware events, and so keeps their virtual time.
    pub is_clock: bool,
    pub weights: Weights,
    pub is_filtered: bool,
    pub counters: u64,
    pub pair: bool,
    pub cpu: Option<usize>,
    pub pinned: bool,
    pub exclusive: bool,
    pub inherit: bool,
    pub threads_only: bool,
    pub enable_on_exec: bool,
    pub exclude_user: bool,
    pub exclude_kernel: bool,
    pub read_format: u64,
    pub sample_type: u64,
    pub sample_id_all: bool,
    /// 0 if it does not sample.
    pub period: i64,
}

impl Spec {
    /// Whether the real kernel counts it.
    pub fn is_real(&self) -> bool {
        self.pmu.is_none() && !self.is_clock
    }
}

/// A real software event counts on while its modelled group waits for counters, so that part is
/// taken off. This is done for a thread's own events that are not inherited.
#[derive(Clone, Copy, Default)]
pub struct Gate {
    /// The real count when the group last left the PMU.
    pub closed_at: u64,
    pub missed: u64,
}

#[derive(Clone, Copy)]
pub struct Event {
    /// Never 0 and never used twice.
    pub serial: u64,
    /// What `PERF_FORMAT_ID` shows.
    pub id: u64,
    pub spec: Spec,
    pub place: Place,
    pub state: State,
    pub tally: Tally,
    /// What the copies of exited tasks had counted.
    pub exited: Tally,
    /// Hundredths of a count that the miscount factor has left over.
    pub residue: u64,

    /// The process that opened it, and what holds it open there.
    pub owner: i32,
    pub fd: Option<i32>,
    /// How many more descriptors `dup` and its kin have made.
    pub fd_copies: u32,
    pub page: usize,
    pub page_bytes: usize,
    pub page_is_writable: bool,
    /// Records that its ring had no room for, and those of them that no record has told of.
    pub losses: u64,
    pub unreported_losses: u64,
    pub notice: Notice,

    pub leader: Id,
    pub next_sibling: Id,
    pub next_queued: Id,
    pub parent: Id,
    pub next_child: Id,
    /// For a leader: its turn, and the PMU of its hardware events.
    pub group_index: u64,
    pub group_pmu: Option<Pmu>,

    pub counter: u32,
    /// Counts until the next overflow. The hardware register holds its negative.
    pub left: i64,
    /// Overflows until it disables itself, or 0.
    pub overflow_budget: i64,
    pub throttle: Throttle,
    /// Whether the kernel's `prev_count` is the register as read, not sign-extended as written.
    pub previous_is_raw: bool,
    pub topdown: Registers,
    pub gate: Option<Gate>,
    /// No code has run since it got its counter.
    pub is_new: bool,
}

impl Event {
    pub fn new(spec: Spec, place: Place, state: State) -> Self {
        Self {
            serial: 0,
            id: 0,
            spec,
            place,
            state,
            tally: Tally::default(),
            exited: Tally::default(),
            residue: 0,
            owner: 0,
            fd: None,
            fd_copies: 0,
            page: 0,
            page_bytes: 0,
            page_is_writable: false,
            losses: 0,
            unreported_losses: 0,
            notice: Notice::default(),
            leader: 0,
            next_sibling: 0,
            next_queued: 0,
            parent: 0,
            next_child: 0,
            group_index: 0,
            group_pmu: spec.pmu,
            counter: 0,
            left: if spec.period == 0 { MAX_PERIOD } else { spec.period },
            overflow_budget: 0,
            throttle: Throttle::default(),
            previous_is_raw: false,
            topdown: Registers::default(),
            gate: None,
            is_new: false,
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.state >= State::Inactive
    }

    pub fn is_slots(&self) -> bool {
        self.spec.counters == 1 << SLOTS_COUNTER
    }

    /// Its byte of the metrics register.
    pub fn metric(&self) -> Option<usize> {
        (self.spec.counters >> FIRST_METRIC).checked_ilog2().map(|byte| byte as usize)
    }

    /// Whether its count comes from the top-down registers.
    pub fn is_topdown(&self) -> bool {
        self.topdown.leads_metrics || self.metric().is_some()
    }
}

impl Kernel {
    pub(super) fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// Puts an event in the table and in its group: `leader`'s, or a new one if that is 0.
    pub(super) fn install(&mut self, event: Event, leader: Id) -> Result<Id, Errno> {
        let id = match self.free_events {
            0 if self.events_used + 1 == MAX_EVENTS => return Err(libc::ENOMEM),
            0 => {
                self.events_used += 1;
                self.events_used
            }
            free => {
                self.free_events = self.events[free].next_queued;
                free
            }
        };
        let serial = self.next_serial();
        self.events[id] = Event { serial, group_index: serial, leader: id, ..event };
        if leader != 0 {
            let mut last = leader;
            while self.events[last].next_sibling != 0 {
                last = self.events[last].next_sibling;
            }
            self.events[last].next_sibling = id;
            self.events[id].leader = leader;
            let leader = &mut self.events[leader];
            leader.group_pmu = leader.group_pmu.or(event.spec.pmu);
            leader.topdown.leads_metrics |= event.metric().is_some();
        } else if event.is_enabled() {
            self.enqueue(id);
        }
        Ok(id)
    }

    /// Removes an event and its copies, once no descriptor or mapping holds it.
    pub fn release(&mut self, id: Id) {
        if self.events[id].fd.is_none() && self.events[id].page == 0 {
            let mut family = family(id);
            while let Some(event) = family.next(self) {
                self.remove(event);
            }
        }
    }

    pub(super) fn remove(&mut self, id: Id) {
        self.switch_off(id, State::Exited);
        let Event { leader, next_sibling, place, .. } = self.events[id];
        if leader == id {
            let mut siblings = members(next_sibling);
            while let Some(sibling) = siblings.next(self) {
                self.promote(sibling);
            }
            if next_sibling != 0 {
                self.reschedule(place);
            }
        } else {
            let mut before = leader;
            while self.events[before].next_sibling != id {
                before = self.events[before].next_sibling;
            }
            self.events[before].next_sibling = next_sibling;
        }
        self.events[id].serial = 0;
        self.events[id].next_queued = std::mem::replace(&mut self.free_events, id);
    }

    /// Makes a group of its own out of a sibling whose leader has gone.
    fn promote(&mut self, id: Id) {
        let group_index = self.next_serial();
        let event = &mut self.events[id];
        (event.leader, event.next_sibling, event.group_index) = (id, 0, group_index);
        if event.metric().is_some() {
            event.state = State::Error;
        } else if event.is_enabled() {
            self.enqueue(id);
        }
    }
}
