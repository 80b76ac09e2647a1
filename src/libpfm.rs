//! The edge to libpfm4: the copy that is linked in, or the one that `PAPIRUS_LIBPFM` names.
//!
//! A newer libpfm4 has enum values that the bindings lack, so the records are declared here with
//! integers in their place.

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use libloading::Library;
use perf_event_open_sys::bindings::perf_event_attr;
use pfm_sys::{PFM_ERR_INVAL, PFM_PLM0, PFM_PLM3, PFM_SUCCESS};
use pfm_sys::{pfm_attr_ctrl_t, pfm_attr_t, pfm_os_t, pfm_pmu_type_t};

use crate::sync::fork_guard::{self, ForkGuard};
use crate::sync::lazy::Lazy;
use crate::sync::mutex;
use crate::sys::environment;
use crate::{Error, ErrorKind, Result};

#[repr(C)]
struct PmuInfo {
    name: *const c_char,
    description: *const c_char,
    size: usize,
    pmu: c_int,
    kind: c_int,
    events: c_int,
    first_event: c_int,
    limits: [c_int; 3],
    flags: u32,
}

#[repr(C)]
struct EventInfo {
    name: *const c_char,
    description: *const c_char,
    same_as: *const c_char,
    size: usize,
    code: u64,
    ids: [c_int; 3],
    attributes: c_int,
    rest: [u32; 2],
}

#[repr(C)]
struct AttributeInfo {
    name: *const c_char,
    description: *const c_char,
    same_as: *const c_char,
    size: usize,
    code: u64,
    kind: c_int,
    index: c_int,
    controller: c_int,
    flags: u32,
    default: u64,
}

#[repr(C)]
struct EncodeRequest {
    attr: *mut perf_event_attr,
    full_name: *mut *mut c_char,
    size: usize,
    results: [c_int; 4],
}

const _: () = {
    assert!(size_of::<PmuInfo>() == size_of::<pfm_sys::pfm_pmu_info_t>());
    assert!(size_of::<EventInfo>() == size_of::<pfm_sys::pfm_event_info_t>());
    assert!(size_of::<AttributeInfo>() == size_of::<pfm_sys::pfm_event_attr_info_t>());
    assert!(size_of::<EncodeRequest>() == size_of::<pfm_sys::pfm_perf_encode_arg_t>());
};

/// The start of libpfm4's private settings, which is why Cargo.toml pins pfm-sys.
#[repr(C)]
struct Settings {
    earlier: [c_int; 4],
    /// What `LIBPFM_ENCODE_INACTIVE` sets: a name with a PMU prefix may be for another CPU.
    encode_inactive: c_int,
}

unsafe extern "C" {
    static mut pfm_cfg: Settings;
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        struct Functions {
            $($name: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl Functions {
            fn linked() -> Self {
                unsafe extern "C" {
                    $(fn $name($(_: $argument),*) -> $result;)*
                }
                Self { $($name,)* }
            }

            /// # Safety
            /// `library` is a libpfm4 if it has these symbols.
            unsafe fn of(library: &'static Library) -> Option<Self> {
                // SAFETY: libpfm4 keeps its prototypes.
                Some(Self { $($name: *unsafe { library.get(stringify!($name).as_bytes()) }.ok()?,)* })
            }
        }
    };
}

functions! {
    pfm_initialize() -> c_int;
    pfm_strerror(c_int) -> *const c_char;
    pfm_get_pmu_info(c_int, *mut PmuInfo) -> c_int;
    pfm_get_event_next(c_int) -> c_int;
    pfm_get_event_info(c_int, c_int, *mut EventInfo) -> c_int;
    pfm_get_event_attr_info(c_int, c_int, c_int, *mut AttributeInfo) -> c_int;
    pfm_get_os_event_encoding(*const c_char, c_int, c_int, *mut EncodeRequest) -> c_int;
}

const VARIABLE: &str = "PAPIRUS_LIBPFM";

const OS: c_int = pfm_os_t::PFM_OS_PERF_EVENT as c_int;

/// libpfm4 keeps a PMU's number in 10 bits of an event's.
const PMU_IDS: c_int = 1 << 10;

/// One of libpfm4's event tables.
#[derive(Clone, Copy, Debug)]
pub struct Pmu {
    pub name: &'static str,
    pub is_core: bool,
    pub is_uncore: bool,
    /// Whether libpfm4 takes it to be in this machine.
    pub is_present: bool,
    pub events: c_int,
    first_event: c_int,
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub name: &'static str,
    pub description: &'static str,
    index: c_int,
    /// How many masks and modifiers it has. The masks come first.
    pub attributes: c_int,
}

/// A mask, or a modifier that is part of the PMU's encoding.
#[derive(Clone, Copy, Debug)]
pub struct Attribute {
    pub name: &'static str,
    pub description: &'static str,
    pub is_mask: bool,
}

/// An initialised libpfm4, held by one thread at a time.
pub struct Libpfm {
    functions: &'static Functions,
    _alone: MutexGuard<'static, ()>,
    _no_fork: ForkGuard,
}

/// libpfm4, which is loaded and initialised by the first call.
pub fn lock() -> Result<Libpfm> {
    static LIBRARY: Lazy<Functions> = Lazy::new();
    static IN_USE: Mutex<()> = Mutex::new(());
    let _no_fork = fork_guard::enter();
    let _alone = mutex::lock(&IN_USE);
    Ok(Libpfm { functions: LIBRARY.get(load)?, _alone, _no_fork })
}

/// Whether it gives the codes of PMUs that it does not find in this machine.
pub fn encodes_any_cpu() -> bool {
    environment::path(VARIABLE).is_none() || environment::flag("LIBPFM_ENCODE_INACTIVE")
}

/// libpfm4 reads its own variables with plain `getenv`, and cannot be told to ignore them.
fn check_variables() -> Result<()> {
    let mut untrusted = environment::is_untrusted().then(std::env::vars_os).into_iter().flatten();
    let Some((name, _)) =
        untrusted.find(|(name, _)| name.as_encoded_bytes().starts_with(b"LIBPFM_"))
    else {
        return Ok(());
    };
    let text = format!(
        "a setuid or capability-raised program does not use libpfm4 while {name:?} is set; unset it"
    );
    Err(Error::new(ErrorKind::Permission, text))
}

fn load() -> Result<Functions> {
    check_variables()?;
    let functions = match environment::path(VARIABLE) {
        Some(path) => open(&path)?,
        None => {
            // SAFETY: the field lies there in the pinned release, and `IN_USE` is held.
            unsafe { pfm_cfg.encode_inactive = 1 };
            Functions::linked()
        }
    };
    // SAFETY: it takes no arguments, and `IN_USE` is held.
    match unsafe { (functions.pfm_initialize)() } {
        PFM_SUCCESS => Ok(functions),
        status => {
            Err(Error::new(ErrorKind::Unavailable, functions.explain(status)).about("libpfm4"))
        }
    }
}

fn open(path: &Path) -> Result<Functions> {
    let refuse = |cause: String| Error::new(ErrorKind::BadFile, cause).about(VARIABLE);
    // SAFETY: the library is the user's own choice, and stays loaded.
    unsafe {
        let library = libloading::os::unix::Library::open(Some(path), libc::RTLD_NOW);
        let library = library.map_err(|error| refuse(error.to_string()))?;
        Functions::of(Box::leak(Box::new(library.into())))
            .ok_or_else(|| refuse(format!("{} is no libpfm4", path.display())))
    }
}

/// # Safety
/// `pointer` is null, or to a C string that outlives the use of the result.
unsafe fn text(pointer: *const c_char) -> &'static str {
    // SAFETY: the caller's promise.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    text.and_then(|text| text.to_str().ok()).unwrap_or_default()
}

impl Functions {
    fn explain(&self, status: c_int) -> &'static str {
        // SAFETY: it returns a static string for any status.
        unsafe { text((self.pfm_strerror)(status)) }
    }
}

impl Libpfm {
    /// Every table that it has.
    pub fn pmus(&self) -> Vec<Pmu> {
        let pmu = |id| {
            // SAFETY: zeros are valid for the record, whose strings are libpfm4's static ones.
            unsafe {
                let mut info = PmuInfo { size: size_of::<PmuInfo>(), ..std::mem::zeroed() };
                ((self.functions.pfm_get_pmu_info)(id, &mut info) == PFM_SUCCESS).then(|| Pmu {
                    name: text(info.name),
                    is_core: info.kind == pfm_pmu_type_t::PFM_PMU_TYPE_CORE as c_int,
                    is_uncore: info.kind == pfm_pmu_type_t::PFM_PMU_TYPE_UNCORE as c_int,
                    is_present: info.flags & 1 != 0,
                    events: info.events,
                    first_event: info.first_event,
                })
            }
        };
        (0..PMU_IDS).filter_map(pmu).collect()
    }

    pub fn events(&self, pmu: &Pmu) -> Vec<Event> {
        // SAFETY: it checks the index.
        let next = |&index: &c_int| Some(unsafe { (self.functions.pfm_get_event_next)(index) });
        let event = |index| {
            // SAFETY: as in `pmus`.
            unsafe {
                let mut info = EventInfo { size: size_of::<EventInfo>(), ..std::mem::zeroed() };
                let status = (self.functions.pfm_get_event_info)(index, OS, &mut info);
                (status == PFM_SUCCESS).then(|| Event {
                    name: text(info.name),
                    description: text(info.description),
                    index,
                    attributes: info.attributes,
                })
            }
        };
        let indices = std::iter::successors(Some(pmu.first_event), next);
        indices.take_while(|&index| index >= 0).filter_map(event).collect()
    }

    /// `None` if the attribute is not the PMU's. Each call works out all of the event's attributes.
    pub fn attribute(&self, event: &Event, index: c_int) -> Option<Attribute> {
        // SAFETY: as in `pmus`.
        unsafe {
            let mut info = AttributeInfo { size: size_of::<AttributeInfo>(), ..std::mem::zeroed() };
            let get = self.functions.pfm_get_event_attr_info;
            let is_pmus = get(event.index, index, OS, &mut info) == PFM_SUCCESS
                && info.controller == pfm_attr_ctrl_t::PFM_ATTR_CTRL_PMU as c_int;
            is_pmus.then(|| Attribute {
                name: text(info.name),
                description: text(info.description),
                is_mask: info.kind == pfm_attr_t::PFM_ATTR_UMASK as c_int,
            })
        }
    }

    /// The `type` and `config` words for a name, or libpfm4's words for what is wrong with it.
    pub fn encode(&self, name: &str) -> Result<(u32, [u64; 4]), &'static str> {
        let name = CString::new(name).map_err(|_| self.functions.explain(PFM_ERR_INVAL))?;
        // Room for an attr of a later kernel than our bindings know.
        let mut attrs = [perf_event_attr::default(); 2];
        // With no size, libpfm4 writes only the first 64 bytes, which end before `config2`.
        attrs[0].size = size_of::<perf_event_attr>() as u32;
        let mut request = EncodeRequest {
            attr: attrs.as_mut_ptr(),
            full_name: std::ptr::null_mut(),
            size: size_of::<EncodeRequest>(),
            results: [0; 4],
        };
        let encode = self.functions.pfm_get_os_event_encoding;
        // SAFETY: the pointers are to live locals; both unions are of plain integers.
        unsafe {
            let status = encode(name.as_ptr(), PFM_PLM0 | PFM_PLM3, OS, &mut request);
            let [attr, _] = attrs;
            let config =
                [attr.config, attr.__bindgen_anon_3.config1, attr.__bindgen_anon_4.config2, 0];
            if status == PFM_SUCCESS {
                Ok((attr.type_, config))
            } else {
                Err(self.functions.explain(status))
            }
        }
    }
}
