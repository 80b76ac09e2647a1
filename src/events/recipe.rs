//! How an event's value is made from kernel counters.
//!
//! A set counts a recipe's [inputs](Recipe::inputs), and knows nothing of what they mean.
//! [`Recipe::evaluate`] is the one place where counts become values.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

use std::ops::Range;

use crate::counting::{Kind, Probe};
pub use crate::counting::{Part, Sum};
use crate::formula::Formula;
use crate::metrics::{Combine, Input, Missing, Outcome, Value};

/// A visit to a kind of core that gave no value is overlooked up to this part of the whole.
const NEGLIGIBLE: f64 = 0.005;

/// How an event's 64 bits are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    /// A signed integer.
    Integer,
    /// The bits of a double.
    Double,
}

/// How to compute an event.
#[derive(Clone, Debug)]
pub enum Recipe {
    /// A count: a native event or a preset.
    Count(Sum),
    /// A formula whose value is a count: a user's event, or a count in other units.
    Computed {
        /// The formula's inputs, in order.
        inputs: Vec<Sum>,
        /// Evaluated exactly, then rounded toward zero.
        formula: Formula,
    },
    /// A user's event that divides by a count. Only PAPI's calls round it toward zero.
    Ratio {
        /// The formula's inputs, in order.
        inputs: Vec<Sum>,
        /// Evaluated exactly.
        formula: Formula,
    },
    /// A metric, such as a top-down share. PAPI's calls give the bits of a double.
    Metric(MetricRecipe),
    /// A value that a device gives. It needs no counters: its 64 bits are evaluated as input 0.
    Device(Probe),
}

/// How to compute a metric.
#[derive(Clone, Debug, Default)]
pub struct MetricRecipe {
    /// The inputs of all its formulas.
    pub inputs: Vec<Sum>,
    /// See [`Recipe::clusters`].
    pub clusters: Vec<Range<usize>>,
    /// Its formulas: one for each kind of core where they differ, to be averaged by their weights.
    pub variants: Vec<Variant>,
    /// Whether it is a percentage of top-down analysis.
    pub is_share: bool,
    /// See [`Recipe::is_total`].
    pub is_whole: bool,
    /// How its values combine.
    pub combine: Combine,
    /// If it gives a count of slots in place of a share's percentage, which one.
    pub slots: Option<SlotCount>,
}

/// The counts that can be made of a top-down share. Unlike percentages, they can be added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotCount {
    /// All slots.
    Total,
    /// The share's slots, scaled up from its turns as any count is.
    Share,
    /// The share's slots during its own turns; 0 if it had none.
    Part,
    /// All slots during those same turns.
    Whole,
}

/// A metric's formulas for one kind of core, or for all.
#[derive(Clone, Debug)]
pub struct Variant {
    /// The recipe's inputs that it needs. Its formulas number the first of them 0.
    pub inputs: Range<usize>,
    /// The value; `None` if this kind of core lacks the metric.
    pub value: Option<Formula>,
    /// See [`Recipe::weight`].
    pub weight: Option<Formula>,
}

impl Recipe {
    /// Every sum of counters that it needs, on all kinds of core.
    pub fn inputs(&self) -> &[Sum] {
        match self {
            Self::Count(sum) => std::slice::from_ref(sum),
            Self::Computed { inputs, .. } | Self::Ratio { inputs, .. } => inputs,
            Self::Metric(metric) => &metric.inputs,
            Self::Device(_) => &[],
        }
    }

    /// Its value as a formula over its inputs, if it can be a term of another formula.
    pub(super) fn as_term(&self) -> Option<Formula> {
        match self {
            Self::Count(_) => Some(Formula::input(0)),
            Self::Computed { formula, .. } | Self::Ratio { formula, .. } => Some(formula.clone()),
            Self::Metric(_) | Self::Device(_) => None,
        }
    }

    /// Where its value is read, if a device gives it.
    pub fn probe(&self) -> Option<Probe> {
        if let Self::Device(probe) = self { Some(*probe) } else { None }
    }

    /// The runs of inputs that should share their turns on the counters, as far as they fit in one
    /// group of each unit. They are in order, and each input is in one.
    pub fn clusters(&self) -> impl Iterator<Item = Range<usize>> {
        let (listed, all) = match self {
            Self::Metric(metric) => (metric.clusters.as_slice(), None),
            Self::Device(_) => (&[][..], None),
            _ => (&[][..], Some(0..self.inputs().len())),
        };
        listed.iter().cloned().chain(all)
    }

    /// Whether its counters may take turns in a set that was not asked to multiplex.
    pub fn may_take_turns(&self) -> bool {
        matches!(self, Self::Metric(_))
    }

    /// Whether it should be counted all the time if it can be, while other events take turns.
    pub fn is_total(&self) -> bool {
        matches!(self, Self::Metric(metric) if metric.is_whole)
    }

    /// How [`Outcome::bits`] is to be read.
    pub fn value_type(&self) -> ValueType {
        match self {
            Self::Metric(MetricRecipe { slots: None, .. })
            | Self::Device(Probe { kind: Kind::RealCount | Kind::RealGauge, .. }) => {
                ValueType::Double
            }
            _ => ValueType::Integer,
        }
    }

    /// The event's value, given what each of its inputs came to. It is missing if any of them is.
    ///
    /// This neither allocates nor panics, so a signal handler may call it.
    #[inline]
    pub fn evaluate(&self, input: impl Fn(usize) -> Input) -> Outcome {
        if let Self::Count(_) = self { Outcome::count(input(0)) } else { self.compute(input) }
    }

    #[inline(never)]
    fn compute(&self, input: impl Fn(usize) -> Input) -> Outcome {
        let (formula, is_ratio) = match self {
            Self::Metric(metric) => return metric.evaluate(&input),
            Self::Computed { formula, .. } => (formula, false),
            Self::Ratio { formula, .. } => (formula, true),
            Self::Count(_) | Self::Device(_) => {
                let bits = input(0).count;
                if let Some(missing) = self.probe().and_then(Probe::missing) {
                    // PAPI's callers know the event's kind for themselves, and what -1 means.
                    let bits = if missing == Missing::Unpublished { -1 } else { bits };
                    return Outcome { value: Err(missing), coverage: 0.0, bits, failure: None };
                }
                let value = match self.value_type() {
                    ValueType::Integer => Value::Count(bits),
                    ValueType::Double => Value::Real(f64::from_bits(bits.cast_unsigned())),
                };
                return Outcome::integer(Ok((value, bits)), 1.0);
            }
        };
        let coverage = least_covered(0..self.inputs().len(), &input).coverage();
        let result = match coverage {
            0.0 => Err(Missing::NoTurn),
            _ => exact(formula, &input).map(|(whole, real)| {
                (if is_ratio { Value::Real(real) } else { Value::Count(whole) }, whole)
            }),
        };
        Outcome::integer(result, coverage)
    }

    /// The inputs and the formula of a metric whose value is just that formula's, on all cores.
    pub(crate) fn only_formula(&self) -> Option<(Range<usize>, &Formula)> {
        let Self::Metric(metric @ MetricRecipe { slots: None, .. }) = self else { return None };
        let [only] = metric.variants.as_slice() else { return None };
        Some((only.inputs.clone(), only.value.as_ref()?))
    }

    /// The coverage of such a metric.
    pub(crate) fn coverage_of_only(&self, input: impl Fn(usize) -> Input) -> f64 {
        self.only_formula().map_or(0.0, |(inputs, _)| least_covered(inputs, &input).coverage())
    }

    /// The weight of a metric's value in a mean over intervals or threads: the slots of a top-down
    /// share, or the cycles of an IPC. It is `None` for other events, and if it was not measured.
    pub fn weight(&self, input: impl Fn(usize) -> Input) -> Option<f64> {
        match self {
            Self::Metric(metric) if metric.slots.is_none() => metric.weight(&input),
            _ => None,
        }
    }
}

/// The one of `inputs` that was counted for the least part of its time.
fn least_covered(inputs: Range<usize>, input: &impl Fn(usize) -> Input) -> Input {
    let least = inputs.map(input).min_by(|a, b| a.coverage().total_cmp(&b.coverage()));
    least.unwrap_or_default()
}

/// The formula's value rounded toward zero, and as the nearest double.
fn exact(formula: &Formula, input: &impl Fn(usize) -> Input) -> Result<(i64, f64), Missing> {
    let Some((above, below)) = formula.fraction(|at| input(at).count.into()) else {
        // Doubles do not overflow where 128 bits do, so they tell the two causes apart.
        let divides_by_zero = formula.real(|at| input(at).count as f64).is_nan();
        return Err(if divides_by_zero { Missing::DivisionByZero } else { Missing::Overflow });
    };
    let whole = above.checked_div(below).and_then(|whole| whole.try_into().ok());
    Ok((whole.ok_or(Missing::Overflow)?, above as f64 / below as f64))
}

impl Variant {
    fn real(&self, formula: &Formula, input: &impl Fn(usize) -> Input) -> Result<f64, Missing> {
        let had_no_turn = std::cell::Cell::new(false);
        let value = formula.real(|at| {
            let input = input(self.inputs.start.wrapping_add(at));
            had_no_turn.set(had_no_turn.get() || input.had_no_turn());
            input.count as f64
        });
        match value {
            _ if had_no_turn.get() => Err(Missing::NoTurn),
            _ if value.is_nan() => Err(Missing::DivisionByZero),
            _ if value.is_infinite() => Err(Missing::Overflow),
            _ => Ok(value),
        }
    }

    fn weight(&self, input: &impl Fn(usize) -> Input) -> Result<f64, Missing> {
        Ok(self.real(self.weight.as_ref().ok_or(Missing::Lacking)?, input)?.max(0.0))
    }

    fn value(&self, input: &impl Fn(usize) -> Input) -> Result<f64, Missing> {
        self.real(self.value.as_ref().ok_or(Missing::Lacking)?, input)
    }
}

impl MetricRecipe {
    fn evaluate(&self, input: &impl Fn(usize) -> Input) -> Outcome {
        let (value, turn) = match self.variants.as_slice() {
            [only] => match least_covered(only.inputs.clone(), input) {
                turn if turn.coverage() == 0.0 && only.value.is_some() => {
                    (Err(Missing::NoTurn), turn)
                }
                turn => (only.value(input), turn),
            },
            _ => self.mean(input),
        };
        if let Some(count) = self.slots {
            return self.count_slots(count, value, turn.coverage(), input);
        }
        let value = match value {
            Ok(value) if self.is_share => Ok(Value::Percent(value)),
            // A share of slots that were too few to tell is one that was not measured.
            Err(Missing::DivisionByZero) if self.is_share => Err(Missing::NoTurn),
            other => other.map(Value::Real),
        };
        Outcome::double(value, turn.coverage())
    }

    fn weight(&self, input: &impl Fn(usize) -> Input) -> Option<f64> {
        let weights = self.variants.iter().filter_map(|variant| variant.weight(input).ok());
        // A kind of core that had no turn has no part in the value either.
        weights.reduce(|sum, weight| sum + weight)
    }

    fn count_slots(
        &self,
        count: SlotCount,
        percent: Result<f64, Missing>,
        coverage: f64,
        input: &impl Fn(usize) -> Input,
    ) -> Outcome {
        use SlotCount::{Part, Share, Total, Whole};
        // Scaled up, a long interval would count in full, and short ones only as often as they have a
        // turn. So a pair is left as it was seen, unless kinds of core have turns of their own, which
        // would favour the kind that has more.
        let is_as_seen = matches!(count, Part | Whole) && self.variants.len() == 1;
        let seen = if is_as_seen { coverage } else { 1.0 };
        let result = match (count, percent, self.weight(input)) {
            (Total | Whole, Ok(_), Some(slots)) => Ok(slots * seen),
            (Share | Part, Ok(percent), Some(slots)) => Ok(slots * seen * percent / 100.0),
            (Total, Err(Missing::DivisionByZero), Some(slots))
            | (_, Err(Missing::DivisionByZero), Some(slots @ 0.0)) => Ok(slots),
            (_, Err(Missing::Lacking), _) => Err(Missing::Lacking),
            // None of no slots adds nothing to either sum, so it is no gap to warn of. But counters
            // that take their turns apart miss more of short intervals than of long ones.
            _ if is_as_seen && !self.had_turns_apart(input) => Ok(0.0),
            _ => Err(Missing::NoTurn),
        };
        let whole = result.map(|slots| slots.max(0.0).round() as i64);
        Outcome::integer(whole.map(|slots| (Value::Count(slots), slots)), coverage)
    }

    /// Whether some input had a turn, in an interval in which another had none.
    fn had_turns_apart(&self, input: &impl Fn(usize) -> Input) -> bool {
        let had_turn = |at| input(at).coverage() > 0.0;
        (0..self.inputs.len()).any(had_turn) && !(0..self.inputs.len()).all(had_turn)
    }

    /// The weighted mean over the kinds of core, and the turns that they had between them.
    fn mean(&self, input: &impl Fn(usize) -> Input) -> (Result<f64, Missing>, Input) {
        let (mut weighted, mut weights, mut turns) = (0.0, 0.0, Input::default());
        // What gave no value is known by its weight, or else by the time that it took.
        let (mut lost_weight, mut lost_time, mut cause) = (0.0, 0.0, Missing::DivisionByZero);
        for variant in &self.variants {
            let turn = least_covered(variant.inputs.clone(), input);
            turns.enabled = turns.enabled.saturating_add(turn.enabled);
            turns.running = turns.running.saturating_add(turn.running);
            match (variant.value(input), variant.weight(input)) {
                (_, Ok(0.0)) => {}
                (Ok(value), Ok(weight)) => {
                    weighted += value * weight;
                    weights += weight;
                }
                (Err(why), Ok(weight)) => (lost_weight, cause) = (lost_weight + weight, why),
                (Err(why), _) | (_, Err(why)) => {
                    (lost_time, cause) = (lost_time + turn.enabled as f64, why);
                }
            }
        }
        let is_known = weights > 0.0
            && lost_weight <= NEGLIGIBLE * (weights + lost_weight)
            && lost_time <= NEGLIGIBLE * turns.enabled as f64;
        if self.variants.iter().all(|variant| variant.value.is_none()) {
            cause = Missing::Lacking;
        }
        (if is_known { Ok(weighted / weights) } else { Err(cause) }, turns)
    }
}
