//! Counting weighted sums of counters, and nothing else.

mod device;
mod options;

pub use device::{Device, DeviceCounters, Kind, Probe};
pub use options::{Options, Target};
