//! Options, flags and sizes.

use std::ffi::{c_int, c_uint};

/// Count in user mode. Domains are bits, to be combined.
pub const PAPI_DOM_USER: c_int = 0x1;
/// Count in the kernel.
pub const PAPI_DOM_KERNEL: c_int = 0x2;
pub const PAPI_DOM_OTHER: c_int = 0x4;
/// Count in the hypervisor.
pub const PAPI_DOM_SUPERVISOR: c_int = 0x8;
pub const PAPI_DOM_ALL: c_int =
    PAPI_DOM_USER | PAPI_DOM_KERNEL | PAPI_DOM_OTHER | PAPI_DOM_SUPERVISOR;
pub const PAPI_DOM_MIN: c_int = PAPI_DOM_USER;
pub const PAPI_DOM_MAX: c_int = PAPI_DOM_ALL;
pub const PAPI_DOM_HWSPEC: c_uint = 0x8000_0000_u32;

/// The granularity of one thread.
pub const PAPI_GRN_THR: c_int = 0x1;
pub const PAPI_GRN_PROC: c_int = 0x2;
pub const PAPI_GRN_PROCG: c_int = 0x4;
/// The granularity of everything on one CPU.
pub const PAPI_GRN_SYS: c_int = 0x8;
pub const PAPI_GRN_SYS_CPU: c_int = 0x10;
pub const PAPI_GRN_MIN: c_int = PAPI_GRN_THR;
pub const PAPI_GRN_MAX: c_int = PAPI_GRN_SYS_CPU;

/// The first of the slots for `PAPI_set_thr_specific`.
pub const PAPI_USR1_TLS: c_int = 0;
pub const PAPI_USR2_TLS: c_int = 1;
pub const PAPI_TLS_HIGH_LEVEL: c_int = 2;
pub const PAPI_HIGH_LEVEL_TLS: c_int = PAPI_TLS_HIGH_LEVEL;
pub const PAPI_NUM_TLS: c_int = 3;
pub const PAPI_TLS_USR1: c_int = PAPI_USR1_TLS;
pub const PAPI_TLS_USR2: c_int = PAPI_USR2_TLS;
pub const PAPI_TLS_NUM: c_int = PAPI_NUM_TLS;
/// Added to a slot, asks `PAPI_get_thr_specific` for every thread's value.
pub const PAPI_TLS_ALL_THREADS: c_int = 0x10;

/// The first of the locks for `PAPI_lock`.
pub const PAPI_USR1_LOCK: c_int = 0;
pub const PAPI_USR2_LOCK: c_int = 1;
pub const PAPI_NUM_LOCK: c_int = 2;
pub const PAPI_LOCK_USR1: c_int = PAPI_USR1_LOCK;
pub const PAPI_LOCK_USR2: c_int = PAPI_USR2_LOCK;
pub const PAPI_LOCK_NUM: c_int = PAPI_NUM_LOCK;

/// The first of the flags for `PAPI_profil` and `PAPI_sprofil`.
pub const PAPI_PROFIL_POSIX: c_int = 0x0;
pub const PAPI_PROFIL_RANDOM: c_int = 0x1;
pub const PAPI_PROFIL_WEIGHTED: c_int = 0x2;
pub const PAPI_PROFIL_COMPRESS: c_int = 0x4;
pub const PAPI_PROFIL_BUCKET_16: c_int = 0x8;
pub const PAPI_PROFIL_BUCKET_32: c_int = 0x10;
pub const PAPI_PROFIL_BUCKET_64: c_int = 0x20;
pub const PAPI_PROFIL_FORCE_SW: c_int = 0x40;
pub const PAPI_PROFIL_DATA_EAR: c_int = 0x80;
pub const PAPI_PROFIL_INST_EAR: c_int = 0x100;
pub const PAPI_PROFIL_BUCKETS: c_int =
    PAPI_PROFIL_BUCKET_16 | PAPI_PROFIL_BUCKET_32 | PAPI_PROFIL_BUCKET_64;

/// Makes `PAPI_overflow` look at the counts on a timer, not wait for an interrupt.
pub const PAPI_OVERFLOW_FORCE_SW: c_int = 0x40;
pub const PAPI_OVERFLOW_HARDWARE: c_int = 0x80;

pub const PAPI_MULTIPLEX_DEFAULT: c_int = 0x0;
pub const PAPI_MULTIPLEX_FORCE_SW: c_int = 0x1;

pub const PAPI_INHERIT_NONE: c_int = 0;
/// Also count the threads and processes that are started later.
pub const PAPI_INHERIT_ALL: c_int = 1;

/// The first of the options for `PAPI_get_opt` and `PAPI_set_opt`.
pub const PAPI_DETACH: c_int = 1;
pub const PAPI_DEBUG: c_int = 2;
pub const PAPI_MULTIPLEX: c_int = 3;
pub const PAPI_DEFDOM: c_int = 4;
pub const PAPI_DOMAIN: c_int = 5;
pub const PAPI_DEFGRN: c_int = 6;
pub const PAPI_GRANUL: c_int = 7;
pub const PAPI_DEF_MPX_NS: c_int = 8;
pub const PAPI_MAX_MPX_CTRS: c_int = 11;
pub const PAPI_PROFIL: c_int = 12;
pub const PAPI_PRELOAD: c_int = 13;
pub const PAPI_CLOCKRATE: c_int = 14;
pub const PAPI_MAX_HWCTRS: c_int = 15;
pub const PAPI_HWINFO: c_int = 16;
pub const PAPI_EXEINFO: c_int = 17;
pub const PAPI_MAX_CPUS: c_int = 18;
pub const PAPI_ATTACH: c_int = 19;
pub const PAPI_SHLIBINFO: c_int = 20;
pub const PAPI_LIB_VERSION: c_int = 21;
pub const PAPI_COMPONENTINFO: c_int = 22;
pub const PAPI_DATA_ADDRESS: c_int = 23;
pub const PAPI_INSTR_ADDRESS: c_int = 24;
pub const PAPI_DEF_ITIMER: c_int = 25;
pub const PAPI_DEF_ITIMER_NS: c_int = 26;
pub const PAPI_CPU_ATTACH: c_int = 27;
pub const PAPI_INHERIT: c_int = 28;
pub const PAPI_USER_EVENTS_FILE: c_int = 29;

/// The sizes of text fields count the final zero byte.
pub const PAPI_MIN_STR_LEN: usize = 64;
pub const PAPI_MAX_STR_LEN: usize = 128;
pub const PAPI_2MAX_STR_LEN: usize = 256;
pub const PAPI_HUGE_STR_LEN: usize = 1024;
pub const PAPI_PMU_MAX: usize = 80;
pub const PAPI_INIT_SLOTS: usize = 64;

/// The first of the positions in the array that `PAPIF_get_dmem_info` fills.
pub const PAPIF_DMEM_VMPEAK: c_int = 1;
pub const PAPIF_DMEM_VMSIZE: c_int = 2;
pub const PAPIF_DMEM_RESIDENT: c_int = 3;
pub const PAPIF_DMEM_HIGH_WATER: c_int = 4;
pub const PAPIF_DMEM_SHARED: c_int = 5;
pub const PAPIF_DMEM_TEXT: c_int = 6;
pub const PAPIF_DMEM_LIBRARY: c_int = 7;
pub const PAPIF_DMEM_HEAP: c_int = 8;
pub const PAPIF_DMEM_LOCKED: c_int = 9;
pub const PAPIF_DMEM_STACK: c_int = 10;
pub const PAPIF_DMEM_PAGESIZE: c_int = 11;
pub const PAPIF_DMEM_PTE: c_int = 12;
pub const PAPIF_DMEM_MAXVAL: c_int = 12;
