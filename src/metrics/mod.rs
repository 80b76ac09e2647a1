//! Metrics: values that are computed from counts, such as IPC, bandwidth and top-down shares.
//!
//! A [`Metric`] is an entry in a catalogue, which is the text under `data/metrics`. On one CPU it has
//! a [`Definition`], which is a formula over events. [`Event::metric`](crate::Event::metric) makes an
//! event of that, which any set can count. [`Combined`] joins values over time and threads.

mod catalogue;
mod combine;
mod definition;
mod file;
mod lookup;
mod portable;
#[cfg(test)]
mod tests;
mod users;
mod value;

pub use catalogue::Metric;
pub use combine::{Combine, Combined};
pub use definition::{Definition, Host, Rating, Term};
pub use portable::{from_counts, ipc};
pub use value::{Input, Missing, Outcome, Value};
