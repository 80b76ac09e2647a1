//! Which thread this is, and what the kernel knows of it.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

/// A number other than 0 that no other living thread has: the thread pointer, which unlike
/// `pthread_self` costs no call.
#[inline]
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

/// That of the thread that saves regions, or 0.
pub(super) static HELPER_ID: AtomicI32 = AtomicI32::new(0);

/// The library's own thread, whose work is not the program's. In a forked child it may still be the
/// parent's, which is none of the child's threads.
pub fn helper() -> Option<c_int> {
    Some(HELPER_ID.load(Relaxed)).filter(|&id| id != 0)
}

/// The CPU that the calling thread is on.
pub fn cpu() -> Option<u32> {
    // SAFETY: sched_getcpu has no preconditions.
    unsafe { libc::sched_getcpu() }.try_into().ok()
}

/// How often the calling thread has been switched out, willingly or not, and its nanoseconds in user
/// mode and in the kernel.
pub fn usage() -> Option<[u64; 3]> {
    // SAFETY: all zeros is a valid `rusage`, and the pointer is to a live local.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_THREAD, &mut usage) == 0).then_some(usage)?
    };
    let ns = |time: libc::timeval| (time.tv_sec * 1_000_000 + time.tv_usec) as u64 * 1000;
    Some([(usage.ru_nvcsw + usage.ru_nivcsw) as u64, ns(usage.ru_utime), ns(usage.ru_stime)])
}

/// Lets other threads run: by yielding at first, then for a millisecond at a time. Safe in a signal
/// handler, and no cancellation point.
#[cold]
pub fn pause(attempt: u32) {
    if attempt < 100 {
        return std::thread::yield_now();
    }
    let time = libc::timespec { tv_sec: 0, tv_nsec: 1_000_000 };
    // SAFETY: the first pointer is to a live local, and the second may be null.
    unsafe { libc::syscall(libc::SYS_nanosleep, &raw const time, 0usize) };
}
