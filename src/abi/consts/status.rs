//! Return codes and states.

use std::ffi::c_int;

/// Success.
pub const PAPI_OK: c_int = 0;
/// An argument makes no sense.
pub const PAPI_EINVAL: c_int = -1;
/// Memory ran out.
pub const PAPI_ENOMEM: c_int = -2;
/// A system call failed.
pub const PAPI_ESYS: c_int = -3;
/// The component cannot do this.
pub const PAPI_ECMP: c_int = -4;
/// The older name of `PAPI_ECMP`.
pub const PAPI_ESBSTR: c_int = -4;
/// The counters were taken away.
pub const PAPI_ECLOST: c_int = -5;
/// A fault in the library itself.
pub const PAPI_EBUG: c_int = -6;
/// The event is unknown, or cannot be counted here.
pub const PAPI_ENOEVNT: c_int = -7;
/// The event does not fit beside the others.
pub const PAPI_ECNFLCT: c_int = -8;
/// The set is not counting.
pub const PAPI_ENOTRUN: c_int = -9;
/// The set is counting.
pub const PAPI_EISRUN: c_int = -10;
/// No set has this handle.
pub const PAPI_ENOEVST: c_int = -11;
/// No preset has this code.
pub const PAPI_ENOTPRESET: c_int = -12;
/// There are no hardware counters.
pub const PAPI_ENOCNTR: c_int = -13;
/// A failure with no code of its own.
pub const PAPI_EMISC: c_int = -14;
/// The process lacks the right.
pub const PAPI_EPERM: c_int = -15;
/// `PAPI_library_init` must come first.
pub const PAPI_ENOINIT: c_int = -16;
/// No such component, or the set has none yet.
pub const PAPI_ENOCMP: c_int = -17;
/// This machine cannot do it.
pub const PAPI_ENOSUPP: c_int = -18;
/// The library cannot do it.
pub const PAPI_ENOIMPL: c_int = -19;
/// A buffer is too small.
pub const PAPI_EBUF: c_int = -20;
/// The set's domain rules this out.
pub const PAPI_EINVAL_DOM: c_int = -21;
/// A mask or modifier is missing or wrong.
pub const PAPI_EATTR: c_int = -22;
/// Too many events or modifiers.
pub const PAPI_ECOUNT: c_int = -23;
/// These features exclude each other.
pub const PAPI_ECOMBO: c_int = -24;
/// The event's component is switched off.
pub const PAPI_ECMP_DISABLED: c_int = -25;
/// The component starts on first use.
pub const PAPI_EDELAY_INIT: c_int = -26;
/// The event would need several runs.
pub const PAPI_EMULPASS: c_int = -27;
/// Only part of the component works.
pub const PAPI_PARTIAL: c_int = -28;
/// How many return codes there are, success included.
pub const PAPI_NUM_ERRORS: c_int = 29;

/// From `PAPI_is_initialized`: nothing yet. The other answers are sums of the next three.
pub const PAPI_NOT_INITED: c_int = 0;
pub const PAPI_LOW_LEVEL_INITED: c_int = 1;
pub const PAPI_HIGH_LEVEL_INITED: c_int = 2;
pub const PAPI_THREAD_LEVEL_INITED: c_int = 4;

/// The handle of no set. `PAPI_create_eventset` wants to find it in its argument.
pub const PAPI_NULL: c_int = -1;

/// The first of the bits that `PAPI_state` reports.
pub const PAPI_STOPPED: c_int = 0x01;
pub const PAPI_RUNNING: c_int = 0x02;
pub const PAPI_PAUSED: c_int = 0x04;
pub const PAPI_NOT_INIT: c_int = 0x08;
pub const PAPI_OVERFLOWING: c_int = 0x10;
pub const PAPI_PROFILING: c_int = 0x20;
pub const PAPI_MULTIPLEXING: c_int = 0x40;
pub const PAPI_ATTACHED: c_int = 0x80;
pub const PAPI_CPU_ATTACHED: c_int = 0x100;

/// The first of the levels for `PAPI_set_debug`: print nothing.
pub const PAPI_QUIET: c_int = 0;
pub const PAPI_VERB_ECONT: c_int = 1;
pub const PAPI_VERB_ESTOP: c_int = 2;
