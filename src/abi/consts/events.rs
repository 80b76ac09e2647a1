//! Enumerating and describing events.

use std::ffi::{c_int, c_uint};

/// The first of the modifiers for `PAPI_enum_event`: step to the next event.
pub const PAPI_ENUM_EVENTS: c_int = 0;
pub const PAPI_ENUM_ALL: c_int = PAPI_ENUM_EVENTS;
pub const PAPI_ENUM_FIRST: c_int = 1;
pub const PAPI_PRESET_ENUM_FIRST_COMP: c_int = 2;
pub const PAPI_PRESET_ENUM_AVAIL: c_int = 3;
pub const PAPI_PRESET_ENUM_MSC: c_int = 4;
pub const PAPI_PRESET_ENUM_INS: c_int = 5;
pub const PAPI_PRESET_ENUM_IDL: c_int = 6;
pub const PAPI_PRESET_ENUM_BR: c_int = 7;
pub const PAPI_PRESET_ENUM_CND: c_int = 8;
pub const PAPI_PRESET_ENUM_MEM: c_int = 9;
pub const PAPI_PRESET_ENUM_CACH: c_int = 10;
pub const PAPI_PRESET_ENUM_L1: c_int = 11;
pub const PAPI_PRESET_ENUM_L2: c_int = 12;
pub const PAPI_PRESET_ENUM_L3: c_int = 13;
pub const PAPI_PRESET_ENUM_TLB: c_int = 14;
pub const PAPI_PRESET_ENUM_FP: c_int = 15;
pub const PAPI_PRESET_ENUM_CPU: c_int = 16;
pub const PAPI_PRESET_ENUM_CPU_AVAIL: c_int = 17;
pub const PAPI_NTV_ENUM_UMASKS: c_int = 18;
pub const PAPI_NTV_ENUM_UMASK_COMBOS: c_int = 19;
pub const PAPI_NTV_ENUM_IARR: c_int = 20;
pub const PAPI_NTV_ENUM_DARR: c_int = 21;
pub const PAPI_NTV_ENUM_OPCM: c_int = 22;
pub const PAPI_NTV_ENUM_IEAR: c_int = 23;
pub const PAPI_NTV_ENUM_DEAR: c_int = 24;
pub const PAPI_NTV_ENUM_GROUPS: c_int = 25;

/// The first of the categories in a preset's `event_type`.
pub const PAPI_PRESET_BIT_MSC: c_uint = 1 << PAPI_PRESET_ENUM_MSC;
pub const PAPI_PRESET_BIT_INS: c_uint = 1 << PAPI_PRESET_ENUM_INS;
pub const PAPI_PRESET_BIT_IDL: c_uint = 1 << PAPI_PRESET_ENUM_IDL;
pub const PAPI_PRESET_BIT_BR: c_uint = 1 << PAPI_PRESET_ENUM_BR;
pub const PAPI_PRESET_BIT_CND: c_uint = 1 << PAPI_PRESET_ENUM_CND;
pub const PAPI_PRESET_BIT_MEM: c_uint = 1 << PAPI_PRESET_ENUM_MEM;
pub const PAPI_PRESET_BIT_CACH: c_uint = 1 << PAPI_PRESET_ENUM_CACH;
pub const PAPI_PRESET_BIT_L1: c_uint = 1 << PAPI_PRESET_ENUM_L1;
pub const PAPI_PRESET_BIT_L2: c_uint = 1 << PAPI_PRESET_ENUM_L2;
pub const PAPI_PRESET_BIT_L3: c_uint = 1 << PAPI_PRESET_ENUM_L3;
pub const PAPI_PRESET_BIT_TLB: c_uint = 1 << PAPI_PRESET_ENUM_TLB;
pub const PAPI_PRESET_BIT_FP: c_uint = 1 << PAPI_PRESET_ENUM_FP;

pub const PAPI_NTV_GROUP_AND_MASK: c_int = 0x00ff_0000;
pub const PAPI_NTV_GROUP_SHIFT: c_int = 16;
pub const PAPI_DERIVED: c_int = 1;
/// How many terms an event's description can list.
pub const PAPI_MAX_INFO_TERMS: usize = 12;
pub const PAPI_MAX_COMP_QUALS: usize = 8;

pub const PAPI_LOCATION_CORE: c_int = 0;
pub const PAPI_LOCATION_CPU: c_int = 1;
pub const PAPI_LOCATION_PACKAGE: c_int = 2;
pub const PAPI_LOCATION_UNCORE: c_int = 3;

pub const PAPI_DATATYPE_INT64: c_int = 0;
pub const PAPI_DATATYPE_UINT64: c_int = 1;
/// The count holds the bits of a `double`.
pub const PAPI_DATATYPE_FP64: c_int = 2;
pub const PAPI_DATATYPE_BIT64: c_int = 3;

pub const PAPI_VALUETYPE_RUNNING_SUM: c_int = 0;
pub const PAPI_VALUETYPE_ABSOLUTE: c_int = 1;

pub const PAPI_TIMESCOPE_SINCE_START: c_int = 0;
pub const PAPI_TIMESCOPE_SINCE_LAST: c_int = 1;
pub const PAPI_TIMESCOPE_UNTIL_NEXT: c_int = 2;
pub const PAPI_TIMESCOPE_POINT: c_int = 3;

pub const PAPI_UPDATETYPE_ARBITRARY: c_int = 0;
pub const PAPI_UPDATETYPE_PUSH: c_int = 1;
pub const PAPI_UPDATETYPE_PULL: c_int = 2;
pub const PAPI_UPDATETYPE_FIXEDFREQ: c_int = 3;
