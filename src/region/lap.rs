//! A lap is the time and counts from the beginning of a call to a read or to its end. It is one row of
//! words: the two clocks, the difference of two snapshots and, if an event is instant, the same
//! difference since counting began. Marks and sums of laps are rows of the same shape.

use super::columns::Column;
use crate::{Evaluator, Reading, StaticResult};

pub const CYCLES: usize = 0;
pub const NSEC: usize = 1;
/// How many clocks come before the counts.
pub const CLOCKS: usize = 2;

/// What the words of a lap mean. The default is [`TIMES_ONLY`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    evaluator: Option<Evaluator>,
    /// How many words a snapshot has, and how many a whole lap has after its clocks.
    snapshot_words: usize,
    counted_words: usize,
}

pub static TIMES_ONLY: Shape = Shape { evaluator: None, snapshot_words: 0, counted_words: 0 };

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

    #[inline]
    pub fn has_counts(&self) -> bool {
        self.evaluator.is_some()
    }

    /// A lap of no length. It is written out, as `vec![0; n]` may leave the pages unmapped.
    pub fn zeros(&self) -> Vec<u64> {
        std::iter::repeat_n(0, self.words()).collect()
    }

    /// The counts of a mark or a lap.
    #[inline]
    pub fn counts<'a>(&self, lap: &'a mut [u64]) -> &'a mut [u64] {
        &mut lap[CLOCKS..][..self.snapshot_words]
    }

    #[inline(always)]
    pub fn add(&self, sum: &mut [u64], later: &[u64]) {
        let ([cycles, nsec, counts @ ..], [more_cycles, more_nsec, more @ ..]) = (sum, later)
        else {
            return;
        };
        *cycles += more_cycles;
        *nsec += more_nsec;
        let Some(evaluator) = &self.evaluator else { return };
        let (interval, so_far) = counts.split_at_mut(self.snapshot_words);
        evaluator.add(interval, &more[..self.snapshot_words]);
        if !so_far.is_empty() {
            so_far.copy_from_slice(&more[self.snapshot_words..]);
        }
    }

    /// Takes an earlier mark from a later one, or a `part` from a lap.
    #[inline]
    pub fn subtract(&self, lap: &mut [u64], part: &[u64]) {
        let ([cycles, nsec, counts @ ..], [part_cycles, part_nsec, part @ ..]) = (lap, part) else {
            return;
        };
        // The cycle counters of two CPUs may disagree a little.
        (*cycles, *nsec) = (cycles.saturating_sub(*part_cycles), nsec.saturating_sub(*part_nsec));
        let Some(evaluator) = &self.evaluator else { return };
        evaluator.subtract(&mut counts[..self.snapshot_words], &part[..self.snapshot_words]);
    }

    /// Gives a `mark` its counts since the snapshot `origin`.
    pub fn fill_so_far(&self, mark: &mut [u64], origin: &[u64]) {
        let (snapshot, so_far) = mark[CLOCKS..].split_at_mut(self.snapshot_words);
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
