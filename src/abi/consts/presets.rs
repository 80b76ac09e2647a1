//! Event codes. These go to papiStdEventDefs.h.

use std::ffi::{c_int, c_uint};

/// The bit that marks a preset's code.
pub const PAPI_PRESET_MASK: c_int = -0x7fff_ffff - 1;
/// The bit that marks a native event's code.
pub const PAPI_NATIVE_MASK: c_int = 0x4000_0000;
/// Both bits mark an event from a user's file.
pub const PAPI_UE_MASK: c_int = PAPI_PRESET_MASK | PAPI_NATIVE_MASK;
pub const PAPI_PRESET_AND_MASK: c_int = 0x7fff_ffff;
pub const PAPI_NATIVE_AND_MASK: c_uint = 0xbfff_ffff_u32;
pub const PAPI_UE_AND_MASK: c_int = 0x3fff_ffff;
pub const PAPI_MAX_PRESET_EVENTS: c_int = 128;
pub const PAPI_MAX_USER_EVENTS: c_int = 50;
pub const USER_EVENT_OPERATION_LEN: c_int = 512;

// The presets that the library itself names. The header gets them all from data/presets.toml.
pub const PAPI_TOT_INS: c_int = PAPI_PRESET_MASK | 50;
pub const PAPI_FP_INS: c_int = PAPI_PRESET_MASK | 52;
pub const PAPI_TOT_CYC: c_int = PAPI_PRESET_MASK | 59;
pub const PAPI_FP_OPS: c_int = PAPI_PRESET_MASK | 102;
pub const PAPI_SP_OPS: c_int = PAPI_PRESET_MASK | 103;
pub const PAPI_DP_OPS: c_int = PAPI_PRESET_MASK | 104;
pub const PAPI_VEC_SP: c_int = PAPI_PRESET_MASK | 105;
pub const PAPI_VEC_DP: c_int = PAPI_PRESET_MASK | 106;
pub const PAPI_REF_CYC: c_int = PAPI_PRESET_MASK | 107;
pub const PAPI_VEC_HP: c_int = PAPI_PRESET_MASK | 109;
