//! Clocks. Nothing here allocates, locks or is a cancellation point, so signal handlers may call it.

use std::ffi::CStr;

/// The time on one of the kernel's clocks.
#[inline]
pub fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live local.
    unsafe {
        if clock == libc::CLOCK_THREAD_CPUTIME_ID {
            // The vDSO cannot tell this one, and would only add a detour.
            libc::syscall(libc::SYS_clock_gettime, clock, &raw mut now);
        } else {
            libc::clock_gettime(clock, &mut now);
        }
    }
    (now.tv_sec as u64).wrapping_mul(1_000_000_000).wrapping_add(now.tv_nsec as u64)
}

/// The nanoseconds between two of the kernel's timer ticks.
pub fn tick_length() -> u64 {
    let mut length = libc::timespec { tv_sec: 0, tv_nsec: 10_000_000 };
    // SAFETY: the pointer is to a live local.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut length) };
    length.tv_nsec as u64
}

/// How long the thread of this process with the kernel id `thread` has run; 0 if there is none.
pub fn cpu_time_of_thread(thread: i32) -> u64 {
    // The clock's number is the kernel's MAKE_THREAD_CPUCLOCK(thread, CPUCLOCK_SCHED).
    nanoseconds(!thread << 3 | 6)
}

/// The CPU's constant-rate counter.
#[cfg(target_arch = "x86_64")]
#[inline]
pub fn ticks() -> u64 {
    // SAFETY: every x86-64 CPU has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// The CPU's constant-rate counter.
#[cfg(target_arch = "aarch64")]
#[inline]
pub fn ticks() -> u64 {
    let ticks;
    // SAFETY: Linux lets user code read this register.
    unsafe { std::arch::asm!("isb", "mrs {}, cntvct_el0", out(reg) ticks, options(nostack)) };
    ticks
}

/// How often [`ticks`] advances in a second, if the CPU says.
pub fn ticks_per_second() -> Option<u64> {
    #[cfg(target_arch = "aarch64")]
    {
        let hertz;
        // SAFETY: Linux lets user code read this register.
        unsafe { std::arch::asm!("mrs {}, cntfrq_el0", out(reg) hertz, options(nomem, nostack)) };
        Some(hertz)
    }
    #[cfg(not(target_arch = "aarch64"))]
    None
}

/// As much of the start of a kernel text file as one read puts in `buffer`.
pub fn read_start<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a str> {
    let flags = libc::O_RDONLY | libc::O_CLOEXEC;
    // SAFETY: the path is a C string, the buffer is as long as stated, and the descriptor is ours.
    let length = unsafe {
        let fd = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags);
        if fd < 0 {
            return None;
        }
        let length = libc::syscall(libc::SYS_read, fd, buffer.as_mut_ptr(), buffer.len());
        libc::syscall(libc::SYS_close, fd);
        length
    };
    str::from_utf8(buffer.get(..usize::try_from(length).ok()?)?).ok()
}
