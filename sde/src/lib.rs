//! libsde: a library publishes counters of its own through it, and libpapi reads them.
//!
//! `publishing` has the calls of sde_lib.h, and `tools` those that libpapi makes. Both are thin:
//! `table` keeps the events, and `reading` works out their values.

mod collections;
#[path = "../../src/component/sde/interface.rs"]
mod interface;
mod locks;
mod publishing;
mod reading;
mod table;
mod tools;

use std::ffi::c_int;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Why a call failed.
#[derive(Clone, Copy, Debug)]
enum Failure {
    /// An argument is wrong. The text names the cause.
    Invalid(&'static str),
    NoMemory,
    NoEvent,
    /// A signal handler has interrupted another call on its own thread.
    Interrupted,
}

type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    fn code(self) -> c_int {
        match self {
            Self::Invalid(_) => -1,
            Self::NoMemory => -2,
            Self::NoEvent => -7,
            Self::Interrupted => MISCELLANEOUS,
        }
    }
}

const MISCELLANEOUS: c_int = -14;

/// Runs the body of a C call. Under `PAPI_VERBOSE`, a wrong argument is explained on stderr.
fn call(body: impl FnOnce() -> Outcome<c_int>) -> c_int {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(code)) => code,
        Ok(Err(failure)) => {
            if let (Failure::Invalid(cause), true) = (failure, publishing::is_verbose()) {
                // A closed stderr is the host's business.
                let _ = writeln!(std::io::stderr(), "libsde: {cause}");
            }
            failure.code()
        }
        Err(_) => MISCELLANEOUS,
    }
}

/// As [`call`], for a body that has nothing to return.
fn act(body: impl FnOnce() -> Outcome) -> c_int {
    call(|| body().map(|()| 0))
}

const NULL_POINTER: Failure = Failure::Invalid("a pointer argument is NULL");

/// # Safety
/// `pointer` must be null, or a string that lasts through the call.
unsafe fn text<'a>(pointer: *const std::ffi::c_char) -> Outcome<&'a std::ffi::CStr> {
    if pointer.is_null() {
        return Err(NULL_POINTER);
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { std::ffi::CStr::from_ptr(pointer) })
}
