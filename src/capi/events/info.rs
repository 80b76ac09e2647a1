//! `PAPI_get_event_info`.

use std::ffi::{c_int, c_uint};

use super::{Unknown, by_code, qualified_stem};
use crate::capi::consts::*;
use crate::capi::types::{PAPI_event_info_t, put_text};
use crate::capi::{compat, guard};
use crate::component::Scope;
use crate::component::catalogue::Details;
use crate::events::{
    Component, Derivation, Derived, Event, Modifier, Recipe, ValueType, unless_transient,
};
use crate::{Error, ErrorKind, Result};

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
        let event = by_code(code, unknown)?;
        let makings = Makings::of(event)?;
        // SAFETY: the caller passes a record of its own release.
        unsafe { write(event, &makings, info) };
        Ok(())
    })
}

/// What takes trying or looking up, and so can fail.
#[derive(Default)]
struct Makings {
    /// Why a preset or a user's event cannot be counted.
    refusal: Option<Error>,
    derived: Option<&'static Derived>,
    term_codes: Vec<c_uint>,
    details: Option<&'static Details>,
}

impl Makings {
    fn of(event: Event) -> Result<Self> {
        if !event.is_native()
            && let Err(refusal) = unless_transient(event.query())?
        {
            return Ok(Self { refusal: Some(refusal), ..Self::default() });
        }
        let derived = event.derived();
        let terms = derived.iter().flat_map(|derived| &derived.terms).take(PAPI_MAX_INFO_TERMS);
        let code = |term: &String| {
            Ok(unless_transient(Event::named(term))?.map_or(PAPI_NULL as c_uint, Event::code))
        };
        let term_codes = terms.map(code).collect::<Result<_>>()?;
        let details = event.component().catalogue().map_or(Ok(None), |own| own.details(event))?;
        Ok(Self { refusal: None, derived, term_codes, details })
    }
}

/// Fills the caller's record in place, as it is too large to copy cheaply or to keep on a stack.
///
/// # Safety
/// `info` points to a writable record as the caller's release defines it.
unsafe fn write(event: Event, makings: &Makings, info: *mut PAPI_event_info_t) {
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
    // SAFETY: every release's record has the fields before `num_quals`, at the same offsets, and no
    // reference is made to more than one of them.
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
        if let Some(refusal) = &makings.refusal {
            put_text(&mut (*info).derived, &[Derivation::Single.name()]);
            // Listings print the note of every preset.
            let is_common = refusal.kind() == ErrorKind::NoPmu;
            return put_text(
                &mut (*info).note,
                &[if is_common { "no PMU" } else { refusal.text() }],
            );
        }
        put_text(&mut (*info).note, &[&event.remarks()]);
        if let Some(details) = makings.details {
            return write_details(details, info);
        }
        let Some(derived) = makings.derived else { return };
        put_text(&mut (*info).derived, &[derived.derivation.name()]);
        put_text(&mut (*info).postfix, &[&derived.postfix()]);
        (*info).count = makings.term_codes.len() as c_uint;
        for (at, (term, &code)) in derived.terms.iter().zip(&makings.term_codes).enumerate() {
            put_text(&mut (*info).name[at], &[term]);
            (*info).code[at] = code;
        }
    }
}

/// # Safety
/// As for [`write`].
unsafe fn write_details(details: &Details, info: *mut PAPI_event_info_t) {
    // SAFETY: the fields from `num_quals` on are written only for a caller that has them.
    unsafe {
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
    }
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
