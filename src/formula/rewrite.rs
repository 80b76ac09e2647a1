//! Formulas made from other formulas.

use super::evaluate::Value;
use super::{Comparison, Decimal, Formula, MAX_STEPS, Operator, Step};

impl Formula {
    /// The same formula with each input replaced, and with every choice between two numbers made.
    /// It is `None` if the result is past the limits of a formula.
    pub fn substituted(&self, input: impl Fn(usize) -> Self) -> Option<Self> {
        // A formula that is too deep for the stack cannot be run over anything.
        self.run(|index| Some(input(index))).filter(|whole| whole.shape().is_some())
    }

    /// What it divides by, if it is a quotient of two sums but for constant factors and terms. The
    /// mean of such values, each weighted by this, is the value for all their counts added up.
    pub fn denominator(&self) -> Option<Self> {
        self.run(|index| Some(Quotient { whole: Self::input(index), below: None }))?.below
    }

    /// Whether it divides by anything but a number.
    pub fn is_ratio(&self) -> bool {
        self.shape() == Some(Shape::Ratio)
    }

    fn shape(&self) -> Option<Shape> {
        self.run(|_| Some(Shape::Amount))
    }

    fn is_number(&self) -> bool {
        self.shape() == Some(Shape::Number)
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

/// What a formula is made of. A whole has the last shape that any of its parts has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shape {
    Number,
    Amount,
    Ratio,
}

impl Value for Shape {
    fn number(_: Decimal) -> Option<Self> {
        Some(Self::Number)
    }

    fn apply(self, operator: Operator, right: Self) -> Option<Self> {
        let is_ratio = operator == Operator::Divide && right != Self::Number;
        Some(if is_ratio { Self::Ratio } else { self.max(right) })
    }

    fn choose(self, _: Comparison, _: Self, [yes, no]: [Option<Self>; 2]) -> Option<Self> {
        Some(yes?.max(no?).max(Self::Amount))
    }
}

/// A formula, with its denominator if it has one.
struct Quotient {
    whole: Formula,
    below: Option<Formula>,
}

impl Value for Quotient {
    fn number(number: Decimal) -> Option<Self> {
        Some(Self { whole: Formula::number(number)?, below: None })
    }

    fn apply(self, operator: Operator, right: Self) -> Option<Self> {
        use Operator::{Add, Divide, Max, Min, Multiply, Subtract};
        let below = match operator {
            Min | Max => None,
            _ if right.whole.is_number() => self.below,
            Add | Subtract | Multiply if self.whole.is_number() => right.below,
            Add | Subtract if self.below == right.below => self.below,
            Divide if self.whole.adds_up() && right.whole.adds_up() => Some(right.whole.clone()),
            _ => None,
        };
        Some(Self { whole: self.whole.apply(operator, right.whole)?, below })
    }

    fn choose(self, _: Comparison, _: Self, _: [Option<Self>; 2]) -> Option<Self> {
        None
    }
}
