//! Signal actions and masks: the program must neither replace nor block the model's own handlers.

use std::ffi::c_int;

use libc::{sighandler_t, sigset_t};

use crate::model::{Model, model};
use crate::real::{self, next};
use crate::{thread, traps};

type Action = libc::sigaction;

fn keeper_of(signal: c_int) -> Option<&'static Model> {
    let model = model()?;
    ((1..32).contains(&signal) && traps::kept() & real::signal_bit(signal) != 0).then_some(model)
}

fn without_kept(mut set: sigset_t) -> sigset_t {
    *real::bits_of(&mut set) &= !traps::kept();
    set
}

fn pointer_to<T>(value: &Option<T>) -> *const T {
    value.as_ref().map_or(std::ptr::null(), std::ptr::from_ref)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: both pointers are null or point to actions.
    unsafe {
        let new = new.as_ref().copied();
        let Some(model) = keeper_of(signal) else {
            let new = new.map(|action| Action { sa_mask: without_kept(action.sa_mask), ..action });
            return next!(sigaction: fn(c_int, *const Action, *mut Action) -> c_int)(
                signal,
                pointer_to(&new),
                old,
            );
        };
        let before = thread::visit(model, |kernel, _| {
            let stored = traps::program_action(kernel, signal);
            std::mem::replace(stored, new.unwrap_or(*stored))
        });
        if !old.is_null() {
            old.write(before);
        }
    }
    0
}

macro_rules! handler_setters {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(signal: c_int, handler: sighandler_t) -> sighandler_t {
            let Some(model) = keeper_of(signal) else {
                // SAFETY: the arguments are the program's.
                return unsafe { next!($name: fn(c_int, sighandler_t) -> sighandler_t)(signal, handler) };
            };
            thread::visit(model, |kernel, _| {
                std::mem::replace(&mut traps::program_action(kernel, signal).sa_sigaction, handler)
            })
        }
    )*};
}

handler_setters!(signal, __sysv_signal);

macro_rules! mask_setters {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
            // SAFETY: both pointers are null or point to signal sets.
            unsafe {
                let new = new.as_ref().copied().map(without_kept);
                next!($name: fn(c_int, *const sigset_t, *mut sigset_t) -> c_int)(how, pointer_to(&new), old)
            }
        }
    )*};
}

mask_setters!(sigprocmask, pthread_sigmask);
