//! The summary of one run's region reports.

mod events;
mod lanes;
mod summary;
mod tally;
mod tree;
mod view;

pub use summary::{Region, Regions, Spread};
pub use tally::{Source, Tally};
