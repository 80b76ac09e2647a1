//! What libpapi calls in a libsde. Our own libsde includes this file too.

use std::ffi::{c_char, c_int, c_longlong};

/// The `sde_ti_` functions, which every libsde exports. Events are known to them by an id.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Tools {
    /// Gives an unknown name of the form `library::event` an id too, as it may be published later.
    pub name_to_code: unsafe extern "C" fn(name: *const c_char, id: *mut u32) -> c_int,
    /// One more than the highest id.
    pub get_num_reg_events: unsafe extern "C" fn() -> c_int,
    /// Null for an event that was withdrawn.
    pub get_event_name: unsafe extern "C" fn(id: c_int) -> *mut c_char,
    pub get_event_description: unsafe extern "C" fn(id: c_int) -> *mut c_char,
    pub read_counter: unsafe extern "C" fn(id: u32, value: *mut c_longlong) -> c_int,
    pub write_counter: unsafe extern "C" fn(id: u32, value: c_longlong) -> c_int,
    /// Zeroes the event for all its readers.
    pub reset_counter: unsafe extern "C" fn(id: u32) -> c_int,
    /// Returns more than 0 if libsde cannot see the event change, so that a timer has to look.
    pub set_counter_overflow: unsafe extern "C" fn(id: u32, threshold: c_int) -> c_int,
}

/// What our libsde exports as `papirus_sde_interface_1`. Another layout needs another name.
#[repr(C)]
#[derive(Debug)]
pub struct Interface {
    pub tools: Tools,
    /// As in `tools`, but each `reader` has its own zero. Reader 0 is that of `tools`.
    pub read_for: unsafe extern "C" fn(reader: usize, id: u32, value: *mut c_longlong) -> c_int,
    pub reset_for: extern "C" fn(reader: usize, id: u32) -> c_int,
    pub forget: extern "C" fn(reader: usize),
    /// An event's [`IS_PUBLISHED`], [`IS_INSTANT`], [`IS_REAL`] and [`IS_WRITABLE`] bits.
    pub traits: extern "C" fn(id: u32) -> u32,
    /// Spares libsde a search by name, which fails in a static program and after `RTLD_LOCAL`.
    pub set_hooks: extern "C" fn(hooks: Hooks),
}

pub const IS_PUBLISHED: u32 = 1;
/// Its value stands for a moment, or is an address.
pub const IS_INSTANT: u32 = 2;
/// Its value is the bits of a double.
pub const IS_REAL: u32 = 4;
/// It is a variable or a created counter that was published as `PAPI_SDE_RW`.
pub const IS_WRITABLE: u32 = 8;

/// What libsde calls in libpapi for an event that overflows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Hooks {
    /// `papi_sde_check_overflow_status`: a created counter has just changed to `count`.
    pub changed: extern "C" fn(id: u32, count: c_longlong),
    /// `papi_sde_set_timer_for_overflow`: an awaited event turned out to need a timer.
    pub needs_timer: extern "C" fn() -> c_int,
}
