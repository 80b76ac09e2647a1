//! An event's result, with its type and with how much of it was measured.

use std::sync::Arc;

use super::inputs::Member;
use crate::counting::{Kind, Layout, Totals};
use crate::events::{Event, Recipe, ValueType};
use crate::metrics::{Input, Missing, Outcome, Value};
use crate::{Result, StaticResult};

/// One event's result over an interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// What was counted.
    pub event: Event,
    /// `None` if it is [missing](Self::missing).
    pub value: Option<Value>,
    /// The part of the interval, from 0 to 1, in which it was counted. The rest is extrapolated.
    pub coverage: f64,
    /// Why it has no value, if it has none.
    pub missing: Option<Missing>,
    /// A metric's weight in a mean over intervals or threads: see [`Recipe::weight`].
    pub weight: Option<f64>,
    /// By what part of itself a value that was scaled up may be off, where the set
    /// [estimates that](crate::Options::estimates_errors). It is how much the rate of instructions
    /// differed between turns, so a rarer event may be off by more.
    pub error: Option<f64>,
}

impl Reading {
    /// The reading of an event that was not counted at all.
    pub fn unmeasured(event: Event) -> Self {
        Self {
            event,
            value: None,
            coverage: 0.0,
            missing: Some(Missing::NoTurn),
            weight: None,
            error: None,
        }
    }

    /// The reading of an event whose [inputs](Event::inputs) were counted apart.
    pub fn of(event: Event, input: impl Fn(usize) -> Input) -> Result<Self> {
        Ok(Self::by(event, event.recipe()?, input))
    }

    fn by(event: Event, recipe: &Recipe, input: impl Fn(usize) -> Input) -> Self {
        let (Outcome { value, coverage, .. }, weight) =
            (recipe.evaluate(&input), recipe.weight(&input));
        Self { event, value: value.ok(), coverage, missing: value.err(), weight, error: None }
    }

    pub(super) fn of_member(member: &Member, totals: &Totals) -> Self {
        let reading =
            Self::by(member.event, member.recipe, |at| totals.input(member.first_input + at));
        let is_scaled = reading.value.is_some() && reading.coverage < 1.0;
        Self { error: is_scaled.then(|| totals.scaling_error()).flatten(), ..reading }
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
pub struct Evaluator {
    pub(super) layout: Arc<Layout>,
    pub(super) members: Arc<[Member]>,
}

impl Evaluator {
    /// How many words a snapshot has.
    pub fn words(&self) -> usize {
        self.layout.words
    }

    /// Turns the snapshot `now` into the interval since `earlier`. For counts this is a subtraction,
    /// word by word; a gauge keeps its later value.
    pub fn subtract(&self, now: &mut [u64], earlier: &[u64]) {
        self.layout.combine(now, earlier, Kind::difference);
    }

    /// Turns a snapshot at the start into what to subtract for the values since then. Another
    /// library's values are left as it gives them, since they may be gauges unknown to us.
    pub(crate) fn make_origin(&self, snapshot: &mut [u64]) {
        self.layout.clear_self_zeroing(snapshot);
    }

    /// Adds a `later` interval to `sum`. Summing first is the best way to measure many short
    /// intervals in turns.
    pub fn add(&self, sum: &mut [u64], later: &[u64]) {
        self.layout.combine(sum, later, Kind::sum);
    }

    /// The readings of an interval, from [`Self::subtract`] or [`Self::add`].
    pub fn readings(&self, interval: &[u64]) -> StaticResult<Vec<Reading>> {
        self.layout.totals_of(interval, |totals| {
            self.members.iter().map(|member| Reading::of_member(member, &totals)).collect()
        })
    }
}

/// The intervals of equal evaluators can be added up, even if they are from different sets.
impl PartialEq for Evaluator {
    fn eq(&self, other: &Self) -> bool {
        let events = |of: &Self| of.members.iter().map(|member| member.event).collect::<Vec<_>>();
        Arc::ptr_eq(&self.layout, &other.layout)
            || self.layout == other.layout && events(self) == events(other)
    }
}
