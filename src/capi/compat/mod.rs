//! The one module that knows how PAPI's releases differ. Everything else speaks 7.2.
//!
//! | Since | What changed |
//! |---|---|
//! | 5.1 | `PAPI_DATATYPE_INT64` and `_UINT64` swapped numbers |
//! | 5.4 | component info gained `pmu_names` |
//! | 7.0 | component info grew again; Arm vendors and more cache traits got numbers |
//! | 7.2 | event info and component info grew; modifiers and category bits were renumbered |
//! | 7.3 | two more presets; longer names for `cuda` |
//!
//! Option numbers and the other records never changed, and return codes were only ever appended.

mod component;

pub use component::ComponentRecord;

use std::ffi::c_int;
use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

use super::consts::*;
use super::types::{PAPI_event_info_t, PAPI_hw_info_t};
use crate::{Error, ErrorKind, Result};

/// The oldest version accepted since the last shutdown, or 0.
static VERSION: AtomicI32 = AtomicI32::new(0);
/// Whether a caller with the short event info was refused. It may carry on regardless.
static SHORT_CALLER_REFUSED: AtomicBool = AtomicBool::new(false);

/// Releases that share all layouts and numbers, named after the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Abi {
    V5_0,
    V5_1,
    V5_4,
    V7_0,
    V7_2,
}

impl Abi {
    fn of(version: c_int) -> Option<Self> {
        match release(version) {
            (5, 0) => Some(Self::V5_0),
            (5, 1..=3) => Some(Self::V5_1),
            (5, 4..=7) | (6, 0) => Some(Self::V5_4),
            (7, 0 | 1) => Some(Self::V7_0),
            (7, 2 | 3) => Some(Self::V7_2),
            _ => None,
        }
    }

    /// The high-level calls initialise with no version; their callers are taken to use our headers.
    fn current() -> Self {
        Self::of(VERSION.load(Relaxed)).unwrap_or(Self::V7_2)
    }
}

fn release(version: c_int) -> (u8, u8) {
    let [major, minor, ..] = version.to_be_bytes();
    (major, minor)
}

/// Adopts the layouts of the `version` given to `PAPI_library_init`, which then returns `version`.
/// Refuses a release that we don't know, and one whose layouts clash with an earlier caller's.
pub fn accept(version: c_int) -> Result<()> {
    let (major, minor) = release(version);
    let Some(abi) = Abi::of(version) else {
        let text = format!(
            "version {version:#010x} ({major}.{minor}) is none of PAPI 5.0 to 7.3: \
             pass PAPI_VER_CURRENT, from the headers of one of those or from ours"
        );
        return Err(Error::new(ErrorKind::Invalid, text));
    };
    let adopt = |earlier| match Abi::of(earlier) {
        None => Some(version),
        Some(theirs) => (theirs == abi).then_some(version.min(earlier)),
    };
    VERSION.fetch_update(Relaxed, Relaxed, adopt).map(drop).map_err(|earlier| {
        SHORT_CALLER_REFUSED.fetch_or(abi < Abi::V7_2, Relaxed);
        let (their_major, their_minor) = release(earlier);
        let text = format!(
            "this caller was built for PAPI {major}.{minor} and another in the process for \
             {their_major}.{their_minor}, whose structures differ: build both with the same papi.h"
        );
        Error::new(ErrorKind::Invalid, text)
    })
}

/// Lets the next `PAPI_library_init` choose the layouts afresh.
pub fn forget() {
    VERSION.store(0, Relaxed);
    SHORT_CALLER_REFUSED.store(false, Relaxed);
}

/// The answer to `PAPI_LIB_VERSION`: the caller's own release, which is the one that it is served.
pub fn version() -> c_int {
    match VERSION.load(Relaxed) {
        0 => PAPI_VERSION,
        version => version,
    }
}

/// The caller's enumeration modifier, as 7.2 numbers it.
pub fn modifier(callers: c_int) -> c_int {
    match callers {
        _ if Abi::current() == Abi::V7_2 => callers,
        // 7.2 put one modifier ahead of the presets' filters, and two more after them.
        2..=14 => callers + 1,
        15.. => callers.saturating_add(3),
        _ => callers,
    }
}

/// The code of the last preset to enumerate, since callers size arrays by their `PAPI_END_idx`.
/// Later presets still work by name and code.
pub fn last_preset() -> c_int {
    if release(version()) >= (7, 3) { PAPI_VEC_HP } else { PAPI_REF_CYC }
}

/// How many bytes the caller's `PAPI_event_info_t` is sure to have.
pub fn event_info_size() -> usize {
    let is_long = Abi::current() == Abi::V7_2
        && VERSION.load(Relaxed) != 0
        && !SHORT_CALLER_REFUSED.load(Relaxed);
    if is_long { size_of::<PAPI_event_info_t>() } else { offset_of!(PAPI_event_info_t, num_quals) }
}

/// How many bytes the caller of `PAPI_event_code_to_name` has for this name.
pub fn name_room(name: &str) -> usize {
    let is_long = name.starts_with("cuda:::") && release(version()) >= (7, 3);
    if is_long { PAPI_2MAX_STR_LEN } else { PAPI_MAX_STR_LEN }
}

/// An event's category bits, as the caller numbers them.
pub fn event_type(bits: u32) -> u32 {
    if Abi::current() < Abi::V7_2 { bits >> 1 } else { bits }
}

/// A `PAPI_DATATYPE_*`, as the caller numbers it.
pub fn data_type(data_type: c_int) -> c_int {
    match (Abi::current(), data_type) {
        (Abi::V5_0, PAPI_DATATYPE_INT64) => PAPI_DATATYPE_UINT64,
        (Abi::V5_0, PAPI_DATATYPE_UINT64) => PAPI_DATATYPE_INT64,
        (_, same) => same,
    }
}

/// Hardware info in every release's numbering.
pub struct HardwareRecord {
    since_7_0: PAPI_hw_info_t,
    older: PAPI_hw_info_t,
}

impl HardwareRecord {
    /// Translates `info` for each release.
    pub fn new(info: PAPI_hw_info_t) -> Self {
        let mut older = info;
        if older.vendor >= PAPI_VENDOR_ARM_ARM {
            older.vendor = PAPI_VENDOR_ARM;
        }
        for cache in older.mem_hierarchy.level.iter_mut().flat_map(|level| &mut level.cache) {
            cache.r#type &= 0xffff & !PAPI_MH_TYPE_FIFO;
        }
        Self { since_7_0: info, older }
    }

    /// The record that the caller understands.
    pub fn for_caller(&self) -> &PAPI_hw_info_t {
        if Abi::current() >= Abi::V7_0 { &self.since_7_0 } else { &self.older }
    }
}
