//! The kernel's perf_event interface: what a counter is, and groups of open counters.

mod counter;
mod encoding;
mod group;
mod metrics_register;
#[cfg_attr(not(feature = "capi"), allow(dead_code))]
mod overflows;
#[cfg_attr(not(feature = "capi"), allow(dead_code))]
mod pauses;
mod refusal;
mod ring;
#[cfg(feature = "cli")]
mod sampled;
mod trial;

pub use crate::sys::perf_event::{GROUP_LIMIT, Times, Unread};
pub use counter::{Counter, Mode, Site};
pub use encoding::{Domain, Encoding, Role, Spelling, Unit};
pub use group::Group;
pub use metrics_register::{
    complete_group, has_foreign_slots, timers_run_unthrottled, witness_among,
};
#[cfg(feature = "capi")]
pub use overflows::Log;
pub use overflows::Overflows;
pub use refusal::{missing_pmu, paranoid_level, watchdog_is_on};
pub use trial::{Trial, fits, most_copies, probe, prove, run_together, stays_at_zero, waits_for};
#[cfg(feature = "cli")]
pub use {ring::Ring, sampled::*};
