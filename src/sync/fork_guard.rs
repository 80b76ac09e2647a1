//! Stretches of code that `fork` and `pthread_cancel` must not cut in two.
//!
//! Whoever takes a lock, fills a `OnceLock` or does file I/O holds a [`ForkGuard`]. A `fork` waits
//! until other threads have dropped theirs, so the child never inherits a lock that nobody will open.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use super::fork_gate::{Admission, Gate};
pub use crate::sys::fork::generation;
use crate::sys::fork::{self, NoCancellation};

static GATE: Gate = Gate(AtomicU32::new(0));
static CHILDS_FIRST_ACT: OnceLock<fn()> = OnceLock::new();

thread_local! {
    /// How this thread passed the gate, while it is inside.
    static ADMISSION: Cell<Option<Admission>> = const { Cell::new(None) };
    /// This thread has closed the gate. The host's fork handlers may call the library meanwhile.
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
}

/// Holds off other threads' `fork`, and this thread's cancellation, until dropped. Guards nest.
pub struct ForkGuard {
    /// `None` for a guard inside another.
    outermost: Option<NoCancellation>,
    on_this_thread: PhantomData<*const ()>,
}

/// Not for signal handlers or the counting calls.
#[must_use]
pub fn enter() -> ForkGuard {
    let outermost = (ADMISSION.get().is_none() && !IS_FORKING.get()).then(|| {
        let no_cancellation = NoCancellation::new();
        fork::register_once(watch_forks);
        pass_gate();
        no_cancellation
    });
    ForkGuard { outermost, on_this_thread: PhantomData }
}

impl Drop for ForkGuard {
    fn drop(&mut self) {
        if self.outermost.is_some() {
            leave_gate();
        }
    }
}

fn pass_gate() {
    ADMISSION.set(Some(GATE.enter()));
}

/// Returns whether the thread was inside.
fn leave_gate() -> bool {
    ADMISSION.take().map(|admission| GATE.leave(admission)).is_some()
}

/// Runs a slow call while other threads may fork. Its cancellation stays put off.
///
/// The caller must hold none of our locks and be filling no `Lazy` or `OnceLock`: a child that is
/// forked meanwhile would wait for them forever.
pub fn outside<T>(slow_call: impl FnOnce() -> T) -> T {
    struct ComesBack;
    impl Drop for ComesBack {
        fn drop(&mut self) {
            pass_gate();
        }
    }
    let _comes_back = (!IS_FORKING.get() && leave_gate()).then(|| ComesBack);
    slow_call()
}

/// Has `act` run in each forked child. There is room for one function. `pthread_atfork` would not do
/// under a guard: it can wait for a fork that waits for the guard, or miss that fork.
pub fn in_each_child(act: fn()) {
    let _no_fork = enter();
    CHILDS_FIRST_ACT.get_or_init(|| act);
}

extern "C" fn watch_forks() {
    // A child that was forked just as this returned comes here again, and has the handlers.
    if generation() == 0 {
        // SAFETY: the handlers are functions of this library, which is never unloaded.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    }
}

extern "C" fn before_fork() {
    GATE.close(ADMISSION.get().is_some());
    IS_FORKING.set(true);
}

extern "C" fn in_parent() {
    IS_FORKING.set(false);
    GATE.open(ADMISSION.get().is_some());
}

extern "C" fn in_child() {
    fork::begin_generation();
    IS_FORKING.set(false);
    GATE.open_in_child(ADMISSION.get().is_some());
    if let Some(act) = CHILDS_FIRST_ACT.get() {
        let _no_fork = enter();
        act();
    }
}

#[test]
fn another_thread_may_fork_during_a_slow_call_outside() {
    let _no_fork = enter();
    // Inside the guard, the other thread would never get past `before_fork`.
    outside(|| std::thread::spawn(|| (before_fork(), in_parent())).join().unwrap());
    assert!(ADMISSION.get().is_some());
}
