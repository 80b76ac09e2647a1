//! `PAPI_get_event_info`.

use std::ffi::{c_int, c_uint};

use super::{Unknown, by_code};
use crate::ErrorKind;
use crate::capi::consts::*;
use crate::capi::status::Outcome;
use crate::capi::types::{PAPI_event_info_t, c_text};
use crate::capi::{compat, guard};
use crate::events::{Component, Derivation, Event, Modifier, ValueType, lasting};

/// Describes an event. For a preset or a user's event, `count` is the number of its terms, or 0 if
/// it cannot be counted here; `note` then says why, and otherwise begins with its accuracy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_get_event_info(code: c_int, info: *mut PAPI_event_info_t) -> c_int {
    guard::call(|| {
        if info.is_null() {
            return Err(guard::null_pointer());
        }
        let unknown =
            Unknown { spare_preset: PAPI_ENOEVNT, native: PAPI_ENOCMP, shapeless: PAPI_ENOTPRESET };
        // The record is too large for the small stacks that some callers' threads have.
        let mut record = Box::<PAPI_event_info_t>::default();
        describe(by_code(code, unknown)?, &mut record)?;
        // SAFETY: the caller passes a record of its own release.
        unsafe { compat::write_event_info(&record, info) };
        Ok(())
    })
}

fn describe(event: Event, info: &mut PAPI_event_info_t) -> Outcome {
    info.event_code = event.code();
    info.symbol = c_text(event.name());
    info.short_descr = c_text(event.label());
    info.long_descr = c_text(&long_description(event));
    info.component_index = event.component().index() as c_int;
    info.units = c_text(event.units());
    info.event_type = event.categories() << PAPI_PRESET_ENUM_MSC;
    info.location = match event.component() {
        Component::PerfEvent | Component::Topdown => PAPI_LOCATION_CORE,
        Component::Uncore => PAPI_LOCATION_UNCORE,
        Component::Rapl | Component::Sysdetect => PAPI_LOCATION_PACKAGE,
    };
    (info.data_type, info.value_type) = match (event.value_type(), event.component()) {
        (ValueType::Double, _) => (PAPI_DATATYPE_FP64, PAPI_VALUETYPE_ABSOLUTE),
        (ValueType::Integer, Component::Rapl) => (PAPI_DATATYPE_UINT64, PAPI_VALUETYPE_RUNNING_SUM),
        (ValueType::Integer, _) => (PAPI_DATATYPE_INT64, PAPI_VALUETYPE_RUNNING_SUM),
    };
    if !event.is_native()
        && let Err(refusal) = lasting(event.check_for_listing())?
    {
        info.derived = c_text(Derivation::Single.name());
        // Listings print the note of every preset.
        let is_common = refusal.kind() == ErrorKind::NoPmu;
        info.note = c_text(if is_common { "no PMU" } else { refusal.text() });
        return Ok(());
    }
    info.note = c_text(&event.remarks());
    let Some(derived) = event.derived() else { return Ok(()) };
    info.derived = c_text(derived.derivation.name());
    info.postfix = c_text(&derived.postfix());
    for ((name, code), term) in info.name.iter_mut().zip(&mut info.code).zip(&derived.terms) {
        *name = c_text(term);
        *code = lasting(Event::named(term))?.map_or(PAPI_NULL as c_uint, Event::code);
        info.count += 1;
    }
    Ok(())
}

/// PAPI's tools take what follows `masks:` as the description of the last mask or modifier.
fn long_description(event: Event) -> String {
    let unprefixed = event.name().rsplit("::").next().unwrap_or_default();
    match (unprefixed.split_once(':'), Modifier::ending(event.name())) {
        (_, Some((_, last))) => format!("{}, masks:{}", event.description(), last.description),
        (Some((stem, _)), None) if event.component() != Component::Rapl => {
            format!("{stem}, masks:{}", event.description())
        }
        _ => event.description().into(),
    }
}
