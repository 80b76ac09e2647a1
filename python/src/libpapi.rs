//! The one libpapi that keeps this process's regions.
//!
//! That is this module, unless an extension or `papirus exec` had loaded Papirus's libpapi before it.
//! Calling through the C interface is what lets either be used.

use std::ffi::{CStr, c_char, c_int};
use std::path::PathBuf;
use std::ptr::null_mut;

use libloading::os::unix::{Library, RTLD_NOW};
use papirus::{ErrorKind, papi_codes};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::error;

/// The loader gives the first library that was loaded with this name.
const SONAME: &str = "libpapi.so.7.2";

type OnName = unsafe extern "C" fn(*const c_char) -> c_int;

pub struct Libpapi {
    begin: OnName,
    end: OnName,
    reset: OnName,
    save: extern "C" fn() -> c_int,
    finish: extern "C" fn() -> c_int,
    totals: unsafe extern "C" fn(*mut *mut c_char) -> c_int,
    last_error: extern "C" fn() -> *const c_char,
    _library: Library,
}

impl Libpapi {
    #[inline]
    pub fn get(py: Python<'_>) -> PyResult<&'static Self> {
        static FOUND: PyOnceLock<Libpapi> = PyOnceLock::new();
        FOUND.get_or_try_init(py, || {
            // If the first is PAPI's own, it lacks our calls.
            Self::loaded_as(SONAME.into()).or_else(|_| {
                let own = py.import("papirus._native")?.getattr("__file__")?.extract()?;
                Self::loaded_as(own).map_err(|why| error::new(ErrorKind::System, why.to_string()))
            })
        })
    }

    fn loaded_as(name: PathBuf) -> Result<Self, libloading::Error> {
        // SAFETY: nothing is loaded, so no initialiser runs. The types are those of papirus.h, and the
        // library is kept for as long as its functions.
        unsafe {
            let library = Library::open(Some(name), RTLD_NOW | libc::RTLD_NOLOAD)?;
            Ok(Self {
                begin: *library.get(b"PAPI_hl_region_begin")?,
                end: *library.get(b"PAPI_hl_region_end")?,
                reset: *library.get(b"papirus_hl_reset")?,
                save: *library.get(b"papirus_hl_save")?,
                finish: *library.get(b"papirus_hl_finish")?,
                totals: *library.get(b"papirus_hl_totals")?,
                last_error: *library.get(b"papirus_last_error")?,
                _library: library,
            })
        }
    }

    pub fn begin(&self, name: &CStr) -> papirus::Result<()> {
        // SAFETY: the name outlives the call.
        self.check(unsafe { (self.begin)(name.as_ptr()) })
    }

    pub fn end(&self, name: &CStr) -> papirus::Result<()> {
        // SAFETY: the name outlives the call.
        self.check(unsafe { (self.end)(name.as_ptr()) })
    }

    pub fn reset(&self, name: &CStr) -> papirus::Result<()> {
        // SAFETY: the name outlives the call.
        self.check(unsafe { (self.reset)(name.as_ptr()) })
    }

    pub fn save(&self) -> papirus::Result<()> {
        self.check((self.save)())
    }

    pub fn finish(&self) -> papirus::Result<()> {
        self.check((self.finish)())
    }

    pub fn totals(&self) -> papirus::Result<String> {
        let mut json = null_mut();
        // SAFETY: on success the call leaves a string from malloc, which is ours to free.
        unsafe {
            self.check((self.totals)(&mut json))?;
            let text = CStr::from_ptr(json).to_string_lossy().into_owned();
            libc::free(json.cast());
            Ok(text)
        }
    }

    #[inline]
    fn check(&self, code: c_int) -> papirus::Result<()> {
        if code == 0 { Ok(()) } else { Err(self.failure(code)) }
    }

    #[cold]
    fn failure(&self, code: c_int) -> papirus::Error {
        let kinds = [ErrorKind::Invalid, ErrorKind::Running, ErrorKind::System];
        let kind = kinds.into_iter().find(|&kind| papi_codes::of(kind) == code);
        // SAFETY: the text is never null, and lasts until this thread's next failure.
        let text = unsafe { CStr::from_ptr((self.last_error)()) }.to_string_lossy().into_owned();
        papirus::Error::new(kind.unwrap_or(ErrorKind::NotRunning), text)
    }
}
