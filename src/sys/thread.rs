//! Which thread this is, and what the kernel knows of it.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::time::Duration;

use super::per_thread::{EndsWithThread, PerThread};
use super::section;

/// One thread of one process. Unlike a `pthread_t` or a thread id, it is never reused.
#[derive(Debug)]
pub struct Identity {
    /// Its [`handle`], or 0 once the thread has ended.
    handle: AtomicUsize,
    generation: u32,
    /// The kernel's thread id.
    pub id: c_int,
    /// How many running sets hold hardware counters on this thread.
    pub hardware_sets: AtomicU32,
}

impl EndsWithThread for Identity {
    fn thread_ended(&self) {
        self.handle.store(0, Ordering::Relaxed);
    }
}

impl Identity {
    /// The calling thread's.
    pub fn current() -> Arc<Self> {
        static CURRENT: PerThread<Identity> = PerThread::new();
        CURRENT.get().filter(|known| known.is_current()).unwrap_or_else(|| {
            // Entering a section is what makes forks visible.
            let _section = section::enter();
            let new = Arc::new(Self {
                handle: AtomicUsize::new(0),
                generation: section::generation(),
                id: id(),
                hardware_sets: AtomicU32::new(0),
            });
            // If the thread's end cannot be seen, the identity never passes for current, and each
            // start opens its counters again: slow, but right.
            if CURRENT.set(Arc::clone(&new)) {
                new.handle.store(handle(), Ordering::Relaxed);
            }
            new
        })
    }

    /// Whether this is the calling thread. Safe in a signal handler.
    #[inline(always)]
    pub fn is_current(&self) -> bool {
        self.has_this_handle() && self.is_in_this_process()
    }

    /// Also true in a child that this thread forked.
    #[inline(always)]
    pub(super) fn has_this_handle(&self) -> bool {
        self.handle.load(Ordering::Relaxed) == handle()
    }

    /// False for an identity that a forked child took over from its parent.
    #[inline(always)]
    pub fn is_in_this_process(&self) -> bool {
        self.generation == section::generation()
    }
}

/// A number other than 0 that no other living thread has: the thread pointer, which unlike
/// `pthread_self` costs no call.
#[inline(always)]
pub fn handle() -> usize {
    let pointer;
    // SAFETY: each ABI keeps the thread pointer there, and pthread_self has no preconditions.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, nomem, preserves_flags));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        (pointer = libc::pthread_self() as usize);
    }
    pointer
}

/// The kernel's id for the calling thread.
pub fn id() -> c_int {
    // SAFETY: gettid has no preconditions. Its wrapper is newer than glibc 2.28.
    unsafe { libc::syscall(libc::SYS_gettid) as c_int }
}

/// The CPU that the calling thread is on.
pub fn cpu() -> Option<u32> {
    // SAFETY: sched_getcpu has no preconditions.
    unsafe { libc::sched_getcpu() }.try_into().ok()
}

/// How often the calling thread has been switched out, willingly or not.
pub fn context_switches() -> Option<u64> {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the pointer is to a whole `rusage`.
    let status = unsafe { libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr()) };
    // SAFETY: all zeros is a valid `rusage`.
    let usage = unsafe { usage.assume_init() };
    (status == 0).then_some((usage.ru_nvcsw + usage.ru_nivcsw) as u64)
}

/// Lets other threads run: by yielding at first, then for a millisecond at a time. Safe in a signal
/// handler, and no cancellation point.
#[cold]
pub fn pause(attempt: u32) {
    if attempt < 100 {
        return std::thread::yield_now();
    }
    let time = libc::timespec { tv_sec: 0, tv_nsec: Duration::from_millis(1).as_nanos() as _ };
    // SAFETY: the first pointer is to a live local, and the second may be null.
    unsafe { libc::syscall(libc::SYS_nanosleep, &raw const time, 0usize) };
}
