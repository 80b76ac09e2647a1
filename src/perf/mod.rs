//! The kernel's perf_event interface: what a counter is, and groups of open counters.

mod encoding;

pub use encoding::{Domain, Encoding, Role, Unit};
