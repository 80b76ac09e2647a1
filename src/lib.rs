//! Hardware performance counters on Linux: a right number or a clear error.

#[cfg(feature = "capi")]
#[allow(unsafe_code)]
mod capi;
mod error;
pub mod events;
pub mod formula;
pub mod machine;
mod perf;
#[allow(unsafe_code)]
mod sys;
pub mod tables;

pub use error::{Error, ErrorKind, Result};
pub use perf::Domain;
