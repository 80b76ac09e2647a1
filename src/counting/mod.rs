//! Counting weighted sums of counters. This layer knows nothing of names, formulas or shares.
//!
//! A change goes from [`Input`]s through `plan` (which groups?) and `opening` to a `layout` of words.
//! What starts, reads and stops the open groups is in `run`.

mod device;
pub(crate) mod errors;
mod input;
mod layout;
mod opening;
mod options;
mod plan;
mod run;
mod set;
mod system_devices;
mod tasks;
mod turns;

pub use device::{Device, DeviceCounters, Kind, Probe};
pub use input::{Counted, Part, Sum};
pub(crate) use input::{Input, Quantity};
pub(crate) use layout::{Layout, Totals};
pub use options::{Options, Target};
pub(crate) use plan::cannot_overflow;
pub(crate) use run::{Call, Counters};
pub(crate) use set::CounterSet;
pub(crate) use system_devices::{SYSTEM_TIME, USER_TIME};
pub(crate) use tasks::check_target;
