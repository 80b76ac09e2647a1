//! Adds up one event's values, over calls and then over threads.

use papirus::metrics::{Combine, Combined};

use crate::region_files::{Amount, Measured, Nature};

/// The size of one or more calls of a thread.
#[derive(Clone, Copy)]
pub struct Size {
    pub calls: u64,
    pub seconds: f64,
    pub cycles: Option<f64>,
    pub cpu_time: Option<f64>,
}

/// Over the calls that have a value.
#[derive(Clone, Default)]
pub struct EventSums {
    pub calls: u64,
    /// How many recorded values went into it.
    parts: u64,
    pub seconds: f64,
    pub covered_seconds: f64,
    pub total: Option<Amount>,
    /// Under each measure of a call's size, from best to worst. `None` once a call has lacked it.
    weighted: [Option<Combined>; 4],
}

impl EventSums {
    /// `None` if `amount` cannot be true.
    pub fn of(amount: Amount, found: Measured, size: Size, nature: Nature) -> Option<Self> {
        let weights = match nature {
            Nature::Count if amount.as_f64() < 0.0 => return None,
            // PAPI gives the difference of two doubles' bits, as a whole number.
            Nature::Share if matches!(amount, Amount::Whole(_)) => return None,
            Nature::Count | Nature::Ratio => [None; 4],
            // Where a report holds no slots, cycles and then times stand in.
            Nature::Share => [found.weight, size.cycles, size.cpu_time, Some(size.seconds)],
            Nature::Mean | Nature::Rate => [found.weight, None, None, None],
            Nature::Instant => [Some(size.calls as f64), None, None, None],
        };
        let rule = if nature == Nature::Rate { Combine::Rate } else { Combine::Mean };
        Some(Self {
            calls: size.calls,
            parts: 1,
            seconds: size.seconds,
            covered_seconds: size.seconds * found.coverage,
            total: Some(amount),
            weighted: weights
                .map(|weight| Some(Combined::of(rule, Some(amount.as_f64()), Some(weight?)))),
        })
    }

    /// `join` is [`Combined::then`] for further calls, and [`Combined::beside`] for another thread.
    pub fn absorb(&mut self, other: &Self, join: fn(Combined, Combined) -> Combined) {
        for (own, more) in self.weighted.iter_mut().zip(other.weighted) {
            *own = if self.parts == 0 {
                more
            } else {
                own.zip(more).map(|(own, more)| join(own, more))
            };
        }
        self.calls = self.calls.saturating_add(other.calls);
        self.parts += other.parts;
        self.seconds += other.seconds;
        self.covered_seconds += other.covered_seconds;
        self.total = self.total.into_iter().chain(other.total).reduce(|sum, more| sum + more);
    }

    /// A sum or a rate is missing unless all `calls` have a value. A mean is over what there is.
    pub fn value(&self, nature: Nature, calls: u64) -> Option<Amount> {
        let weighted = self.weighted.iter().find_map(|one| one.as_ref()?.value()).map(Amount::Real);
        let only = self.total.filter(|_| self.calls == calls && self.parts == 1);
        match nature {
            Nature::Count => self.total.filter(|_| self.calls == calls),
            Nature::Ratio => only,
            Nature::Rate => weighted.filter(|_| self.calls == calls).or(only),
            Nature::Mean => weighted.or(only),
            Nature::Share | Nature::Instant => weighted,
        }
    }
}
