//! The other PAPI's functions and records, in the layouts of its own release.

use std::ffi::{CStr, c_char, c_int, c_longlong, c_ulong};
use std::path::Path;

use super::loading;
use crate::component::catalogue::{Details, Status, Step};
use crate::{Error, ErrorKind, Result, StaticResult, papi_codes};

/// The releases whose records we know, the newest first. Each accepts only its own version.
const RELEASES: [Release; 12] = [
    (7, 3),
    (7, 2),
    (7, 1),
    (7, 0),
    (6, 0),
    (5, 7),
    (5, 6),
    (5, 5),
    (5, 4),
    (5, 3),
    (5, 2),
    (5, 1),
];

pub type Release = (u8, u8);

const EINVAL: c_int = -1;
const EDELAY_INIT: c_int = -26;
/// The code from which a list begins.
pub const NATIVE_MASK: c_int = 0x4000_0000;

macro_rules! functions {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        struct Functions {
            $($name: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl Functions {
            fn of(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
                let library = loading::load(path)?;
                // SAFETY: every release has these types, and the library stays loaded.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(concat!("PAPI_", stringify!($name)).as_bytes())?,)*
                    })
                }
            }
        }
    };
}

functions! {
    library_init(c_int) -> c_int;
    thread_init(unsafe extern "C" fn() -> c_ulong) -> c_int;
    num_components() -> c_int;
    get_component_info(c_int) -> *const u8;
    disable_component(c_int) -> c_int;
    event_name_to_code(*const c_char, *mut c_int) -> c_int;
    register_thread() -> c_int;
    event_code_to_name(c_int, *mut c_char) -> c_int;
    get_event_component(c_int) -> c_int;
    get_event_info(c_int, *mut EventRecord) -> c_int;
    enum_cmp_event(*mut c_int, c_int, c_int) -> c_int;
    create_eventset(*mut c_int) -> c_int;
    add_named_event(c_int, *const c_char) -> c_int;
    remove_named_event(c_int, *const c_char) -> c_int;
    start(c_int) -> c_int;
    stop(c_int, *mut c_longlong) -> c_int;
    read(c_int, *mut c_longlong) -> c_int;
    reset(c_int) -> c_int;
    write(c_int, *mut c_longlong) -> c_int;
    cleanup_eventset(c_int) -> c_int;
    destroy_eventset(*mut c_int) -> c_int;
}

/// `PAPI_event_info_t`. Releases before 7.2 leave the fields after `note` alone.
#[repr(C)]
struct EventRecord {
    code: c_int,
    symbol: [u8; 1024],
    label: [u8; 64],
    description: [u8; 1024],
    component: c_int,
    units: [u8; 64],
    location: c_int,
    data_type: c_int,
    value_type: c_int,
    timescope: c_int,
    update_type: c_int,
    update_frequency: c_int,
    terms: [u8; 3448],
    note: [u8; 1024],
    qualifier_count: c_int,
    qualifiers: [[u8; 1024]; 8],
    qualifier_descriptions: [[u8; 1024]; 8],
}

pub struct EventInfo {
    pub name: String,
    pub units: String,
    pub is_real: bool,
    pub is_gauge: bool,
    pub details: Details,
}

/// A field that may lack its terminator.
fn text(field: &[u8]) -> String {
    String::from_utf8_lossy(field.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

pub struct Papi {
    functions: Functions,
    /// One for each return code, since the counting calls cannot allocate.
    failures: Vec<Error>,
}

impl Papi {
    pub fn load(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let failure = |code| {
            let meaning = papi_codes::find(code).map(|known| known.text.to_string_lossy());
            let meaning = meaning.unwrap_or("a code that we do not know".into());
            let text = format!("the PAPI in {} answers {code}, {meaning}", path.display());
            Error::new(ErrorKind::Forwarded(code), text)
        };
        Ok(Self {
            functions: Functions::of(path)?,
            failures: (-40..0).rev().map(failure).collect(),
        })
    }

    fn check(&'static self, code: c_int) -> StaticResult<c_int> {
        let place = (code.unsigned_abs() as usize).min(self.failures.len()).wrapping_sub(1);
        self.failures.get(place).filter(|_| code < 0).map_or(Ok(code), Err)
    }

    /// The first `length` bytes of a component's record.
    fn component_record(&self, index: c_int, length: usize) -> Option<&[u8]> {
        // SAFETY: the result is null or a static record, and the callers know its release's length.
        unsafe {
            std::ptr::slice_from_raw_parts((self.functions.get_component_info)(index), length)
                .as_ref()
        }
    }

    /// The index, name, short name and description of each component. They are known before `start`.
    pub fn components(&self) -> impl Iterator<Item = (c_int, [String; 3])> {
        // SAFETY: it takes no pointers.
        (0..unsafe { (self.functions.num_components)() }).filter_map(|index| {
            let record = self.component_record(index, 320)?;
            Some((index, [0..128, 128..192, 192..320].map(|field| text(&record[field]))))
        })
    }

    /// Initialises it with only the components that are `wanted`, and finds out its release.
    pub fn initialise(&'static self, wanted: impl Fn(c_int) -> bool) -> Result<Release> {
        // SAFETY: the only pointer is to a function that any thread may call.
        unsafe {
            for (index, _) in self.components().filter(|&(index, _)| !wanted(index)) {
                self.check((self.functions.disable_component)(index))?;
            }
            for (major, minor) in RELEASES {
                let answer =
                    (self.functions.library_init)(c_int::from_be_bytes([major, minor, 0, 0]));
                if answer != EINVAL {
                    self.check(answer)?;
                    self.check((self.functions.thread_init)(libc::pthread_self))?;
                    return Ok((major, minor));
                }
            }
        }
        let text = "the PAPI that has the other components is none of the releases 5.1 to 7.3";
        Err(Error::new(ErrorKind::Unavailable, text))
    }

    pub fn status(&self, release: Release, index: c_int) -> Status {
        // Where `disabled` and `num_cntrs` lie. The reason comes just before the first.
        let (disabled, counters) = match release {
            _ if release >= (7, 2) => (1536, 2576),
            (7, _) => (1536, 1548),
            _ => (640, 648),
        };
        let Some(record) = self.component_record(index, counters + 16) else {
            return Status::default();
        };
        let number =
            |at: usize| c_int::from_ne_bytes(std::array::from_fn(|byte| record[at + byte]));
        let is_asleep = number(disabled) == EDELAY_INIT;
        let refusal = Error::new(ErrorKind::Unavailable, text(&record[512..disabled]));
        let is_partial = release >= (7, 2) && number(2564) != 0;
        Status {
            refusal: (number(disabled) != 0 && !is_asleep).then_some(refusal),
            is_asleep,
            lack: if is_partial { text(&record[1540..2564]) } else { String::new() },
            version: text(&record[320..384]),
            counters: number(counters).max(0) as usize,
            events: number(counters + 12).max(0) as usize,
        }
    }

    /// Its calls about events crash on a thread that it does not know.
    fn introduce_thread(&'static self) -> StaticResult {
        // SAFETY: it takes no pointers.
        self.check(unsafe { (self.functions.register_thread)() }).map(drop)
    }

    /// An event's code, and the index of its component.
    pub fn find(&'static self, name: &CStr) -> Result<(c_int, c_int)> {
        self.introduce_thread()?;
        let mut code = 0;
        // SAFETY: the pointers are to a string and to a local.
        unsafe {
            self.check((self.functions.event_name_to_code)(name.as_ptr(), &mut code))?;
            Ok((code, self.check((self.functions.get_event_component)(code))?))
        }
    }

    /// An event's name, if it is short enough for this call, which is far quicker than `event_info`.
    pub fn short_name(&'static self, code: c_int) -> Option<String> {
        self.introduce_thread().ok()?;
        let mut name = [0; 1024];
        // SAFETY: no release writes more than 256 bytes.
        let answer = unsafe { (self.functions.event_code_to_name)(code, name.as_mut_ptr().cast()) };
        Some(text(&name)).filter(|name| answer == 0 && name.len() < 127)
    }

    pub fn event_info(&'static self, code: c_int) -> Result<EventInfo> {
        const DOUBLE: c_int = 2;
        const ABSOLUTE: c_int = 1;
        self.introduce_thread()?;
        // SAFETY: the record holds only numbers, and is as large as any release's.
        let record = unsafe {
            let mut record = Box::<EventRecord>::new_zeroed().assume_init();
            self.check((self.functions.get_event_info)(code, &mut *record))?;
            record
        };
        let qualifiers = record.qualifiers.iter().zip(&record.qualifier_descriptions);
        let qualifiers = qualifiers.take(record.qualifier_count.max(0) as usize);
        Ok(EventInfo {
            name: text(&record.symbol),
            units: text(&record.units),
            is_real: record.data_type == DOUBLE,
            is_gauge: record.value_type == ABSOLUTE,
            details: Details {
                label: text(&record.label),
                description: text(&record.description),
                note: text(&record.note),
                location: record.location,
                data_type: record.data_type,
                timescope: record.timescope,
                update_type: record.update_type,
                update_frequency: record.update_frequency,
                qualifiers: qualifiers.map(|(name, about)| (text(name), text(about))).collect(),
            },
        })
    }

    /// The code that `step` leads to from `code`. Each call may give a new code for the same event.
    pub fn enumerate(
        &'static self,
        release: Release,
        component: c_int,
        step: Step,
        mut code: c_int,
    ) -> Result<Option<c_int>> {
        let modifier = match step {
            Step::EventAfter(_) => 0,
            Step::First => 1,
            Step::QualifierAfter(_) if release >= (7, 2) => 18,
            Step::QualifierAfter(_) => 15,
        };
        self.introduce_thread()?;
        // SAFETY: the pointer is to a local.
        let answer = unsafe { (self.functions.enum_cmp_event)(&mut code, modifier, component) };
        Ok((answer == 0).then_some(code))
    }

    pub fn new_set(&'static self) -> Result<Set> {
        let mut handle = -1;
        // SAFETY: the pointer is to a local.
        self.check(unsafe { (self.functions.create_eventset)(&mut handle) })?;
        Ok(Set { papi: self, handle, events: 0 })
    }
}

/// One of its event sets.
pub struct Set {
    papi: &'static Papi,
    handle: c_int,
    events: usize,
}

impl Set {
    fn call(&self, call: impl FnOnce(&Functions) -> c_int) -> StaticResult {
        self.papi.check(call(&self.papi.functions)).map(drop)
    }

    pub fn add(&mut self, name: &CStr) -> StaticResult {
        self.papi.introduce_thread()?;
        // SAFETY: the pointer is to a string.
        self.call(|papi| unsafe { (papi.add_named_event)(self.handle, name.as_ptr()) })?;
        self.events += 1;
        Ok(())
    }

    pub fn remove(&mut self, name: &CStr) -> StaticResult {
        self.papi.introduce_thread()?;
        // SAFETY: the pointer is to a string.
        self.call(|papi| unsafe { (papi.remove_named_event)(self.handle, name.as_ptr()) })?;
        self.events -= 1;
        Ok(())
    }

    pub fn start(&self) -> StaticResult {
        // SAFETY: it takes no pointers.
        self.call(|papi| unsafe { (papi.start)(self.handle) })
    }

    /// Later reads give the values at the stop.
    pub fn stop(&self) -> StaticResult {
        // SAFETY: the values may be null.
        self.call(|papi| unsafe { (papi.stop)(self.handle, std::ptr::null_mut()) })
    }

    pub fn reset(&self) -> StaticResult {
        // SAFETY: it takes no pointers.
        self.call(|papi| unsafe { (papi.reset)(self.handle) })
    }

    pub fn read(&self, values: &mut [u64]) -> StaticResult {
        self.call(|papi| match values.len() == self.events {
            // SAFETY: there is room for each event's value.
            true => unsafe { (papi.read)(self.handle, values.as_mut_ptr().cast()) },
            false => EINVAL,
        })
    }

    /// PAPI takes a value for each of the component's `counters`, however few events the set has.
    pub fn write(&self, values: &[u64], counters: usize) -> StaticResult {
        let mut values = values.to_vec();
        values.resize(counters.max(self.events), 0);
        // SAFETY: there are as many values as it reads.
        self.call(|papi| unsafe { (papi.write)(self.handle, values.as_mut_ptr().cast()) })
    }
}

impl Drop for Set {
    fn drop(&mut self) {
        if self.papi.introduce_thread().is_err() {
            return;
        }
        // SAFETY: the pointer is to a field. A failure leaves nothing more to be done.
        unsafe {
            (self.papi.functions.cleanup_eventset)(self.handle);
            (self.papi.functions.destroy_eventset)(&mut self.handle);
        }
    }
}
