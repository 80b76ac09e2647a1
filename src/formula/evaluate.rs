//! One stack machine, run over exact fractions, doubles, linear forms or text.

use std::collections::BTreeMap;

use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub};

use super::{Comparison, Decimal, Formula, MAX_DEPTH, Operator, Step};

type Ratio = num_rational::Ratio<i128>;

/// What a formula can be evaluated over. `None` stands for "no value" and spreads to every
/// result that depends on it.
pub(super) trait Value: Sized {
    fn number(number: Decimal) -> Option<Self>;
    fn apply(self, operator: Operator, right: Self) -> Option<Self>;
    /// `outcomes` holds the value if the comparison is true, then the value if it is false.
    fn choose(self, test: Comparison, right: Self, outcomes: [Option<Self>; 2]) -> Option<Self>;
}

impl Formula {
    /// The exact value, rounded toward zero at the end; `None` on division by zero or overflow.
    ///
    /// It neither allocates nor panics, so a signal handler may call it.
    pub fn exact(&self, input: impl Fn(usize) -> i128) -> Option<i128> {
        self.fraction(input).and_then(|(above, below)| above.checked_div(below))
    }

    /// As [`exact`](Self::exact), but the numerator and the denominator, which is positive.
    pub fn fraction(&self, input: impl Fn(usize) -> i128) -> Option<(i128, i128)> {
        self.run(|index| negatable(input(index).into())).map(Ratio::into_raw)
    }

    /// The value as a double. A NaN input means "not measured" and makes NaN of whatever depends
    /// on it, and so does a division by zero.
    ///
    /// It neither allocates nor panics, so a signal handler may call it.
    pub fn real(&self, input: impl Fn(usize) -> f64) -> f64 {
        self.run(|index| measured(input(index))).unwrap_or(f64::NAN)
    }

    /// Each input with its weight, if the formula is a sum of whole multiples of inputs.
    /// Inputs come in ascending order; those that cancel out are left out.
    pub fn linear(&self) -> Option<Vec<(usize, i64)>> {
        self.weights()?
            .map(|(index, weight)| {
                let whole = weight.is_integer().then(|| weight.to_integer())?;
                index.zip(whole.try_into().ok())
            })
            .collect()
    }

    /// Whether its value for two intervals together is the sum of its values for each, but for rounding.
    pub fn adds_up(&self) -> bool {
        self.weights().is_some_and(|mut terms| terms.all(|(index, _)| index.is_some()))
    }

    /// The terms of a linear formula that are not 0. The constant one has no input.
    fn weights(&self) -> Option<impl Iterator<Item = (Option<usize>, Ratio)>> {
        let form = self.run(|index| Some(Linear([(Some(index), Ratio::ONE)].into())))?;
        Some(form.0.into_iter().filter(|(_, weight)| *weight != Ratio::ZERO))
    }

    pub(super) fn run<V: Value>(&self, input: impl Fn(usize) -> Option<V>) -> Option<V> {
        let mut stack = [const { None::<V> }; MAX_DEPTH];
        let mut height = 0usize;
        for &step in &self.steps {
            let base = height.checked_sub(step.operands())?;
            let value = match (step, stack.get_mut(base..height)?) {
                (Step::Input(index), _) => input(index),
                (Step::Number(number), _) => V::number(number),
                (Step::Apply(operator), [left, right]) => {
                    left.take().zip(right.take()).and_then(|(a, b)| a.apply(operator, b))
                }
                (Step::Choose(test), [yes, left, right, no]) => {
                    let outcomes = [yes.take(), no.take()];
                    left.take().zip(right.take()).and_then(|(a, b)| a.choose(test, b, outcomes))
                }
                _ => return None,
            };
            *stack.get_mut(base)? = value;
            height = base + 1;
        }
        stack.first_mut()?.take()
    }
}

/// The least integer has no negative, and reducing a fraction that holds it could panic.
fn negatable(ratio: Ratio) -> Option<Ratio> {
    (*ratio.numer() != i128::MIN).then_some(ratio)
}

impl Value for Ratio {
    fn number(Decimal { digits, places }: Decimal) -> Option<Self> {
        Some(Self::new(digits.into(), 10i128.checked_pow(places.into())?))
    }

    fn apply(self, operator: Operator, right: Self) -> Option<Self> {
        // Most formulas stay in whole numbers, which need no search for common divisors.
        let (a, b) = (*self.numer(), *right.numer());
        let are_whole = self.is_integer() && right.is_integer();
        negatable(match operator {
            Operator::Add if are_whole => a.checked_add(b)?.into(),
            Operator::Subtract if are_whole => a.checked_sub(b)?.into(),
            Operator::Multiply if are_whole => a.checked_mul(b)?.into(),
            Operator::Add => self.checked_add(&right)?,
            Operator::Subtract => self.checked_sub(&right)?,
            Operator::Multiply => self.checked_mul(&right)?,
            Operator::Divide => self.checked_div(&right)?,
            Operator::Min => self.min(right),
            Operator::Max => self.max(right),
        })
    }

    fn choose(self, test: Comparison, right: Self, [yes, no]: [Option<Self>; 2]) -> Option<Self> {
        if test.holds(self.cmp(&right)) { yes } else { no }
    }
}

fn measured(value: f64) -> Option<f64> {
    (!value.is_nan()).then_some(value)
}

impl Value for f64 {
    fn number(number: Decimal) -> Option<Self> {
        Some(number.digits as f64 / 10u64.checked_pow(number.places.into())? as f64)
    }

    fn apply(self, operator: Operator, right: Self) -> Option<Self> {
        measured(match operator {
            Operator::Add => self + right,
            Operator::Subtract => self - right,
            Operator::Multiply => self * right,
            Operator::Divide if right == 0.0 => return None,
            Operator::Divide => self / right,
            Operator::Min => self.min(right),
            Operator::Max => self.max(right),
        })
    }

    fn choose(self, test: Comparison, right: Self, [yes, no]: [Option<Self>; 2]) -> Option<Self> {
        if test.holds(self.partial_cmp(&right)?) { yes } else { no }
    }
}

/// The weight of each input, and under `None` the constant term.
struct Linear(BTreeMap<Option<usize>, Ratio>);

impl Linear {
    fn constant(&self) -> Option<Ratio> {
        self.0.get(&None).copied().filter(|_| self.0.len() == 1)
    }

    fn scaled(self, operator: Operator, factor: Ratio) -> Option<Self> {
        let scale = |(key, weight): (_, Ratio)| Some((key, weight.apply(operator, factor)?));
        self.0.into_iter().map(scale).collect::<Option<_>>().map(Self)
    }
}

impl Value for Linear {
    fn number(number: Decimal) -> Option<Self> {
        Some(Self([(None, Ratio::number(number)?)].into()))
    }

    fn apply(mut self, operator: Operator, right: Self) -> Option<Self> {
        match (operator, self.constant(), right.constant()) {
            (Operator::Add | Operator::Subtract, ..) => {
                for (key, weight) in right.0 {
                    let sum = self.0.entry(key).or_insert(Ratio::ZERO);
                    *sum = sum.apply(operator, weight)?;
                }
                Some(self)
            }
            (Operator::Multiply | Operator::Divide, _, Some(factor))
            | (_, Some(_), Some(factor)) => self.scaled(operator, factor),
            (Operator::Multiply, Some(factor), _) => right.scaled(operator, factor),
            _ => None,
        }
    }

    fn choose(self, test: Comparison, right: Self, [yes, no]: [Option<Self>; 2]) -> Option<Self> {
        if test.holds(self.constant()?.cmp(&right.constant()?)) { yes } else { no }
    }
}
