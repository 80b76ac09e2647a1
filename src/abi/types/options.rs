//! The arguments of `PAPI_get_opt` and `PAPI_set_opt`.

use std::ffi::{c_char, c_int, c_uint, c_ulong};

use super::{PAPI_component_info_t, PAPI_exe_info_t, PAPI_hw_info_t, PAPI_shlib_info_t, vptr_t};
use crate::abi::consts::*;

/// Sees the code of each failed call, and returns the code that the caller gets.
pub type PAPI_debug_handler_t = Option<unsafe extern "C" fn(code: c_int) -> c_int>;

/// The path for `PAPI_USER_EVENTS_FILE`.
pub type PAPI_user_defined_events_file_t = *mut c_char;

/// For `PAPI_DEF_ITIMER` and `PAPI_DEF_ITIMER_NS`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_itimer_option_t {
    pub itimer_num: c_int,
    pub itimer_sig: c_int,
    pub ns: c_int,
    pub flags: c_int,
}

/// For `PAPI_INHERIT`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_inherit_option_t {
    pub eventset: c_int,
    pub inherit: c_int,
}

/// For `PAPI_DOMAIN`, which names a set, and `PAPI_DEFDOM`, which names a component.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_domain_option_t {
    pub def_cidx: c_int,
    pub eventset: c_int,
    pub domain: c_int,
}

/// For `PAPI_GRANUL`, which names a set, and `PAPI_DEFGRN`, which names a component.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_granularity_option_t {
    pub def_cidx: c_int,
    pub eventset: c_int,
    pub granularity: c_int,
}

/// For `PAPI_PRELOAD`: the loader's variables, and what separates their items.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_preload_info_t {
    pub lib_preload_env: [c_char; PAPI_MAX_STR_LEN],
    pub lib_preload_sep: c_char,
    pub lib_dir_env: [c_char; PAPI_MAX_STR_LEN],
    pub lib_dir_sep: c_char,
}

/// No call takes this; old programs name it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_mpx_info_t {
    pub timer_sig: c_int,
    pub timer_num: c_int,
    pub timer_us: c_int,
}

/// For `PAPI_DEBUG`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_debug_option_t {
    pub level: c_int,
    pub handler: PAPI_debug_handler_t,
}

/// For `PAPI_ATTACH` and `PAPI_DETACH`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_attach_option_t {
    pub eventset: c_int,
    pub tid: c_ulong,
}

/// For `PAPI_CPU_ATTACH`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_cpu_option_t {
    pub eventset: c_int,
    pub cpu_num: c_uint,
}

/// For `PAPI_MULTIPLEX` and `PAPI_DEF_MPX_NS`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_multiplex_option_t {
    pub eventset: c_int,
    pub ns: c_int,
    pub flags: c_int,
}

/// For `PAPI_DATA_ADDRESS` and `PAPI_INSTR_ADDRESS`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_addr_range_option_t {
    pub eventset: c_int,
    pub start: vptr_t,
    pub end: vptr_t,
    pub start_off: c_int,
    pub end_off: c_int,
}

/// The value of any option.
#[repr(C)]
#[derive(Clone, Copy)]
pub union PAPI_option_t {
    pub preload: PAPI_preload_info_t,
    pub debug: PAPI_debug_option_t,
    pub inherit: PAPI_inherit_option_t,
    pub granularity: PAPI_granularity_option_t,
    pub defgranularity: PAPI_granularity_option_t,
    pub domain: PAPI_domain_option_t,
    pub defdomain: PAPI_domain_option_t,
    pub attach: PAPI_attach_option_t,
    pub cpu: PAPI_cpu_option_t,
    pub multiplex: PAPI_multiplex_option_t,
    pub itimer: PAPI_itimer_option_t,
    pub hw_info: *mut PAPI_hw_info_t,
    pub shlib_info: *mut PAPI_shlib_info_t,
    pub exe_info: *mut PAPI_exe_info_t,
    pub cmp_info: *mut PAPI_component_info_t,
    pub addr: PAPI_addr_range_option_t,
    pub events_file: PAPI_user_defined_events_file_t,
}
