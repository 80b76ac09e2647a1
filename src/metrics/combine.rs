//! How the values of several intervals, threads or ranks become one.

use serde::{Deserialize, Serialize};

/// The rule by which an event's values combine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Combine {
    /// They are amounts, which add up.
    #[default]
    Sum,
    /// They are ratios. Their mean, weighted by their denominators, is the ratio of all the counts.
    Mean,
    /// They are amounts for each second. Their weight is the time, which threads have in common.
    Rate,
    /// Nothing can be made of several.
    Never,
}

/// One or more values of an event.
///
/// ```
/// use papirus::metrics::{Combine, Combined};
///
/// let rate = |value, seconds| Combined::of(Combine::Rate, Some(value), Some(seconds));
/// assert_eq!(rate(6.0, 1.0).then(rate(2.0, 3.0)).value(), Some(3.0));
/// assert_eq!(rate(6.0, 1.0).beside(rate(2.0, 3.0)).value(), Some(4.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Combined {
    rule: Combine,
    /// The sum of each value times its weight; `None` once a part that counts is missing.
    amount: Option<f64>,
    weight: f64,
}

impl Combined {
    /// One value, with the weight that its [`Reading`](crate::Reading) has.
    ///
    /// A mean leaves out a value that is missing, as it does one of no weight. An amount or a rate
    /// would then be too low, so it is missing as a whole.
    pub fn of(rule: Combine, value: Option<f64>, weight: Option<f64>) -> Self {
        let (amount, weight) = match (rule, value.zip(weight)) {
            (Combine::Sum | Combine::Never, _) => (value, 1.0),
            (_, Some((value, weight))) => (Some(value * weight.max(0.0)), weight.max(0.0)),
            (Combine::Mean, None) => (Some(0.0), 0.0),
            (Combine::Rate, None) => (None, 0.0),
        };
        Self { rule, amount, weight }
    }

    /// These values and those of a later interval.
    #[must_use]
    pub fn then(self, later: Self) -> Self {
        let amounts = self.amount.zip(later.amount).filter(|_| self.rule != Combine::Never);
        let weight = if self.rule == Combine::Sum { 1.0 } else { self.weight + later.weight };
        Self { amount: amounts.map(|(own, other)| own + other), weight, ..self }
    }

    /// These values and those of another thread, rank or CPU. A rate is that of all their work over
    /// the longest of their times.
    #[must_use]
    pub fn beside(self, other: Self) -> Self {
        let both = self.then(other);
        match self.rule {
            Combine::Rate => Self { weight: self.weight.max(other.weight), ..both },
            _ => both,
        }
    }

    /// The one value that they come to.
    pub fn value(self) -> Option<f64> {
        Some(self.amount? / self.weight).filter(|value| value.is_finite())
    }
}
