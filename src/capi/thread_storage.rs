//! The pointers that PAPI keeps for each thread of a program.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::consts::*;
use super::status::{Outcome, fixed_failure, need};
use super::types::{PAPI_all_thr_spec_t, fill_array};
use super::{guard, init, thread_list};

fn slot(tag: c_int) -> Outcome<usize> {
    init::require()?;
    match tag {
        0..=PAPI_NUM_TLS => Ok(tag as usize),
        _ => Err(fixed_failure!(PAPI_EINVAL, "the slots are PAPI_USR1_TLS and PAPI_USR2_TLS")),
    }
}

/// Keeps `value` for this thread in `PAPI_USR1_TLS` or `PAPI_USR2_TLS`, and registers the thread.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_thr_specific(tag: c_int, value: *mut c_void) -> c_int {
    guard::catch(|| slot(tag).map(|slot| thread_list::own().storage[slot].store(value, Release)))
}

/// Gives what this thread keeps in a slot, at first null. With `PAPI_TLS_ALL_THREADS` added to `tag`,
/// `value` points to a `PAPI_all_thr_spec_t` instead, either of whose arrays may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_get_thr_specific(tag: c_int, value: *mut *mut c_void) -> c_int {
    // SAFETY: the caller's contract.
    guard::catch(|| unsafe {
        let slot = slot(tag & !PAPI_TLS_ALL_THREADS)?;
        if tag & PAPI_TLS_ALL_THREADS != 0 {
            return gather(slot, guard::variable(value.cast())?);
        }
        let value = guard::variable(value)?;
        *value = thread_list::own().storage[slot].load(Relaxed);
        Ok(())
    })
}

/// # Safety
/// Each of the arrays in `all` is null, or has room for `all.num`.
unsafe fn gather(slot: usize, all: &mut PAPI_all_thr_spec_t) -> Outcome {
    let threads = thread_list::all();
    let room = if all.id.is_null() && all.data.is_null() { c_int::MAX } else { all.num };
    need(room >= 0, PAPI_EINVAL, "num is negative")?;
    // SAFETY: the caller's promise.
    unsafe {
        fill_array(all.id, room, threads.iter().map(|thread| thread.id.load(Relaxed)));
        all.num = fill_array(
            all.data,
            room,
            threads.iter().map(|thread| thread.storage[slot].load(Acquire)),
        );
    }
    Ok(())
}
