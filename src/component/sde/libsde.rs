//! The program's libsde, which is ours or PAPI's. Neither is linked with libpapi.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use libloading::os::unix::Library;

use super::interface::{Hooks, Interface, Tools};
use crate::abi::consts::*;
use crate::sync::lazy::remembered;
use crate::sys::loader;
use crate::{Error, ErrorKind, StaticResult};

// A weak reference lets the linker supply our libsde where there is no symbol table to search: in a
// static program, and in one that has libsde.a linked in.
std::arch::global_asm!(
    ".weak papirus_sde_interface_1",
    ".pushsection .data.rel.ro.papirus_linked_libsde, \"aw\"",
    ".balign 8",
    ".globl papirus_linked_libsde",
    ".hidden papirus_linked_libsde",
    "papirus_linked_libsde: .8byte papirus_sde_interface_1",
    ".popsection",
);

unsafe extern "C" {
    safe static papirus_linked_libsde: Option<&'static Interface>;
}

pub static REFUSED: Error = Error::fixed(
    ErrorKind::Invalid,
    "libsde refuses an event of the set: its library has unregistered it, it is read-only, or \
         it is of a kind that cannot be written or overflow. PAPI_VERBOSE=1 tells more",
);

/// The error for one of libsde's codes, which are PAPI's.
fn failure(code: c_int) -> &'static Error {
    static UNKNOWN: Error = Error::fixed(
        ErrorKind::UnknownEvent,
        "a software-defined event is named sde:::LIBRARY::EVENT; `papi_native_avail -sde FILE` \
         lists those of a library",
    );
    static NO_MEMORY: Error =
        Error::fixed(ErrorKind::OutOfMemory, "libsde has no memory for a copy of the values");
    static BUSY: Error = Error::fixed(
        ErrorKind::Running,
        "this call has interrupted libsde on its own thread; make it after the handler has returned",
    );
    match code {
        PAPI_ENOEVNT => &UNKNOWN,
        PAPI_ENOMEM => &NO_MEMORY,
        PAPI_EMISC => &BUSY,
        _ => &REFUSED,
    }
}

thread_local! {
    /// PAPI's libsde has one lock, which a signal's handler or an overflow's must not take again.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

#[derive(Debug)]
pub struct Libsde {
    tools: Tools,
    own: Option<&'static Interface>,
}

/// One of the `sde_ti_` functions.
///
/// # Safety
/// `T` must be its type, and the library must stay loaded.
unsafe fn tool<T: Copy>(library: &Library, name: &str) -> Option<T> {
    // SAFETY: the caller's promise.
    Some(*unsafe { library.get(format!("sde_ti_{name}").as_bytes()) }.ok()?)
}

impl Libsde {
    /// Looks anew at each call until it is found, since a publisher may be loaded at any time.
    pub fn find() -> Option<&'static Self> {
        static FOUND: OnceLock<Libsde> = OnceLock::new();
        FOUND.get().or_else(|| {
            let linked = papirus_linked_libsde.map(Self::ours);
            let found =
                linked.or_else(|| Self::within(Library::this())).or_else(Self::in_plugin)?;
            Some(remembered(&FOUND, || found))
        })
    }

    fn ours(own: &'static Interface) -> Self {
        Self { tools: own.tools, own: Some(own) }
    }

    /// One that came with a library that was loaded with `RTLD_LOCAL`, as Python loads its modules.
    fn in_plugin() -> Option<Self> {
        loader::loaded_files().into_iter().find_map(|file| {
            file.path.file_name().filter(|name| name.as_encoded_bytes().starts_with(b"libsde"))?;
            // SAFETY: the library is loaded already, so none of its code runs.
            let library =
                unsafe { Library::open(Some(&file.path), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
            Self::within(library.ok()?)
        })
    }

    fn within(library: Library) -> Option<Self> {
        // SAFETY: `interface` gives each name its type, and the library is kept loaded below.
        let found = unsafe {
            match library.get::<&Interface>(b"papirus_sde_interface_1\0") {
                Ok(own) => Self::ours(*own),
                Err(_) => Self {
                    tools: Tools {
                        name_to_code: tool(&library, "name_to_code")?,
                        get_num_reg_events: tool(&library, "get_num_reg_events")?,
                        get_event_name: tool(&library, "get_event_name")?,
                        get_event_description: tool(&library, "get_event_description")?,
                        read_counter: tool(&library, "read_counter")?,
                        write_counter: tool(&library, "write_counter")?,
                        reset_counter: tool(&library, "reset_counter")?,
                        set_counter_overflow: tool(&library, "set_counter_overflow")?,
                    },
                    own: None,
                },
            }
        };
        // A publisher that is unloaded must leave libsde behind.
        loader::keep_loaded(found.tools.read_counter as usize);
        Some(found)
    }

    /// Runs `body`, in which this thread may hold libsde's lock. `None` if it may hold it already.
    pub fn entering<T>(&self, body: impl FnOnce() -> T) -> Option<T> {
        if self.own.is_some() {
            return Some(body());
        }
        if IS_INSIDE.replace(true) {
            return None;
        }
        let result = body();
        IS_INSIDE.set(false);
        Some(result)
    }

    fn call(&self, body: impl FnOnce() -> c_int) -> StaticResult {
        match self.entering(body).unwrap_or(PAPI_EMISC) {
            0 => Ok(()),
            code => Err(failure(code)),
        }
    }

    pub fn id(&self, name: &CStr) -> StaticResult<u32> {
        let mut id = 0;
        // SAFETY: the pointers are to a string and to a local.
        self.call(|| unsafe { (self.tools.name_to_code)(name.as_ptr(), &mut id) }).map(|()| id)
    }

    /// One more than the highest id.
    pub fn id_limit(&self) -> u32 {
        // SAFETY: it takes no pointers.
        unsafe { (self.tools.get_num_reg_events)() }.max(0) as u32
    }

    pub fn name(&self, id: u32) -> Option<String> {
        Self::text(self.tools.get_event_name, id)
    }

    pub fn description(&self, id: u32) -> Option<String> {
        Self::text(self.tools.get_event_description, id)
    }

    fn text(get: unsafe extern "C" fn(c_int) -> *mut c_char, id: u32) -> Option<String> {
        // SAFETY: both getters take any id, and give a string or null.
        unsafe {
            let text = get(id as c_int);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into())
        }
    }

    /// The bits of `interface`; `None` if this libsde does not tell.
    pub fn traits(&self, id: u32) -> Option<u32> {
        self.own.map(|own| (own.traits)(id))
    }

    /// Only ours tells readers apart.
    pub fn read(&self, reader: usize, id: u32) -> StaticResult<i64> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        self.call(|| unsafe {
            match self.own {
                Some(own) => (own.read_for)(reader, id, &mut value),
                None => (self.tools.read_counter)(id, &mut value),
            }
        })?;
        Ok(value)
    }

    pub fn reset(&self, reader: usize, id: u32) -> StaticResult {
        self.call(|| match self.own {
            Some(own) => (own.reset_for)(reader, id),
            // SAFETY: it takes no pointers.
            None => unsafe { (self.tools.reset_counter)(id) },
        })
    }

    pub fn write(&self, id: u32, value: i64) -> StaticResult {
        // SAFETY: it takes no pointers.
        self.call(|| unsafe { (self.tools.write_counter)(id, value) })
    }

    pub fn forget(&self, reader: usize) {
        self.own.inspect(|own| (own.forget)(reader));
    }

    /// Tells libsde that the event overflows. The answer is whether a timer has to look at it.
    pub fn watch(&self, id: u32, hooks: Hooks) -> StaticResult<bool> {
        self.own.inspect(|own| (own.set_hooks)(hooks));
        // SAFETY: it takes no pointers. PAPI's crashes on the id of a withdrawn event.
        unsafe {
            if (self.tools.get_event_name)(id as c_int).is_null() {
                return Ok(false);
            }
            match (self.tools.set_counter_overflow)(id, 1) {
                code @ ..0 => Err(failure(code)),
                code => Ok(code > 0),
            }
        }
    }
}
