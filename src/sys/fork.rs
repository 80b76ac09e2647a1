//! What glibc offers around `fork` and `pthread_cancel`.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
    safe fn _IO_list_lock();
    safe fn _IO_list_unlock();
}

static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between the first process and this one. State stamped with another
/// generation belongs to an ancestor.
#[inline]
pub fn generation() -> u32 {
    FORKS.load(Relaxed)
}

/// What runs at each `fork`, on the forking thread.
pub trait Handlers {
    fn before();
    fn in_parent();
    fn in_child();
}

/// Registers the library's one set of handlers, and starts counting generations. Only the first
/// call has an effect.
pub fn watch<H: Handlers>() {
    extern "C" fn before<H: Handlers>() {
        H::before();
    }
    extern "C" fn in_parent<H: Handlers>() {
        H::in_parent();
    }
    extern "C" fn in_child<H: Handlers>() {
        FORKS.fetch_add(1, Relaxed);
        H::in_child();
    }
    extern "C" fn register<H: Handlers>() {
        // A child that was forked just as this returned comes here again, and has the handlers.
        if generation() == 0 {
            // SAFETY: the handlers are functions of this library, which is never unloaded.
            unsafe {
                libc::pthread_atfork(Some(before::<H>), Some(in_parent::<H>), Some(in_child::<H>))
            };
        }
    }
    // Unlike Rust's `Once`, glibc's survives a fork in the middle.
    static mut ONCE: libc::pthread_once_t = libc::PTHREAD_ONCE_INIT;
    // SAFETY: only pthread_once ever touches `ONCE`.
    unsafe { libc::pthread_once(&raw mut ONCE, register::<H>) };
}

/// Takes glibc's recursive lock on its list of streams. `fork` holds that lock while it copies the
/// process, and takes it only after every `pthread_atfork` handler has run.
pub fn hold_off_copying() {
    _IO_list_lock();
}

/// Undoes [`hold_off_copying`], on the same thread.
pub fn allow_copying() {
    _IO_list_unlock();
}

/// Puts off the calling thread's cancellation until it is dropped.
pub struct NoCancellation(c_int);

impl NoCancellation {
    pub fn new() -> Self {
        const PTHREAD_CANCEL_DISABLE: c_int = 1;
        let mut before = 0;
        // SAFETY: the pointer is to a live local.
        unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut before) };
        Self(before)
    }
}

impl Drop for NoCancellation {
    fn drop(&mut self) {
        // SAFETY: the state came from the same function, and the pointer is to a live field.
        unsafe { pthread_setcancelstate(self.0, &mut self.0) };
    }
}
