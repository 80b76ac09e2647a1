//! Formulas made from other formulas.

use super::evaluate::Value;
use super::{Comparison, Decimal, Formula, MAX_DEPTH, MAX_STEPS, Operator, Step};

impl Formula {
    /// The same formula with each input replaced, and with every choice between two numbers made.
    /// It is `None` if the result is past the limits of a formula.
    pub fn substituted(&self, input: impl Fn(usize) -> Self) -> Option<Self> {
        self.run(|index| Some(input(index))).filter(Self::fits_the_stack)
    }

    /// What it divides by, if it is a quotient of two sums but for constant factors and terms. The
    /// mean of such values, each weighted by this, is the value for all their counts added up.
    pub fn denominator(&self) -> Option<Self> {
        self.shape()?.below
    }

    /// Whether it divides by anything but a number.
    pub fn is_ratio(&self) -> bool {
        self.shape().is_some_and(|shape| shape.is_ratio)
    }

    fn shape(&self) -> Option<Shape> {
        self.run(|index| Some(Shape::plain(Self::input(index))))
    }

    fn is_number(&self) -> bool {
        self.inputs().is_empty()
    }

    fn fits_the_stack(&self) -> bool {
        let mut waiting = 0;
        self.steps.iter().all(|step| {
            waiting = waiting + 1 - step.operands();
            waiting <= MAX_DEPTH
        })
    }

    fn joined(parts: impl IntoIterator<Item = Self>, last: Step) -> Option<Self> {
        let steps: Vec<_> = parts.into_iter().flat_map(|part| part.steps).chain([last]).collect();
        (steps.len() <= MAX_STEPS).then_some(Self { steps })
    }
}

impl Value for Formula {
    fn number(number: Decimal) -> Option<Self> {
        Some(Self { steps: vec![Step::Number(number)] })
    }

    fn apply(self, operator: Operator, right: Self) -> Option<Self> {
        Self::joined([self, right], Step::Apply(operator))
    }

    fn choose(self, test: Comparison, right: Self, [yes, no]: [Option<Self>; 2]) -> Option<Self> {
        match self.real(|_| f64::NAN).partial_cmp(&right.real(|_| f64::NAN)) {
            Some(order) if test.holds(order) => yes,
            Some(_) => no,
            None => Self::joined([yes?, self, right, no?], Step::Choose(test)),
        }
    }
}

/// A formula, with how it divides.
struct Shape {
    whole: Formula,
    /// See [`Formula::denominator`].
    below: Option<Formula>,
    is_ratio: bool,
}

impl Shape {
    fn plain(whole: Formula) -> Self {
        Self { whole, below: None, is_ratio: false }
    }
}

impl Value for Shape {
    fn number(number: Decimal) -> Option<Self> {
        Formula::number(number).map(Self::plain)
    }

    fn apply(self, operator: Operator, right: Self) -> Option<Self> {
        use Operator::{Add, Divide, Max, Min, Multiply, Subtract};
        let is_ratio =
            self.is_ratio || right.is_ratio || operator == Divide && !right.whole.is_number();
        let below = match operator {
            Min | Max => None,
            _ if right.whole.is_number() => self.below,
            Add | Subtract | Multiply if self.whole.is_number() => right.below,
            Add | Subtract if self.below == right.below => self.below,
            Divide if self.whole.adds_up() && right.whole.adds_up() => Some(right.whole.clone()),
            _ => None,
        };
        Some(Self { whole: self.whole.apply(operator, right.whole)?, below, is_ratio })
    }

    fn choose(self, test: Comparison, right: Self, [yes, no]: [Option<Self>; 2]) -> Option<Self> {
        let (yes, no) = (yes?, no?);
        let whole = self.whole.choose(test, right.whole, [Some(yes.whole), Some(no.whole)])?;
        Some(Self { whole, below: None, is_ratio: yes.is_ratio || no.is_ratio })
    }
}
