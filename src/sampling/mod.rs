//! Sampling: what happens each time that an event passes a threshold, in this process or another.

#![deny(clippy::unwrap_used)]

pub mod histogram;
#[cfg(feature = "cli")]
pub mod profile;
#[cfg(feature = "capi")]
mod sampler;
pub mod thread_list;

#[cfg(feature = "capi")]
pub use sampler::{Due, Sampler, Watch};
