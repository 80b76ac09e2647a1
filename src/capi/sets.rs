//! Making, filling and inspecting event sets. A call that fails leaves its set as it was.

use std::ffi::{c_char, c_int};

use super::consts::*;
use super::set::Set;
use super::status::{Failure, OrCode, Outcome, need};
use super::types::fill_array;
use super::{caliper, guard, handles, init, thread_list};
use crate::EVENT_LIMIT;
use crate::events::{Component, Event};

/// The component with this index, or `PAPI_ENOCMP`.
#[inline]
pub fn component(index: c_int) -> Outcome<Component> {
    #[cold]
    fn none(index: c_int) -> Failure {
        let last = Component::all().count() - 1;
        Failure::new(
            PAPI_ENOCMP,
            format!("there is no component {index}; they go from 0 to {last}"),
        )
    }
    usize::try_from(index).ok().and_then(Component::from_index).ok_or_else(|| none(index))
}

/// Creates an empty set, and writes its handle over the `PAPI_NULL` in `*set`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_create_eventset(set: *mut c_int) -> c_int {
    guard::call(|| {
        init::require()?;
        // SAFETY: the caller's contract.
        let handle = unsafe { guard::variable(set) }?;
        let text = "the handle must hold PAPI_NULL before a set is created in it";
        need(*handle == PAPI_NULL, PAPI_EINVAL, text)?;
        *handle = handles::create(Set::new(thread_list::own().serial))?;
        Ok(())
    })
}

/// Destroys a set that is empty and stopped, and writes `PAPI_NULL` to `*set`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_destroy_eventset(set: *mut c_int) -> c_int {
    guard::call(|| {
        // SAFETY: the caller's contract.
        let handle = unsafe { guard::variable(set) }?;
        let set = handles::hold_stopped(*handle)?;
        let text = "the set still has events; call PAPI_cleanup_eventset first";
        need(set.events.is_empty(), PAPI_EINVAL, text)?;
        handles::destroy(*handle, set);
        *handle = PAPI_NULL;
        Ok(())
    })
}

/// Removes a stopped set's events, options and component.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_cleanup_eventset(set: c_int) -> c_int {
    guard::call(|| handles::hold_stopped(set).map(|mut set| set.clean()))
}

/// Binds a new set to a component. Adding an event does so too.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_assign_eventset_component(set: c_int, component_index: c_int) -> c_int {
    guard::call(|| {
        let is_bound = handles::share(set)?.binding().is_ok();
        let component = component(component_index)?;
        need(!is_bound, PAPI_EINVAL, "the set has a component; call PAPI_cleanup_eventset first")?;
        let mut set = handles::hold(set)?;
        if set.binding().is_err() {
            set.bind(component);
        }
        Ok(())
    })
}

/// The index of a set's component.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_eventset_component(set: c_int) -> c_int {
    guard::catch(|| Ok(handles::share(set)?.binding()?.component.index() as c_int))
}

fn check_code(set: c_int, code: c_int) -> Outcome {
    handles::share(set)?;
    if code & (PAPI_PRESET_MASK | PAPI_NATIVE_MASK) == 0 {
        let text = format!("{code:#x} is no event code; get one from PAPI_event_name_to_code");
        return Err(Failure::invalid(text));
    }
    Ok(())
}

fn add(set: c_int, code: c_int) -> Outcome {
    check_code(set, code)?;
    let mut set = handles::hold_stopped(set)?;
    let event = Event::from_code(code as u32).map_err(Failure::from);
    set.add(&[event.map_err(|failure| match (failure.code, code) {
        // PAPI finds this one in every set, in its unused places.
        (PAPI_ENOEVNT, PAPI_NULL) => failure.with_code(PAPI_ECNFLCT),
        (PAPI_ENOEVNT, _) if code & PAPI_UE_MASK != PAPI_UE_MASK => failure.with_code(PAPI_ENOCMP),
        _ => failure,
    })?])
}

/// Whether all of `codes` could be added in one step, which plans and tries the set only once.
fn add_at_once(set: c_int, codes: &[c_int]) -> bool {
    let events = codes.iter().take(EVENT_LIMIT + 1).map(|&code| Event::from_code(code as u32));
    events.collect::<Result<Vec<_>, _>>().is_ok_and(|events| {
        let is_alike = |event: &Event| event.component() == events[0].component();
        let add = || handles::hold_stopped(set)?.add(&events);
        events.len() > 1 && events.iter().all(is_alike) && add().is_ok()
    })
}

fn remove(set: c_int, code: c_int) -> Outcome {
    check_code(set, code)?;
    let mut set = handles::hold_stopped(set)?;
    set.remove(Event::from_code(code as u32).or_code(PAPI_EINVAL)?)
}

/// # Safety
/// `name` must be null or a string.
unsafe fn by_name(set: c_int, name: *const c_char, change: fn(c_int, c_int) -> Outcome) -> c_int {
    guard::call(|| {
        // SAFETY: the caller's promise.
        let name = unsafe { guard::text(name) }?;
        init::require()?;
        change(set, Event::as_typed(&name)?.code() as c_int)
    })
}

/// # Safety
/// `codes` must be null or have `number` elements.
unsafe fn listed<'a>(codes: *const c_int, number: c_int) -> Outcome<&'a [c_int]> {
    let text = "the list of events is NULL or empty; give at least one";
    need(!codes.is_null() && number > 0, PAPI_EINVAL, text)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(codes, number as usize) })
}

fn in_turn(set: c_int, codes: &[c_int], change: fn(c_int, c_int) -> Outcome) -> Outcome<c_int> {
    for (done, &code) in (0..).zip(codes) {
        match change(set, code) {
            Ok(()) => {}
            Err(failure) if done == 0 => return Err(failure),
            Err(failure) => {
                failure.record();
                return Ok(done);
            }
        }
    }
    Ok(PAPI_OK)
}

/// Adds an event to a stopped set. `PAPI_ECNFLCT` if it does not fit, or is there already.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_add_event(set: c_int, code: c_int) -> c_int {
    guard::call(|| add(set, code))
}

/// As `PAPI_add_event`, by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_add_named_event(set: c_int, name: *const c_char) -> c_int {
    // SAFETY: the caller's contract.
    unsafe { by_name(set, name, add) }
}

/// Adds events in order until one fails. A positive result is how many were added before that one;
/// `papirus_last_error` says why it failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_add_events(set: c_int, codes: *mut c_int, number: c_int) -> c_int {
    guard::call(|| {
        // SAFETY: the caller's contract.
        let codes = unsafe { listed(codes, number) }?;
        caliper::vet(codes)?;
        if add_at_once(set, codes) { Ok(PAPI_OK) } else { in_turn(set, codes, add) }
    })
}

/// Removes an event from a stopped set. The values of those after it move up by one.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_remove_event(set: c_int, code: c_int) -> c_int {
    guard::call(|| remove(set, code))
}

/// As `PAPI_remove_event`, by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_remove_named_event(set: c_int, name: *const c_char) -> c_int {
    // SAFETY: the caller's contract.
    unsafe { by_name(set, name, remove) }
}

/// Removes events in order until one fails, with results as for `PAPI_add_events`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_remove_events(set: c_int, codes: *mut c_int, number: c_int) -> c_int {
    // SAFETY: the caller's contract.
    guard::call(|| in_turn(set, unsafe { listed(codes, number) }?, remove))
}

/// How many events a set has.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_num_events(set: c_int) -> c_int {
    guard::catch(|| Ok(handles::share(set)?.events.len() as c_int))
}

/// Writes at most `*number` of a set's codes, and sets `*number` to how many it wrote. With `*number`
/// 0, only counts them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_list_events(
    set: c_int,
    codes: *mut c_int,
    number: *mut c_int,
) -> c_int {
    guard::catch(|| {
        // SAFETY: the caller's contract.
        let number = unsafe { guard::variable(number) }?;
        let is_room = *number == 0 || *number > 0 && !codes.is_null();
        need(is_room, PAPI_EINVAL, "the array is NULL, or its size is negative")?;
        let events = &handles::share(set)?.events;
        *number = match *number {
            0 => events.len() as c_int,
            // SAFETY: the caller's contract.
            room => unsafe {
                fill_array(codes, room, events.events().map(|one| one.code() as c_int))
            },
        };
        Ok(())
    })
}

/// Writes `PAPI_STOPPED` or `PAPI_RUNNING`, with the other state bits that apply.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_state(set: c_int, status: *mut c_int) -> c_int {
    guard::catch(|| {
        // SAFETY: the caller's contract.
        let status = unsafe { guard::variable(status) }?;
        *status = handles::share(set)?.state();
        Ok(())
    })
}
