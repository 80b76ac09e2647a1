//! The histograms of `PAPI_profil` and `PAPI_sprofil`, in the caller's memory.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::capi::consts::*;
use crate::capi::status::{Failure, Outcome};
use crate::capi::types::PAPI_sprofil_t;

/// The most address ranges in one profile.
pub const RANGE_LIMIT: usize = 65_536;

/// Buckets for the addresses from `start` on.
#[derive(Debug)]
struct Range {
    start: usize,
    /// Buckets for each 131,072 bytes.
    scale: u32,
    first_bucket: usize,
    buckets: usize,
}

impl Range {
    /// This start and scale ask for one bucket that takes whatever no other range does.
    fn is_catch_all(&self) -> bool {
        (self.start, self.scale) == (0, 2)
    }

    fn bucket(&self, address: usize) -> Option<usize> {
        let distance = if self.is_catch_all() { 0 } else { address.checked_sub(self.start)? };
        let bucket = usize::try_from((distance as u128 * u128::from(self.scale)) >> 17).ok()?;
        (bucket < self.buckets).then_some(bucket)
    }
}

#[derive(Debug)]
pub struct Histogram {
    /// The highest start first.
    ranges: Vec<Range>,
    bucket_bytes: usize,
    flags: c_int,
    random: AtomicU32,
}

impl Histogram {
    /// # Safety
    /// Each range's buffer must be as large as it says, and stay while the histogram does.
    pub unsafe fn new(ranges: &[PAPI_sprofil_t], flags: c_int) -> Outcome<Self> {
        const MANNERS: c_int = PAPI_PROFIL_RANDOM | PAPI_PROFIL_WEIGHTED | PAPI_PROFIL_COMPRESS;
        const SOURCES: c_int = PAPI_PROFIL_FORCE_SW | PAPI_PROFIL_INST_EAR;
        let bucket_bytes = match flags & !(MANNERS | SOURCES) {
            0 | PAPI_PROFIL_BUCKET_16 => 2,
            PAPI_PROFIL_BUCKET_32 => 4,
            PAPI_PROFIL_BUCKET_64 => 8,
            other if other & PAPI_PROFIL_DATA_EAR != 0 => {
                let text = "only instruction addresses can be profiled; drop PAPI_PROFIL_DATA_EAR";
                return Err(Failure::new(PAPI_ENOSUPP, text));
            }
            _ => {
                return Err(Failure::invalid("give only PAPI_PROFIL_* flags, and one bucket size"));
            }
        };
        let range = |range: &PAPI_sprofil_t| {
            if !matches!(range.pr_scale, 2..=65_536 | 131_072) {
                return Err(Failure::invalid("a profile's scale is 2 to 65536, or 131072"));
            }
            if range.pr_base.is_null() || !range.pr_base.addr().is_multiple_of(bucket_bytes) {
                return Err(Failure::invalid(
                    "a profile's buffer is NULL, or not aligned to its buckets",
                ));
            }
            Ok(Range {
                start: range.pr_off.addr(),
                scale: range.pr_scale,
                first_bucket: range.pr_base.expose_provenance(),
                buckets: range.pr_size as usize / bucket_bytes,
            })
        };
        let mut ranges = ranges.iter().map(range).collect::<Outcome<Vec<_>>>()?;
        ranges.sort_by_key(|range| (std::cmp::Reverse(range.start), range.is_catch_all()));
        Ok(Self { ranges, bucket_bytes, flags, random: AtomicU32::new(1) })
    }

    /// Counts a sample that stands for `periods` thresholds. A full bucket stays full.
    pub fn record(&self, address: usize, periods: u64) {
        let below = &self.ranges[self.ranges.partition_point(|range| range.start > address)..];
        let Some((range, bucket)) = below.iter().find_map(|one| Some((one, one.bucket(address)?)))
        else {
            return;
        };
        let place = range.first_bucket + bucket * self.bucket_bytes;
        let place = std::ptr::with_exposed_provenance_mut::<u8>(place);
        macro_rules! add_to {
            ($bucket:expr) => {{
                let bucket = $bucket;
                let step = self.step(bucket.load(Relaxed).into(), periods);
                let sum = |held| {
                    Some(u64::saturating_add(u64::from(held), step).try_into().unwrap_or(!0))
                };
                let _ = bucket.fetch_update(Relaxed, Relaxed, sum);
            }};
        }
        // SAFETY: `new` was promised the buffer, and checked its alignment.
        unsafe {
            match self.bucket_bytes {
                2 => add_to!(AtomicU16::from_ptr(place.cast())),
                4 => add_to!(AtomicU32::from_ptr(place.cast())),
                _ => add_to!(AtomicU64::from_ptr(place.cast())),
            }
        }
    }

    fn step(&self, held: u64, periods: u64) -> u64 {
        let has = |flag| self.flags & flag != 0;
        if has(PAPI_PROFIL_RANDOM) && self.random() <= u16::MAX / 4
            || has(PAPI_PROFIL_COMPRESS) && u64::from(self.random()) < held
        {
            0
        } else if has(PAPI_PROFIL_WEIGHTED) {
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
