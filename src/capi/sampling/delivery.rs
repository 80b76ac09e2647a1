//! From a signal to the sets that it concerns, and on to the caller's handler.

use crate::EventSet;
use crate::capi::set::{Handler, Sampling};
use crate::capi::{guard, handles};
use crate::sampling::Due;
use crate::sampling::thread_list::find_on_this_thread;
use crate::sys::signal_handler::{Interrupted, Sender};

type Look = fn(&Sampling, &EventSet, usize) -> Option<Due<Handler>>;

/// Runs in the signal handler. A panic of ours ends at the guards, but the caller's handler runs
/// outside them and with the set let go, so that it can do anything.
pub fn receive(sender: Sender, Interrupted { address, context }: Interrupted) {
    let due_to = |handle, look: Look| {
        let set = handles::share_unless_held(handle)?;
        Some((handle, look(set.sampling.as_ref()?, &set.events, address.addr())?))
    };
    let next = || match sender {
        Sender::Timer(handle) => due_to(handle, Sampling::look_at_counts),
        Sender::Counter => find_on_this_thread(|handle| due_to(handle, Sampling::take_overflows)),
    };
    while let Some(Some((handle, due))) = guard::catch_for_value(|| Ok(next())) {
        let is_running =
            || handles::share_unless_held(handle).is_some_and(|set| set.events.is_running());
        for _ in (0..due.times).take_while(|&call| call == 0 || is_running()) {
            // SAFETY: the caller gave us this function for this purpose.
            unsafe { (due.handler)(handle, address, due.vector, context) };
        }
        if sender != Sender::Counter {
            break;
        }
    }
}
