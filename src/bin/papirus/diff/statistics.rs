//! Whether the means of two sets of runs differ by more than their noise.

use distrs::StudentsT;

/// The chance that chance alone puts any of a comparison's changes outside its interval.
pub const RISK: f64 = 0.01;

/// One quantity over the runs of one side.
#[derive(Clone, Copy, Debug)]
pub struct Runs {
    pub mean: f64,
    /// The sample standard deviation; `None` for a single run.
    pub deviation: Option<f64>,
    pub count: u32,
}

/// Welch's interval for `after - before`, as one of `comparisons` that share the [`RISK`].
pub fn interval(before: Runs, after: Runs, comparisons: usize) -> Option<[f64; 2]> {
    let variance = |side: Runs| {
        Some(side.deviation.filter(|_| side.count > 1)?.powi(2) / f64::from(side.count))
    };
    let (one, other, change) = (variance(before)?, variance(after)?, after.mean - before.mean);
    if one + other == 0.0 {
        return Some([change; 2]);
    }
    let part =
        |variance: f64, side: Runs| (variance / (one + other)).powi(2) / f64::from(side.count - 1);
    let freedom = (1.0 / (part(one, before) + part(other, after))).floor().max(1.0);
    let reach = StudentsT::ppf(1.0 - RISK / 2.0 / comparisons.max(1) as f64, freedom)
        * (one + other).sqrt();
    Some([change - reach, change + reach])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::Rng;
    use proptest::test_runner::{RngAlgorithm, TestRng};

    use super::*;
    use crate::saved::Figure;

    #[test]
    fn the_interval_is_that_of_the_tables() {
        // Equal variances give 2 * (10 - 1) degrees of freedom, for which t is 2.878 at 99%.
        let runs = |mean| Runs { mean, deviation: Some(5f64.sqrt()), count: 10 };
        let [low, high] = interval(runs(10.0), runs(14.0), 1).unwrap();
        assert!((low - 1.122).abs() < 1e-3 && (high - 6.878).abs() < 1e-3, "{low} {high}");
        assert_eq!(interval(Runs { deviation: None, count: 1, ..runs(1.0) }, runs(2.0), 1), None);
    }

    /// The noise is like that of timings: it only adds, and has a long tail.
    #[test]
    fn noise_is_rarely_taken_for_a_change_and_a_tenth_is_found() {
        let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let mut runs = |time: f64| {
            let mut noise = || -0.03 * (f64::from(random.next_u32()) / f64::from(u32::MAX)).ln();
            let Figure { value, deviation } = Figure::of((0..10).map(|_| Some(time + noise())));
            Runs { mean: value.unwrap(), deviation, count: 10 }
        };
        let mut found = |after| {
            (0..1000).filter(|_| interval(runs(1.0), runs(after), 3).unwrap()[0] > 0.0).count()
        };
        let (false_alarms, regressions) = (found(1.0), found(1.1));
        assert!(false_alarms < 10 && regressions > 950, "{false_alarms} {regressions}");
    }
}
