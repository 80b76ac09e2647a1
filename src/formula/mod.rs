//! Arithmetic over event counts: presets, top-down shares and users' own events.
//!
//! The build script compiles this module too, so it uses nothing else from the crate.

mod batch;
mod evaluate;
mod parse;
mod print;
mod rewrite;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::{AsRefStr, VariantArray};

pub use batch::{Batch, Line, Results};
pub use parse::{Binding, FormulaError};

/// The longest text that is parsed, in bytes.
pub const MAX_TEXT: usize = 8192;
/// The most numbers, names and operators in a formula, those of its sub-formulas included.
pub const MAX_STEPS: usize = 2048;
/// The deepest nesting, and the most operands that may wait for their operator.
pub const MAX_DEPTH: usize = 32;

/// A compiled formula over numbered inputs.
///
/// ```
/// use papirus::formula::{Binding, Formula};
///
/// let flops = Formula::parse("scalar + 4 * packed", |name| match name {
///     "scalar" => Ok(Binding::Input(0)),
///     "packed" => Ok(Binding::Input(1)),
///     _ => Err("no such event".into()),
/// })?;
/// assert_eq!(flops.exact(|input| [10, 100][input]), Some(410));
/// assert_eq!(flops.postfix(), "N0|4|N1|*|+|");
/// # Ok::<(), papirus::formula::FormulaError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Formula {
    /// In postfix order.
    steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Step {
    Input(usize),
    Number(Decimal),
    Apply(Operator),
    /// Takes the value if the comparison holds, its two sides, and the value if it does not.
    Choose(Comparison),
}

/// `digits` divided by ten to the power of `places`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Decimal {
    digits: u64,
    places: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, AsRefStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
enum Operator {
    #[strum(to_string = "+")]
    Add,
    #[strum(to_string = "-")]
    Subtract,
    #[strum(to_string = "*")]
    Multiply,
    #[strum(to_string = "/")]
    Divide,
    Min,
    Max,
}

/// Longer symbols come first, so that `<=` is not taken for `<`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, AsRefStr, VariantArray)]
enum Comparison {
    #[strum(to_string = "<=")]
    LessOrEqual,
    #[strum(to_string = ">=")]
    GreaterOrEqual,
    #[strum(to_string = "==")]
    Equal,
    #[strum(to_string = "!=")]
    Unequal,
    #[strum(to_string = "<")]
    Less,
    #[strum(to_string = ">")]
    Greater,
}

impl Formula {
    /// The formula whose value is one input.
    pub fn input(index: usize) -> Self {
        Self { steps: vec![Step::Input(index)] }
    }

    /// The formula whose value is a number.
    pub fn constant(value: u64) -> Self {
        Self { steps: vec![Step::whole(value)] }
    }

    /// The sum of inputs 0, 1, ... with these weights: the reverse of [`linear`](Self::linear).
    pub fn weighted_sum(weights: impl IntoIterator<Item = i64>) -> Self {
        let mut steps = Vec::new();
        for (index, weight) in weights.into_iter().enumerate() {
            if index == 0 && weight < 0 {
                steps.push(Step::whole(0));
            }
            steps.push(Step::Input(index));
            if weight.unsigned_abs() != 1 {
                steps.extend([Step::whole(weight.unsigned_abs()), Step::Apply(Operator::Multiply)]);
            }
            if weight < 0 {
                steps.push(Step::Apply(Operator::Subtract));
            } else if index > 0 {
                steps.push(Step::Apply(Operator::Add));
            }
        }
        if steps.is_empty() { Self::constant(0) } else { Self { steps } }
    }

    /// The same formula, with each input under a new number.
    #[must_use]
    pub fn renumbered(&self, number: impl Fn(usize) -> usize) -> Self {
        let step = |step: &Step| match *step {
            Step::Input(index) => Step::Input(number(index)),
            other => other,
        };
        Self { steps: self.steps.iter().map(step).collect() }
    }

    /// The formula multiplied by a number.
    #[must_use]
    pub fn times(mut self, factor: u64) -> Self {
        self.steps.extend([Step::whole(factor), Step::Apply(Operator::Multiply)]);
        self
    }

    /// The inputs that the formula reads, in ascending order, each once.
    pub fn inputs(&self) -> Vec<usize> {
        let read = self.steps.iter().filter_map(|step| match step {
            Step::Input(index) => Some(*index),
            _ => None,
        });
        BTreeSet::from_iter(read).into_iter().collect()
    }
}

impl Step {
    const fn whole(digits: u64) -> Self {
        Self::Number(Decimal { digits, places: 0 })
    }

    const fn operands(self) -> usize {
        match self {
            Self::Input(_) | Self::Number(_) => 0,
            Self::Apply(_) => 2,
            Self::Choose(_) => 4,
        }
    }
}

impl Comparison {
    const fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::LessOrEqual => order.is_le(),
            Self::GreaterOrEqual => order.is_ge(),
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::Greater => order.is_gt(),
        }
    }
}
