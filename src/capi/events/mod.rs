//! Events by name and by code.

pub mod enumeration;
pub mod info;

use std::ffi::{c_char, c_int};
use std::ops::Range;

use super::consts::*;
use super::status::{Failure, Outcome};
use super::{compat, guard, init};
use crate::events::Event;
use crate::tables::Accuracy;

/// The hardware counts just what the event's name says.
pub const PAPIRUS_EXACT: c_int = 0;
/// The count includes work that was begun on a wrong guess and thrown away.
pub const PAPIRUS_SPECULATIVE: c_int = 1;
/// The hardware counts something near; the `note` of the event's info says how it differs.
pub const PAPIRUS_APPROXIMATE: c_int = 2;
/// The count can be several times off. Such events need `PAPIRUS_ALLOW_ESTIMATES=1`.
pub const PAPIRUS_ESTIMATE: c_int = 3;

/// What a call returns for each kind of code that no event has. PAPI's calls differ in this.
pub struct Unknown {
    /// In the range that PAPI keeps for presets.
    pub spare_preset: c_int,
    pub native: c_int,
    /// With neither the preset bit nor the native one.
    pub shapeless: c_int,
}

const ANY: Unknown =
    Unknown { spare_preset: PAPI_ENOEVNT, native: PAPI_ENOEVNT, shapeless: PAPI_ENOEVNT };

/// The event with this code. Before initialisation there is none.
pub fn by_code(code: c_int, unknown: Unknown) -> Outcome<Event> {
    let found = init::require_for(code).and_then(|()| Ok(Event::from_code(code.cast_unsigned())?));
    found.map_err(|failure| {
        let is_spare = code & PAPI_PRESET_AND_MASK < PAPI_MAX_PRESET_EVENTS;
        let status = match (failure.code, code & PAPI_UE_MASK) {
            (PAPI_ENOEVNT, PAPI_PRESET_MASK) if is_spare => unknown.spare_preset,
            (PAPI_ENOEVNT | PAPI_ENOINIT, PAPI_PRESET_MASK) => PAPI_ENOTPRESET,
            (PAPI_ENOEVNT | PAPI_ENOINIT, PAPI_NATIVE_MASK) => unknown.native,
            (PAPI_ENOEVNT | PAPI_ENOINIT, 0) => unknown.shapeless,
            (PAPI_ENOINIT, _) => PAPI_ENOEVNT,
            (other, _) => other,
        };
        failure.with_code(status)
    })
}

/// Where the event's own word lies in a name, if masks or modifiers follow it.
fn qualified_stem(name: &str) -> Option<Range<usize>> {
    let start = name.as_bytes().windows(2).rposition(|pair| pair == b"::").map_or(0, |at| at + 2);
    Some(start..start + name[start..].find(':')?)
}

/// # Safety
/// `name` must be null or a string.
unsafe fn by_name(name: *const c_char) -> Outcome<Event> {
    // SAFETY: the caller's promise.
    let name = unsafe { guard::text(name) }?;
    init::require()?;
    Ok(Event::as_typed(&name)?)
}

/// Gives the code of a preset, a native event or an event of `PAPI_USER_EVENTS_FILE`. Letter case and
/// surrounding spaces do not matter. A name keeps its code until the process ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_event_name_to_code(name: *const c_char, code: *mut c_int) -> c_int {
    guard::catch(|| {
        // SAFETY: the caller passes a variable and a string, or null.
        let (code, event) = unsafe { (guard::variable(code)?, by_name(name)?) };
        *code = event.code().cast_signed();
        Ok(())
    })
}

/// Writes an event's name to `name`, which has room for `PAPI_MAX_STR_LEN` bytes. A longer name
/// gives `PAPI_EBUF`; `PAPI_get_event_info` has it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_event_code_to_name(code: c_int, name: *mut c_char) -> c_int {
    guard::catch(|| {
        if name.is_null() {
            return Err(guard::null_pointer());
        }
        let text = by_code(code, Unknown { spare_preset: PAPI_ENOTPRESET, ..ANY })?.name();
        if text.len() >= compat::name_room(text) {
            let cure = "is longer than PAPI_MAX_STR_LEN allows; PAPI_get_event_info gives it whole";
            return Err(Failure::new(PAPI_EBUF, format!("{text} {cure}")));
        }
        // SAFETY: the caller's buffer has room for a name of this length, and its terminator.
        unsafe {
            name.copy_from_nonoverlapping(text.as_ptr().cast(), text.len());
            name.add(text.len()).write(0);
        }
        Ok(())
    })
}

/// Whether the event can be counted here. Until it has passed once, it is tried on the kernel as
/// adding it to an empty set would.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_query_event(code: c_int) -> c_int {
    guard::catch(|| Ok(by_code(code, Unknown { native: PAPI_ENOCMP, ..ANY })?.query()?))
}

/// As `PAPI_query_event`, by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_query_named_event(name: *const c_char) -> c_int {
    // SAFETY: the caller passes a string, or null.
    guard::catch(|| Ok(unsafe { by_name(name) }?.query()?))
}

/// The index of the component that counts an event.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_event_component(code: c_int) -> c_int {
    guard::catch(|| {
        let is_spare_preset =
            (PAPI_PRESET_MASK..PAPI_PRESET_MASK + PAPI_MAX_PRESET_EVENTS).contains(&code);
        match by_code(code, ANY) {
            Ok(event) => Ok(event.component().index() as c_int),
            Err(_) if code & PAPI_UE_MASK == PAPI_UE_MASK => Ok(0),
            // The bare mask begins an enumeration of the first component.
            Err(_) if init::is_done() && (is_spare_preset || code & !PAPI_NATIVE_MASK == 0) => {
                Ok(0)
            }
            Err(failure) if is_spare_preset => Err(failure.with_code(PAPI_EMISC)),
            Err(failure) if code < 0 => Err(failure.with_code(PAPI_EINVAL)),
            Err(failure) => Err(failure),
        }
    })
}

/// How far an event's values can be trusted on this CPU: `PAPIRUS_EXACT`, `PAPIRUS_SPECULATIVE`,
/// `PAPIRUS_APPROXIMATE` or `PAPIRUS_ESTIMATE`. A negative result is an error code.
#[unsafe(no_mangle)]
pub extern "C" fn papirus_event_accuracy(code: c_int) -> c_int {
    guard::call(|| {
        init::require()?;
        accuracy_of(Event::from_code(code.cast_unsigned())?)
    })
}

/// An event's accuracy, as `PAPIRUS_EXACT` or one of its kin.
pub fn accuracy_of(event: Event) -> Outcome<c_int> {
    Ok(match event.accuracy()? {
        Accuracy::Exact => PAPIRUS_EXACT,
        Accuracy::Speculative => PAPIRUS_SPECULATIVE,
        Accuracy::Approximate => PAPIRUS_APPROXIMATE,
        Accuracy::Estimate => PAPIRUS_ESTIMATE,
    })
}
