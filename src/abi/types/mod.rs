//! The records. `capi::compat` knows how those of other releases differ.

mod events;
mod machine;
mod options;

pub use {events::*, machine::*, options::*};

use std::ffi::{c_char, c_int, c_longlong, c_uint, c_ulong, c_void};

/// An address in the program.
pub type vptr_t = *mut c_void;

/// What the function given to `PAPI_thread_init` returns.
pub type PAPI_thread_id_t = c_ulong;

/// Called on overflow with the set, the interrupted address, a bit for each event that overflowed,
/// and the signal's `ucontext_t`.
pub type PAPI_overflow_handler_t = Option<
    unsafe extern "C" fn(
        set: c_int,
        address: *mut c_void,
        overflow_vector: c_longlong,
        context: *mut c_void,
    ),
>;

/// Room for every thread's value of one slot. `num` goes in as the room and comes out as the count.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_all_thr_spec_t {
    pub num: c_int,
    pub id: *mut PAPI_thread_id_t,
    pub data: *mut *mut c_void,
}

/// One histogram for `PAPI_sprofil`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PAPI_sprofil_t {
    /// The buckets.
    pub pr_base: *mut c_void,
    /// Their size in bytes.
    pub pr_size: c_uint,
    /// The lowest address covered.
    pub pr_off: vptr_t,
    /// 0x20000 gives each address a bucket, 0x10000 every two addresses, and so on.
    pub pr_scale: c_uint,
}

/// A text field holding `text`, cut between characters if it leaves no room for the final zero.
pub fn c_text<const N: usize>(text: &str) -> [c_char; N] {
    let mut field = [0; N];
    put_text(&mut field, &[text]);
    field
}

/// As [`c_text`] for `parts` in a row, into a field that is all zeros.
#[inline]
pub fn put_text(field: &mut [c_char], parts: &[&str]) {
    let mut length = 0;
    for part in parts.iter().filter(|part| !part.is_empty()) {
        let kept = &part.as_bytes()[..part.floor_char_boundary(field.len() - 1 - length)];
        field[length..].iter_mut().zip(kept).for_each(|(slot, &byte)| *slot = byte as c_char);
        length += kept.len();
        if kept.len() < part.len() {
            break;
        }
    }
}

/// A text field holding as many of `bytes` as leave room for the final zero.
pub fn c_bytes<const N: usize>(bytes: &[u8]) -> [c_char; N] {
    std::array::from_fn(|at| bytes.get(at).filter(|_| at + 1 < N).map_or(0, |&byte| byte as c_char))
}

/// Writes as many of `items` as an array has room for, and gives their number. A null array is left alone.
///
/// # Safety
/// `array` must be null, or have `room` elements.
pub unsafe fn fill_array<T>(array: *mut T, room: c_int, items: impl Iterator<Item = T>) -> c_int {
    let mut count = 0;
    for item in items.take(room.max(0) as usize) {
        if !array.is_null() {
            // SAFETY: the caller's promise.
            unsafe { array.add(count).write(item) };
        }
        count += 1;
    }
    count as c_int
}

/// Gives C records a `Default` of all zeros.
macro_rules! zero_by_default {
    ($($record:ty),+) => {$(
        impl Default for $record {
            fn default() -> Self {
                // SAFETY: the record holds only numbers and raw pointers, for which zero is valid.
                unsafe { std::mem::zeroed() }
            }
        }
    )+};
}

zero_by_default!(PAPI_component_info_t, PAPI_event_info_t, PAPI_hw_info_t, PAPI_option_t);

/// A figure as C's `int`, or the largest one if it does not fit.
pub fn int(figure: impl TryInto<c_int>) -> c_int {
    figure.try_into().unwrap_or(c_int::MAX)
}
