//! The causes of a missing value, which both devices and formulas give.

/// Why an event has no value for an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    /// Something that it needs was not counted at any moment of the interval.
    NoTurn,
    /// The work ran on a kind of core that cannot give it.
    Lacking,
    /// Its formula divides by zero.
    DivisionByZero,
    /// It is too great for 64 bits.
    Overflow,
    /// It is a software-defined event that no library has published.
    Unpublished,
    /// It is a software-defined event that was published as a gauge or a double, or changed its
    /// kind, after its name was first used.
    PublishedLate,
}

impl Missing {
    /// The cause as a sentence, with any cure.
    pub fn text(self) -> &'static str {
        match self {
            Self::NoTurn => {
                "It was not on the counters for long enough. Count for longer, with fewer events, or \
                 while nothing else holds the counters."
            }
            Self::Lacking => "The work ran on a kind of core that cannot give it.",
            Self::DivisionByZero => "Its formula divides by a count that is 0.",
            Self::Overflow => "It is too great for 64 bits.",
            Self::Unpublished => "No library has published it.",
            Self::PublishedLate => "Its library published it too late. Load that library first.",
        }
    }
}
