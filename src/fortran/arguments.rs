//! Arguments as Fortran passes them: by address, and texts padded with blanks.

use std::ffi::{CStr, c_char, c_int, c_longlong};
use std::slice;

use crate::capi::consts::PAPI_OK;
use crate::capi::guard;
use crate::capi::status::Failure;

/// One of PAPI's return codes.
pub type Code = c_int;

/// An array of counts, which goes to the C call as it is.
pub type Counts = *mut c_longlong;

/// The hidden length of a text. Newer compilers pass 64 bits, whose low half this is.
pub type Length = c_int;

/// An argument to read.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In(*const c_int);

impl In {
    /// # Safety
    /// The address is null or that of an integer.
    #[inline]
    pub unsafe fn get(self) -> Result<c_int, Code> {
        // SAFETY: the caller's promise.
        unsafe { self.0.as_ref() }.copied().ok_or_else(missing)
    }
}

/// An argument to write.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T = c_int>(*mut T);

impl<T> Out<T> {
    /// # Safety
    /// The address is null or that of a `T`, which outlives the result.
    #[inline]
    pub unsafe fn place(self) -> Result<Place<T>, Code> {
        if self.0.is_null() { Err(missing()) } else { Ok(Place(self.0)) }
    }
}

/// A variable of the caller's. Unlike a `&mut`, it may be another argument too.
pub struct Place<T>(*mut T);

impl<T: Copy> Place<T> {
    #[inline]
    pub fn get(&self) -> T {
        // SAFETY: the promise made to `Out::place`.
        unsafe { self.0.read() }
    }

    #[inline]
    pub fn set(&self, value: T) {
        // SAFETY: the promise made to `Out::place`.
        unsafe { self.0.write(value) }
    }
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
