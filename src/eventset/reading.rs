//! An event's result, with its type and with how much of it was measured.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::inputs::Member;
use super::shortcut::Shortcut;
use crate::counting::{Counters, Kind, Layout, Totals};
use crate::events::{Event, Recipe, ValueType};
use crate::formula::Results;
use crate::metrics::{Input, Missing, Outcome, Value};
use crate::{Error, Result, StaticResult};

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

/// An event, and where its inputs are among those of its set.
#[derive(Clone, Copy, Debug)]
pub(super) struct Output {
    event: Event,
    pub recipe: &'static Recipe,
    pub first_input: usize,
}

impl Output {
    #[inline]
    pub fn outcome(&self, totals: &Totals) -> Outcome {
        self.recipe.evaluate(|input| totals.input(self.first_input + input))
    }

    pub fn reading(&self, totals: &Totals) -> Reading {
        let reading =
            Reading::by(self.event, self.recipe, |at| totals.input(self.first_input + at));
        let is_scaled = reading.value.is_some() && reading.coverage < 1.0;
        Reading { error: is_scaled.then(|| totals.scaling_error()).flatten(), ..reading }
    }
}

/// Turns differences of a set's [snapshots](super::EventSet::snapshot) into readings. It holds no
/// counters, and can outlive its set.
#[derive(Clone, Debug)]
pub struct Evaluator {
    layout: Arc<Layout>,
    pub(super) outputs: Arc<[Output]>,
}

impl Evaluator {
    pub(super) fn new(members: &[Member], layout: Arc<Layout>) -> Self {
        let mut inputs = 0;
        let output = |member: &Member| {
            let first_input = inputs;
            inputs += member.inputs();
            Output { event: member.event, recipe: member.recipe, first_input }
        };
        Self { layout, outputs: members.iter().map(output).collect() }
    }

    /// How many words a snapshot has.
    pub fn words(&self) -> usize {
        self.layout.words()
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
        let readings =
            |totals: Totals| self.outputs.iter().map(|one| one.reading(&totals)).collect();
        self.layout.totals_of(interval, readings)
    }
}

/// The intervals of equal evaluators can be added up, even if they are from different sets.
impl PartialEq for Evaluator {
    fn eq(&self, other: &Self) -> bool {
        let events = |of: &Self| of.outputs.iter().map(|output| output.event).collect::<Vec<_>>();
        Arc::ptr_eq(&self.layout, &other.layout)
            || self.layout == other.layout && events(self) == events(other)
    }
}

/// How the values of a set that has events come from its counters.
#[derive(Debug)]
pub(super) struct Values {
    pub evaluator: Evaluator,
    /// Each event is just the word at its own position, and needs no evaluating.
    pub are_words: bool,
    shortcut: Option<Shortcut>,
    /// The bits of each event's coverage at the last read.
    pub coverage: Box<[AtomicU64]>,
}

impl Values {
    pub fn new(evaluator: Evaluator, counters: &Counters) -> Self {
        let is_count = |output: &Output| matches!(output.recipe, Recipe::Count(_));
        Self {
            are_words: counters.layout.is_one_to_one() && evaluator.outputs.iter().all(is_count),
            shortcut: Shortcut::new(
                evaluator.outputs.iter().map(|one| (one.recipe, one.first_input)),
                &counters.layout,
            ),
            coverage: evaluator.outputs.iter().map(|_| AtomicU64::new(1f64.to_bits())).collect(),
            evaluator,
        }
    }

    /// Gives `take` each event's position and recipe, and its value as PAPI's calls do, and notes
    /// its coverage. Returns the first failure, and whether an event had no turn.
    #[inline]
    pub fn evaluate(
        &self,
        totals: &Totals,
        mut take: impl FnMut(usize, &Recipe, i64),
    ) -> (Option<&'static Error>, bool) {
        let mut results;
        let run = match &self.shortcut {
            Some(shortcut) => {
                results = Results::EMPTY;
                shortcut.run(totals, &mut results).map(|are_whole| (shortcut, &results, are_whole))
            }
            None => None,
        };
        let (mut failure, mut had_no_turn) = (None, false);
        for (position, (output, last_coverage)) in self.outputs().enumerate() {
            let input = |at| totals.input(output.first_input + at);
            let quick = run.and_then(|(shortcut, results, are_whole)| {
                let bits = shortcut.value(position, results)?.to_bits().cast_signed();
                Some((bits, if are_whole { 1.0 } else { output.recipe.coverage_of_only(input) }))
            });
            let (bits, coverage) = quick.unwrap_or_else(|| {
                let outcome = output.recipe.evaluate(input);
                failure = failure.or(outcome.failure);
                had_no_turn |= outcome.value == Err(Missing::NoTurn);
                (outcome.bits, outcome.coverage)
            });
            last_coverage.store(coverage.to_bits(), Relaxed);
            take(position, output.recipe, bits);
        }
        (failure, had_no_turn)
    }

    pub fn rehearse_shortcut(&self, totals: &Totals) {
        let mut results = Results::EMPTY;
        std::hint::black_box(self.shortcut.as_ref().map(|one| one.run(totals, &mut results)));
    }

    pub fn outputs(&self) -> impl Iterator<Item = (&Output, &AtomicU64)> {
        self.evaluator.outputs.iter().zip(&self.coverage)
    }
}
