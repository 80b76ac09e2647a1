//! Timers that send the overflow signal.

use std::ffi::c_int;
use std::{io, mem, ptr};

use super::{checked, fork, signal, thread};

/// In the upper half of our timers' values, to tell them from the host's.
const TIMER_MARK: u64 = 0x5041_5049;

/// The tag in the value that a timer's signal carries, if the timer is a [`CpuTimer`].
pub fn tag_in(value: u64) -> Option<c_int> {
    (value >> 32 == TIMER_MARK).then_some(value as c_int)
}

/// Signals the thread that made it, by that thread's CPU time. It leaves the host's `setitimer` alone.
///
/// Its calls go through `syscall`, since before glibc 2.34 their wrappers are in another library.
#[derive(Debug)]
pub struct CpuTimer {
    id: c_int,
    generation: u32,
}

impl CpuTimer {
    pub fn new(tag: c_int) -> io::Result<Self> {
        // SAFETY: all zeros is a valid `sigevent`.
        let mut event: libc::sigevent = unsafe { mem::zeroed() };
        let value = TIMER_MARK << 32 | u64::from(tag as u32);
        event.sigev_value.sival_ptr = ptr::without_provenance_mut(value as usize);
        event.sigev_signo = signal::usual();
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_notify_thread_id = thread::id();
        let (clock, mut id) = (libc::CLOCK_THREAD_CPUTIME_ID, 0);
        // SAFETY: both pointers are to live locals.
        checked(unsafe { libc::syscall(libc::SYS_timer_create, clock, &event, &raw mut id) })?;
        Ok(Self { id, generation: fork::generation() })
    }

    /// Signals every `interval_ns` from now on; never if that is 0.
    pub fn set(&self, interval_ns: u32) {
        let (seconds, rest) = (interval_ns / 1_000_000_000, interval_ns % 1_000_000_000);
        let interval = libc::timespec { tv_sec: seconds.into(), tv_nsec: rest.into() };
        let setting = libc::itimerspec { it_interval: interval, it_value: interval };
        if self.is_ours() {
            // SAFETY: the first pointer is to a live local, and the second may be null.
            unsafe {
                libc::syscall(libc::SYS_timer_settime, self.id, 0, &raw const setting, 0usize)
            };
        }
    }

    /// A forked child has no timers, and may give the id to one of its own.
    fn is_ours(&self) -> bool {
        self.generation == fork::generation()
    }
}

impl Drop for CpuTimer {
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: the call takes no pointers.
            unsafe { libc::syscall(libc::SYS_timer_delete, self.id) };
        }
    }
}
