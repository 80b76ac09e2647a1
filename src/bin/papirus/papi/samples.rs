//! Statistics of repeated timings.

/// At least one timing, in no particular order.
pub struct Samples(Vec<u64>);

impl Samples {
    /// Takes `count` timings, and at least one.
    pub fn take<E>(count: u32, mut one: impl FnMut() -> Result<u64, E>) -> Result<Self, E> {
        // Filled, so that no page fault lands between two timings.
        let mut timings = vec![u64::MAX; count.max(1) as usize];
        timings.iter_mut().try_for_each(|timing| one().map(|time| *timing = time))?;
        Ok(Self(timings))
    }

    pub fn min(&self) -> u64 {
        self.0.iter().copied().min().unwrap_or(0)
    }

    pub fn max(&self) -> u64 {
        self.0.iter().copied().max().unwrap_or(0)
    }

    pub fn sum(&self) -> f64 {
        self.0.iter().sum::<u64>() as f64
    }

    pub fn mean(&self) -> f64 {
        self.sum() / self.0.len() as f64
    }

    /// The sample standard deviation.
    pub fn deviation(&self) -> f64 {
        let mean = self.mean();
        let squares: f64 = self.0.iter().map(|&time| (time as f64 - mean).powi(2)).sum();
        (squares / (self.0.len() - 1).max(1) as f64).sqrt()
    }

    /// The least timing that `percent` of them, from 1 to 100, do not exceed.
    pub fn percentile(&mut self, percent: usize) -> u64 {
        let rank = (self.0.len() * percent).div_ceil(100);
        *self.0.select_nth_unstable(rank - 1).1
    }

    pub fn count_nonzero(&self) -> usize {
        self.0.iter().filter(|&&time| time != 0).count()
    }

    /// How many fall in each of `bins` steps of `width`, starting at `from`. The rest are left out.
    pub fn histogram(&self, from: f64, width: f64, bins: usize) -> Vec<usize> {
        let mut counts = vec![0; bins];
        for above in self.0.iter().map(|&time| time as f64 - from).filter(|&above| above >= 0.0) {
            if let Some(count) = counts.get_mut((above / width) as usize) {
                *count += 1;
            }
        }
        counts
    }
}

#[test]
fn statistics_of_a_known_sample() {
    let mut values = [9, 4, 0, 4, 5, 5, 7, 6].into_iter();
    let mut samples = Samples::take(8, || values.next().ok_or(())).unwrap();
    assert_eq!((samples.min(), samples.max(), samples.mean()), (0, 9, 5.0));
    assert_eq!(samples.deviation(), (48.0_f64 / 7.0).sqrt());
    assert_eq!([25, 50, 75, 99].map(|percent| samples.percentile(percent)), [4, 5, 6, 9]);
    assert_eq!((samples.count_nonzero(), samples.histogram(4.0, 2.0, 2)), (7, vec![4, 2]));
}
