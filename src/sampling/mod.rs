//! Sampling: what happens each time that an event passes a threshold, in this process or another.

#![deny(clippy::unwrap_used)]

#[cfg(feature = "capi")]
mod histogram;
#[cfg(feature = "cli")]
pub mod profile;
#[cfg(feature = "capi")]
mod sampler;
#[cfg(feature = "capi")]
mod thread_list;

#[cfg(feature = "capi")]
pub use {
    histogram::{Buckets, Histogram, Manner, Range},
    sampler::{Due, Sampler, Watch},
    thread_list::find_on_this_thread,
};
