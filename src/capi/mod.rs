//! PAPI's C interface.

pub(crate) mod compat;
pub(crate) mod consts;
pub(crate) mod timers;
pub(crate) mod types;
