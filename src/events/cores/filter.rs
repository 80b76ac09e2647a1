//! Finds the events that a hypervisor filters. They open and run like any other, and stay at 0.
//!
//! Most events may rightly be 0, so each is judged by a witness of its class that any code triggers.

use perf_event_open_sys::bindings::*;

use super::CoreType;
use crate::perf::{self, Encoding, Unit};
use crate::sync::lazy::Lazy;
use crate::tables::Code;
use crate::{Result, machine};

/// Stands for the class of all the events that only some models have.
const MODEL_SPECIFIC: u32 = PERF_COUNT_HW_MAX;

/// Hypervisors let events through or filter them by classes, each known here by a generic event in it.
fn class_of(encoding: &Encoding) -> u32 {
    match (encoding.kind, encoding.config[0] as u32) {
        // These have fixed counters.
        (
            PERF_TYPE_HARDWARE,
            event @ (PERF_COUNT_HW_CPU_CYCLES
            | PERF_COUNT_HW_INSTRUCTIONS
            | PERF_COUNT_HW_REF_CPU_CYCLES),
        ) => event,
        // The other architectural events.
        (PERF_TYPE_HARDWARE, ..=PERF_COUNT_HW_BUS_CYCLES) => PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
        _ => MODEL_SPECIFIC,
    }
}

impl CoreType {
    /// Fails if the witness for `encoding` stays at 0. On bare metal nothing is tried.
    pub(super) fn expect_unfiltered(&self, encoding: &Encoding) -> Result<()> {
        static IS_FILTERED: [Lazy<bool>; MODEL_SPECIFIC as usize + 1] = [const { Lazy::new() }; _];
        if self.pmu.is_none() || self.unit != Unit::Core || !machine::is_virtual() {
            return Ok(());
        }
        let class = class_of(encoding);
        // A trial that fails shows nothing, and the event's own opening will say why.
        let trial = || perf::stays_at_zero(self.unit, self.witness(class)?);
        if IS_FILTERED[class as usize].get(trial) != Ok(&true) {
            return Ok(());
        }
        let text = "the hypervisor filters events of this kind, so it would run and stay at 0";
        Err(self.lacks(text.into()).with_cure("have the provider allow them, or run on bare metal"))
    }

    fn witness(&self, class: u32) -> Result<Encoding> {
        if class != MODEL_SPECIFIC {
            return Ok(self.unit.generic(class));
        }
        let table = self.table()?;
        let first_term = |preset| Some(table.preset(preset)?.count()?.terms.first()?.counter.code);
        let mut own = ["PAPI_LD_INS", "PAPI_BR_CN"].into_iter().filter_map(first_term);
        match own.find(|code| matches!(code, Code::Raw { .. })) {
            Some(code) => self.decode(code),
            None => self.witness(PERF_COUNT_HW_BRANCH_INSTRUCTIONS),
        }
    }
}
