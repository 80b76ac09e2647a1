//! From the integers that C holds to event sets.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard};

use super::consts::*;
use super::set::Set;
use super::status::{Failure, Outcome, fixed_failure};
use crate::sys::slots::{Held, Refused, SLOT_LIMIT, Shared, Slots};
use crate::sys::{mutex, section};

static SETS: Slots<Set> = Slots::new();

/// The handles not in use: those given back, of which the lowest is taken first as in PAPI, and all
/// from `unused` up.
struct Free {
    returned: BinaryHeap<Reverse<usize>>,
    unused: usize,
}

fn free() -> MutexGuard<'static, Free> {
    static FREE: Mutex<Free> = Mutex::new(Free { returned: BinaryHeap::new(), unused: 0 });
    mutex::lock(&FREE)
}

#[cold]
fn explain(refused: Refused) -> Failure {
    match refused {
        Refused::Vacant => fixed_failure!(
            PAPI_ENOEVST,
            "no event set has this handle: it was never created with PAPI_create_eventset, or was \
             destroyed by PAPI_destroy_eventset, PAPI_unregister_thread or PAPI_shutdown"
        ),
        Refused::Busy => fixed_failure!(
            PAPI_EISRUN,
            "this event set is in the middle of a call that a signal handler interrupted; make \
             this call after that one has returned"
        ),
    }
}

/// The set, for a call that counts or looks. Safe in a signal handler.
#[inline(always)]
pub fn share(handle: c_int) -> Outcome<Shared<'static, Set>> {
    SETS.share(handle as u32 as usize).map_err(explain)
}

/// As [`share`] in the fewest instructions. `None` means only that it takes `share` to tell.
#[inline(always)]
pub fn share_at_once(handle: c_int) -> Option<Shared<'static, Set>> {
    SETS.share_at_once(handle as u32 as usize)
}

/// The set, for a call that changes it.
pub fn hold(handle: c_int) -> Outcome<Held<'static, Set>> {
    SETS.hold(handle as u32 as usize).map_err(explain)
}

/// The set, for a change that is allowed only while it is stopped. A running set is never held, so
/// that a refused change cannot make a signal handler's read fail.
pub fn hold_stopped(handle: c_int) -> Outcome<Held<'static, Set>> {
    share(handle)?.require_stopped()?;
    let mut set = hold(handle)?;
    set.require_stopped()?;
    set.sampling.iter_mut().for_each(|sampling| sampling.is_armed = false);
    Ok(set)
}

pub fn create(set: Set) -> Outcome<c_int> {
    section::in_each_child(leave_all_to_parent);
    let number = {
        let mut free = free();
        match free.returned.pop() {
            Some(Reverse(number)) => number,
            None if free.unused < SLOT_LIMIT => {
                free.unused += 1;
                free.unused - 1
            }
            None => {
                let text =
                    format!("{SLOT_LIMIT} event sets exist already; destroy those not needed");
                return Err(Failure::new(PAPI_ENOMEM, text));
            }
        }
    };
    SETS.fill(number, set).map_err(explain)?;
    Ok(number as c_int)
}

pub fn destroy(handle: c_int, set: Held<'static, Set>) {
    set.vacate();
    free().returned.push(Reverse(handle as usize));
}

/// Destroys sets even if they are running.
pub fn destroy_where(is_doomed: impl Fn(&Set) -> bool) {
    for handle in SETS.numbers().map(|number| number as c_int) {
        if share(handle).is_ok_and(|set| is_doomed(&set))
            && let Ok(set) = hold(handle)
            && is_doomed(&set)
        {
            destroy(handle, set);
        }
    }
}

/// A child must not keep its parent's counters alive, nor close their numbers after reusing them.
fn leave_all_to_parent() {
    // SAFETY: a new child has one thread, and it is in `fork`.
    unsafe {
        SETS.forget_users();
        super::sampling::delivery::forget_users();
    }
    for mut set in SETS.numbers().filter_map(|number| SETS.hold(number).ok()) {
        set.leave_to_parent();
    }
}
