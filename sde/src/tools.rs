//! The calls that a libpapi makes, whether it is ours or PAPI's. `interface` describes them.

use std::ffi::{CStr, c_char, c_int, c_longlong};
use std::ptr;

use crate::interface::{Hooks, Interface, Tools};
use crate::locks::{as_only_reader, with_table};
use crate::table::{Event, HOOKS, Number, Origin, Source};
use crate::{Failure, NULL_POINTER, act, call, reading, text};

/// The answer of `sde_ti_set_counter_overflow` for an event that changes unseen.
const NEEDS_TIMER: c_int = 0xff;

#[unsafe(export_name = "papirus_sde_interface_1")]
pub static INTERFACE: Interface = Interface {
    tools: Tools {
        name_to_code: sde_ti_name_to_code,
        get_num_reg_events: sde_ti_get_num_reg_events,
        get_event_name: sde_ti_get_event_name,
        get_event_description: sde_ti_get_event_description,
        read_counter: sde_ti_read_counter,
        write_counter: sde_ti_write_counter,
        reset_counter: sde_ti_reset_counter,
        set_counter_overflow: sde_ti_set_counter_overflow,
    },
    read_for,
    reset_for,
    forget,
    traits,
    set_hooks,
};

unsafe extern "C" fn read_for(reader: usize, id: u32, value: *mut c_longlong) -> c_int {
    act(|| {
        // SAFETY: the caller passes a variable, or null.
        let value = unsafe { value.as_mut() }.ok_or(NULL_POINTER)?;
        *value = as_only_reader(|| reading::read(reader, id))?.bits();
        Ok(())
    })
}

extern "C" fn reset_for(reader: usize, id: u32) -> c_int {
    act(|| as_only_reader(|| reading::reset(reader, id)))
}

extern "C" fn forget(reader: usize) {
    act(|| with_table(|table| Ok(table.zeros.remove(&reader))).map(drop));
}

extern "C" fn traits(id: u32) -> u32 {
    call(|| with_table(|table| Ok(reading::traits(table, id) as c_int))).max(0) as u32
}

extern "C" fn set_hooks(hooks: Hooks) {
    // The table's lock keeps a fork from cutting this in two.
    act(|| with_table(|_| Ok(HOOKS.get_or_init(|| hooks))).map(drop));
}

/// PAPI's own libpapi does not pass its hooks, but exports them.
fn find_hooks() -> Option<Hooks> {
    // SAFETY: a function of either name has the type that `Hooks` gives it, and null becomes `None`.
    unsafe {
        let find = |name: &CStr| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        let changed: Option<_> = std::mem::transmute(find(c"papi_sde_check_overflow_status"));
        let needs_timer: Option<_> = std::mem::transmute(find(c"papi_sde_set_timer_for_overflow"));
        Some(Hooks { changed: changed?, needs_timer: needs_timer? })
    }
}

/// Something about an event that has not been withdrawn.
fn about<T>(id: u32, fact: impl FnOnce(&Event) -> T) -> Option<T> {
    let found = with_table(|table| {
        let event = table.events.get(id as usize);
        Ok(event.filter(|event| !matches!(event.source, Source::Withdrawn { .. })).map(fact))
    });
    found.ok()?
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sde_ti_name_to_code(name: *const c_char, id: *mut u32) -> c_int {
    act(|| {
        // SAFETY: the caller passes a string and a variable, or null.
        let (name, id) = unsafe { (text(name)?, id.as_mut().ok_or(NULL_POINTER)?) };
        let end =
            name.to_bytes().windows(2).position(|pair| pair == b"::").ok_or(Failure::NoEvent)?;
        with_table(|table| {
            let library = table.library(&name.to_bytes()[..end]);
            *id = table.await_event(library, name).handle.id;
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn sde_ti_get_num_reg_events() -> c_int {
    call(|| with_table(|table| Ok(table.events.len() as c_int))).max(0)
}

#[unsafe(no_mangle)]
pub extern "C" fn sde_ti_get_event_name(id: c_int) -> *mut c_char {
    about(id as u32, |event| event.name.as_ptr().cast_mut()).unwrap_or(ptr::null_mut())
}

#[unsafe(no_mangle)]
pub extern "C" fn sde_ti_get_event_description(id: c_int) -> *mut c_char {
    about(id as u32, |event| event.description.as_ptr().cast_mut()).unwrap_or(ptr::null_mut())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sde_ti_read_counter(id: u32, value: *mut c_longlong) -> c_int {
    // SAFETY: the caller passes a variable, or null.
    unsafe { read_for(0, id, value) }
}

#[unsafe(no_mangle)]
pub extern "C" fn sde_ti_write_counter(id: u32, value: c_longlong) -> c_int {
    act(|| with_table(|table| reading::write(table, id, value)))
}

#[unsafe(no_mangle)]
pub extern "C" fn sde_ti_reset_counter(id: u32) -> c_int {
    reset_for(0, id)
}

#[unsafe(no_mangle)]
pub extern "C" fn sde_ti_set_counter_overflow(id: u32, threshold: c_int) -> c_int {
    if let (None, Some(hooks)) = (HOOKS.get(), find_hooks()) {
        set_hooks(hooks);
    }
    call(|| {
        with_table(|table| {
            let event = table.event(id)?;
            event.is_watched = threshold > 0;
            match event.source {
                Source::Awaited | Source::Withdrawn { .. } => Ok(0),
                Source::Number(Number { origin: Origin::Created(_), .. }) => Ok(0),
                Source::Recorder(_) | Source::Percentile(..) | Source::CountingSet(_)
                    if threshold > 0 =>
                {
                    Err(Failure::Invalid("an event whose value is an address cannot overflow"))
                }
                _ => Ok(NEEDS_TIMER),
            }
        })
    })
}

/// Whether a timer's signal handler may read the event.
#[unsafe(no_mangle)]
pub extern "C" fn sde_ti_is_simple_counter(id: u32) -> c_int {
    let is_variable = |event: &Event| {
        matches!(event.source, Source::Number(Number { origin: Origin::Variable(_), .. }))
    };
    about(id, is_variable).unwrap_or(false).into()
}

/// Whether the event was set to overflow and may need a timer for that.
#[unsafe(no_mangle)]
pub extern "C" fn sde_ti_is_counter_set_to_overflow(id: u32) -> c_int {
    let is_polled = |event: &Event| {
        event.is_watched
            && !matches!(event.source, Source::Number(Number { origin: Origin::Created(_), .. }))
    };
    about(id, is_polled).unwrap_or(false).into()
}

/// The reader is done, so its zeros can go. The events belong to their libraries and stay.
#[unsafe(no_mangle)]
pub extern "C" fn sde_ti_shutdown() -> c_int {
    forget(0);
    0
}
