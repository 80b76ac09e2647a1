//! Reading a hardware counter without a system call, by the protocol of its mapped page.

use std::ptr::{self, NonNull};
use std::sync::atomic::{Ordering, compiler_fence};
use std::{io, iter};

use perf_event_open_sys::bindings::perf_event_mmap_page;

use super::perf_event::{Descriptor, Unread};
use super::{fork, page_size};

const CAN_READ_DIRECTLY: u64 = 1 << 2;

/// The page in which the kernel says where an event is counting, and what to add to the register.
#[derive(Debug)]
pub struct UserPage {
    page: NonNull<perf_event_mmap_page>,
    generation: u32,
    bytes: usize,
}

// SAFETY: the mapping is read-only, and belongs to the process rather than to a thread.
unsafe impl Send for UserPage {}
// SAFETY: as above.
unsafe impl Sync for UserPage {}

impl UserPage {
    /// `None` if the kernel refuses, as it does past the limit on locked memory.
    pub fn map(event: &Descriptor) -> Option<Self> {
        Self::map_bytes(event, page_size())
    }

    /// As [`Self::map`], with the smallest ring buffer. The kernel writes over its oldest records.
    pub fn map_with_ring(event: &Descriptor) -> Option<Self> {
        // Older kernels map the page at its first use, which must not count as the caller's fault.
        Self::map_bytes(event, 2 * page_size()).inspect(|page| _ = page.updates())
    }

    fn map_bytes(event: &Descriptor, bytes: usize) -> Option<Self> {
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let map = || unsafe {
            let (read, shared) = (libc::PROT_READ, libc::MAP_SHARED);
            libc::mmap(ptr::null_mut(), bytes, read, shared, event.number(), 0)
        };
        let is_interrupted = || io::Error::last_os_error().kind() == io::ErrorKind::Interrupted;
        let page =
            iter::repeat_with(map).find(|&page| page != libc::MAP_FAILED || !is_interrupted())?;
        let page = NonNull::new(page).filter(|_| page != libc::MAP_FAILED)?.cast();
        Some(Self { page, generation: fork::generation(), bytes })
    }

    /// A number that changes each time that the kernel writes the page; 0 in a forked child.
    pub fn updates(&self) -> u32 {
        // SAFETY: the page stays mapped while `self` lives, in the process that mapped it.
        let lock = || unsafe { (&raw const (*self.page.as_ptr()).lock).read_volatile() };
        if self.generation == fork::generation() { lock() } else { 0 }
    }

    /// Writes for each of `pages` the total that `read()` would give, less its baseline. It is `Failed` if
    /// one is lacking or says to use `read()`. They must have been mapped together, and only the thread
    /// that they count may ask.
    #[inline(always)]
    pub fn count_all(
        pages: &[Self],
        baselines: impl Iterator<Item = u64>,
        counts: &mut [u64],
    ) -> Result<(), Unread> {
        let pages = pages.get(..counts.len()).ok_or(Unread::Failed)?;
        pages.first().filter(|page| page.generation == fork::generation()).ok_or(Unread::Failed)?;
        for ((count, page), baseline) in counts.iter_mut().zip(pages).zip(baselines) {
            *count = page.count()?.saturating_sub(baseline);
        }
        Ok(())
    }

    #[inline(always)]
    fn count(&self) -> Result<u64, Unread> {
        let page = self.page.as_ptr();
        // SAFETY: the page stays mapped while `self` lives. The kernel changes it only between this
        // thread's instructions, and lets the thread read the register that the page names.
        unsafe {
            let lock = (&raw const (*page).lock).read_volatile();
            compiler_fence(Ordering::SeqCst);
            let index = (&raw const (*page).index).read_volatile();
            let allowed = (&raw const (*page).__bindgen_anon_1.capabilities).read_volatile();
            if index == 0 || allowed & CAN_READ_DIRECTLY == 0 {
                return Err(Unread::Failed);
            }
            let register = read_register(index - 1).ok_or(Unread::Failed)? as i64;
            let unused = u32::from((&raw const (*page).pmc_width).read_volatile()).wrapping_neg();
            let signed = register.wrapping_shl(unused).wrapping_shr(unused);
            let count = (&raw const (*page).offset).read_volatile().wrapping_add(signed);
            compiler_fence(Ordering::SeqCst);
            if (&raw const (*page).lock).read_volatile() != lock {
                return Err(Unread::Busy);
            }
            // The offset is 2^width too low if the kernel wrote it just after a `read()`.
            count.try_into().map_err(|_| Unread::Failed)
        }
    }
}

impl Drop for UserPage {
    fn drop(&mut self) {
        // A forked child does not get the page, and may have something else at its address.
        if self.generation == fork::generation() {
            // SAFETY: this is the mapping made in `map`, and nothing refers to it any more.
            unsafe { libc::munmap(self.page.as_ptr().cast(), self.bytes) };
        }
    }
}

/// # Safety
/// The kernel must have given this thread access to counter `number`.
#[cfg(target_arch = "x86_64")]
unsafe fn read_register(number: u32) -> Option<u64> {
    let (low, high): (u64, u64);
    // SAFETY: the caller's promise; the instruction touches no memory.
    unsafe {
        std::arch::asm!("rdpmc", in("ecx") number, out("rax") low, out("rdx") high,
            options(nostack, preserves_flags));
    }
    Some(high << 32 | low)
}

/// # Safety
/// The kernel must have given this thread access to counter `number`.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
unsafe fn read_register(number: u32) -> Option<u64> {
    macro_rules! read {
        ($register:expr) => {{
            let value: u64;
            // SAFETY: the caller's promise; the instruction touches no memory.
            unsafe {
                std::arch::asm!(concat!("mrs {}, ", $register), out(reg) value,
                    options(nostack, preserves_flags));
            }
            Some(value)
        }};
    }
    macro_rules! select {
        ($($n:literal)*) => {
            match number {
                $($n => read!(concat!("pmevcntr", $n, "_el0")),)*
                31 => read!("pmccntr_el0"),
                _ => None,
            }
        };
    }
    select!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30)
}

/// # Safety
/// None needed: other architectures always use `read()`.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
unsafe fn read_register(_: u32) -> Option<u64> {
    None
}
