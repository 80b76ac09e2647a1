//! The arithmetic of groups that take turns.

use std::num::NonZeroU64;

/// Turns shorter than this are too little to fill the gaps around them with for good.
const SETTLED_NS: u64 = 1_000_000;

/// `count`, which was seen in `running` nanoseconds, at the same rate for `time`; to the nearest.
#[cold]
#[inline(never)]
fn at_same_rate(count: u64, running: NonZeroU64, time: u64) -> u64 {
    let exact = u128::from(count) * u128::from(time) + u128::from(running.get() / 2);
    (exact / u128::from(running.get())).try_into().unwrap_or(u64::MAX)
}

/// Whether a group that should always count was off the counters. Its two times are not taken at
/// quite the same moment, so a sliver between them proves nothing.
#[inline(always)]
pub fn was_interrupted(enabled: u64, running: u64) -> bool {
    const SLIVER_NS: u64 = 20_000;
    enabled > running && (running == 0 || enabled - running > SLIVER_NS.max(enabled / 1000))
}

/// The times of a stretch between two reads of a group.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub enabled: u64,
    pub running: u64,
    /// How long the group ran in the last stretch that was settled.
    pub ran_before: u64,
}

impl Stretch {
    /// A stretch with nothing before it.
    pub fn alone(enabled: u64, running: u64) -> Self {
        Self { enabled, running, ran_before: 0 }
    }

    /// Whether the stretch can be scaled by itself and closed. Otherwise it goes on to the next read.
    #[inline(always)]
    pub fn is_settled(self) -> bool {
        self.running >= SETTLED_NS
    }

    /// From a count seen in the stretch to that of all of it: its gaps are filled at the rate that was
    /// seen. Unless it `is_settled`, the last stretch's count, the second argument, helps to set that rate.
    #[inline(always)]
    pub fn estimator(self, is_settled: bool) -> impl Fn(u64, u64) -> u64 + Copy {
        let before = u64::from(!is_settled);
        let (ran, gaps) = match NonZeroU64::new(self.running.wrapping_add(self.ran_before * before))
        {
            Some(ran) => (ran, self.enabled.saturating_sub(self.running)),
            None => (NonZeroU64::MIN, 0),
        };
        let half = ran.get() / 2;
        // Up to this, the product is below 2^63, as `half` is.
        let fits_64_bits = !(u64::MAX << (gaps | 1).leading_zeros()) >> 1;
        move |count, count_before| {
            let seen = count.wrapping_add(count_before * before);
            count.wrapping_add(match seen <= fits_64_bits {
                true => (seen * gaps + half) / ran,
                false => at_same_rate(seen, ran, gaps),
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scaling_is_exact_where_doubles_and_hundredths_are_not() {
        let count = (1 << 60) + 1;
        assert_eq!(
            Stretch::alone(3_000_000_000, 1_000_000_000).estimator(true)(count, 0),
            3 * count
        );
        assert_eq!(Stretch::alone(1_009_000, 1_000_000).estimator(true)(1_000_000, 0), 1_009_000);
    }

    #[test]
    fn a_stretch_with_no_turn_takes_the_last_rate_or_else_nothing() {
        assert_eq!(Stretch::alone(500, 0).estimator(false)(0, 0), 0);
        assert_eq!(
            Stretch { enabled: 500, running: 0, ran_before: 1000 }.estimator(false)(0, 80),
            40
        );
    }

    #[test]
    fn a_settled_stretch_owes_nothing_to_the_last() {
        let stretch = Stretch { enabled: 4_000_000, running: 2_000_000, ran_before: 2_000_000 };
        assert_eq!(stretch.estimator(stretch.is_settled())(10, 1_000_000), 20);
    }

    #[test]
    fn only_a_real_gap_is_an_interruption() {
        assert!(!was_interrupted(0, 0));
        assert!(!was_interrupted(1_000_300, 1_000_000));
        assert!(was_interrupted(300, 0));
        assert!(was_interrupted(1_000_000_000, 990_000_000));
    }
}
