//! The calls that count, and that turn counts into the values of events. Those that take `&self` and
//! return a [`StaticResult`] allocate nothing, and are safe in a signal handler.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Evaluator, EventSet, Member, Reading};
use crate::counting::{Call, Counters, Probe, Totals, errors};
use crate::events::{Component, Recipe, ValueType};
use crate::formula::Results;
use crate::metrics::{Combine, Missing, Value};
use crate::sys::environment;
use crate::{Error, Result, StaticResult};

impl EventSet {
    #[inline]
    pub(super) fn counters(&self) -> StaticResult<&Counters> {
        self.counters.open.as_ref().ok_or(&errors::EMPTY)
    }

    /// Whether the set is counting. In a forked child, the parent's sets are not.
    pub fn is_running(&self) -> bool {
        self.counters().is_ok_and(Counters::is_running)
    }

    /// Zeroes the counts and starts counting.
    pub fn start(&mut self) -> Result<()> {
        if !self.is_ready() {
            self.make_ready()?;
        }
        Ok(self.start_as_it_is()?)
    }

    /// Whether a start needs no [`Self::make_ready`].
    pub(crate) fn is_ready(&self) -> bool {
        self.counters().is_ok_and(Counters::is_ready)
    }

    /// Starts a set that [is ready](Self::is_ready), or has just been made so.
    #[inline(always)]
    pub(crate) fn start_as_it_is(&self) -> StaticResult {
        self.counters()?.start()
    }

    /// Stops counting, and keeps the counts for reading. The set is stopped even if this fails;
    /// [`ErrorKind::Lost`](crate::ErrorKind::Lost) means that some event could not be counted.
    #[inline(always)]
    pub fn stop(&self) -> StaticResult {
        let counters = self.counters().map_err(|_| &errors::NOT_RUNNING)?;
        counters.stop()?;
        if counters.layout.rotates() { self.judge_last_run(counters) } else { Ok(()) }
    }

    #[inline(never)]
    fn judge_last_run(&self, counters: &Counters) -> StaticResult {
        counters.totals(Call::Read, |totals| self.require_turns(&totals))?
    }

    fn require_turns(&self, totals: &Totals) -> StaticResult {
        if totals.is_starved {
            self.counters()?.doubt_teams();
            return Err(&errors::STARVED);
        }
        Ok(())
    }

    /// Zeroes the counts.
    pub fn reset(&self) -> StaticResult {
        self.counters().map_or(Ok(()), Counters::reset)
    }

    /// Writes each event's value since the start or the last reset, as PAPI does: a share is the bits
    /// of an `f64`, and an event that had no turn is 0. [`Self::readings`] has types.
    #[inline(always)]
    pub fn read(&self, values: &mut [i64]) -> StaticResult {
        let values = self.room(values)?;
        match self.counters() {
            Ok(counters) if self.are_one_group => counters.read_single(cast_slice_mut(values)),
            Ok(counters) if self.are_words => counters.read_words(cast_slice_mut(values)),
            _ => self.deliver(Call::Read, values, |_, value, bits| *value = bits),
        }
    }

    /// As [`Self::read`], with each value as a real number and with its [coverage](Reading::coverage).
    /// A value that is [missing](Reading::missing) is NaN, and is no error.
    #[inline(always)]
    pub fn read_real(&self, values: &mut [f64], coverage: &mut [f64]) -> StaticResult {
        let (values, coverage) = (self.room(values)?, self.room(coverage)?);
        if self.are_words {
            self.read(cast_slice_mut(values))?;
            values.iter_mut().for_each(|value| *value = value.to_bits().cast_signed() as f64);
            coverage.fill(1.0);
            return Ok(());
        }
        self.evaluate_real(values, coverage)
    }

    /// The coverage is this read's own: a signal handler or another thread may overwrite the set's.
    #[inline(never)]
    fn evaluate_real(&self, values: &mut [f64], coverage: &mut [f64]) -> StaticResult {
        let Ok(counters) = self.counters() else { return Ok(()) };
        counters.totals(Call::Read, |totals| {
            let places = values.iter_mut().zip(coverage);
            self.evaluate(&totals, places, |member, (value, coverage), bits, covered| {
                *value = match (member.recipe, member.recipe.value_type()) {
                    _ if covered == 0.0 => f64::NAN,
                    // Its bits have lost the fraction.
                    (Recipe::Ratio { .. }, _) => {
                        member.outcome(&totals).value.map_or(f64::NAN, Value::as_f64)
                    }
                    (_, ValueType::Double) => f64::from_bits(bits.cast_unsigned()),
                    (_, ValueType::Integer) => bits as f64,
                };
                *coverage = covered;
            });
        })
    }

    /// Adds each event's value to `values` and resets, with no gap between the two. It is refused,
    /// and changes nothing, if the set has a metric that is no amount.
    pub fn accumulate(&self, values: &mut [i64]) -> StaticResult {
        let is_ratio = |member: &Member| {
            matches!(member.recipe, Recipe::Metric(metric) if metric.combine != Combine::Sum)
                && member.event.component() == Component::Metric
        };
        if !self.are_words && self.members.iter().any(is_ratio) {
            return Err(&errors::NO_AMOUNT);
        }
        self.add_and_reset(values)
    }

    /// As [`Self::accumulate`], for any events. It suits ratios only if `values` are zeros.
    #[inline]
    pub(crate) fn add_and_reset(&self, values: &mut [i64]) -> StaticResult {
        let real = |bits: i64| f64::from_bits(bits.cast_unsigned());
        let add = |Member { recipe, .. }: &Member, sum: &mut i64, bits| match recipe.value_type() {
            _ if recipe.probe().and_then(Probe::missing) == Some(Missing::Unpublished) => {}
            ValueType::Double => *sum = (real(*sum) + real(bits)).to_bits().cast_signed(),
            ValueType::Integer => *sum = sum.wrapping_add(bits),
        };
        let values = self.room(values)?;
        if !self.are_words {
            return self.deliver(Call::ReadAndReset, values, add);
        }
        self.counters()?.totals(Call::ReadAndReset, |totals| {
            let sums = values.iter_mut().zip(totals.words);
            sums.for_each(|(sum, &word)| *sum = sum.wrapping_add_unsigned(word));
        })
    }

    /// Makes `call`, and has `put` write each event's value. All are written even if some event has
    /// none, which is then the error.
    #[inline(never)]
    fn deliver(
        &self,
        call: Call,
        values: &mut [i64],
        put: impl Fn(&Member, &mut i64, i64),
    ) -> StaticResult {
        let Ok(counters) = self.counters() else { return Ok(()) };
        counters.totals(call, |totals| {
            let put = |member: &Member, value, bits, _| put(member, value, bits);
            let (failure, had_no_turn) = self.evaluate(&totals, values.iter_mut(), put);
            self.require_turns(&totals)?;
            if had_no_turn && counters.layout.rotates() {
                warn_of_zeros();
            }
            failure.map_or(Ok(()), Err)
        })?
    }

    /// Gives `put` each event, its place among `values`, its value as PAPI's calls have it, and its
    /// coverage, which is also noted. Returns the first failure, and whether an event had no turn.
    #[inline]
    fn evaluate<T>(
        &self,
        totals: &Totals,
        values: impl Iterator<Item = T>,
        put: impl Fn(&Member, T, i64, f64),
    ) -> (Option<&'static Error>, bool) {
        let mut results;
        let mut run = None;
        if let Some(shortcut) = &self.shortcut {
            results = Results::EMPTY;
            run =
                shortcut.run(totals, &mut results).map(|are_whole| (shortcut, &results, are_whole));
        }
        let (mut failure, mut had_no_turn) = (None, false);
        let places = self.members.iter().zip(&self.coverage).zip(values);
        for (position, ((member, last_coverage), value)) in places.enumerate() {
            let quick = run.and_then(|(shortcut, results, are_whole)| {
                let bits = shortcut.value(position, results)?.to_bits().cast_signed();
                let input = |at| totals.input(member.first_input + at);
                Some((bits, if are_whole { 1.0 } else { member.recipe.coverage_of_only(input) }))
            });
            let (bits, coverage) = quick.unwrap_or_else(|| {
                let outcome = member.outcome(totals);
                failure = failure.or(outcome.failure);
                had_no_turn |= outcome.value == Err(Missing::NoTurn);
                (outcome.bits, outcome.coverage)
            });
            last_coverage.store(coverage.to_bits(), Relaxed);
            put(member, value, bits, coverage);
        }
        (failure, had_no_turn)
    }

    /// Evaluates each event for nothing, so that the constants that this needs are mapped.
    pub(super) fn rehearse_evaluation(&self) {
        let Ok(counters) = self.counters() else { return };
        let _ = counters.totals(Call::Read, |totals| {
            self.members.iter().for_each(|member| _ = black_box(member.outcome(&totals)));
            let mut results = Results::EMPTY;
            black_box(self.shortcut.as_ref().map(|one| one.run(&totals, &mut results)));
        });
    }

    /// Writes the coverage of the values that were last read: see [`Reading::coverage`].
    pub fn coverage(&self, coverage: &mut [f64]) -> StaticResult {
        let pairs = self.room(coverage)?.iter_mut().zip(&self.coverage);
        pairs.for_each(|(to, from)| *to = f64::from_bits(from.load(Relaxed)));
        Ok(())
    }

    /// Each event's result since the start or the last reset. One that was starved of turns is missing.
    pub fn readings(&self) -> Result<Vec<Reading>> {
        self.measure(Call::Read)
    }

    /// As [`Self::readings`], and resets, with no gap between the two.
    pub fn take_readings(&self) -> Result<Vec<Reading>> {
        self.measure(Call::ReadAndReset)
    }

    fn measure(&self, call: Call) -> Result<Vec<Reading>> {
        let Ok(counters) = self.counters() else { return Ok(vec![]) };
        let mut readings = Vec::with_capacity(self.len());
        counters.totals(call, |totals| {
            for (member, coverage) in self.members.iter().zip(&self.coverage) {
                let reading = Reading::of_member(member, &totals);
                coverage.store(reading.coverage.to_bits(), Relaxed);
                readings.push(reading);
            }
        })?;
        Ok(readings)
    }

    /// Writes the kernel's raw totals, [`Evaluator::words`] of them, which no reset affects. This is
    /// the way to measure intervals that nest or overlap.
    #[inline]
    pub fn snapshot(&self, words: &mut [u64]) -> StaticResult {
        self.counters()?.snapshot(words)
    }

    /// What makes sense of the snapshots taken until the set is next changed or started.
    pub fn evaluator(&self) -> StaticResult<Evaluator> {
        Ok(Evaluator { layout: self.counters()?.layout.clone(), members: self.members.clone() })
    }

    /// Sets the values of a running set, if they are all of one device that allows it.
    pub fn write(&self, values: &[i64]) -> StaticResult {
        let values = values.get(..self.len()).ok_or(&errors::TOO_FEW_VALUES)?;
        self.counters()?.write(cast_slice(values))
    }

    fn room<'a, T>(&self, values: &'a mut [T]) -> StaticResult<&'a mut [T]> {
        values.get_mut(..self.len()).ok_or(&errors::TOO_FEW_VALUES)
    }
}

/// A caller who takes no coverage would otherwise never know.
fn warn_of_zeros() {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if !HAS_WARNED.swap(true, Relaxed) {
        environment::warn_in_signal_handler(
            "papirus: an interval was too short for every multiplexed event to have a turn, and \
             those that had none read 0 or too little; papirus_get_coverage tells which\n",
        );
    }
}
