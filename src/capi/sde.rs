//! The hooks through which PAPI's libsde reports to a set that samples software-defined events. No
//! set of ours can hold such events, so both do what PAPI's do when none is running.

use std::ffi::{c_int, c_longlong};

use super::consts::PAPI_OK;

#[unsafe(no_mangle)]
pub extern "C" fn papi_sde_check_overflow_status(_counter: u32, _value: c_longlong) {}

#[unsafe(no_mangle)]
pub extern "C" fn papi_sde_set_timer_for_overflow() -> c_int {
    PAPI_OK
}
