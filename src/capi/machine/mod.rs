//! The calls that describe the machine and the process, and the timers.

pub(crate) mod devices;
pub(crate) mod hardware;
pub(crate) mod process;
pub(crate) mod timers;
