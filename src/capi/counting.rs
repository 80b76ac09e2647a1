//! The calls that count. They allocate nothing, take no lock, and are safe in a signal handler.

use std::ffi::{c_int, c_longlong};
use std::slice;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::consts::*;
use super::set::Set;
use super::status::{Failure, Outcome, fixed_failure};
use super::{guard, handles};
use crate::Error;
use crate::machine::clock;
use crate::sync::fork_guard;
use crate::sync::handle_table::Shared;

/// Runs `body` on a set that has a component.
#[inline(always)]
fn on_set(handle: c_int, body: impl FnOnce(&Set) -> Outcome) -> c_int {
    guard::quick(|| {
        let set = handles::share(handle)?;
        set.binding()?;
        body(&set)
    })
}

/// # Safety
/// `values` must be null, or have an element for each event of `set`.
#[inline(always)]
unsafe fn values_of<'a, T>(set: &Set, values: *mut T) -> Outcome<&'a mut [T]> {
    // SAFETY: the caller's promise.
    unsafe { guard::array(values, set.events.len()) }
}

/// Maps the pages of the calls below, once in each process. Otherwise the first call of each could
/// add a page fault of our own to the caller's counts.
#[inline(always)]
pub fn map_own_code() {
    static MAPPED_IN: AtomicU32 = AtomicU32::new(u32::MAX);
    unsafe extern "C" {
        static __start_papirus_counting: u8;
        static __stop_papirus_counting: u8;
    }
    if MAPPED_IN.load(Relaxed) != fork_guard::generation() {
        // SAFETY: no instruction; it only keeps the two symbols out of the library's exports.
        unsafe { std::arch::asm!(".hidden __start_papirus_counting, __stop_papirus_counting") };
        let (start, stop) =
            (&raw const __start_papirus_counting, &raw const __stop_papirus_counting);
        let size = stop.addr() - start.addr();
        for offset in (0..size).step_by(4096).chain([size - 1]) {
            // SAFETY: the linker puts these symbols around the section, which is readable.
            unsafe { start.wrapping_add(offset).read_volatile() };
        }
        MAPPED_IN.store(fork_guard::generation(), Relaxed);
    }
}

/// Zeroes a set's counts and starts counting the calling thread, unless the set is attached.
/// `PAPI_EISRUN` if it is running, or if the counters cannot hold it beside another that is.
#[unsafe(no_mangle)]
#[unsafe(link_section = "papirus_counting")]
pub extern "C" fn PAPI_start(set: c_int) -> c_int {
    guard::quick(|| {
        let set = begin_start(set)?;
        Ok(set.events.finish_start()?)
    })
}

// This and the other `inline(never)` functions here keep the registers that they need from being
// saved and restored while the counters run.
#[inline(never)]
#[unsafe(link_section = "papirus_counting")]
fn begin_start(handle: c_int) -> Outcome<Shared<'static, Set>> {
    map_own_code();
    let mut set = handles::share(handle)?;
    set.binding()?;
    if !set.events.is_ready()? || set.sampling.as_ref().is_some_and(|sampling| !sampling.is_armed) {
        drop(set);
        make_ready(handle)?;
        set = handles::share(handle)?;
    }
    set.events.begin_start()?;
    set.start_sampling();
    Ok(set)
}

#[cold]
fn make_ready(handle: c_int) -> Outcome {
    let _no_fork = fork_guard::enter();
    handles::hold_stopped(handle)?.make_ready(handle)
}

#[inline(always)]
fn resetting(set: &Set, reset: impl FnOnce() -> Outcome) -> Outcome {
    match &set.sampling {
        Some(sampling) => sampling.across_reset(&set.events, reset),
        None => reset(),
    }
}

/// Stops a set, and writes its values unless `values` is NULL. The set is stopped even when the
/// result is `PAPI_ECLOST`, which says that some event could not be counted.
#[unsafe(no_mangle)]
#[unsafe(link_section = "papirus_counting")]
pub unsafe extern "C" fn PAPI_stop(set: c_int, values: *mut c_longlong) -> c_int {
    // SAFETY: the caller's contract.
    unsafe {
        let Some(set) = handles::share_at_once(set) else { return stop_any(set, values) };
        set.events.begin_stop();
        finish_stop(set, values)
    }
}

/// # Safety
/// As for [`values_of`].
#[inline(never)]
#[unsafe(link_section = "papirus_counting")]
unsafe fn stop_any(handle: c_int, values: *mut c_longlong) -> c_int {
    // SAFETY: the caller's promise.
    guard::quick(|| Ok(unsafe { finish_stop(handles::share(handle)?, values) }))
}

/// # Safety
/// As for [`values_of`].
#[inline(never)]
#[unsafe(link_section = "papirus_counting")]
unsafe fn finish_stop(set: Shared<'static, Set>, values: *mut c_longlong) -> c_int {
    guard::quick(|| {
        set.binding()?;
        let stopped = set.events.finish_stop();
        let sampled = set.stop_sampling();
        let was_running = !stopped.is_err_and(|error| error.kind() == crate::ErrorKind::NotRunning);
        // SAFETY: the caller's contract.
        let read = match unsafe { values_of(&set, values) } {
            Ok(values) if was_running => set.events.read(values),
            _ => Ok(()),
        };
        Ok(stopped.and(read).and(sampled)?)
    })
}

/// Writes a set's values since its start or last reset. A stopped set gives those at its stop.
#[unsafe(no_mangle)]
#[unsafe(link_section = "papirus_counting")]
pub unsafe extern "C" fn PAPI_read(set: c_int, values: *mut c_longlong) -> c_int {
    // SAFETY: the caller's contract.
    unsafe {
        let Some(shared) = handles::share_at_once(set).filter(|_| !values.is_null()) else {
            return read_any(set, values);
        };

        let array = |events| slice::from_raw_parts_mut(values, events);
        guard::quick(|| {
            let events = &shared.events;
            Ok(if let Some(outcome) = events.read_express(array) {
                outcome.map_or_else(record, |()| PAPI_OK)
            } else if let Some(outcome) = events.read_ledger(array) {
                outcome.map_or_else(record, |()| PAPI_OK)
            } else if events.read_directly(array).is_some() {
                PAPI_OK
            } else {
                read_bound(&shared, values)
            })
        })
    }
}

#[cold]
#[inline(never)]
fn record(error: &'static Error) -> c_int {
    guard::quick(|| Err::<(), _>(Failure::from(error)))
}

/// # Safety
/// As for [`values_of`].
#[inline(never)]
#[unsafe(link_section = "papirus_counting")]
unsafe fn read_any(handle: c_int, values: *mut c_longlong) -> c_int {
    // SAFETY: the caller's promise.
    guard::quick(|| Ok(unsafe { read_bound(&*handles::share(handle)?, values) }))
}

/// # Safety
/// As for [`values_of`].
#[inline(never)]
#[unsafe(link_section = "papirus_counting")]
unsafe fn read_bound(set: &Set, values: *mut c_longlong) -> c_int {
    guard::quick(|| {
        set.binding()?;
        // SAFETY: the caller's promise.
        Ok(set.events.read(unsafe { values_of(set, values) }?)?)
    })
}

/// As `PAPI_read`, and writes the time of the reading as `PAPI_get_real_cyc` gives it.
#[unsafe(no_mangle)]
#[unsafe(link_section = "papirus_counting")]
pub unsafe extern "C" fn PAPI_read_ts(
    set: c_int,
    values: *mut c_longlong,
    cycles: *mut c_longlong,
) -> c_int {
    on_set(set, |set| {
        // SAFETY: the caller's contract.
        let (values, cycles) = unsafe { (values_of(set, values)?, guard::variable(cycles)?) };
        set.events.read(values)?;
        *cycles = clock::real_cycles() as c_longlong;
        Ok(())
    })
}

/// Adds a set's values to those in `values` and resets it, losing no count between the two.
#[unsafe(no_mangle)]
#[unsafe(link_section = "papirus_counting")]
pub unsafe extern "C" fn PAPI_accum(set: c_int, values: *mut c_longlong) -> c_int {
    on_set(set, |set| {
        // SAFETY: the caller's contract.
        let values = unsafe { values_of(set, values) }?;
        resetting(set, || Ok(set.events.accumulate(values)?))
    })
}

/// Zeroes a set's counts, whether it is running or not.
#[unsafe(no_mangle)]
#[unsafe(link_section = "papirus_counting")]
pub extern "C" fn PAPI_reset(set: c_int) -> c_int {
    on_set(set, |set| resetting(set, || Ok(set.events.reset()?)))
}

/// Counters cannot be preset. As in PAPI, this is `PAPI_ENOSUPP` on a running set, and has no effect
/// on a stopped one, whose next start zeroes it anyway.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_write(set: c_int, values: *mut c_longlong) -> c_int {
    on_set(set, |set| {
        if values.is_null() {
            return Err(guard::null_pointer());
        }
        set.require_stopped().map_err(|_| {
            fixed_failure!(
                PAPI_ENOSUPP,
                "counters cannot be written; reset the set and add an offset"
            )
        })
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
