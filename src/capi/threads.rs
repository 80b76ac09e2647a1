//! The calls about threads.

use std::ffi::{c_int, c_ulong};
use std::sync::atomic::Ordering::Relaxed;

use super::consts::*;
use super::status::{Failure, need};
use super::thread_list::{all, callers_id, current, own, set_id_function, unregister};
use super::types::fill_array;
use super::{guard, handles, init};

/// Names the function, such as `pthread_self`, behind `PAPI_thread_id` and `PAPI_list_threads`.
/// Threads can count without it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_thread_init(
    id_function: Option<unsafe extern "C" fn() -> c_ulong>,
) -> c_int {
    guard::call(|| {
        init::require()?;
        if init::raise(PAPI_THREAD_LEVEL_INITED) {
            set_id_function(id_function);
            if let (Some(thread), Some(id)) = (current(), callers_id()) {
                thread.id.store(id, Relaxed);
            }
        }
        Ok(())
    })
}

/// What the function given to `PAPI_thread_init` returns; `PAPI_EMISC`, cast, if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_thread_id() -> c_ulong {
    callers_id().unwrap_or(PAPI_EMISC as c_ulong)
}

/// Adds the calling thread to the list. Creating an event set does so too.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_register_thread() -> c_int {
    guard::catch(|| init::require().map(|()| drop(own())))
}

/// Takes the calling thread off the list, and destroys the event sets that it created.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_unregister_thread() -> c_int {
    guard::call(|| {
        let thread = current().ok_or_else(|| {
            Failure::new(PAPI_EMISC, "this thread is not registered, so there is nothing to undo")
        })?;
        handles::destroy_those_of(thread.serial..=thread.serial);
        super::high_level::implicit_set::close(false);
        unregister(&thread);
        Ok(())
    })
}

/// Writes the ids of at most `*number` registered threads, and sets `*number` to how many it wrote.
/// With `ids` NULL, only counts them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_list_threads(ids: *mut c_ulong, number: *mut c_int) -> c_int {
    guard::call(|| {
        // SAFETY: the caller's contract.
        let number = unsafe { guard::variable(number) }?;
        let room = if ids.is_null() { c_int::MAX } else { *number };
        need(room > 0, PAPI_EINVAL, "the array needs a size above 0")?;
        // SAFETY: the caller's contract.
        *number =
            unsafe { fill_array(ids, room, all().iter().map(|thread| thread.id.load(Relaxed))) };
        Ok(())
    })
}
