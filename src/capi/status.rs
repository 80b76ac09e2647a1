//! PAPI's return codes, and the cause of each thread's last failure.

use std::borrow::Cow;
use std::ffi::c_int;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use super::consts::*;
use crate::sync::per_thread::{EndsWithThread, Key, PerThread};
use crate::sys::environment;
use crate::{Error, ErrorKind, papi_codes};

/// Why a call failed, and the code that it returns.
#[derive(Debug)]
pub struct Failure {
    pub code: c_int,
    cause: Cause,
}

#[derive(Debug)]
enum Cause {
    /// Can be recorded in a signal handler.
    Fixed(&'static Error),
    Told(Arc<Error>),
}

/// What the body of a C call returns.
pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    /// A failure with a code of its own; `text` names the cause and the cure.
    pub fn new(code: c_int, text: impl Into<Cow<'static, str>>) -> Self {
        Self::from(Error::new(ErrorKind::Invalid, text)).with_code(code)
    }

    /// `PAPI_EINVAL`.
    pub fn invalid(text: impl Into<Cow<'static, str>>) -> Self {
        Self::new(PAPI_EINVAL, text)
    }

    pub const fn fixed(code: c_int, cause: &'static Error) -> Self {
        Self { code, cause: Cause::Fixed(cause) }
    }

    /// The same cause, where PAPI returns another code for it.
    pub fn with_code(self, code: c_int) -> Self {
        Self { code, ..self }
    }

    pub fn text(&self) -> &str {
        match &self.cause {
            Cause::Fixed(error) => error.text(),
            Cause::Told(error) => error.text(),
        }
    }

    /// As [`Self::remember`], and prints it if the program asked for that.
    #[cold]
    pub fn record(self) -> c_int {
        if DEBUG_LEVEL.load(Relaxed) != PAPI_QUIET {
            environment::print([b"papirus: ", self.text().as_bytes(), b"\n"]);
        }
        self.remember()
    }

    /// Makes this the thread's last failure, and returns its code.
    #[cold]
    pub fn remember(self) -> c_int {
        let fixed = match self.cause {
            Cause::Fixed(error) => Some(error),
            Cause::Told(error) => {
                prepare_thread();
                if LAST_TOLD.set(error) { None } else { Some(&UNRECORDED) }
            }
        };
        if LAST.can_be_set_without_allocating() {
            LastFailure { code: self.code, fixed }.store();
        }
        self.code
    }
}

/// Unless `is_allowed`, fails with `code`.
pub fn need(is_allowed: bool, code: c_int, text: &'static str) -> Outcome {
    if is_allowed { Ok(()) } else { Err(Failure::new(code, text)) }
}

/// [`Failure::with_code`] for a result.
pub trait OrCode<T> {
    fn or_code(self, code: c_int) -> Outcome<T>;
}

impl<T, E: Into<Failure>> OrCode<T> for Result<T, E> {
    fn or_code(self, code: c_int) -> Outcome<T> {
        self.map_err(|error| error.into().with_code(code))
    }
}

/// A [`Failure`] that allocates nothing, for the calls that are safe in a signal handler.
macro_rules! fixed_failure {
    ($code:expr, $text:expr) => {{
        static CAUSE: $crate::Error = $crate::Error::fixed($crate::ErrorKind::Invalid, $text);
        $crate::capi::status::Failure::fixed($code, &CAUSE)
    }};
}
pub(crate) use fixed_failure;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { code: papi_codes::of(error.kind()), cause: Cause::Told(Arc::new(error)) }
    }
}

impl From<&'static Error> for Failure {
    #[cold]
    fn from(error: &'static Error) -> Self {
        Self::fixed(papi_codes::of(error.kind()), error)
    }
}

/// Failures are printed unless this is `PAPI_QUIET`.
pub static DEBUG_LEVEL: AtomicI32 = AtomicI32::new(PAPI_QUIET);

pub fn obey_verbose_variable() {
    if environment::flag("PAPI_VERBOSE") {
        DEBUG_LEVEL.store(PAPI_VERB_ECONT, Relaxed);
    }
}

/// A thread's last failure, which is kept in one word so that a signal handler can replace it.
#[derive(Default)]
pub struct LastFailure {
    pub code: c_int,
    /// Its cause, unless that is in `LAST_TOLD`.
    pub fixed: Option<&'static Error>,
}

impl LastFailure {
    /// No address of a program reaches the top byte. It holds one less than the code, and so is never 0.
    const CODE_SHIFT: u32 = usize::BITS - 8;

    fn store(self) {
        let code = (self.code as usize).wrapping_sub(1) << Self::CODE_SHIFT;
        let fixed = self.fixed.map_or(ptr::null(), ptr::from_ref);
        LAST.set(fixed.map_addr(|address| address | code).cast());
    }

    pub fn load() -> Self {
        let word = LAST.get().cast::<Error>();
        if word.is_null() {
            return Self::default();
        }
        let code = (word.addr() as isize >> Self::CODE_SHIFT) as c_int + 1;
        // SAFETY: `store` puts only null or a `&'static Error` below the code.
        let fixed = unsafe { word.map_addr(|word| word & ((1 << Self::CODE_SHIFT) - 1)).as_ref() };
        Self { code, fixed }
    }
}

/// Makes room for the calling thread's failures, which a counting call could not allocate.
pub fn prepare_thread() {
    if LAST.get().is_null() {
        LastFailure::default().store();
    }
}

// Taking the key before the host takes its own nearly always gives one that needs no preparing.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        prepare_thread();
    }
    on_load
};

static UNRECORDED: Error =
    Error::fixed(ErrorKind::OutOfMemory, "the process has no pthread key left to keep the cause");

static LAST: Key = Key::new();
pub static LAST_TOLD: PerThread<Error> = PerThread::new();

impl EndsWithThread for Error {}
