//! Overflows of software-defined events. libsde announces each change of a counter that it has
//! created, through the two hooks here. A timer looks at the other kinds.

use std::ffi::{c_int, c_longlong};
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use super::timer_ns;
use crate::capi::consts::*;
use crate::capi::set::Sampling;
use crate::capi::status::{Outcome, need};
use crate::capi::{guard, handles};
use crate::component::sde::interface::Hooks;
use crate::component::sde::{self, Libsde};
use crate::sampling::thread_list::find_on_this_thread;
use crate::sampling::{Due, Watch};

const HOOKS: Hooks =
    Hooks { changed: papi_sde_check_overflow_status, needs_timer: papi_sde_set_timer_for_overflow };

/// Tells libsde of a new watch, if that is of one of its events.
pub fn prepare(watch: &mut Watch) -> Outcome {
    watch.sde_id = sde::id_of(watch.event)?;
    let Some(id) = watch.sde_id else { return Ok(()) };
    let text = "libsde does not tell where in the code a created counter changes; use \
                PAPI_overflow, whose handler can look at its own stack";
    need(sde::watch(id, HOOKS)? || watch.histogram.is_none(), PAPI_ENOSUPP, text)
}

/// At each start, since an event may have been published since it was last looked at.
pub fn begin_periods(sampling: &Sampling) {
    for watch in &sampling.watches {
        let Some(id) = watch.sde_id else { continue };
        let is_announced = sde::watch(id, HOOKS) != Ok(true);
        watch.is_announced.store(is_announced, Relaxed);
        watch.begin_at(is_announced.then(|| sde::count_of(id)).flatten());
    }
}

/// Calls the handler of each set of this thread for which the change has passed a threshold.
#[unsafe(no_mangle)]
pub extern "C" fn papi_sde_check_overflow_status(id: u32, count: c_longlong) {
    let next = || {
        find_on_this_thread(|handle| {
            let set = handles::share_unless_held(handle)?;
            Some((handle, set.sampling.as_ref()?.take_change(&set.events, id, count)?))
        })
    };
    while let Some(Some((handle, Due { handler, vector, .. }))) =
        guard::catch_for_value(|| Ok(next()))
    {
        let mut context = MaybeUninit::zeroed();
        // SAFETY: getcontext fills the local, and the caller gave us the handler for this purpose.
        let call_handler = || unsafe {
            libc::getcontext(context.as_mut_ptr());
            handler(handle, HOOKS.changed as *mut _, vector, context.as_mut_ptr().cast());
        };
        // PAPI's libsde holds its lock around this hook.
        Libsde::find().and_then(|libsde| libsde.entering(call_handler));
    }
}

/// Starts the timer of each running set of this thread that watches an event which has only now been
/// published, and whose changes libsde cannot see.
#[unsafe(no_mangle)]
pub extern "C" fn papi_sde_set_timer_for_overflow() -> c_int {
    guard::catch(|| {
        find_on_this_thread(|handle| {
            let set = handles::share_unless_held(handle).filter(|set| set.events.is_running())?;
            let sampling = set.sampling.as_ref()?;
            for watch in sampling.watches.iter().filter(|watch| watch.is_announced.load(Relaxed)) {
                if watch.sde_id.is_some_and(|id| sde::watch(id, HOOKS) == Ok(true)) {
                    watch.begin_at(Some(0));
                    watch.is_announced.store(false, Relaxed);
                    sampling.start_timer(timer_ns());
                }
            }
            None::<()>
        });
        Ok(())
    })
}
