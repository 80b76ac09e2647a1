//! The other PAPI's functions and records, in the layouts of its own release.

use std::ffi::{CStr, c_char, c_int, c_ulong};
use std::path::Path;

use super::loading;
use crate::abi::consts::*;
use crate::abi::types::PAPI_event_info_t;
use crate::component::catalogue::{self, Details, Status, Step};
use crate::sync::fork_guard;
use crate::{Error, ErrorKind, Result, StaticResult, papi_codes};

/// The releases whose records we know, the newest first: each major number with its minor ones. Each
/// release accepts only its own version.
const RELEASES: [(u8, &[u8]); 3] = [(7, &[3, 2, 1, 0]), (6, &[0]), (5, &[7, 6, 5, 4, 3, 2, 1])];

pub type Release = (u8, u8);

/// Declares `Functions`, which has each of these from the library, where its name begins with `PAPI_`.
macro_rules! functions {
    ($($name:ident: $type:ty,)*) => {
        #[derive(Debug)]
        struct Functions {
            $($name: $type,)*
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

type Plain = extern "C" fn() -> c_int;
type WithNumber = extern "C" fn(c_int) -> c_int;
type WithVariable = extern "C" fn(&mut c_int) -> c_int;
type WithName = unsafe extern "C" fn(c_int, *const c_char) -> c_int;
type WithValues = unsafe extern "C" fn(c_int, *mut u64) -> c_int;

functions! {
    library_init: WithNumber,
    thread_init: extern "C" fn(unsafe extern "C" fn() -> c_ulong) -> c_int,
    num_components: Plain,
    get_component_info: extern "C" fn(c_int) -> *const c_char,
    disable_component: WithNumber,
    event_name_to_code: unsafe extern "C" fn(*const c_char, &mut c_int) -> c_int,
    register_thread: Plain,
    event_code_to_name: extern "C" fn(c_int, &mut [c_char; PAPI_HUGE_STR_LEN]) -> c_int,
    get_event_component: WithNumber,
    get_event_info: extern "C" fn(c_int, &mut PAPI_event_info_t) -> c_int,
    enum_cmp_event: extern "C" fn(&mut c_int, c_int, c_int) -> c_int,
    create_eventset: WithVariable,
    add_named_event: WithName,
    remove_named_event: WithName,
    start: WithNumber,
    stop: WithValues,
    read: WithValues,
    reset: WithNumber,
    write: WithValues,
    cleanup_eventset: WithNumber,
    destroy_eventset: WithVariable,
}

/// A field that may lack its terminator.
fn text(field: &[c_char]) -> String {
    let mut parts = bytemuck::cast_slice(field).split(|&byte: &u8| byte == 0);
    String::from_utf8_lossy(parts.next().unwrap_or_default()).into()
}

#[derive(Debug)]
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
    fn component_record(&self, index: c_int, length: usize) -> Option<&[c_char]> {
        // SAFETY: the result is null or a static record, and the callers know its release's length.
        unsafe {
            std::ptr::slice_from_raw_parts((self.functions.get_component_info)(index), length)
                .as_ref()
        }
    }

    /// The index, name, short name and description of each component. They are known before `start`.
    pub fn components(&self) -> impl Iterator<Item = (c_int, [String; 3])> {
        (0..(self.functions.num_components)()).filter_map(|index| {
            let record = self.component_record(index, 320)?;
            Some((index, [0..128, 128..192, 192..320].map(|field| text(&record[field]))))
        })
    }

    /// Initialises it with only the components that are `wanted`, and finds out its release.
    pub fn initialise(&'static self, wanted: impl Fn(c_int) -> bool) -> Result<Release> {
        for (index, _) in self.components().filter(|&(index, _)| !wanted(index)) {
            self.check((self.functions.disable_component)(index))?;
        }
        for (major, minors) in RELEASES {
            for &minor in minors {
                let answer =
                    (self.functions.library_init)(c_int::from_be_bytes([major, minor, 0, 0]));
                if answer != PAPI_EINVAL {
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
        let number = |at: usize| {
            bytemuck::pod_read_unaligned::<c_int>(bytemuck::cast_slice(&record[at..at + 4]))
        };
        let is_asleep = number(disabled) == PAPI_EDELAY_INIT;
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

    /// Makes a call about events. It may be slow, and crashes on a thread that PAPI does not know.
    fn ask(&'static self, call: impl FnOnce(&Functions) -> c_int) -> StaticResult<c_int> {
        fork_guard::outside(|| {
            self.check((self.functions.register_thread)())?;
            self.check(call(&self.functions))
        })
    }

    /// An event's code, and the index of its component.
    pub fn find(&'static self, name: &CStr) -> Result<(c_int, c_int)> {
        let mut code = 0;
        // SAFETY: the pointer is to a string.
        self.ask(|papi| unsafe { (papi.event_name_to_code)(name.as_ptr(), &mut code) })?;
        Ok((code, self.ask(|papi| (papi.get_event_component)(code))?))
    }

    /// An event's name, if it is short enough for this call, which is far quicker than `event_info`.
    pub fn short_name(&'static self, code: c_int) -> Option<String> {
        let mut name = [0; _];
        self.ask(|papi| (papi.event_code_to_name)(code, &mut name)).ok()?;
        Some(text(&name)).filter(|name| name.len() < PAPI_MAX_STR_LEN - 1)
    }

    pub fn event_info(&'static self, code: c_int) -> Result<Details> {
        // Releases before 7.2 leave the fields after `note` alone.
        let mut record = Box::<PAPI_event_info_t>::default();
        self.ask(|papi| (papi.get_event_info)(code, &mut record))?;
        let qualifiers = record.quals.iter().zip(&record.quals_descrs);
        let qualifiers = qualifiers.take(record.num_quals.max(0) as usize);
        Ok(Details {
            name: text(&record.symbol),
            units: text(&record.units),
            label: text(&record.short_descr),
            description: text(&record.long_descr),
            note: text(&record.note),
            location: record.location,
            data_type: record.data_type,
            value_type: record.value_type,
            timescope: record.timescope,
            update_type: record.update_type,
            update_frequency: record.update_freq,
            qualifiers: qualifiers.map(|(name, about)| (text(name), text(about))).collect(),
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
            Step::EventAfter(_) => PAPI_ENUM_EVENTS,
            Step::First => PAPI_ENUM_FIRST,
            Step::QualifierAfter(_) if release >= (7, 2) => PAPI_NTV_ENUM_UMASKS,
            Step::QualifierAfter(_) => 15,
        };
        let mut answer = PAPI_OK;
        // Any failure of this call means the end of the list.
        self.ask(|papi| {
            answer = (papi.enum_cmp_event)(&mut code, modifier, component);
            PAPI_OK
        })?;
        Ok((answer == PAPI_OK).then_some(code))
    }

    pub fn new_set(&'static self) -> Result<Set> {
        let mut handle = PAPI_NULL;
        self.check((self.functions.create_eventset)(&mut handle))?;
        Ok(Set { papi: self, handle, events: 0, codes: Vec::new(), users: 0 })
    }
}

/// One of its event sets.
#[derive(Debug)]
pub struct Set {
    papi: &'static Papi,
    handle: c_int,
    /// How many events PAPI has in it, which is more than `codes` if it refused to remove one.
    events: usize,
    /// Our codes for its events' names.
    pub codes: Vec<u64>,
    /// How many counters have been made from it.
    pub users: usize,
}

impl Set {
    fn call(&self, call: impl FnOnce(&Functions) -> c_int) -> StaticResult {
        self.papi.check(call(&self.papi.functions)).map(drop)
    }

    fn change(&self, call: WithName, code: u64) -> Result<()> {
        let name = catalogue::name_of(code)?;
        self.call(|papi| (papi.register_thread)())?;
        // SAFETY: the pointer is to a string.
        Ok(self.call(|_| unsafe { call(self.handle, name.as_ptr()) })?)
    }

    pub fn add(&mut self, code: u64) -> Result<()> {
        self.change(self.papi.functions.add_named_event, code)?;
        self.codes.push(code);
        self.events += 1;
        Ok(())
    }

    /// Removes all but its first `length` events. If that fails, reads find too many and fail too.
    pub fn truncate(&mut self, length: usize) {
        for code in self.codes.split_off(length).into_iter().rev() {
            self.events -=
                usize::from(self.change(self.papi.functions.remove_named_event, code).is_ok());
        }
    }

    pub fn start(&self) -> StaticResult {
        self.call(|papi| (papi.start)(self.handle))
    }

    /// Later reads give the values at the stop.
    pub fn stop(&self) -> StaticResult {
        // SAFETY: the values may be null.
        self.call(|papi| unsafe { (papi.stop)(self.handle, std::ptr::null_mut()) })
    }

    pub fn reset(&self) -> StaticResult {
        self.call(|papi| (papi.reset)(self.handle))
    }

    pub fn read(&self, values: &mut [u64]) -> StaticResult {
        self.call(|papi| match values.len() == self.events {
            // SAFETY: there is room for each event's value.
            true => unsafe { (papi.read)(self.handle, values.as_mut_ptr()) },
            false => PAPI_EINVAL,
        })
    }

    /// PAPI takes a value for each of the component's `counters`, however few events the set has.
    pub fn write(&self, values: &[u64], counters: usize) -> StaticResult {
        let mut values = values.to_vec();
        values.resize(counters.max(self.events), 0);
        // SAFETY: there are as many values as it reads.
        self.call(|papi| unsafe { (papi.write)(self.handle, values.as_mut_ptr()) })
    }
}

impl Drop for Set {
    /// A failure leaves nothing more to be done.
    fn drop(&mut self) {
        let papi = &self.papi.functions;
        if (papi.register_thread)() >= PAPI_OK {
            (papi.cleanup_eventset)(self.handle);
            (papi.destroy_eventset)(&mut self.handle);
        }
    }
}
