//! The caller's buffers and flags as a histogram.

use std::ffi::c_int;

use crate::capi::consts::*;
use crate::capi::status::{Failure, Outcome, need};
use crate::capi::types::PAPI_sprofil_t;
use crate::sampling::histogram::{Buckets, Histogram, Manner, Range};

/// # Safety
/// Each range's buffer must be as large as it says, and stay while the histogram does.
pub unsafe fn histogram(ranges: &[PAPI_sprofil_t], flags: c_int) -> Outcome<Histogram> {
    const MANNERS: c_int = PAPI_PROFIL_RANDOM | PAPI_PROFIL_WEIGHTED | PAPI_PROFIL_COMPRESS;
    const SOURCES: c_int = PAPI_PROFIL_FORCE_SW | PAPI_PROFIL_INST_EAR;
    // SAFETY: the caller's promise.
    let buckets: fn(&PAPI_sprofil_t) -> Outcome<Buckets> = unsafe {
        match flags & !(MANNERS | SOURCES) {
            0 | PAPI_PROFIL_BUCKET_16 => |range| buffer(range).map(Buckets::Of16),
            PAPI_PROFIL_BUCKET_32 => |range| buffer(range).map(Buckets::Of32),
            PAPI_PROFIL_BUCKET_64 => |range| buffer(range).map(Buckets::Of64),
            other if other & PAPI_PROFIL_DATA_EAR != 0 => {
                let text = "only instruction addresses can be profiled; drop PAPI_PROFIL_DATA_EAR";
                return Err(Failure::new(PAPI_ENOSUPP, text));
            }
            _ => {
                return Err(Failure::invalid("give only PAPI_PROFIL_* flags, and one bucket size"));
            }
        }
    };
    let range = |range: &PAPI_sprofil_t| {
        let is_scale = matches!(range.pr_scale, 2..=65_536 | 131_072);
        need(is_scale, PAPI_EINVAL, "a profile's scale is 2 to 65536, or 131072")?;
        Ok(Range { start: range.pr_off.addr(), scale: range.pr_scale, buckets: buckets(range)? })
    };
    let manner = Manner {
        random: flags & PAPI_PROFIL_RANDOM != 0,
        compressed: flags & PAPI_PROFIL_COMPRESS != 0,
        weighted: flags & PAPI_PROFIL_WEIGHTED != 0,
    };
    Ok(Histogram::new(ranges.iter().map(range).collect::<Outcome<_>>()?, manner))
}

/// # Safety
/// As for [`histogram`], and `Bucket` must be an atomic integer.
unsafe fn buffer<Bucket>(range: &PAPI_sprofil_t) -> Outcome<&'static [Bucket]> {
    let first = range.pr_base.cast::<Bucket>();
    let text = "a profile's buffer is NULL, or not aligned to its buckets";
    need(!first.is_null() && first.is_aligned(), PAPI_EINVAL, text)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(first, range.pr_size as usize / size_of::<Bucket>()) })
}
