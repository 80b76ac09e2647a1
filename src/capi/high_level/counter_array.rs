//! The counter-array calls, which PAPI 6.0 removed and older programs still use.

use std::ffi::{c_int, c_longlong};

use super::implicit_set::{self, Active, Purpose};
use crate::capi::consts::*;
use crate::capi::status::{Failure, Outcome};
use crate::capi::{components, guard, init};
use crate::events::Event;
use crate::{EVENT_LIMIT, EventSet};

/// The set of `PAPI_start_counters`, and the caller's room for its values.
///
/// # Safety
/// `values` must be null, or point to `length` elements.
unsafe fn counters<'a>(
    active: &Option<Active>,
    values: *mut c_longlong,
    length: c_int,
) -> Outcome<(&EventSet, &'a mut [i64])> {
    let Some(Active { purpose: Purpose::Counters, set, .. }) = active else {
        return Err(Failure::invalid("call PAPI_start_counters on this thread first"));
    };
    if length < set.len() as c_int {
        return Err(Failure::invalid(format!("the array needs room for {} values", set.len())));
    }
    // SAFETY: the caller's promise.
    Ok((set, unsafe { guard::array(values, set.len()) }?))
}

/// `PAPI_num_hwctrs`, with no need to initialise first.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_num_counters() -> c_int {
    guard::call(|| {
        init::ensure();
        Ok(components::PAPI_num_hwctrs())
    })
}

/// Starts counting these events on the calling thread, with no need to initialise first.
/// `PAPI_EINVAL` if it or a rate call is counting there already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_start_counters(events: *mut c_int, array_len: c_int) -> c_int {
    guard::call(|| {
        if !(1..=EVENT_LIMIT as c_int).contains(&array_len) {
            return Err(Failure::invalid(format!("pass from 1 to {EVENT_LIMIT} events")));
        }
        // SAFETY: the caller's contract.
        let codes = unsafe { guard::array(events, array_len as usize) }?;
        implicit_set::with(|slot| {
            if slot.is_some() {
                return Err(Failure::invalid(
                    "this thread counts already; call PAPI_stop_counters",
                ));
            }
            let mut set = implicit_set::new_set()?;
            codes.iter().try_for_each(|&code| set.add(Event::from_code(code as u32)?))?;
            *slot = Some(Active::start(Purpose::Counters, set)?);
            Ok(())
        })
    })
}

/// Writes the counts and zeroes them, losing none between the two.
#[unsafe(no_mangle)]
#[unsafe(link_section = "papirus_counting")]
pub unsafe extern "C" fn PAPI_read_counters(values: *mut c_longlong, array_len: c_int) -> c_int {
    guard::call(|| {
        implicit_set::with(|slot| {
            // SAFETY: the caller's contract.
            let (set, values) = unsafe { counters(slot, values, array_len) }?;
            values.fill(0);
            Ok(set.add_and_reset(values)?)
        })
    })
}

/// Adds the counts to `values` and zeroes them, losing none between the two.
#[unsafe(no_mangle)]
#[unsafe(link_section = "papirus_counting")]
pub unsafe extern "C" fn PAPI_accum_counters(values: *mut c_longlong, array_len: c_int) -> c_int {
    guard::call(|| {
        implicit_set::with(|slot| {
            // SAFETY: the caller's contract.
            let (set, values) = unsafe { counters(slot, values, array_len) }?;
            Ok(set.accumulate(values)?)
        })
    })
}

/// Stops the counters and writes their counts. It also stops a rate call, and then writes nothing.
#[unsafe(no_mangle)]
#[unsafe(link_section = "papirus_counting")]
pub unsafe extern "C" fn PAPI_stop_counters(values: *mut c_longlong, array_len: c_int) -> c_int {
    guard::call(|| {
        implicit_set::with(|slot| {
            let stopped = match slot.as_ref().map(|active| active.purpose) {
                None => Err(Failure::new(PAPI_ENOTRUN, "nothing is counting on this thread")),
                Some(Purpose::Counters) => {
                    // SAFETY: the caller's contract.
                    let (set, values) = unsafe { counters(slot, values, array_len) }?;
                    set.stop().and_then(|()| set.read(values)).map_err(Failure::from)
                }
                Some(_) => Ok(()),
            };
            *slot = None;
            stopped
        })
    })
}
