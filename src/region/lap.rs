//! A lap is the time and counts from the beginning of a call to a read or to its end. It is one row of
//! words: the two clocks, the difference of two snapshots and, if an event is instant, the same
//! difference since counting began. Marks and sums of laps are rows of the same shape.

use super::columns::Column;
use crate::{Evaluator, Reading, StaticResult};

pub const CYCLES: usize = 0;
pub const NSEC: usize = 1;
/// How many clocks come before the counts.
pub const CLOCKS: usize = 2;

/// What the words of a lap mean. The default is for a lap that has only its times.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    evaluator: Option<Evaluator>,
    /// How many words a snapshot has, and how many a whole lap has after its clocks.
    snapshot_words: usize,
    counted_words: usize,
}

impl Shape {
    pub fn new(evaluator: Evaluator, has_instants: bool) -> Self {
        let snapshot_words = evaluator.words();
        let counted_words = if has_instants { 2 * snapshot_words } else { snapshot_words };
        Self { evaluator: Some(evaluator), snapshot_words, counted_words }
    }

    #[inline]
    pub fn words(&self) -> usize {
        CLOCKS + self.counted_words
    }

    /// A lap of no length. It is written out, as `vec![0; n]` may leave the pages unmapped.
    pub fn zeros(&self) -> Vec<u64> {
        std::iter::repeat_n(0, self.words()).collect()
    }

    /// The counts of a lap, and its counts since counting began.
    #[inline]
    pub fn counts<'a>(&self, lap: &'a mut [u64]) -> (&'a mut [u64], &'a mut [u64]) {
        lap[CLOCKS..self.words()].split_at_mut(self.snapshot_words)
    }

    #[inline]
    pub fn add(&self, sum: &mut [u64], later: &[u64]) {
        for clock in [CYCLES, NSEC] {
            sum[clock] = sum[clock].saturating_add(later[clock]);
        }
        let Some(evaluator) = &self.evaluator else { return };
        let (interval, so_far) = self.counts(sum);
        evaluator.add(interval, &later[CLOCKS..][..self.snapshot_words]);
        if !so_far.is_empty() {
            so_far.copy_from_slice(&later[CLOCKS + self.snapshot_words..self.words()]);
        }
    }

    /// Takes an earlier mark from a later one, or a `part` from a lap.
    #[inline]
    pub fn subtract(&self, lap: &mut [u64], part: &[u64]) {
        // The cycle counters of two CPUs may disagree a little.
        for clock in [CYCLES, NSEC] {
            lap[clock] = lap[clock].saturating_sub(part[clock]);
        }
        let Some(evaluator) = &self.evaluator else { return };
        evaluator.subtract(self.counts(lap).0, &part[CLOCKS..][..self.snapshot_words]);
    }

    /// Gives a `mark` its counts since the snapshot `origin`.
    pub fn fill_so_far(&self, mark: &mut [u64], origin: &[u64]) {
        let (snapshot, so_far) = self.counts(mark);
        so_far.copy_from_slice(snapshot);
        self.evaluator.iter().for_each(|evaluator| evaluator.subtract(so_far, origin));
    }

    /// One for each column; `None` if the lap has only its times.
    pub fn readings(&self, lap: &[u64], columns: &[Column]) -> StaticResult<Option<Vec<Reading>>> {
        let Some(evaluator) = &self.evaluator else { return Ok(None) };
        let (interval, so_far) = lap[CLOCKS..].split_at(self.snapshot_words);
        let mut readings = evaluator.readings(interval)?;
        if !so_far.is_empty() {
            let instants = evaluator.readings(so_far)?;
            for (at, _) in columns.iter().enumerate().filter(|(_, column)| column.is_instant) {
                readings[at] = instants[at];
            }
        }
        Ok(Some(readings))
    }
}
