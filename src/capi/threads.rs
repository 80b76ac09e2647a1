//! The calls about threads.

use std::ffi::{c_int, c_ulong};
use std::sync::atomic::Ordering::Relaxed;

use super::consts::*;
use super::status::Failure;
use super::thread_list::{all, callers_id, current, set_id_function, unregister, with_own};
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
    guard::catch(|| init::require().map(|()| with_own(|_| ())))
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
        let mut threads = all();
        if !ids.is_null() {
            let room = usize::try_from(*number).ok().filter(|&room| room > 0);
            threads
                .truncate(room.ok_or_else(|| Failure::invalid("the array needs a size above 0"))?);
            // SAFETY: the caller has room for `*number`, and these are no more.
            let ids = unsafe { guard::array(ids, threads.len()) }?;
            ids.iter_mut().zip(&threads).for_each(|(id, thread)| *id = thread.id.load(Relaxed));
        }
        *number = threads.len() as c_int;
        Ok(())
    })
}
