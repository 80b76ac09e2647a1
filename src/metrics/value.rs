//! What goes into a formula, and what comes out of it.

pub use crate::counting::Counted as Input;
pub use crate::missing::Missing;
use crate::tables::Accuracy;
use crate::{Error, ErrorKind};

impl Accuracy {
    /// The accuracy of a value with this coverage. One that was scaled up is approximate at best.
    #[must_use]
    pub fn at(self, coverage: f64) -> Self {
        if coverage > 0.0 && coverage < 1.0 { self.max(Self::Approximate) } else { self }
    }
}

/// What an event came to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A number of events, or of the event's units.
    Count(i64),
    /// A top-down share, from 0 to 100.
    Percent(f64),
    /// Any other metric, or a user's event that divides by a count.
    Real(f64),
}

impl Value {
    /// Any kind as a number to compute with.
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Count(count) => count as f64,
            Self::Percent(real) | Self::Real(real) => real,
        }
    }
}

/// An event's value for an interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// The value, or why there is none.
    pub value: Result<Value, Missing>,
    /// The part of the interval, from 0 to 1, in which it was counted; 0 if it is missing.
    pub coverage: f64,
    /// The value as PAPI's calls give it: an integer, rounded toward zero, or the bits of a double.
    /// Without a turn it is 0, or the parts of a sum that had one. A double that is missing for another reason is NaN.
    pub bits: i64,
    /// What PAPI's calls must return, since an integer has no way to say that it is undefined.
    pub failure: Option<&'static Error>,
}

static DIVISION_BY_ZERO: Error = Error::fixed(
    ErrorKind::Invalid,
    "the formula of an event in the set divides by a count that is 0, so that event has no value; \
     the others are right. Divide by max(N1, 1) if 0 will do",
);

static OVERFLOW: Error = Error::fixed(
    ErrorKind::Invalid,
    "the formula of an event in the set gives more than 64 bits hold, so that event has no value; \
     the others are right. Scale the formula down",
);

impl Outcome {
    /// The value of an event that is just its one input.
    pub(crate) fn count(input: Input) -> Self {
        let result = match input.coverage() {
            // A sum may have some of its parts, and PAPI's callers have seen those and must not see it fall.
            0.0 => return Self { bits: input.count, ..Self::integer(Err(Missing::NoTurn), 0.0) },
            _ if input.count == i64::MAX => Err(Missing::Overflow),
            _ => Ok((Value::Count(input.count), input.count)),
        };
        Self::integer(result, input.coverage())
    }

    pub(crate) fn integer(result: Result<(Value, i64), Missing>, coverage: f64) -> Self {
        let failure = match result {
            Ok((value, bits)) => return Self { value: Ok(value), coverage, bits, failure: None },
            Err(Missing::DivisionByZero) => Some(&DIVISION_BY_ZERO),
            Err(Missing::Overflow) => Some(&OVERFLOW),
            Err(
                Missing::NoTurn | Missing::Lacking | Missing::Unpublished | Missing::PublishedLate,
            ) => None,
        };
        Self { value: result.map(|(value, _)| value), coverage: 0.0, bits: 0, failure }
    }

    pub(crate) fn double(value: Result<Value, Missing>, coverage: f64) -> Self {
        let (real, coverage) = match value {
            Ok(value) => (value.as_f64(), coverage),
            Err(Missing::NoTurn) => (0.0, 0.0),
            Err(_) => (f64::NAN, 0.0),
        };
        Self { value, coverage, bits: real.to_bits().cast_signed(), failure: None }
    }
}
