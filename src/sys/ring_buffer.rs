//! The memory in which the kernel leaves an event's records.

use std::ffi::c_int;
use std::io;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use perf_event_open_sys::bindings::perf_event_mmap_page;

use super::{fork, page_size};

/// A control page and the data pages after it. Positions count bytes and never wrap.
///
/// A forked child does not get the mapping, and sees a buffer that is empty.
#[derive(Debug)]
pub struct RingBuffer {
    start: *mut libc::c_void,
    size: usize,
    generation: u32,
}

// SAFETY: the mapping belongs to the process rather than to a thread, and is used only atomically.
unsafe impl Send for RingBuffer {}
// SAFETY: as above.
unsafe impl Sync for RingBuffer {}

const HEAD: usize = std::mem::offset_of!(perf_event_mmap_page, data_head);
const TAIL: usize = std::mem::offset_of!(perf_event_mmap_page, data_tail);

impl RingBuffer {
    /// Maps at least `size` bytes for the records of the event with this descriptor.
    pub fn map(descriptor: c_int, size: usize) -> io::Result<Self> {
        let size = size.max(page_size()).next_power_of_two();
        let (access, length) = (libc::PROT_READ | libc::PROT_WRITE, page_size() + size);
        loop {
            // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
            let start = unsafe {
                libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED, descriptor, 0)
            };
            if start != libc::MAP_FAILED {
                return Ok(Self { start, size, generation: fork::generation() });
            }
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
    }

    /// Older kernels map each page at its first use, which must not count as the caller's fault.
    pub fn touch_pages(&self) {
        self.release(self.tail());
        (0..self.size())
            .step_by(page_size())
            .for_each(|at| _ = std::hint::black_box(self.word(at)));
    }

    pub fn size(&self) -> u64 {
        self.size as u64
    }

    /// Where the kernel writes next.
    pub fn head(&self) -> u64 {
        self.cell(HEAD).map_or(0, |head| head.load(Acquire))
    }

    /// Where the first record is that has not been released.
    pub fn tail(&self) -> u64 {
        self.cell(TAIL).map_or(0, |tail| tail.load(Acquire))
    }

    /// Lets the kernel write over all that comes before `position`.
    pub fn release(&self, position: u64) {
        self.cell(TAIL).into_iter().for_each(|tail| tail.store(position, Release));
    }

    /// The eight bytes at `position`, rounded down to a multiple of eight.
    pub fn word(&self, position: u64) -> u64 {
        let offset = position as usize & (self.size - size_of::<u64>());
        self.cell(page_size() + offset).map_or(0, |word| word.load(Relaxed))
    }

    fn cell(&self, offset: usize) -> Option<&AtomicU64> {
        // SAFETY: each caller's offset is aligned and within the mapping, which this process has.
        let cell = || unsafe { AtomicU64::from_ptr(self.start.byte_add(offset).cast()) };
        (self.generation == fork::generation()).then(cell)
    }
}

impl Drop for RingBuffer {
    fn drop(&mut self) {
        if self.generation == fork::generation() {
            // SAFETY: this is the mapping made in `map`, and nothing refers to it any more.
            unsafe { libc::munmap(self.start, page_size() + self.size) };
        }
    }
}
