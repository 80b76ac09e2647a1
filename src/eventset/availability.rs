//! What can be counted here, decided by trying.

use perf_event_open_sys::bindings::{PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_INSTRUCTIONS};

use super::EventSet;
use crate::Result;
use crate::events::Event;
use crate::perf::{self, Counter, Domain, Site, Unit};
use crate::sys::lazy::lasting;
use crate::sys::section;

impl Event {
    /// Whether the event can be added to a new set on this machine, and if not, why not.
    pub fn check(self) -> Result<()> {
        EventSet::new().add(self)
    }
}

/// How many events of any ordinary kind one group can hold on `unit`; 0 with no PMU. A virtual
/// machine may have fewer than its CPU.
pub fn hardware_counters(unit: Unit) -> Result<usize> {
    const MORE_THAN_ANY: usize = 32;
    let most = |event| {
        let counter = Counter::new(unit, unit.generic(event), Domain::USER);
        for size in 1..MORE_THAN_ANY {
            if lasting(perf::fits(Site::here(unit), &vec![counter; size], false))?.is_err() {
                return Ok(size - 1);
            }
        }
        Result::Ok(MORE_THAN_ANY - 1)
    };
    let _section = section::enter();
    // Branch misses have no fixed counter anywhere, but an emulated PMU may lack them.
    match most(PERF_COUNT_HW_BRANCH_MISSES)? {
        0 => most(PERF_COUNT_HW_INSTRUCTIONS),
        counters => Ok(counters),
    }
}
