//! Finds the events that a hypervisor filters. They open and run like any other, and stay at 0.
//!
//! Most events may rightly be 0, so each is judged by a witness of its class that any code triggers.

use perf_event_open_sys::bindings::*;

use super::CoreType;
use crate::perf::{self, Encoding, Unit};
use crate::sync::lazy::Lazy;
use crate::tables::{Code, Definition};
use crate::{Result, machine};

/// Events that hypervisors let through or filter together. The first three have fixed counters.
#[derive(Clone, Copy)]
enum Class {
    Cycles,
    Instructions,
    ReferenceCycles,
    Architectural,
    ModelSpecific,
}

impl Class {
    fn of(encoding: &Encoding) -> Self {
        match (encoding.kind, encoding.config[0] as u32) {
            (PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES) => Self::Cycles,
            (PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS) => Self::Instructions,
            (PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES) => Self::ReferenceCycles,
            (PERF_TYPE_HARDWARE, ..=PERF_COUNT_HW_BUS_CYCLES) => Self::Architectural,
            _ => Self::ModelSpecific,
        }
    }
}

impl CoreType {
    /// Fails if the witness for `encoding` stays at 0. On bare metal nothing is tried.
    pub(super) fn expect_unfiltered(&self, encoding: &Encoding) -> Result<()> {
        static IS_FILTERED: [Lazy<bool>; 5] = [const { Lazy::new() }; _];
        if self.pmu.is_none() || self.unit != Unit::Core || !machine::is_virtual() {
            return Ok(());
        }
        let class = Class::of(encoding);
        // A trial that fails shows nothing, and the event's own opening will say why.
        let trial = || perf::stays_at_zero(self.unit, self.witness(class)?);
        if IS_FILTERED[class as usize].get(trial) != Ok(&true) {
            return Ok(());
        }
        let text = "the hypervisor filters events of this kind, so it would run and stay at 0";
        Err(self.lacks(text.into()).with_cure("have the provider allow them, or run on bare metal"))
    }

    fn witness(&self, class: Class) -> Result<Encoding> {
        let table = self.table()?;
        let first_term = |preset| match table.preset(preset)? {
            Definition::Counted(count) => Some(count.terms.first()?.counter.code),
            _ => None,
        };
        let own = ["PAPI_LD_INS", "PAPI_BR_CN"].into_iter().filter_map(first_term);
        let mut own = own.filter(|code| matches!(code, Code::Raw { .. }));
        Ok(self.unit.generic(match class {
            Class::Cycles => PERF_COUNT_HW_CPU_CYCLES,
            Class::Instructions => PERF_COUNT_HW_INSTRUCTIONS,
            Class::ReferenceCycles => PERF_COUNT_HW_REF_CPU_CYCLES,
            Class::ModelSpecific => match own.next() {
                Some(code) => return self.decode(code),
                None => PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
            },
            Class::Architectural => PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
        }))
    }
}
