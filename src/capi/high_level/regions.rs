//! The calls for named regions, on [`crate::region`].

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int, c_ulong};

use super::implicit_set;
use crate::capi::consts::*;
use crate::capi::status::{Failure, Outcome};
use crate::capi::{guard, init, threads};
use crate::region::{self, Host, Moment};
use crate::sys::{environment, thread};
use crate::{Domain, ErrorKind};

const HOST: Host = Host {
    prepare,
    give_way: || _ = implicit_set::stop_rate(),
    begin: |name| rehearse(PAPI_hl_region_begin, name),
    read: |name| rehearse(PAPI_hl_read, name),
    end: |name| rehearse(PAPI_hl_region_end, name),
};

fn rehearse(call: unsafe extern "C" fn(*const c_char) -> c_int, name: &str) {
    // SAFETY: the string outlives the call.
    unsafe { call(CString::new(name).unwrap_or_default().as_ptr()) };
}

/// Programs go on to use the low-level calls, `PAPI_thread_id` among them, without initialising.
fn prepare() -> Domain {
    extern "C" fn thread_id() -> c_ulong {
        thread::id() as c_ulong
    }
    extern "C" fn process_id() -> c_ulong {
        std::process::id().into()
    }
    const MULTIPLE: &str = "PAPI_HL_THREAD_MULTIPLE";
    let is_multiple = environment::text(MULTIPLE).is_none() || environment::flag(MULTIPLE);
    init::ensure();
    // SAFETY: either function may be called at any time.
    unsafe { threads::PAPI_thread_init(Some(if is_multiple { thread_id } else { process_id })) };
    implicit_set::default_domain()
}

/// The caller's name for a region. Bytes that are not UTF-8 are spelt out, to keep names apart.
///
/// # Safety
/// As [`guard::text`].
#[inline(always)]
unsafe fn name<'a>(pointer: *const c_char) -> Outcome<Cow<'a, str>> {
    #[cold]
    fn spelt_out(name: &CStr) -> String {
        let chunks = name.to_bytes().utf8_chunks();
        chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
    }
    // SAFETY: the caller's promise, and past the first call it is not null.
    unsafe {
        Ok(match guard::text(pointer)? {
            Cow::Owned(_) => spelt_out(CStr::from_ptr(pointer)).into(),
            whole => whole,
        })
    }
}

/// PAPI's code for a read or an end on a thread that has begun no region.
fn failure(error: crate::Error) -> Failure {
    match error.kind() {
        ErrorKind::NotRunning => Failure::from(error).with_code(PAPI_EMISC),
        _ => error.into(),
    }
}

/// Begins a named region on the calling thread. It counts the events in `PAPI_EVENTS`, and is reported
/// in `papi_hl_output` at exit. If they cannot be counted it is still timed, and the report says why.
#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn PAPI_hl_region_begin(region: *const c_char) -> c_int {
    guard::catch(
        #[inline(always)]
        || {
            // SAFETY: the caller's contract.
            let name = unsafe { name(region) }?;
            Ok(region::begin_in(&HOST, &name)?)
        },
    )
}

/// Records the values so far of an open region. As in PAPI, a name that is not open is no error once
/// the thread has begun some region; the report names it.
#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn PAPI_hl_read(region: *const c_char) -> c_int {
    // SAFETY: the caller's contract.
    guard::catch(|| match region::read(&unsafe { name(region) }?) {
        Err(error) if error.kind() != ErrorKind::Invalid => Err(failure(error)),
        _ => Ok(()),
    })
}

/// Ends the calling thread's innermost open region of this name. `PAPI_EINVAL` if there is none, which
/// leaves all other regions as they are.
#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn PAPI_hl_region_end(region: *const c_char) -> c_int {
    guard::catch(
        #[inline(always)]
        || {
            // SAFETY: the caller's contract.
            let name = unsafe { name(region) }?;
            region::record_in_place(&name, Moment::End).map_err(failure)
        },
    )
}

/// Frees the calling thread's counters for other event sets, until its next region begins.
/// `PAPI_ENOEVNT` if no region has started them.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_hl_stop() -> c_int {
    guard::call(|| region::stop().map_err(|error| Failure::from(error).with_code(PAPI_ENOEVNT)))
}

/// Gives what the calling thread's ended calls of a region add up to so far. `column` is an event that
/// regions count (`#1` is the first), `real_time_nsec`, `cycles`, or `region_count` for the number of calls.
/// A top-down share is in percent. `PAPI_EINVAL` if no such call has ended, `PAPI_ENOEVNT` if the event is not
/// counted, and `PAPI_ECLOST` if it lacks a value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn papirus_hl_total(
    region: *const c_char,
    column: *const c_char,
    value: *mut f64,
) -> c_int {
    guard::call(|| {
        // SAFETY: the caller's contract.
        let (name, column, value) =
            unsafe { (name(region)?, guard::text(column)?, guard::variable(value)?) };
        *value = region::totals::of_thread(&name, &column)?;
        Ok(())
    })
}

/// Gives what every region's ended calls add up to so far, over all threads, as JSON that the caller
/// must `free`. It is `null` until regions are used. `PAPI_ENOTRUN` once the report is complete.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn papirus_hl_totals(json: *mut *mut c_char) -> c_int {
    guard::call(|| {
        // SAFETY: the caller's contract.
        let json = unsafe { guard::variable(json) }?;
        let text = region::totals::of_process()?;
        // SAFETY: the length is the text's.
        *json = unsafe { libc::strndup(text.as_ptr().cast(), text.len()) };
        if json.is_null() { Err(Failure::new(PAPI_ENOMEM, "no memory is left")) } else { Ok(()) }
    })
}

/// Forgets the calling thread's ended calls of a region, as after a warm-up. `PAPI_EISRUN` if it is open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn papirus_hl_reset(region: *const c_char) -> c_int {
    // SAFETY: the caller's contract.
    guard::call(|| Ok(region::reset(&unsafe { name(region) }?)?))
}

/// Saves all threads' totals in the report now. Regions go on, and a later report replaces this one.
#[unsafe(no_mangle)]
pub extern "C" fn papirus_hl_save() -> c_int {
    guard::catch(|| Ok(region::save().map(drop)?))
}

/// Writes the complete report now rather than at exit, as before `exec` or `_exit`. Later regions are
/// refused.
#[unsafe(no_mangle)]
pub extern "C" fn papirus_hl_finish() -> c_int {
    guard::catch(|| Ok(region::finish().map(drop)?))
}
