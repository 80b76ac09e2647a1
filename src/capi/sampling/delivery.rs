//! From a signal to the set that it concerns, and on to the caller's handler.

use std::ffi::c_int;

use crate::capi::consts::*;
use crate::capi::handles;
use crate::capi::status::{Failure, Outcome};
use crate::sync::handle_table::Slots;
use crate::sys::interrupts::{Interrupted, Receiver, Sender};

/// For each descriptor that has signalled overflows, the handle of the last set to have it.
static ROUTES: Slots<c_int> = Slots::new();

pub fn route(descriptor: c_int, handle: c_int) -> Outcome {
    ROUTES.fill(descriptor as usize, handle).map_err(|_| {
        Failure::new(PAPI_ECOUNT, "too many descriptors are open to sample; close some")
    })
}

/// # Safety
/// As for [`Slots::forget_users`].
pub unsafe fn forget_users() {
    // SAFETY: the caller's promise.
    unsafe { ROUTES.forget_users() };
}

pub struct Overflows;

impl Receiver for Overflows {
    fn receive(sender: Sender, Interrupted { address, context }: Interrupted) -> bool {
        let handle = match sender {
            Sender::Timer(handle) => handle,
            Sender::Descriptor(number) => match ROUTES.share(number as u32 as usize) {
                Ok(handle) => *handle,
                Err(_) => return false,
            },
        };
        // The set is let go before the handler runs, so that the handler can do anything with it.
        let due = handles::share_unless_held(handle)
            .filter(|set| set.events.is_running())
            .and_then(|set| {
                let sampling = set.sampling.as_ref()?;
                let vector = sampling.take_sample(&set.events, sender, address.addr());
                Some((sampling.handler.filter(|_| vector != 0)?, vector))
            });
        if let Some((handler, vector)) = due {
            // SAFETY: the caller gave us this function for this purpose.
            unsafe { handler(handle, address, vector, context) };
        }
        true
    }
}
