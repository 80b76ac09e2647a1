//! The calls that count. They allocate nothing, take no lock, and are safe in a signal handler.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

use std::ffi::{c_int, c_longlong, c_ulong};
use std::sync::atomic::Ordering::Relaxed;

use super::consts::*;
use super::set::Set;
use super::status::{Failure, Outcome, fixed_failure};
use super::threads::PAPI_thread_id;
use super::{guard, handles};
use crate::ErrorKind;
use crate::machine::clock;
use crate::sync::fork_guard;

/// What `PAPI_thread_id` gives until the program has named a function for it.
const NO_ID: c_ulong = PAPI_EMISC as c_ulong;

/// Runs `body` on a set that has a component, if the set passes `check`.
fn on_checked_set(
    handle: c_int,
    check: impl FnOnce(&Set) -> Outcome,
    body: impl FnOnce(&Set) -> Outcome,
) -> c_int {
    let run = |set: &Set| {
        check(set)?;
        // One that has events has a component, and the calls must look for events anyway.
        if set.events.is_empty() {
            require_component(set)?;
        }
        body(set)
    };
    // Each failure is recorded where it arises, so that a success passes on nothing but its code.
    let code = |set: &Set| run(set).map_or_else(Failure::record, |()| PAPI_OK);
    guard::catch(|| Ok(handles::with_shared(handle, code)))
}

#[cold]
#[inline(never)]
fn require_component(set: &Set) -> Outcome {
    set.binding().map(drop)
}

fn on_set(handle: c_int, body: impl FnOnce(&Set) -> Outcome) -> c_int {
    on_checked_set(handle, |_| Ok(()), body)
}

/// # Safety
/// `values` must be null, or have an element for each event of `set`.
unsafe fn values_of<'a, T>(set: &Set, values: *mut T) -> Outcome<&'a mut [T]> {
    // SAFETY: the caller's promise.
    unsafe { guard::array(values, set.events.len()) }
}

/// Fails if the caller takes itself for the thread that the running set counts, and is not. OpenMP
/// gives a thread's number to another when a team shrinks and grows, and every other thread has 0.
#[inline]
fn require_same_thread(set: &Set) -> Outcome {
    if set.starter_id.load(Relaxed) == NO_ID { Ok(()) } else { compare_threads(set) }
}

#[inline(never)]
fn compare_threads(set: &Set) -> Outcome {
    let Some(counted) = set.events.counted_thread().filter(|thread| !thread.is_current()) else {
        return Ok(());
    };
    let id = PAPI_thread_id();
    let is_telling = id != 0 || counted.has_ended();
    if is_telling && id == set.starter_id.load(Relaxed) && set.events.is_running() {
        return Err(fixed_failure!(
            PAPI_ECLOST,
            "the set was started by another thread that had this thread's id, so it has not counted \
             this one. Stop and start each thread's set within one parallel region, or keep the \
             team's size fixed"
        ));
    }
    Ok(())
}

/// Zeroes a set's counts and starts counting the calling thread, unless the set is attached.
/// `PAPI_EISRUN` if it is running, or if the counters cannot hold it beside another that is.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_start(set: c_int) -> c_int {
    let handle = set;
    guard::catch(|| {
        let mut set = handles::share(handle)?;
        set.binding()?;
        if !set.events.is_ready()
            || set.sampling.as_ref().is_some_and(|sampling| !sampling.is_armed)
        {
            drop(set);
            let _no_fork = fork_guard::enter();
            handles::hold_stopped(handle)?.make_ready(handle)?;
            set = handles::share(handle)?;
        }
        set.starter_id.store(PAPI_thread_id(), Relaxed);
        set.events.start_as_it_is()?;
        set.start_sampling();
        Ok(())
    })
}

fn resetting(set: &Set, reset: impl FnOnce() -> Outcome) -> Outcome {
    match &set.sampling {
        Some(sampling) => sampling.across_reset(&set.events, reset),
        None => reset(),
    }
}

/// Stops a set, and writes its values unless `values` is NULL. The set is stopped even when the
/// result is `PAPI_ECLOST`, which says that some event could not be counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_stop(set: c_int, values: *mut c_longlong) -> c_int {
    on_set(set, |set| {
        let is_callers = require_same_thread(set);
        let stopped = set.events.stop();
        let sampled = set.stop_sampling();
        let was_running = !stopped.is_err_and(|error| error.kind() == ErrorKind::NotRunning);
        // SAFETY: the caller's contract.
        let read = match unsafe { values_of(set, values) } {
            Ok(values) if was_running => set.events.read(values),
            _ => Ok(()),
        };
        stopped.and(read).and(sampled)?;
        is_callers
    })
}

/// Writes a set's values since its start or last reset. A stopped set gives those at its stop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_read(set: c_int, values: *mut c_longlong) -> c_int {
    on_checked_set(set, require_same_thread, |set| {
        // SAFETY: the caller's contract.
        Ok(set.events.read(unsafe { values_of(set, values) }?)?)
    })
}

/// As `PAPI_read`, and writes the time of the reading as `PAPI_get_real_cyc` gives it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_read_ts(
    set: c_int,
    values: *mut c_longlong,
    cycles: *mut c_longlong,
) -> c_int {
    on_checked_set(set, require_same_thread, |set| {
        // SAFETY: the caller's contract.
        let (values, cycles) = unsafe { (values_of(set, values)?, guard::variable(cycles)?) };
        set.events.read(values)?;
        *cycles = clock::real_cycles() as c_longlong;
        Ok(())
    })
}

/// As `PAPI_read`, with each value as a double, so that a ratio keeps its fraction, and with its
/// coverage as from `papirus_get_coverage`. A value that was not measured is NaN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn papirus_read_values(
    set: c_int,
    values: *mut f64,
    coverage: *mut f64,
) -> c_int {
    on_checked_set(set, require_same_thread, |set| {
        // SAFETY: the caller's contract.
        let (values, coverage) = unsafe { (values_of(set, values)?, values_of(set, coverage)?) };
        Ok(set.events.read_real(values, coverage)?)
    })
}

/// Adds a set's values to those in `values` and resets it, losing no count between the two.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_accum(set: c_int, values: *mut c_longlong) -> c_int {
    on_checked_set(set, require_same_thread, |set| {
        // SAFETY: the caller's contract.
        let values = unsafe { values_of(set, values) }?;
        resetting(set, || Ok(set.events.accumulate(values)?))
    })
}

/// Zeroes a set's counts, whether it is running or not.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_reset(set: c_int) -> c_int {
    on_set(set, |set| resetting(set, || Ok(set.events.reset()?)))
}

/// Sets the values of a running set whose component allows that. A CPU's counters cannot be preset, so
/// as in PAPI this is `PAPI_ENOSUPP` for them. It has no effect on a stopped set, whose next start
/// zeroes it anyway.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_write(set: c_int, values: *mut c_longlong) -> c_int {
    on_set(set, |set| {
        // SAFETY: the caller's contract.
        let values = unsafe { values_of(set, values) }?;
        if set.events.is_running() {
            set.events.write(values)?;
        }
        Ok(())
    })
}

/// Writes, for each value that was last read from a set, the part of its interval in which the event
/// was on the counters: 1 for an exact count, less for a scaled one, and 0 for one that had no turn
/// and so is not known.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn papirus_get_coverage(set: c_int, coverage: *mut f64) -> c_int {
    // SAFETY: the caller's contract.
    on_set(set, |set| Ok(set.events.coverage(unsafe { values_of(set, coverage) }?)?))
}
