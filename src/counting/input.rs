//! What a set can be asked to count, and what it answers.

use std::borrow::Cow;

use super::{Options, Probe};
use crate::perf::{Encoding, Unit};

/// Weighted counters of one unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// What counts them.
    pub unit: Unit,
    /// Each counter with its weight, which may be negative.
    pub terms: Vec<(i64, Encoding)>,
}

impl Part {
    /// The one CPU on which it is counted, if its name or the set chose one.
    pub(crate) fn cpu(&self, options: &Options) -> Option<u32> {
        self.terms.iter().find_map(|(_, encoding)| encoding.cpu).or(options.cpu)
    }

    /// False if that CPU is of another core type.
    pub(crate) fn is_reached(&self, options: &Options) -> bool {
        self.cpu(options).is_none_or(|cpu| self.unit.is_on(cpu))
    }
}

/// Parts to add up: one for each core type of a hybrid machine, or each instance of a shared PMU.
pub type Sum = Vec<Part>;

/// Where an input's number comes from.
#[derive(Clone, Debug)]
pub enum Quantity {
    Sum(Cow<'static, [Part]>),
    Probe(Probe),
    /// Nothing can count it in this set. It reads like a counter that had no turn.
    Uncountable,
}

/// One number that a set counts.
#[derive(Clone, Debug)]
pub struct Input {
    pub quantity: Quantity,
    /// Inputs of one team take their turns on the counters together, wherever they fit together.
    pub team: Option<usize>,
    /// Counted all the time, even if the set's other inputs take turns.
    pub is_whole: bool,
    /// Overflows after each so many counts; 0 for never.
    pub period: u64,
}

/// What an input came to in an interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counted {
    /// The count, already scaled up to the whole interval. A real value is the bits of an `f64`.
    pub count: i64,
    /// The nanoseconds in which it could have been counted; 0 if it was counted all the time.
    pub enabled: u64,
    /// The nanoseconds in which it was counted; 0 also if it was counted all the time.
    pub running: u64,
}

impl Counted {
    /// A count that never had to take turns.
    pub const fn whole(count: i64) -> Self {
        Self { count, enabled: 0, running: 0 }
    }

    /// Whether it was counted at no moment of the interval.
    pub fn had_no_turn(self) -> bool {
        self.running == 0 && self.enabled > 0
    }

    /// The part of the interval, from 0 to 1, in which it was counted. 0 means that it had no turn.
    pub fn coverage(self) -> f64 {
        // No time reaches the top bit, and x86 converts only signed integers in one instruction.
        let real = |time: u64| time.cast_signed() as f64;
        if self.running >= self.enabled { 1.0 } else { real(self.running) / real(self.enabled) }
    }
}
