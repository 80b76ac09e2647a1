//! Which event gets which counter (`x86_schedule_events`).

use super::{Event, Id, Kernel};
use crate::cpus::{FIRST_FIXED, FIRST_METRIC, GENERAL, Pmu};

#[derive(Clone, Copy, Default)]
pub struct Claim {
    /// 0 for the watchdog and other users.
    pub event: Id,
    allowed: u64,
    pair: bool,
    pub counter: u32,
}

/// The events that are to share a PMU.
#[derive(Clone, Copy)]
pub struct Plan {
    existing: u64,
    claims: [Claim; 40],
    length: usize,
}

impl Plan {
    pub fn claims(&self) -> &[Claim] {
        &self.claims[..self.length]
    }

    /// Adds a claim, unless there are more than any PMU could hold.
    fn claim(&mut self, event: Id, allowed: u64, pair: bool) -> bool {
        let Some(claim) = self.claims.get_mut(self.length) else { return false };
        *claim = Claim { event, allowed: allowed & self.existing, pair, counter: 0 };
        self.length += 1;
        true
    }

    /// Adds a hardware event; a software event needs nothing.
    pub fn add(&mut self, id: Id, event: &Event) -> bool {
        event.spec.pmu.is_none() || self.claim(id, event.spec.counters, event.spec.pair)
    }

    /// Lets another user have this many general counters, as far as they are to be had.
    pub fn give_away(&mut self, count: i64) {
        for _ in 0..count {
            let mut fuller = *self;
            if fuller.claim(0, GENERAL, false) && fuller.assign() {
                *self = fuller;
            }
        }
    }

    /// Serves the most constrained events first, each with a fixed counter if it can have one and
    /// otherwise with the lowest free one. As in the kernel, a choice is never taken back.
    pub fn assign(&mut self) -> bool {
        let mut used = 0u64;
        for choices in 0..=self.existing.count_ones() {
            let claims = self.claims[..self.length].iter_mut();
            for claim in claims.filter(|claim| claim.allowed.count_ones() == choices) {
                let taken = if claim.pair { used | used >> 1 } else { used };
                let free = claim.allowed & !taken;
                if free == 0 {
                    return false;
                }
                claim.counter =
                    if free & !GENERAL != 0 { free & !GENERAL } else { free }.trailing_zeros();
                used |= if claim.pair { 3 } else { 1 } << claim.counter;
            }
        }
        true
    }
}

impl Kernel {
    /// A PMU with nothing on it, which is what `validate_group` tries a new group on.
    pub(super) fn empty_plan(&self, pmu: Pmu) -> Plan {
        let first = |count: u32| (1u64 << count) - 1;
        let existing = match self.system.machine().uncore(pmu) {
            Some(uncore) => first(uncore.counters),
            None => {
                let core = self.system.machine().cores[pmu];
                first(core.general_counters(self.system.smt()))
                    | first(core.fixed) << FIRST_FIXED
                    | first(core.metrics as u32) << FIRST_METRIC
            }
        };
        Plan { existing, claims: [Claim::default(); 40], length: 0 }
    }

    /// A PMU with the pinned events of the watchdog and of other users on it.
    pub(super) fn occupied_plan(&self, pmu: Pmu) -> Plan {
        let mut plan = self.empty_plan(pmu);
        if let Some(core) = self.system.machine().cores.get(pmu) {
            if self.system.options.watchdog != 0 {
                plan.claim(
                    0,
                    core.constraint(core.generic[0]).map_or(GENERAL, |c| c.counters),
                    false,
                );
            }
            plan.give_away(self.system.options.held);
        }
        plan
    }
}
