//! Arguments as Fortran passes them: by address, and texts padded with blanks.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::slice;

use crate::capi::consts::PAPI_OK;
use crate::capi::guard;
use crate::capi::status::Failure;

/// One of PAPI's return codes.
pub type Code = c_int;

/// The hidden length of a text. Newer compilers pass 64 bits, whose low half this is.
pub type Length = c_int;

/// An integer argument, or one that goes to a C call as it is.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In(*mut c_int);

impl In {
    /// # Safety
    /// The address is null or that of an integer.
    #[inline]
    pub unsafe fn get(self) -> Result<c_int, Code> {
        // SAFETY: the caller's promise.
        given(unsafe { self.0.as_ref() }).copied()
    }
}

/// What a C call takes for an argument: its value if that is an integer, and its address if a pointer.
pub trait Parameter: Sized {
    /// # Safety
    /// For an integer, as for [`In::get`].
    unsafe fn of(argument: In) -> Result<Self, Code>;
}

impl Parameter for c_int {
    #[inline]
    unsafe fn of(argument: In) -> Result<Self, Code> {
        // SAFETY: the caller's promise.
        unsafe { argument.get() }
    }
}

impl<T> Parameter for *mut T {
    #[inline]
    unsafe fn of(argument: In) -> Result<Self, Code> {
        Ok(argument.0.cast())
    }
}

/// An argument to write. Unlike a `&mut`, it may be another argument too.
pub type Out<'a, T = c_int> = Option<&'a Cell<T>>;

/// The argument, unless its address is null.
#[inline]
pub fn given<T>(argument: Option<T>) -> Result<T, Code> {
    argument.ok_or_else(missing)
}

/// A character argument.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(*mut u8);

impl Text {
    /// Calls `then` with a C string of the text, less its trailing blanks.
    ///
    /// # Safety
    /// The address is null or that of `length` characters.
    pub unsafe fn pass<R>(
        self,
        length: Length,
        then: impl FnOnce(*const c_char) -> R,
    ) -> Result<R, Code> {
        // SAFETY: the caller's promise.
        let padded = unsafe { slice::from_raw_parts(self.0, self.checked(length)?) };
        let text = padded.trim_ascii_end();
        // Region names come this way inside the user's measurement, so short ones skip the heap.
        let mut short = [0; 128];
        Ok(if text.len() < short.len() {
            short[..text.len()].copy_from_slice(text);
            then(short.as_ptr().cast())
        } else {
            then([text, b"\0"].concat().as_ptr().cast())
        })
    }

    /// # Safety
    /// The address is null or that of `length` characters, which outlive the result.
    pub unsafe fn place(self, length: Length) -> Result<TextPlace, Code> {
        Ok(TextPlace(self.0, self.checked(length)?))
    }

    fn checked(self, length: Length) -> Result<usize, Code> {
        if self.0.is_null() {
            return Err(missing());
        }
        usize::try_from(length).map_err(|_| invalid("a text's length is negative"))
    }
}

/// A character variable of the caller's.
pub struct TextPlace(*mut u8, usize);

impl TextPlace {
    /// Assigns as Fortran does: cut to fit, or padded with blanks.
    ///
    /// # Safety
    /// `text` is a C string.
    pub unsafe fn set(&self, text: *const c_char) {
        // SAFETY: the caller's promise, and the one made to `Text::place`.
        let (text, variable) =
            unsafe { (CStr::from_ptr(text).to_bytes(), slice::from_raw_parts_mut(self.0, self.1)) };
        let (filled, rest) = variable.split_at_mut(text.len().min(self.1));
        filled.copy_from_slice(&text[..filled.len()]);
        rest.fill(b' ');
    }
}

/// Turns a C call's failure into one that `?` passes on.
pub fn ok(code: Code) -> Result<Code, Code> {
    if code < PAPI_OK { Err(code) } else { Ok(code) }
}

/// `PAPI_EINVAL`, with `why` as the thread's last error.
pub fn invalid(why: &'static str) -> Code {
    guard::call::<()>(|| Err(Failure::invalid(why)))
}

#[cold]
fn missing() -> Code {
    guard::null_pointer().record()
}
