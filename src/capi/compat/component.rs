//! Component info in each layout that it has had.

use std::array;
use std::ffi::{c_char, c_int};

use super::Abi;
use crate::abi::consts::*;
use crate::abi::types::*;

/// The record before 7.2. An array of length 0 is a field that the release lacks.
#[repr(C)]
struct Older<const REASON: usize, const INITIALIZED: usize, Pmus> {
    name: [c_char; PAPI_MAX_STR_LEN],
    short_name: [c_char; PAPI_MIN_STR_LEN],
    description: [c_char; PAPI_MAX_STR_LEN],
    versions: [[c_char; PAPI_MIN_STR_LEN]; 3],
    disabled_reason: [c_char; REASON],
    disabled: c_int,
    initialized: [c_int; INITIALIZED],
    numbers: [c_int; 11],
    pmu_names: Pmus,
    reserved: [c_int; 8],
    abilities: Abilities,
}

impl<const REASON: usize, const INITIALIZED: usize, Pmus> Older<REASON, INITIALIZED, Pmus> {
    fn new(info: &PAPI_component_info_t, pmu_names: Pmus) -> Self {
        Self {
            name: info.name,
            short_name: info.short_name,
            description: info.description,
            versions: [info.version, info.support_version, info.kernel_version],
            disabled_reason: cut(&info.disabled_reason, 0),
            disabled: info.disabled,
            initialized: [info.initialized; INITIALIZED],
            numbers: [
                info.CmpIdx,
                info.num_cntrs,
                info.num_mpx_cntrs,
                info.num_preset_events,
                info.num_native_events,
                info.default_domain,
                info.available_domains,
                info.default_granularity,
                info.available_granularities,
                info.hardware_intr_sig,
                info.component_type,
            ],
            pmu_names,
            reserved: info.reserved,
            abilities: info.abilities,
        }
    }
}

/// The first items of a list that ends with `end`, still ending with it.
fn cut<T: Copy, const N: usize>(items: &[T], end: T) -> [T; N] {
    array::from_fn(|i| if i + 1 < N { items[i] } else { end })
}

/// One component's info in every layout. Callers keep pointers into it, so keep it in a static.
pub struct ComponentRecord {
    v5_0: Older<PAPI_MAX_STR_LEN, 0, ()>,
    v5_4: Older<PAPI_MAX_STR_LEN, 0, [*mut c_char; 40]>,
    v7_0: Older<PAPI_HUGE_STR_LEN, 1, [*mut c_char; PAPI_PMU_MAX]>,
    v7_2: PAPI_component_info_t,
}

// SAFETY: the record is never changed, and Rust never follows its pointers.
unsafe impl Send for ComponentRecord {}
// SAFETY: as for `Send`.
unsafe impl Sync for ComponentRecord {}

impl ComponentRecord {
    /// Lays `info` out for each release. Its `pmu_names` must live as long as the record.
    pub fn new(info: &PAPI_component_info_t) -> Self {
        Self {
            v5_0: Older::new(info, ()),
            v5_4: Older::new(info, cut(&info.pmu_names, std::ptr::null_mut())),
            v7_0: Older::new(info, info.pmu_names),
            v7_2: *info,
        }
    }

    /// The record in the caller's layout: for handing to C only.
    pub fn for_caller(&self) -> *const PAPI_component_info_t {
        match Abi::current() {
            Abi::V5_0 | Abi::V5_1 => (&raw const self.v5_0).cast(),
            Abi::V5_4 => (&raw const self.v5_4).cast(),
            Abi::V7_0 => (&raw const self.v7_0).cast(),
            Abi::V7_2 => &raw const self.v7_2,
        }
    }
}
