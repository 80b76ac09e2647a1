//! Facts about the running machine and process.

pub mod clock;
