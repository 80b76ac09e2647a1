//! The real kernel and the real C library, past this library's own interposers.

use std::arch::asm;
use std::ffi::{CStr, c_long};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::kernel::Errno;

/// A system call that leaves `errno` alone and is no cancellation point. Addresses among the
/// arguments are those of live buffers, or come unchanged from the program.
pub fn call<const N: usize>(number: c_long, arguments: [usize; N]) -> Result<usize, Errno> {
    let argument = |index: usize| arguments.get(index).copied().unwrap_or(0);
    let result: isize;
    // SAFETY: this is the x86-64 system call convention; the kernel checks the arguments.
    unsafe {
        asm!("syscall", inlateout("rax") number => result,
            in("rdi") argument(0), in("rsi") argument(1), in("rdx") argument(2),
            in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    if (-4095..0).contains(&result) { Err(-result as Errno) } else { Ok(result as usize) }
}

/// A result in the way of the C library: -1 and `errno` for an error.
pub fn for_c(result: Result<usize, Errno>) -> isize {
    // SAFETY: the C library gives each thread an `errno`.
    result
        .inspect_err(|&errno| unsafe { *libc::__errno_location() = errno })
        .map_or(-1, |value| value as isize)
}

pub fn pid() -> i32 {
    call(libc::SYS_getpid, []).unwrap_or(0) as i32
}

pub fn tid() -> i32 {
    call(libc::SYS_gettid, []).unwrap_or(0) as i32
}

pub fn probe_thread(tid: i32) -> Result<usize, Errno> {
    call(libc::SYS_tkill, [tid as usize, 0])
}

pub fn close(fd: usize) {
    let _ = call(libc::SYS_close, [fd]);
}

/// Writable memory: that of a file, shared, or new and private.
pub fn map(bytes: usize, fd: Option<usize>) -> Result<usize, Errno> {
    let flags =
        if fd.is_some() { libc::MAP_SHARED } else { libc::MAP_PRIVATE | libc::MAP_ANONYMOUS };
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    call(libc::SYS_mmap, [0, bytes, protection as usize, flags as usize, fd.unwrap_or(usize::MAX)])
}

pub const fn signal_bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

/// Returns the mask before.
pub fn set_signal_mask(mask: u64) -> u64 {
    let mut old = 0u64;
    let arguments =
        [libc::SIG_SETMASK as usize, &raw const mask as usize, &raw mut old as usize, 8];
    let _ = call(libc::SYS_rt_sigprocmask, arguments);
    old
}

/// The signals of a set that the kernel knows.
pub fn bits_of(set: &mut libc::sigset_t) -> &mut u64 {
    // SAFETY: a signal set is an array of aligned words, the first of which holds all 64 signals.
    unsafe { &mut *std::ptr::from_mut(set).cast() }
}

pub fn clock_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    let _ = call(libc::SYS_clock_gettime, [clock as usize, &raw mut time as usize]);
    time.tv_sec as u64 * crate::work::SECOND + time.tv_nsec as u64
}

pub fn sigaction(signal: i32, new: Option<&libc::sigaction>) -> libc::sigaction {
    let new = new.map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: all zeros is a valid action, and both pointers are null or to live actions.
    unsafe {
        let mut old = std::mem::zeroed();
        next!(sigaction: fn(i32, *const libc::sigaction, *mut libc::sigaction) -> i32)(
            signal, new, &mut old,
        );
        old
    }
}

/// The address of the definition that this library's own hides.
pub fn next_address(cache: &AtomicUsize, name: &str) -> usize {
    if cache.load(Ordering::Relaxed) == 0 {
        let name =
            CStr::from_bytes_with_nul(name.as_bytes()).expect("a symbol name ends with a null");
        // SAFETY: the name is a C string.
        cache.store(
            unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) } as usize,
            Ordering::Relaxed,
        );
    }
    cache.load(Ordering::Relaxed)
}

/// The C library's function of this name and type. Cancellation may unwind through it.
macro_rules! next {
    ($name:ident: fn($($argument:ty),*) -> $result:ty) => {{
        static ADDRESS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        let address = $crate::real::next_address(&ADDRESS, concat!(stringify!($name), "\0"));
        std::mem::transmute::<usize, unsafe extern "C-unwind" fn($($argument),*) -> $result>(address)
    }};
}
pub(crate) use next;
