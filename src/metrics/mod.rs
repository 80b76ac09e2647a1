//! Metrics: values that are computed from counts, and how they combine.

mod value;

pub use value::{Input, Missing, Outcome, Value};
