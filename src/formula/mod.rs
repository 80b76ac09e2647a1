//! Arithmetic over event counts.

/// A compiled formula.
#[derive(Clone, Debug)]
pub struct Formula;
