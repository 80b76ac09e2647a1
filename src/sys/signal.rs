//! The signal by which overflows arrive.

use std::ffi::c_int;

/// The one that PAPI uses, which profilers know to leave alone.
pub fn number() -> c_int {
    libc::SIGRTMIN() + 2
}
