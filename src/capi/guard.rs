//! What every C entry point runs its body in, and the checks of its pointers.

use std::borrow::Cow;
use std::ffi::{c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::consts::*;
use super::status::{Failure, Outcome, fixed_failure};
use crate::sync::fork_guard;

/// The longest string that any call takes, in bytes.
pub const TEXT_LIMIT: usize = 4096;

/// What a successful body can give back.
pub trait Success {
    fn code(self) -> c_int;
}

impl Success for () {
    fn code(self) -> c_int {
        PAPI_OK
    }
}

impl Success for c_int {
    fn code(self) -> c_int {
        self
    }
}

/// As [`catch`], under a fork guard, for a body that may lock or do I/O.
pub fn call<T: Success>(body: impl FnOnce() -> Outcome<T>) -> c_int {
    let _no_fork = fork_guard::enter();
    catch(body)
}

/// As [`catch`], for an entry point that returns no code. A failure gives `None`.
pub fn catch_for_value<T>(body: impl FnOnce() -> Outcome<T>) -> Option<T> {
    let mut value = None;
    catch(|| body().map(|given| value = Some(given)));
    value
}

/// Turns a body's failure or panic into a return code, and is safe in a signal handler. Unlike
/// [`call`] it takes no fork guard, so a body that locks or does I/O must take its own.
pub fn catch<T: Success>(body: impl FnOnce() -> Outcome<T>) -> c_int {
    catch_unwind(AssertUnwindSafe(|| body().map_or_else(Failure::record, T::code)))
        .unwrap_or_else(|_| panicked())
}

#[cold]
fn panicked() -> c_int {
    fixed_failure!(PAPI_EBUG, "an internal check failed; please report the message on stderr")
        .record()
}

#[cold]
pub fn null_pointer() -> Failure {
    fixed_failure!(PAPI_EINVAL, "a pointer argument is NULL; pass the address of a variable")
}

/// What `pointer` points to.
///
/// # Safety
/// It must be null, or point to a `T` that nothing else uses during the call.
pub unsafe fn variable<'a, T>(pointer: *mut T) -> Outcome<&'a mut T> {
    // SAFETY: the caller's promise.
    unsafe { pointer.as_mut() }.ok_or_else(null_pointer)
}

/// The caller's array.
///
/// # Safety
/// `pointer` must be null, or point to `length` elements that nothing else uses during the call.
pub unsafe fn array<'a, T>(pointer: *mut T, length: usize) -> Outcome<&'a mut [T]> {
    if pointer.is_null() {
        return Err(null_pointer());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts_mut(pointer, length) })
}

/// The caller's string. Bytes that are not UTF-8 become U+FFFD.
///
/// # Safety
/// `pointer` must be null, or point to a string that lasts through the call.
#[inline(always)]
pub unsafe fn text<'a>(pointer: *const c_char) -> Outcome<Cow<'a, str>> {
    if pointer.is_null() {
        return Err(null_pointer());
    }
    // SAFETY: the caller's promise; strnlen reads no further than the terminator.
    let bytes = unsafe {
        std::slice::from_raw_parts(pointer.cast(), libc::strnlen(pointer, TEXT_LIMIT + 1))
    };
    if bytes.len() > TEXT_LIMIT {
        return Err(Failure::invalid(format!("a name may be at most {TEXT_LIMIT} bytes long")));
    }
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return Ok(unsafe { str::from_utf8_unchecked(bytes) }.into());
    }
    Ok(String::from_utf8_lossy(bytes))
}
