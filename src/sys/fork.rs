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

/// Counts a fork. The child's handler calls it before all else.
pub fn begin_generation() {
    FORKS.fetch_add(1, Relaxed);
}

/// Calls `register` in the first call only. Unlike Rust's `Once`, this survives a fork in the middle.
pub fn register_once(register: extern "C" fn()) {
    static mut ONCE: libc::pthread_once_t = libc::PTHREAD_ONCE_INIT;
    // SAFETY: only pthread_once ever touches `ONCE`.
    unsafe { libc::pthread_once(&raw mut ONCE, register) };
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
