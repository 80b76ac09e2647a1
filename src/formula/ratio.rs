//! Exact fractions whose every operation reports overflow.

use std::cmp::Ordering;

use super::{Decimal, Operator};

/// In lowest terms, with a positive denominator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ratio {
    numerator: i128,
    denominator: i128,
}

impl Ratio {
    pub(super) const ZERO: Self = Self::whole(0);

    pub(super) const fn whole(numerator: i128) -> Self {
        Self { numerator, denominator: 1 }
    }

    pub(super) fn decimal(number: Decimal) -> Option<Self> {
        Self::new(number.digits.into(), 10i128.checked_pow(number.places.into())?)
    }

    fn new(numerator: i128, denominator: i128) -> Option<Self> {
        if denominator == 1 {
            return Some(Self::whole(numerator));
        }
        let (mut common, mut rest) = (denominator, numerator.checked_rem(denominator)?);
        while rest != 0 {
            (common, rest) = (rest, common.checked_rem(rest)?);
        }
        let common = common.checked_abs()? * denominator.signum();
        Some(Self {
            numerator: numerator.checked_div(common)?,
            denominator: denominator.checked_div(common)?,
        })
    }

    pub(super) fn toward_zero(self) -> Option<i128> {
        self.numerator.checked_div(self.denominator)
    }

    pub(super) fn as_whole(self) -> Option<i128> {
        (self.denominator == 1).then_some(self.numerator)
    }

    /// Both numerators over the product of the denominators.
    fn cross(self, other: Self) -> Option<(i128, i128)> {
        self.numerator
            .checked_mul(other.denominator)
            .zip(other.numerator.checked_mul(self.denominator))
    }

    pub(super) fn compare(self, other: Self) -> Option<Ordering> {
        self.cross(other).map(|(left, right)| left.cmp(&right))
    }

    pub(super) fn apply(self, operator: Operator, other: Self) -> Option<Self> {
        let over_both =
            |numerator| Self::new(numerator, self.denominator.checked_mul(other.denominator)?);
        let crossed = || self.cross(other);
        match operator {
            Operator::Add => over_both(crossed().and_then(|(a, b)| a.checked_add(b))?),
            Operator::Subtract => over_both(crossed().and_then(|(a, b)| a.checked_sub(b))?),
            Operator::Multiply => over_both(self.numerator.checked_mul(other.numerator)?),
            Operator::Divide => crossed().and_then(|(a, b)| Self::new(a, b)),
            Operator::Min => Some(if self.compare(other)?.is_le() { self } else { other }),
            Operator::Max => Some(if self.compare(other)?.is_ge() { self } else { other }),
        }
    }
}
