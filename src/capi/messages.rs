//! The calls that put a return code or the last failure into words.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int};
use std::ptr;

use super::guard;
use super::status::{LAST_TOLD, LastFailure};
use super::types::c_text;
use crate::sys::environment::print;

thread_local! {
    // No destructor, so that it outlives the thread's other locals.
    static LAST_TEXT: RefCell<[c_char; 2048]> = const { RefCell::new([0; 2048]) };
}

fn keep_text(text: &str) {
    LAST_TEXT.with(|kept| kept.try_borrow_mut().map(|mut kept| *kept = c_text(text)).ok());
}

/// The cause and the cure of the calling thread's last failed call; empty if there was none. The text
/// is good until the thread's next call fails.
#[unsafe(no_mangle)]
pub extern "C" fn papirus_last_error() -> *const c_char {
    if let Some(fixed) = LastFailure::load().fixed {
        keep_text(fixed.text());
    } else if let Some(told) = LAST_TOLD.get() {
        guard::catch(|| {
            keep_text(told.text());
            Ok(())
        });
    }
    LAST_TEXT.with(|text| text.as_ptr().cast_const().cast())
}

/// A short text for a return code, or NULL if there is no such code. A positive result of
/// `PAPI_add_events` is no code: `papirus_last_error` says which event failed.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_strerror(code: c_int) -> *mut c_char {
    crate::papi_codes::find(code).map_or(ptr::null_mut(), |known| known.text.as_ptr().cast_mut())
}

/// Prints `prefix`, the text of the calling thread's last return code, and its cause, to stderr.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_perror(prefix: *const c_char) {
    let bytes = |text: *const c_char| match text.is_null() {
        true => &[],
        // SAFETY: each is a string: the caller's by contract, and ours by construction.
        false => unsafe { CStr::from_ptr(text) }.to_bytes(),
    };
    let colon = |text: &[u8]| if text.is_empty() { &b""[..] } else { b": " };
    let code = LastFailure::load().code;
    let (prefix, summary, cause) =
        (bytes(prefix), bytes(PAPI_strerror(code)), bytes(papirus_last_error()));
    print([prefix, colon(prefix), summary, colon(cause), cause, b"\n"]);
}
