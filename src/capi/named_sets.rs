//! Sets that are made in one call from a list of names. They need no initialisation and outlive a
//! shutdown, so that an object can own one whatever the rest of the program does with PAPI's calls.

use std::ffi::{c_char, c_int};

use super::consts::*;
use super::events::accuracy_of;
use super::options::defaults;
use super::set::Set;
use super::status::{Failure, Outcome};
use super::types::c_text;
use super::{guard, handles};
use crate::Selection;

/// For `papirus_create_set`: the set shares the counters with their other users, even if its events fit.
pub const PAPIRUS_MULTIPLEX: c_int = 1;
/// For `papirus_create_set`: the set counts every thread of the process, and their children.
pub const PAPIRUS_WHOLE_PROCESS: c_int = 2;

fn empty_set(flags: c_int) -> Outcome<Set> {
    if flags & !(PAPIRUS_MULTIPLEX | PAPIRUS_WHOLE_PROCESS) != 0 {
        let text = "the flags are 0, or any of PAPIRUS_MULTIPLEX and PAPIRUS_WHOLE_PROCESS";
        return Err(Failure::invalid(text));
    }
    let mut set = Set::new(handles::NO_CREATOR);
    set.change(|binding| {
        // The defaults that the program may have changed are for its other sets.
        (binding.domain, binding.granularity) = (PAPI_DOM_USER, PAPI_GRN_THR);
        binding.whole_process = flags & PAPIRUS_WHOLE_PROCESS != 0;
        binding.multiplex = (flags & PAPIRUS_MULTIPLEX != 0)
            .then(|| (defaults::TIMER_NS.get(), PAPI_MULTIPLEX_DEFAULT));
        Ok(())
    })?;
    Ok(set)
}

/// Creates a set of the events, metrics and groups of metrics in `names`, which are separated by commas
/// or spaces and may be of any components, and writes its handle. Metrics may be estimates, and events
/// that do not fit the counters take turns. `flags` is 0, or any of `PAPIRUS_MULTIPLEX` and
/// `PAPIRUS_WHOLE_PROCESS`. The set needs no `PAPI_library_init`, and only `PAPI_destroy_eventset` destroys it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn papirus_create_set(
    names: *const c_char,
    flags: c_int,
    set: *mut c_int,
) -> c_int {
    guard::call(|| {
        // SAFETY: the caller's contract.
        let (names, handle) = unsafe { (guard::text(names)?, guard::variable(set)?) };
        let chosen = Selection::open(&[&names], empty_set(flags)?.events.options())?;
        let turns = if chosen.set.options().multiplex { PAPIRUS_MULTIPLEX } else { 0 };
        let mut set = empty_set(flags | turns)?;
        let events: Vec<_> = chosen.set.events().collect();
        set.typed_names = chosen.names.into_iter().map(|(name, at)| (name, events[at])).collect();
        set.events = chosen.set;
        *handle = handles::create(set)?;
        Ok(())
    })
}

/// Writes the name and the unit of the value at `position`, from 0, in a set. Each needs room for
/// `PAPI_HUGE_STR_LEN` characters. The name is the one that `papirus_create_set` was given, or a
/// metric's within a group. The result is as from `papirus_event_accuracy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn papirus_describe_value(
    set: c_int,
    position: c_int,
    name: *mut c_char,
    unit: *mut c_char,
) -> c_int {
    type Text = [c_char; PAPI_HUGE_STR_LEN];
    guard::call(|| {
        // SAFETY: the caller's contract.
        let (name, unit) = unsafe {
            (guard::variable(name.cast::<Text>())?, guard::variable(unit.cast::<Text>())?)
        };
        let set = handles::share(set)?;
        let event = usize::try_from(position).ok().and_then(|at| set.events.events().nth(at));
        let event = event.ok_or_else(|| {
            let count = set.events.len();
            Failure::invalid(format!(
                "the set has {count} values, from 0 on, and none at {position}"
            ))
        })?;
        let typed = set.typed_names.iter().find(|one| one.1 == event);
        (*name, *unit) = (c_text(typed.map_or(event.name(), |one| &one.0)), c_text(event.units()));
        accuracy_of(event)
    })
}
