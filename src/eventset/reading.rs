//! An event's result, with its type and with how much of it was measured.

use std::sync::Arc;

use super::faults;
use super::scaling::{Stretch, was_interrupted};
use super::wiring::{TIMES, Wiring};
use crate::error::StaticResult;
use crate::events::{Event, ValueType};
use crate::metrics::{Outcome, Value};

/// One event's result over an interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// What was counted.
    pub event: Event,
    /// `None` if it had no turn on the counters, is a share that this CPU lacks, or has a formula
    /// that divides by zero or overflows.
    pub value: Option<Value>,
    /// The part of the interval, from 0 to 1, in which it was counted. The rest is extrapolated.
    pub coverage: f64,
}

impl Reading {
    pub(super) fn new(event: Event, outcome: Outcome) -> Self {
        // A count that is extrapolated never falls, which its bits have seen to.
        let value = outcome.value.ok().map(|value| match value {
            Value::Count(_) => Value::Count(outcome.bits),
            other => other,
        });
        Self { event, value, coverage: outcome.coverage }
    }

    /// The value, if it is a count and was measured. A user's ratio is rounded toward zero.
    pub fn count(&self) -> Option<i64> {
        match self.value? {
            Value::Count(count) => Some(count),
            Value::Real(ratio) if self.event.value_type() == ValueType::Integer => {
                Some(ratio as i64)
            }
            Value::Percent(_) | Value::Real(_) => None,
        }
    }
}

/// Turns differences of a set's [snapshots](super::EventSet::snapshot) into readings. It holds no
/// counters, and can outlive its set.
#[derive(Clone, Debug)]
pub struct Evaluator(pub(super) Arc<Wiring>);

impl Evaluator {
    /// How many words a snapshot has.
    pub fn words(&self) -> usize {
        self.0.words()
    }

    /// The readings of an interval: one snapshot less an earlier one, word by word, or a sum of such
    /// differences. Summing first is the best way to measure many short intervals in turns.
    pub fn readings(&self, interval: &[u64]) -> StaticResult<Vec<Reading>> {
        let totals = self.scaled(interval)?;
        let values = self.0.outputs().iter().map(|output| output.value(&|word| totals[word]));
        let values = self.0.demands().zip(values);
        Ok(values.map(|(one, value)| Reading::new(one.member.event, value)).collect())
    }

    /// For each event that is a top-down share, the slots of the interval that it is a part of. They
    /// are its weight in a mean over threads.
    pub fn slots(&self, interval: &[u64]) -> StaticResult<Vec<Option<u64>>> {
        let totals = self.scaled(interval)?;
        let slots = self.0.outputs().iter().map(|output| output.slots(&|word| totals[word]));
        Ok(slots.map(|slots| Some(slots?.round() as u64)).collect())
    }

    /// The words of an interval, with the counts of groups that took turns scaled up.
    fn scaled(&self, interval: &[u64]) -> StaticResult<Vec<u64>> {
        let mut totals = interval.get(..self.words()).ok_or(&faults::TOO_FEW_VALUES)?.to_vec();
        for span in &self.0.spans {
            let Some(([enabled, running], counts)) =
                totals[span.words.clone()].split_first_chunk_mut::<TIMES>()
            else {
                continue;
            };
            if !span.rotates {
                if was_interrupted(*enabled, *running) {
                    return Err(&faults::LOST);
                }
                *enabled = *running;
            }
            let estimate = Stretch::alone(*enabled, *running).estimator(true);
            counts.iter_mut().for_each(|count| *count = estimate(*count, 0));
        }
        Ok(totals)
    }
}

/// Equal evaluators come from one arrangement of one set, so their intervals can be added up.
impl PartialEq for Evaluator {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
