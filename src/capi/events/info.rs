//! `PAPI_get_event_info`.

use std::ffi::{c_int, c_uint};

use super::{Unknown, by_code, qualified_stem};
use crate::capi::consts::*;
use crate::capi::status::Outcome;
use crate::capi::types::{PAPI_event_info_t, put_text};
use crate::capi::{compat, guard};
use crate::component::Scope;

use crate::events::{Component, Derivation, Event, Modifier, Recipe, ValueType, unless_transient};
use crate::{ErrorKind, Result};

/// Describes an event. For a preset or a user's event, `count` is the number of its terms, or 0 if
/// it cannot be counted here; `note` then says why, and otherwise begins with its accuracy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_get_event_info(code: c_int, info: *mut PAPI_event_info_t) -> c_int {
    guard::catch(|| {
        if info.is_null() {
            return Err(guard::null_pointer());
        }
        let unknown =
            Unknown { spare_preset: PAPI_ENOEVNT, native: PAPI_ENOCMP, shapeless: PAPI_ENOTPRESET };
        // SAFETY: the caller passes a record of its own release.
        unsafe { write(by_code(code, unknown)?, info) }
    })
}

/// Fills the caller's record in place, as it is too large to copy cheaply or to keep on a stack. Whatever
/// can fail comes first, so that a failure leaves it alone.
///
/// # Safety
/// `info` points to a writable record as the caller's release defines it.
unsafe fn write(event: Event, info: *mut PAPI_event_info_t) -> Outcome {
    let refusal = if event.is_native() { None } else { unless_transient(event.query())?.err() };
    let derived = refusal.is_none().then(|| event.derived()).flatten();
    let terms = derived.iter().flat_map(|derived| &derived.terms).take(PAPI_MAX_INFO_TERMS);
    let with_code = |term| {
        Ok((term, unless_transient(Event::named(term))?.map_or(PAPI_NULL as c_uint, Event::code)))
    };
    let terms = terms.map(String::as_str).map(with_code).collect::<Result<Vec<_>>>()?;
    let catalogue = event.component().catalogue().filter(|_| refusal.is_none());
    let details = catalogue.map_or(Ok(None), |own| own.details(event))?;
    let location = match event.component().about().scope {
        Scope::Task | Scope::Process => PAPI_LOCATION_CORE,
        Scope::Uncore => PAPI_LOCATION_UNCORE,
        Scope::Package => PAPI_LOCATION_PACKAGE,
    };
    let data_type = match event.value_type() {
        ValueType::Double => PAPI_DATATYPE_FP64,
        ValueType::Integer if event.component() == Component::Rapl => PAPI_DATATYPE_UINT64,
        ValueType::Integer => PAPI_DATATYPE_INT64,
    };
    let is_absolute = match event.recipe().ok().and_then(Recipe::probe) {
        Some(_) => !event.adds_up(),
        None => data_type == PAPI_DATATYPE_FP64,
    };
    let value_type = if is_absolute { PAPI_VALUETYPE_ABSOLUTE } else { PAPI_VALUETYPE_RUNNING_SUM };
    // SAFETY: every release's record has the fields before `num_quals`, at the same offsets, and the rest
    // are written only for a caller that has them. No reference is made to more than one field.
    unsafe {
        info.cast::<u8>().write_bytes(0, compat::event_info_size());
        (*info).event_code = event.code();
        put_text(&mut (*info).symbol, &[event.name()]);
        put_text(&mut (*info).short_descr, &[event.label()]);
        put_text(&mut (*info).long_descr, &long_description(event));
        (*info).component_index = event.component().index() as c_int;
        put_text(&mut (*info).units, &[event.units()]);
        (*info).event_type = compat::event_type(event.categories() << PAPI_PRESET_ENUM_MSC);
        (*info).location = location;
        (*info).data_type = compat::data_type(data_type);
        (*info).value_type = value_type;
        let note = match &refusal {
            // Listings print the note of every preset.
            Some(refusal) if refusal.kind() == ErrorKind::NoPmu => "no PMU",
            Some(refusal) => refusal.text(),
            None => &event.remarks(),
        };
        put_text(&mut (*info).note, &[note]);
        if refusal.is_some() {
            put_text(&mut (*info).derived, &[Derivation::Single.name()]);
        } else if let Some(details) = details {
            put_text(&mut (*info).short_descr, &[&details.label]);
            put_text(&mut (*info).note, &[&details.note]);
            (*info).location = details.location;
            (*info).data_type = compat::data_type(details.data_type);
            (*info).timescope = details.timescope;
            (*info).update_type = details.update_type;
            (*info).update_freq = details.update_frequency;
            if compat::event_info_size() == size_of::<PAPI_event_info_t>() {
                (*info).num_quals = details.qualifiers.len() as c_int;
                for (at, (name, description)) in details.qualifiers.iter().enumerate() {
                    put_text(&mut (*info).quals[at], &[name]);
                    put_text(&mut (*info).quals_descrs[at], &[description]);
                }
            }
        } else if let Some(derived) = derived {
            put_text(&mut (*info).derived, &[derived.derivation.name()]);
            put_text(&mut (*info).postfix, &[&derived.postfix()]);
            (*info).count = terms.len() as c_uint;
            for (at, (term, code)) in terms.into_iter().enumerate() {
                put_text(&mut (*info).name[at], &[term]);
                (*info).code[at] = code;
            }
        }
    }
    Ok(())
}

/// PAPI's tools take what follows `masks:` as the description of the last mask or modifier.
fn long_description(event: Event) -> [&'static str; 3] {
    let name = event.name();
    let stem = qualified_stem(name).filter(|_| event.component().catalogue().is_none());
    let Some(stem) = stem else { return [event.description(), "", ""] };
    match Modifier::ending(name) {
        Some((_, last)) => [event.description(), ", masks:", last.description],
        None if event.component() != Component::Rapl => {
            [&name[stem], ", masks:", event.description()]
        }
        None => [event.description(), "", ""],
    }
}
