//! Descriptions of the machine and the process.

use std::ffi::{c_char, c_int, c_longlong};

use super::vptr_t;
use crate::abi::consts::*;

/// One of `PAPI_DEV_TYPE_ID__*`.
pub type PAPI_dev_type_id_e = c_int;
/// One of `PAPI_DEV_TYPE_ATTR__*`.
pub type PAPI_dev_type_attr_e = c_int;
/// One of `PAPI_DEV_ATTR__*`.
pub type PAPI_dev_attr_e = c_int;

/// Where one executable file lies in memory.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_address_map_t {
    pub name: [c_char; PAPI_HUGE_STR_LEN],
    pub text_start: vptr_t,
    pub text_end: vptr_t,
    pub data_start: vptr_t,
    pub data_end: vptr_t,
    pub bss_start: vptr_t,
    pub bss_end: vptr_t,
}

/// The running program.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_exe_info_t {
    pub fullname: [c_char; PAPI_HUGE_STR_LEN],
    pub address_info: PAPI_address_map_t,
}

/// The shared libraries that are loaded.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_shlib_info_t {
    pub map: *mut PAPI_address_map_t,
    pub count: c_int,
}

/// One TLB. An associativity of `SHRT_MAX` means fully associative.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_mh_tlb_info_t {
    pub r#type: c_int,
    pub num_entries: c_int,
    pub page_size: c_int,
    pub associativity: c_int,
}

/// One cache, with its sizes in bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_mh_cache_info_t {
    pub r#type: c_int,
    pub size: c_int,
    pub line_size: c_int,
    pub num_lines: c_int,
    pub associativity: c_int,
}

/// The TLBs and caches of one level. Unused entries have the type `PAPI_MH_TYPE_EMPTY`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_mh_level_t {
    pub tlb: [PAPI_mh_tlb_info_t; PAPI_MH_MAX_LEVELS],
    pub cache: [PAPI_mh_cache_info_t; PAPI_MH_MAX_LEVELS],
}

/// The memory hierarchy, nearest level first.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_mh_info_t {
    pub levels: c_int,
    pub level: [PAPI_mh_level_t; PAPI_MAX_MEM_HIERARCHY_LEVELS],
}

/// The machine.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_hw_info_t {
    /// Hardware threads in a NUMA node.
    pub ncpu: c_int,
    /// Hardware threads in a core.
    pub threads: c_int,
    /// Cores in a socket.
    pub cores: c_int,
    pub sockets: c_int,
    /// NUMA nodes.
    pub nnodes: c_int,
    /// Hardware threads in all.
    pub totalcpus: c_int,
    pub vendor: c_int,
    pub vendor_string: [c_char; PAPI_MAX_STR_LEN],
    pub model: c_int,
    pub model_string: [c_char; PAPI_MAX_STR_LEN],
    pub revision: f32,
    pub cpuid_family: c_int,
    pub cpuid_model: c_int,
    pub cpuid_stepping: c_int,
    pub cpu_max_mhz: c_int,
    pub cpu_min_mhz: c_int,
    pub mem_hierarchy: PAPI_mh_info_t,
    pub virtualized: c_int,
    pub virtual_vendor_string: [c_char; PAPI_MAX_STR_LEN],
    pub virtual_vendor_version: [c_char; PAPI_MAX_STR_LEN],
    /// This and `clock_mhz` repeat `cpu_max_mhz`.
    pub mhz: f32,
    pub clock_mhz: c_int,
    pub reserved: [c_int; 8],
}

/// The process's memory, in KiB; `pagesize` alone is in bytes.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct PAPI_dmem_info_t {
    pub peak: c_longlong,
    pub size: c_longlong,
    pub resident: c_longlong,
    pub high_water_mark: c_longlong,
    pub shared: c_longlong,
    pub text: c_longlong,
    pub library: c_longlong,
    pub heap: c_longlong,
    pub locked: c_longlong,
    pub stack: c_longlong,
    pub pagesize: c_longlong,
    pub pte: c_longlong,
}
