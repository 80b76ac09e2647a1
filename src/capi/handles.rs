//! From the integers that C holds to event sets.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::ffi::c_int;
use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard};

use super::consts::*;
use super::set::Set;
use super::status::{Failure, Outcome, fixed_failure};
use crate::sync::handle_table::{HANDLE_LIMIT, HandleTable, Held, Refused, Shared};
use crate::sync::{fork_guard, mutex};

static SETS: HandleTable<Set> = HandleTable::new();

/// Stands for the creator of a set that belongs to no thread, and that a shutdown leaves alone.
pub const NO_CREATOR: u64 = u64::MAX;

struct Handles {
    /// Those in use, each after the serial number of the thread that created its set.
    taken: BTreeSet<(u64, usize)>,
    /// Those given back, of which the lowest is taken first as in PAPI.
    returned: BinaryHeap<Reverse<usize>>,
}

fn handles() -> MutexGuard<'static, Handles> {
    static HANDLES: Mutex<Handles> =
        Mutex::new(Handles { taken: BTreeSet::new(), returned: BinaryHeap::new() });
    mutex::lock(&HANDLES)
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
pub fn share(handle: c_int) -> Outcome<Shared<'static, Set>> {
    SETS.share(handle as u32 as usize).map_err(explain)
}

/// As [`share`], for a `body` that gives the call's code. This way no failure need be made ready.
#[inline]
pub fn with_shared(handle: c_int, body: impl FnOnce(&Set) -> c_int) -> c_int {
    #[cold]
    #[inline(never)]
    fn refuse(refused: Refused) -> c_int {
        explain(refused).record()
    }
    SETS.share(handle as u32 as usize).map_or_else(refuse, |set| body(&set))
}

/// The set, unless it is being changed, which it is only when stopped or about to be destroyed. A signal
/// handler must not wait for a change: it may have interrupted the allocator that the change needs.
pub fn share_unless_held(handle: c_int) -> Option<Shared<'static, Set>> {
    SETS.share_unless_held(handle as u32 as usize)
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
    fork_guard::in_each_child(leave_all_to_parent);
    let number = {
        let mut handles = handles();
        let number = handles.returned.pop().map_or(handles.taken.len(), |lowest| lowest.0);
        if number == HANDLE_LIMIT {
            let text = format!("{HANDLE_LIMIT} event sets exist already; destroy those not needed");
            return Err(Failure::new(PAPI_ENOMEM, text));
        }
        handles.taken.insert((set.creator, number));
        number
    };
    SETS.fill(number, set).map_err(explain)?;
    Ok(number as c_int)
}

pub fn destroy(handle: c_int, set: Held<'static, Set>) {
    let (creator, number) = (set.creator, handle as usize);
    set.vacate();
    let mut handles = handles();
    handles.taken.remove(&(creator, number));
    handles.returned.push(Reverse(number));
}

/// Destroys the sets that the threads with these serial numbers created, even if they are running.
pub fn destroy_those_of(creators: RangeInclusive<u64>) {
    let theirs = (*creators.start(), 0)..=(*creators.end(), usize::MAX);
    let doomed: Vec<_> = handles().taken.range(theirs).map(|taken| taken.1 as c_int).collect();
    for handle in doomed {
        // Another thread may have destroyed it since, and have been given its handle.
        if share(handle).is_ok_and(|set| creators.contains(&set.creator))
            && let Ok(set) = hold(handle)
            && creators.contains(&set.creator)
        {
            destroy(handle, set);
        }
    }
}

/// A child must not keep its parent's counters alive, nor close their numbers after reusing them.
fn leave_all_to_parent() {
    // SAFETY: a new child has one thread, and it is in `fork`.
    unsafe { SETS.take_over() }.for_each(|mut set| set.leave_to_parent());
}
