//! Initialisation. Nothing is loaded or probed until it is needed.

mod shutdown;

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

pub use shutdown::PAPI_shutdown;

use super::consts::*;
use super::status::{self, Outcome, fixed_failure};
use super::{compat, guard, thread_list};

static LEVEL: AtomicI32 = AtomicI32::new(PAPI_NOT_INITED);
static HAS_SHUT_DOWN: AtomicBool = AtomicBool::new(false);

pub fn is_done() -> bool {
    LEVEL.load(Ordering::Acquire) != PAPI_NOT_INITED
}

/// `PAPI_ENOINIT` before initialisation and after shutdown.
pub fn require() -> Outcome {
    if !is_done() {
        return Err(fixed_failure!(PAPI_ENOINIT, "call PAPI_library_init(PAPI_VER_CURRENT) first"));
    }
    Ok(())
}

/// As [`require`], for what PAPI still knows after shutdown: its presets and its counters.
pub fn require_once() -> Outcome {
    if HAS_SHUT_DOWN.load(Ordering::Relaxed) { Ok(()) } else { require() }
}

/// What a call about the event with this code needs.
pub fn require_for(code: c_int) -> Outcome {
    if code & PAPI_UE_MASK == PAPI_PRESET_MASK { require_once() } else { require() }
}

/// Initialises the library if it is not, and registers the calling thread. The high-level calls
/// use this, since they have no version to pass.
pub fn ensure() {
    if !is_done() {
        status::obey_verbose_variable();
    }
    thread_list::own();
    raise(PAPI_LOW_LEVEL_INITED);
}

/// Adds one of the `PAPI_*_INITED` bits, and returns whether it is new.
pub fn raise(level: c_int) -> bool {
    LEVEL.fetch_or(level, Ordering::AcqRel) & level == 0
}

/// Initialises the library for a caller built with `PAPI_VER_CURRENT` of any release from 5.0 to 7.3,
/// and returns that same version. Any thread may call it, any number of times.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_library_init(version: c_int) -> c_int {
    guard::call(|| {
        compat::accept(version).inspect_err(|_| status::obey_verbose_variable())?;
        ensure();
        Ok(version)
    })
}

/// `PAPI_NOT_INITED`, or the `PAPI_*_INITED` bits that apply.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_is_initialized() -> c_int {
    LEVEL.load(Ordering::Acquire)
}
