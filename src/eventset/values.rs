//! The calls that count, and that turn counts into the values of events. Those that take `&self` and
//! return a [`StaticResult`] allocate nothing, and are safe in a signal handler.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::reading::Values;
use super::{Evaluator, EventSet, Reading};
use crate::counting::Probe;
use crate::counting::{Call, Counters, Totals, errors};
use crate::events::{Component, Recipe, ValueType};
use crate::metrics::{Combine, Missing, Value};
use crate::sys::environment;
use crate::{Result, StaticResult};

impl EventSet {
    fn counting(&self) -> Option<(&Counters, &Values)> {
        self.counters.counters().ok().zip(self.values.as_ref())
    }

    /// Whether the set is counting. In a forked child, the parent's sets are not.
    pub fn is_running(&self) -> bool {
        self.counters.counters().is_ok_and(Counters::is_running)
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
        self.counters.is_ready()
    }

    /// Starts a set that [is ready](Self::is_ready), or has just been made so.
    #[inline(always)]
    pub(crate) fn start_as_it_is(&self) -> StaticResult {
        self.counters.counters()?.start()
    }

    /// Stops counting, and keeps the counts for reading. The set is stopped even if this fails;
    /// [`ErrorKind::Lost`](crate::ErrorKind::Lost) means that some event could not be counted.
    #[inline(always)]
    pub fn stop(&self) -> StaticResult {
        let counters = self.counters.counters().map_err(|_| &errors::NOT_RUNNING)?;
        counters.stop()?;
        if counters.layout.rotates() { self.judge_last_run(counters) } else { Ok(()) }
    }

    #[inline(never)]
    fn judge_last_run(&self, counters: &Counters) -> StaticResult {
        counters.totals(Call::Read, |totals| self.require_turns(&totals))?
    }

    fn require_turns(&self, totals: &Totals) -> StaticResult {
        if totals.is_starved {
            self.counters.doubt_teams();
            return Err(&errors::STARVED);
        }
        Ok(())
    }

    /// Zeroes the counts.
    pub fn reset(&self) -> StaticResult {
        self.counters.counters().map_or(Ok(()), Counters::reset)
    }

    /// Writes each event's value since the start or the last reset, as PAPI does: a share is the bits
    /// of an `f64`, and an event that had no turn is 0. [`Self::readings`] has types.
    #[inline(always)]
    pub fn read(&self, values: &mut [i64]) -> StaticResult {
        let values = self.room(values)?;
        match self.counting() {
            Some((counters, own)) if own.are_words => {
                counters.read_counts(bytemuck::cast_slice_mut(values))
            }
            _ => self.deliver(Call::Read, values, |_, _, value| value),
        }
    }

    /// As [`Self::read`], with each value as a real number and with its [coverage](Reading::coverage).
    /// A value that is [missing](Reading::missing) is NaN, and is no error.
    #[inline(always)]
    pub fn read_real(&self, values: &mut [f64], coverage: &mut [f64]) -> StaticResult {
        let (values, coverage) = (self.room(values)?, self.room(coverage)?);
        match self.counting() {
            Some((counters, own)) if own.are_words => {
                counters.read_counts(bytemuck::cast_slice_mut(values))?;
                values.iter_mut().for_each(|value| *value = value.to_bits().cast_signed() as f64);
            }
            _ => self.evaluate_real(values)?,
        }
        self.coverage(coverage)?;
        let missing = values.iter_mut().zip(coverage).filter(|(_, coverage)| **coverage == 0.0);
        missing.for_each(|(value, _)| *value = f64::NAN);
        Ok(())
    }

    #[inline(never)]
    fn evaluate_real(&self, values: &mut [f64]) -> StaticResult {
        let Some((counters, own)) = self.counting() else { return Ok(()) };
        counters.totals(Call::Read, |totals| {
            let mut places = values.iter_mut().zip(own.outputs());
            own.evaluate(&totals, |_, recipe, bits| {
                let Some((value, (output, _))) = places.next() else { return };
                *value = match (recipe, recipe.value_type()) {
                    // Its bits have lost the fraction.
                    (Recipe::Computed { is_ratio: true, .. }, _) => {
                        output.outcome(&totals).value.map_or(f64::NAN, Value::as_f64)
                    }
                    (_, ValueType::Double) => f64::from_bits(bits.cast_unsigned()),
                    (_, ValueType::Integer) => bits as f64,
                };
            });
        })
    }

    /// Adds each event's value to `values` and resets, with no gap between the two. It is refused,
    /// and changes nothing, if the set has a metric that is no amount.
    pub fn accumulate(&self, values: &mut [i64]) -> StaticResult {
        let is_ratio = |member: &super::Member| {
            matches!(member.recipe, Recipe::Metric(metric) if metric.combine != Combine::Sum)
                && member.event.component() == Component::Metric
        };
        let has_formulas = self.values.as_ref().is_some_and(|own| !own.are_words);
        if has_formulas && self.members.iter().any(is_ratio) {
            return Err(&errors::NO_AMOUNT);
        }
        self.add_and_reset(values)
    }

    /// As [`Self::accumulate`], for any events. It suits ratios only if `values` are zeros.
    #[inline]
    pub(crate) fn add_and_reset(&self, values: &mut [i64]) -> StaticResult {
        let real = |bits: i64| f64::from_bits(bits.cast_unsigned());
        let add = |recipe: &Recipe, sum: i64, value: i64| match recipe.value_type() {
            _ if recipe.probe().and_then(Probe::missing) == Some(Missing::Unpublished) => sum,
            ValueType::Double => (real(sum) + real(value)).to_bits().cast_signed(),
            ValueType::Integer => sum.wrapping_add(value),
        };
        let values = self.room(values)?;
        match self.counting() {
            Some((counters, own)) if own.are_words => {
                counters.totals(Call::ReadAndReset, |totals| {
                    let sums = values.iter_mut().zip(totals.words);
                    sums.for_each(|(sum, &word)| *sum = sum.wrapping_add_unsigned(word));
                })
            }
            _ => self.deliver(Call::ReadAndReset, values, add),
        }
    }

    /// Makes `call`, and replaces each of `values` by what `merge` makes of it and its event's value.
    /// All are written even if some event has none, which is then the error.
    #[inline(never)]
    fn deliver(
        &self,
        call: Call,
        values: &mut [i64],
        merge: impl Fn(&Recipe, i64, i64) -> i64,
    ) -> StaticResult {
        let Some((counters, own)) = self.counting() else { return Ok(()) };
        counters.totals(call, |totals| {
            let (failure, had_no_turn) = own.evaluate(&totals, |position, recipe, bits| {
                if let Some(value) = values.get_mut(position) {
                    *value = merge(recipe, *value, bits);
                }
            });
            self.require_turns(&totals)?;
            if had_no_turn && counters.layout.rotates() {
                warn_of_zeros();
            }
            failure.map_or(Ok(()), Err)
        })?
    }

    /// Evaluates each event for nothing, so that the constants that this needs are mapped.
    pub(super) fn rehearse_evaluation(&self) {
        let Some((counters, own)) = self.counting() else { return };
        let _ = counters.totals(Call::Read, |totals| {
            own.outputs().for_each(|(output, _)| _ = std::hint::black_box(output.outcome(&totals)));
            own.rehearse_shortcut(&totals);
        });
    }

    /// Writes the coverage of the values that were last read: see [`Reading::coverage`].
    pub fn coverage(&self, coverage: &mut [f64]) -> StaticResult {
        let last = self.values.iter().flat_map(|values| &values.coverage);
        let pairs = self.room(coverage)?.iter_mut().zip(last);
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
        let Some((counters, own)) = self.counting() else { return Ok(vec![]) };
        let mut readings = Vec::with_capacity(self.len());
        counters.totals(call, |totals| {
            for (output, coverage) in own.outputs() {
                let reading = output.reading(&totals);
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
        self.counters.counters()?.snapshot(words)
    }

    /// What makes sense of the snapshots taken until the set is next changed or started.
    pub fn evaluator(&self) -> StaticResult<Evaluator> {
        self.values.as_ref().map(|values| values.evaluator.clone()).ok_or(&errors::EMPTY)
    }

    /// Sets the values of a running set, if they are all of one device that allows it.
    pub fn write(&self, values: &[i64]) -> StaticResult {
        let values = values.get(..self.len()).ok_or(&errors::TOO_FEW_VALUES)?;
        self.counters.counters()?.write(bytemuck::cast_slice(values))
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
             those that had none read 0; papirus_get_coverage tells which\n",
        );
    }
}
