//! The program's libsde, which is ours or PAPI's. Neither is linked with libpapi.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use libloading::os::unix::Library;

use super::interface::{Hooks, Interface, Tools};
use crate::sync::lazy::remembered;
use crate::sys::loader;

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

/// What a call gives that would have to wait for its own thread.
pub const BUSY: c_int = -14;

thread_local! {
    /// PAPI's libsde has one lock, which a signal's handler or an overflow's must not take again.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
pub struct Libsde {
    tools: Tools,
    own: Option<&'static Interface>,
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
                        name_to_code: *library.get(b"sde_ti_name_to_code\0").ok()?,
                        get_num_reg_events: *library.get(b"sde_ti_get_num_reg_events\0").ok()?,
                        get_event_name: *library.get(b"sde_ti_get_event_name\0").ok()?,
                        get_event_description: *library
                            .get(b"sde_ti_get_event_description\0")
                            .ok()?,
                        read_counter: *library.get(b"sde_ti_read_counter\0").ok()?,
                        write_counter: *library.get(b"sde_ti_write_counter\0").ok()?,
                        reset_counter: *library.get(b"sde_ti_reset_counter\0").ok()?,
                        set_counter_overflow: *library
                            .get(b"sde_ti_set_counter_overflow\0")
                            .ok()?,
                    },
                    own: None,
                },
            }
        };
        // This reference is never given back, so a publisher that is unloaded leaves libsde behind.
        // SAFETY: dladdr only fills the record, and dlopen is given the name that it wrote there.
        unsafe {
            let mut place = std::mem::zeroed();
            if libc::dladdr(found.tools.read_counter as *const _, &mut place) != 0 {
                libc::dlopen(place.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            }
        }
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

    fn call(&self, body: impl FnOnce() -> c_int) -> Result<(), c_int> {
        match self.entering(body).unwrap_or(BUSY) {
            0 => Ok(()),
            code => Err(code),
        }
    }

    pub fn id(&self, name: &CStr) -> Result<u32, c_int> {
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
    pub fn read(&self, reader: usize, id: u32) -> Result<i64, c_int> {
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

    pub fn reset(&self, reader: usize, id: u32) -> Result<(), c_int> {
        self.call(|| match self.own {
            Some(own) => (own.reset_for)(reader, id),
            // SAFETY: it takes no pointers.
            None => unsafe { (self.tools.reset_counter)(id) },
        })
    }

    pub fn write(&self, id: u32, value: i64) -> Result<(), c_int> {
        // SAFETY: it takes no pointers.
        self.call(|| unsafe { (self.tools.write_counter)(id, value) })
    }

    pub fn forget(&self, reader: usize) {
        self.own.inspect(|own| (own.forget)(reader));
    }

    /// Tells libsde that the event overflows. The answer is whether a timer has to look at it.
    #[cfg_attr(not(feature = "capi"), expect(dead_code))]
    pub fn watch(&self, id: u32, hooks: Hooks) -> Result<bool, c_int> {
        self.own.inspect(|own| (own.set_hooks)(hooks));
        // SAFETY: it takes no pointers. PAPI's crashes on the id of a withdrawn event.
        unsafe {
            if (self.tools.get_event_name)(id as c_int).is_null() {
                return Ok(false);
            }
            match (self.tools.set_counter_overflow)(id, 1) {
                code @ ..0 => Err(code),
                code => Ok(code > 0),
            }
        }
    }
}
