//! Sampling other programs, as `papirus profile` does.
//!
//! A [`Plan`] turns events and metrics into counters that are each sampled by themselves. A
//! [`Recording`] gives their samples. [`Totals`] turn the samples of any part of the program into
//! [`Estimate`]s of those events and metrics.

mod estimate;
mod periods;
mod plan;
mod recording;

pub use crate::perf::{FileId, Happening, Mapping, Task};
pub use estimate::{Estimate, Sampled, Totals};
pub use plan::Plan;
pub use recording::Recording;
