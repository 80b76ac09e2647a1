//! The arithmetic of groups that take turns on the counters.
//!
//! Counts are scaled up stretch by stretch, from one read to a later one, so that a caller who
//! subtracts two reads gets the rate of that stretch and not the average since the start.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::perf::Times;

/// The longest that the kernel leaves one group on the counters by default.
pub const LONGEST_TURN_NS: u64 = 10_000_000;
/// A turn this short may have passed in our own system calls.
const SLIVER_NS: u64 = 20_000;
/// A stretch goes on past a read until its group has run this long.
const SETTLED_NS: u64 = 1_000_000;
/// A group that had less than this part of its share of the time has been kept off the counters.
const LEAST_PART_OF_SHARE: u64 = 4;

/// How a group fared in an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turns {
    /// It was on the counters all the time.
    Always,
    /// It had enough turns to fill the gaps from.
    Enough,
    /// It had none or a sliver, in an interval that was too short for every group to have one.
    TooBrief,
    /// It had far less than its share, though there was time.
    Starved,
}

impl Turns {
    /// The verdict on one of so many `groups` that rotate.
    #[inline]
    pub fn judge(times @ Times { enabled, running }: Times, groups: u64) -> Self {
        let is_sliver = running == 0 || running < SLIVER_NS.min(enabled / 2);
        if has_no_gaps(times) {
            Self::Always
        } else if !is_sliver && running >= enabled / (LEAST_PART_OF_SHARE * groups).max(1) {
            Self::Enough
        } else if enabled > rotation_ns(groups) {
            Self::Starved
        } else {
            Self::TooBrief
        }
    }
}

/// Older kernels take the two times at slightly different moments, which is no gap.
fn has_no_gaps(Times { enabled, running }: Times) -> bool {
    let gaps = enabled.saturating_sub(running);
    gaps <= SLIVER_NS && 1000 * gaps <= enabled
}

/// A time in which each of so many `groups` has a turn, unless something keeps it off the counters.
pub fn rotation_ns(groups: u64) -> u64 {
    (groups + 1) * LONGEST_TURN_NS
}

/// What is remembered of one word from read to read. All is 0 after a reset.
#[derive(Debug, Default)]
pub struct History {
    /// The word when the open stretch began.
    stretch_start: AtomicU64,
    /// The sum of the stretches before it, scaled up.
    settled: AtomicU64,
    /// The last of those, as it was measured.
    last_stretch: AtomicU64,
    /// What was last reported.
    reported: AtomicU64,
}

impl History {
    pub fn copy_from(&self, other: &Self) {
        self.stretch_start.store(other.stretch_start.load(Relaxed), Relaxed);
        self.settled.store(other.settled.load(Relaxed), Relaxed);
        self.last_stretch.store(other.last_stretch.load(Relaxed), Relaxed);
        self.reported.store(other.reported.load(Relaxed), Relaxed);
    }

    /// Reports `value`, or what was last reported if that is more. An estimate can be revised downward,
    /// but a count that falls breaks callers who subtract.
    pub fn report(&self, value: u64) -> u64 {
        #[cfg(not(planted = "estimate_may_fall"))]
        let value = value.max(self.reported.load(Relaxed));
        self.reported.store(value, Relaxed);
        value
    }

    fn open_stretch(&self, word: u64) -> u64 {
        word.saturating_sub(self.stretch_start.load(Relaxed))
    }

    /// Closes the open stretch at `word`, which has been scaled up to `total`.
    fn settle(&self, word: u64, total: u64) {
        self.last_stretch.store(self.open_stretch(word), Relaxed);
        self.stretch_start.store(word, Relaxed);
        self.settled.store(total, Relaxed);
    }
}

/// Scales up the words of one of so many `groups`, which are its two times and its counts since the
/// reset. The times become 0 if it always ran, and the second becomes 0 if its counts are not known.
///
/// `history` may have been copied while it was written over. The result is then thrown away, but the
/// arithmetic must survive any value.
#[inline(always)]
pub fn scale(words: &mut [u64], groups: u64, history: &[History]) -> Turns {
    let ([enabled, running, counts @ ..], [of_enabled, of_running, of_counts @ ..]) =
        (words, history)
    else {
        return Turns::Always;
    };
    let stretch = Times {
        enabled: of_enabled.open_stretch(*enabled),
        running: of_running.open_stretch(*running),
    };
    let turns = Turns::judge(stretch, groups);
    let is_known = match turns {
        Turns::Always | Turns::Enough => {
            of_running.report(stretch.running);
            true
        }
        // A count that has been given once cannot go back to 0 as its only turn becomes a sliver.
        Turns::TooBrief => of_running.reported.load(Relaxed) > 0,
        Turns::Starved => false,
    };
    if !is_known {
        *running = 0;
        counts.fill(0);
        return turns;
    }
    let settles = turns != Turns::TooBrief && stretch.running >= SETTLED_NS;
    // A stretch with little time on the counters borrows the last one's to set its rate.
    let borrowed = |history: &History| if settles { 0 } else { history.last_stretch.load(Relaxed) };
    let ran = stretch.running.saturating_add(borrowed(of_running));
    let gaps = if turns == Turns::Always { 0 } else { stretch.enabled - stretch.running };

    for (count, history) in counts.iter_mut().zip(of_counts) {
        let seen = history.open_stretch(*count);
        let unseen = pro_rata(seen.saturating_add(borrowed(history)), ran, gaps);
        let total = history.settled.load(Relaxed).saturating_add(seen).saturating_add(unseen);
        if settles {
            history.settle(*count, total);
        }
        *count = history.report(total);
    }
    if settles {
        of_enabled.settle(*enabled, 0);
        of_running.settle(*running, 0);
    }
    if has_no_gaps(Times { enabled: *enabled, running: *running }) {
        (*enabled, *running) = (0, 0);
    }
    turns
}

/// `count`, which was seen in `ran` nanoseconds, at the same rate for `time`; to the nearest.
fn pro_rata(count: u64, ran: u64, time: u64) -> u64 {
    if let Some(product) = count.checked_mul(time).and_then(|product| product.checked_add(ran / 2))
    {
        return product.checked_div(ran).unwrap_or(0);
    }
    let product = u128::from(count) * u128::from(time) + u128::from(ran / 2);
    product.checked_div(ran.into()).unwrap_or(0).try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
#[allow(clippy::indexing_slicing)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    /// The count after each of these reads of one of two groups.
    fn counts(reads: &[[u64; 3]]) -> Vec<u64> {
        let history: [History; 3] = Default::default();
        let read = |mut words: [u64; 3]| {
            scale(&mut words, 2, &history);
            words[2]
        };
        reads.iter().copied().map(read).collect()
    }

    #[test]
    fn scaling_is_exact_where_doubles_and_hundredths_are_not() {
        let count = (1 << 60) + 1;
        assert_eq!(counts(&[[3000 * MS, 1000 * MS, count]]), [3 * count]);
        assert_eq!(counts(&[[1_009_000, MS, 1_000_000]]), [1_009_000]);
    }

    #[test]
    fn a_stretch_with_no_turn_takes_the_last_rate_or_else_nothing() {
        assert_eq!(counts(&[[MS, 0, 0]]), [0]);
        assert_eq!(counts(&[[2 * MS, 2 * MS, 80], [3 * MS, 2 * MS, 80]]), [80, 120]);
    }

    #[test]
    fn a_settled_stretch_owes_nothing_to_the_last() {
        assert_eq!(counts(&[[2 * MS, 2 * MS, 1000], [6 * MS, 4 * MS, 1010]]), [1000, 1020]);
    }

    #[test]
    fn a_sliver_is_no_turn_and_a_long_wait_is_starvation() {
        let judge = |enabled, running| Turns::judge(Times { enabled, running }, 2);
        assert_eq!(judge(0, 0), Turns::Always);
        assert_eq!(judge(MS + 300, MS), Turns::Always);
        assert_eq!(judge(3_600_000 * MS, 3_597_000 * MS), Turns::Enough);
        assert_eq!(judge(300, 0), Turns::TooBrief);
        assert_eq!(judge(2 * MS, 400), Turns::TooBrief);
        assert_eq!(judge(10_000 * MS, 5 * MS), Turns::Starved);
    }
}
