//! The histograms of `PAPI_profil` and `PAPI_sprofil`.

use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

/// The caller's memory.
#[derive(Clone, Copy, Debug)]
pub enum Buckets {
    Of16(&'static [AtomicU16]),
    Of32(&'static [AtomicU32]),
    Of64(&'static [AtomicU64]),
}

impl Buckets {
    /// Adds what `step` makes of its content to a bucket, if there is one. A full bucket stays full.
    fn add(self, index: usize, step: impl Fn(u64) -> u64) -> Option<()> {
        macro_rules! add_to {
            ($buckets:expr) => {{
                let sum = |held| u64::saturating_add(u64::from(held), step(u64::from(held)));
                let new = |held| Some(sum(held).try_into().unwrap_or(!0));
                $buckets.get(index)?.fetch_update(Relaxed, Relaxed, new).ok().map(drop)
            }};
        }
        match self {
            Self::Of16(buckets) => add_to!(buckets),
            Self::Of32(buckets) => add_to!(buckets),
            Self::Of64(buckets) => add_to!(buckets),
        }
    }
}

/// Buckets for the addresses from `start` on.
#[derive(Debug)]
pub struct Range {
    pub start: usize,
    /// Buckets for each 131,072 bytes.
    pub scale: u32,
    pub buckets: Buckets,
}

impl Range {
    /// This start and scale ask for one bucket that takes whatever no other range does.
    fn is_catch_all(&self) -> bool {
        (self.start, self.scale) == (0, 2)
    }

    fn index(&self, address: usize) -> Option<usize> {
        let distance = if self.is_catch_all() { 0 } else { address.checked_sub(self.start)? };
        usize::try_from((distance as u128 * u128::from(self.scale)) >> 17).ok()
    }
}

/// How a sample is counted.
#[derive(Clone, Copy, Debug)]
pub struct Manner {
    /// A quarter of the samples are dropped at random.
    pub random: bool,
    /// The fuller a bucket, the likelier that a sample is dropped.
    pub compressed: bool,
    /// A sample counts once for each threshold that was passed.
    pub weighted: bool,
}

#[derive(Debug)]
pub struct Histogram {
    /// The highest start first.
    ranges: Vec<Range>,
    manner: Manner,
    random: AtomicU32,
}

impl Histogram {
    pub fn new(mut ranges: Vec<Range>, manner: Manner) -> Self {
        ranges.sort_by_key(|range| (std::cmp::Reverse(range.start), range.is_catch_all()));
        Self { ranges, manner, random: AtomicU32::new(1) }
    }

    /// Counts a sample that stands for `periods` thresholds.
    pub fn record(&self, address: usize, periods: u64) {
        let above = self.ranges.partition_point(|range| range.start > address);
        let step = |held| self.step(held, periods);
        let mut below = self.ranges.iter().skip(above);
        below.find_map(|range| range.buckets.add(range.index(address)?, step));
    }

    fn step(&self, held: u64, periods: u64) -> u64 {
        let Manner { random, compressed, weighted } = self.manner;
        if random && self.random() <= u16::MAX / 4 || compressed && u64::from(self.random()) < held
        {
            0
        } else if weighted {
            periods
        } else {
            1
        }
    }

    /// A linear congruential generator: it has to run in a signal handler, and needs no quality.
    fn random(&self) -> u16 {
        let next = self.random.load(Relaxed).wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        self.random.store(next, Relaxed);
        (next >> 16) as u16
    }
}
