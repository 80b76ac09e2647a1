//! Sections of code that `fork` and `pthread_cancel` must not cut in two.
//!
//! Whoever takes a lock, fills a `OnceLock` or does file I/O holds a [`ForkGuard`]. A `fork` waits
//! until other threads have left theirs, so the child never inherits a lock that nobody will open.

use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
}
const PTHREAD_CANCEL_DISABLE: c_int = 1;

/// How many threads are in a section, with `FORKING` on top while one forks.
static INSIDE: AtomicU32 = AtomicU32::new(0);
const FORKING: u32 = 1 << 31;

static FORKS: AtomicU32 = AtomicU32::new(0);
static CHILDS_FIRST_ACT: OnceLock<fn()> = OnceLock::new();

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// Holds off other threads' `fork`, and this thread's cancellation, until dropped. Sections nest.
pub struct ForkGuard {
    cancel_state: c_int,
    on_this_thread: PhantomData<*const ()>,
}

/// Begins a section. Not for signal handlers or the counting calls.
#[must_use]
pub fn enter() -> ForkGuard {
    let mut cancel_state = 0;
    if DEPTH.replace(DEPTH.get() + 1) == 0 {
        // SAFETY: the pointer is to a live local.
        unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel_state) };
        watch_forks();
        while INSIDE.fetch_add(1, Ordering::Acquire) & FORKING != 0 {
            INSIDE.fetch_sub(1, Ordering::Relaxed);
            while INSIDE.load(Ordering::Relaxed) & FORKING != 0 {
                std::thread::yield_now();
            }
        }
    }
    ForkGuard { cancel_state, on_this_thread: PhantomData }
}

impl Drop for ForkGuard {
    fn drop(&mut self) {
        if DEPTH.get() == 1 {
            INSIDE.fetch_sub(1, Ordering::Release);
            // SAFETY: the state came from the same function, and the pointer is to a live field.
            unsafe { pthread_setcancelstate(self.cancel_state, &mut self.cancel_state) };
        }
        DEPTH.set(DEPTH.get() - 1);
    }
}

/// How many forks lie between the first process and this one. State stamped with another
/// generation belongs to an ancestor.
#[inline(always)]
pub fn generation() -> u32 {
    FORKS.load(Ordering::Relaxed)
}

/// Has `act` run in each forked child. There is room for one function. `pthread_atfork` would not do
/// inside a section: it can wait for a fork that waits for the section, or miss that fork.
#[cfg(feature = "capi")]
pub fn in_each_child(act: fn()) {
    if CHILDS_FIRST_ACT.get().is_none() {
        let _no_fork = enter();
        CHILDS_FIRST_ACT.get_or_init(|| act);
    }
}

fn watch_forks() {
    extern "C" fn register() {
        // A child that was forked just as this returned comes here again, and has the handlers.
        if generation() != 0 {
            return;
        }
        // SAFETY: the handlers are functions of this library, which is never unloaded.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    }
    // Unlike Rust's `Once`, glibc's survives a fork in the middle.
    static mut ONCE: libc::pthread_once_t = libc::PTHREAD_ONCE_INIT;
    // SAFETY: only pthread_once ever touches `ONCE`.
    unsafe { libc::pthread_once(&raw mut ONCE, register) };
}

/// The forking thread counts as inside, so that other fork handlers may call the library.
extern "C" fn before_fork() {
    let was_outside = DEPTH.replace(DEPTH.get() + 1) == 0;
    while INSIDE.fetch_or(FORKING, Ordering::Acquire) & FORKING != 0 {
        std::thread::yield_now();
    }
    while INSIDE.load(Ordering::Acquire) & !FORKING > u32::from(!was_outside) {
        std::thread::yield_now();
    }
}

extern "C" fn in_parent() {
    INSIDE.fetch_and(!FORKING, Ordering::Release);
    DEPTH.set(DEPTH.get() - 1);
}

extern "C" fn in_child() {
    FORKS.fetch_add(1, Ordering::Relaxed);
    DEPTH.set(DEPTH.get() - 1);
    INSIDE.store(u32::from(DEPTH.get() > 0), Ordering::Release);
    if let Some(act) = CHILDS_FIRST_ACT.get() {
        let _no_fork = enter();
        act();
    }
}
