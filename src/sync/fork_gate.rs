//! Keeps threads out of the library while another copies the process.
//!
//! The host's own fork handlers may run after ours has closed the gate, and wait for a lock whose
//! holder is about to call us. So a thread that finds the gate closed for long goes in late, under
//! the lock that glibc takes last, which holds off the copying itself.

#[cfg(loom)]
use loom::sync::atomic::AtomicU32;
#[cfg(not(loom))]
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::sys::{fork, thread};

/// A thread is forking.
const CLOSED: u32 = 1 << 31;
/// All who were inside have left, so none of them can need glibc's lock.
const ADMITS_LATE: u32 = 1 << 30;

/// How often to let others run before going in late. Most forks are over by then.
const PATIENCE: u32 = if cfg!(loom) { 1 } else { 100 };

/// How many threads are inside, with the two flags on top. It starts at 0.
pub struct Gate(pub AtomicU32);

/// How a thread came in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Open,
    Late,
}

impl Gate {
    pub fn enter(&self) -> Admission {
        let mut attempt = 0;
        while !self.enter_if(CLOSED, 0) {
            if attempt == PATIENCE && self.0.load(Relaxed) & ADMITS_LATE != 0 {
                fork::hold_off_copying();
                if self.enter_if(ADMITS_LATE, ADMITS_LATE) {
                    return Admission::Late;
                }
                fork::allow_copying();
            }
            thread::pause(attempt);
            if attempt != PATIENCE {
                attempt += 1;
            }
        }
        Admission::Open
    }

    fn enter_if(&self, flag: u32, value: u32) -> bool {
        let count = |state| (state & flag == value).then_some(state + 1);
        self.0.fetch_update(Acquire, Relaxed, count).is_ok()
    }

    pub fn leave(&self, admission: Admission) {
        self.0.fetch_sub(1, Release);
        if admission == Admission::Late {
            fork::allow_copying();
        }
    }

    /// Waits until all other threads have left. `is_inside` says whether the caller has entered.
    pub fn close(&self, is_inside: bool) {
        wait_until(|| self.0.fetch_or(CLOSED, Acquire) & CLOSED == 0);
        self.wait_for_others(is_inside);
        // A latecomer could wait for a lock of the caller's, which waits to copy the process.
        if !is_inside {
            self.0.fetch_or(ADMITS_LATE, Release);
        }
    }

    /// Undoes [`Self::close`] in the parent.
    pub fn open(&self, is_inside: bool) {
        self.0.fetch_and(!ADMITS_LATE, Relaxed);
        self.wait_for_others(is_inside);
        self.0.fetch_and(!CLOSED, Release);
    }

    /// Undoes [`Self::close`] in the child, which has no other threads.
    pub fn open_in_child(&self, is_inside: bool) {
        self.0.store(is_inside.into(), Release);
    }

    fn wait_for_others(&self, is_inside: bool) {
        wait_until(|| self.0.load(Acquire) == CLOSED | u32::from(is_inside));
    }
}

fn wait_until(is_done: impl Fn() -> bool) {
    (0..u32::MAX).take_while(|_| !is_done()).for_each(thread::pause);
}
