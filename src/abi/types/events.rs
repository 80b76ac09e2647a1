//! Descriptions of events and components.

use std::ffi::{c_char, c_int, c_uint};

use crate::abi::consts::*;

/// What `PAPI_get_event_info` tells about an event.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_event_info_t {
    pub event_code: c_uint,
    /// The event's name.
    pub symbol: [c_char; PAPI_HUGE_STR_LEN],
    pub short_descr: [c_char; PAPI_MIN_STR_LEN],
    pub long_descr: [c_char; PAPI_HUGE_STR_LEN],
    pub component_index: c_int,
    pub units: [c_char; PAPI_MIN_STR_LEN],
    pub location: c_int,
    pub data_type: c_int,
    pub value_type: c_int,
    pub timescope: c_int,
    pub update_type: c_int,
    pub update_freq: c_int,
    /// How many terms `code` and `name` list; 0 for a preset that cannot be counted here.
    pub count: c_uint,
    /// A preset's `PAPI_PRESET_BIT_*` categories.
    pub event_type: c_uint,
    /// How the terms combine, such as `NOT_DERIVED` or `DERIVED_ADD`.
    pub derived: [c_char; PAPI_MIN_STR_LEN],
    /// The formula, for `DERIVED_POSTFIX`.
    pub postfix: [c_char; PAPI_2MAX_STR_LEN],
    pub code: [c_uint; PAPI_MAX_INFO_TERMS],
    pub name: [[c_char; PAPI_2MAX_STR_LEN]; PAPI_MAX_INFO_TERMS],
    pub note: [c_char; PAPI_HUGE_STR_LEN],
    pub num_quals: c_int,
    pub quals: [[c_char; PAPI_HUGE_STR_LEN]; PAPI_MAX_COMP_QUALS],
    pub quals_descrs: [[c_char; PAPI_HUGE_STR_LEN]; PAPI_MAX_COMP_QUALS],
}

/// What `PAPI_get_component_info` tells about a source of events.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(non_snake_case)]
pub struct PAPI_component_info_t {
    pub name: [c_char; PAPI_MAX_STR_LEN],
    pub short_name: [c_char; PAPI_MIN_STR_LEN],
    pub description: [c_char; PAPI_MAX_STR_LEN],
    pub version: [c_char; PAPI_MIN_STR_LEN],
    pub support_version: [c_char; PAPI_MIN_STR_LEN],
    pub kernel_version: [c_char; PAPI_MIN_STR_LEN],
    pub disabled_reason: [c_char; PAPI_HUGE_STR_LEN],
    /// 0 if the component works, or else a return code.
    pub disabled: c_int,
    pub partially_disabled_reason: [c_char; PAPI_HUGE_STR_LEN],
    pub partially_disabled: c_int,
    pub initialized: c_int,
    pub CmpIdx: c_int,
    /// How many events fit at once.
    pub num_cntrs: c_int,
    /// How many events fit when multiplexed.
    pub num_mpx_cntrs: c_int,
    pub num_preset_events: c_int,
    pub num_native_events: c_int,
    pub default_domain: c_int,
    pub available_domains: c_int,
    pub default_granularity: c_int,
    pub available_granularities: c_int,
    /// The signal that delivers overflows.
    pub hardware_intr_sig: c_int,
    pub component_type: c_int,
    pub pmu_names: [*mut c_char; PAPI_PMU_MAX],
    pub reserved: [c_int; 8],
    pub abilities: Abilities,
}

bitflags::bitflags! {
    /// What a component can do. C sees one bit-field for each, named in lower case.
    #[repr(transparent)]
    #[derive(Clone, Copy)]
    pub struct Abilities: c_uint {
        const HARDWARE_INTR = 1 << 0;
        const PRECISE_INTR = 1 << 1;
        const POSIX1B_TIMERS = 1 << 2;
        const KERNEL_PROFILE = 1 << 3;
        const KERNEL_MULTIPLEX = 1 << 4;
        const FAST_COUNTER_READ = 1 << 5;
        const FAST_REAL_TIMER = 1 << 6;
        const FAST_VIRTUAL_TIMER = 1 << 7;
        const ATTACH = 1 << 8;
        const ATTACH_MUST_PTRACE = 1 << 9;
        const CNTR_UMASKS = 1 << 10;
        const CPU = 1 << 11;
        const INHERIT = 1 << 12;
    }
}
