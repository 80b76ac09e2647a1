//! Hardware performance counters on Linux: a right number or a clear error.

// Much of the lower layers serves only the C interface or the command.
#![cfg_attr(not(all(feature = "capi", feature = "cli")), allow(dead_code, unused_imports))]

#[allow(unsafe_code)]
mod abi;
pub mod analysis;
mod availability;
#[cfg(feature = "capi")]
#[allow(unsafe_code)]
mod capi;
mod component;
pub mod counting;
mod error;
pub mod events;
mod eventset;
pub mod formula;
#[cfg(feature = "capi")]
#[allow(unsafe_code)]
mod fortran;
pub mod installed;
pub mod launch;
#[allow(unsafe_code)]
mod libpfm;
pub mod machine;
pub mod metrics;
mod missing;
pub mod papi_codes;
mod perf;
pub mod region;
mod sampling;
mod selection;
#[allow(unsafe_code)]
mod sync;
#[allow(unsafe_code)]
mod sys;
pub mod tables;
mod text_files;

pub use availability::{Native, NativeMask, keep_pmu_reserved};
pub use component::EVENT_LIMIT;
pub use counting::{Options, Target};
pub use error::{Error, ErrorKind, Result, StaticResult};
pub use events::Event;
pub use eventset::{Evaluator, EventGroup, EventSet, Reading};
pub use metrics::Value;
pub use perf::{Domain, Unit, missing_pmu, paranoid_level, watchdog_is_on};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use sampling::profile;
pub use selection::Selection;
