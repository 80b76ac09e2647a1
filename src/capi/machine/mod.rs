//! The calls that describe the machine and the process, and the timers.

pub mod devices;
pub mod hardware;
pub mod process;
pub mod timers;
