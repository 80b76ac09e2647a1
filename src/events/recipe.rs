//! How an event's value is made from kernel counters. This is all that a set knows of an event.

use crate::formula::Formula;
use crate::perf::{Encoding, Unit};

/// Weighted counters of one unit. They are kept in one group wherever they fit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// What counts them.
    pub unit: Unit,
    /// Each counter with its weight, which may be negative.
    pub terms: Vec<(i64, Encoding)>,
}

/// Parts to add up: one for each core type of a hybrid machine, or each instance of a shared PMU.
pub type Sum = Vec<Part>;

/// A top-down share on one core type.
#[derive(Clone, Debug)]
pub struct SharePart {
    /// What counts it.
    pub unit: Unit,
    /// The inputs of both formulas, those of level 1 first.
    pub counters: Vec<Encoding>,
    /// How many of `counters` level 1 needs. They are the same for all twelve shares.
    pub level_one: usize,
    /// The share as a fraction of slots; `None` if this core type has no such share.
    pub fraction: Option<Formula>,
    /// The number of slots, by which core types are weighted.
    pub slots: Formula,
}

/// How to compute an event.
#[derive(Clone, Debug)]
pub enum Recipe {
    /// A count: a native event or a preset.
    Count(Sum),
    /// An integer formula over counts: a user's event, or a count in other units.
    Computed {
        /// The formula's inputs, in order.
        inputs: Vec<Sum>,
        /// Evaluated exactly, then rounded toward zero.
        formula: Formula,
    },
    /// A top-down share in percent, given as a double.
    Share(Vec<SharePart>),
}

impl Recipe {
    /// The sums of counters that it is made from; none for a share.
    pub fn sums(&self) -> &[Sum] {
        match self {
            Self::Count(sum) => std::slice::from_ref(sum),
            Self::Computed { inputs, .. } => inputs,
            Self::Share(_) => &[],
        }
    }
}
