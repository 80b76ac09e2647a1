//! Sampling: what happens each time that an event passes a threshold.

#![deny(clippy::unwrap_used)]

mod histogram;
mod sampler;
mod thread_list;

pub use histogram::{Buckets, Histogram, Manner, Range};
pub use sampler::{Due, Sampler, Watch};
pub use thread_list::find_on_this_thread;
