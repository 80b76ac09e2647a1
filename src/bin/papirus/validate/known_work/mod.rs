//! Work whose counts are known, for `papirus validate`. It is written in assembly, so that no
//! compiler changes the counts.

#![allow(unsafe_code)]

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;
#[cfg(test)]
mod tests;
mod traffic;

use std::num::NonZeroU64;
use std::{io, ptr};

pub use arch::{ARITHMETIC, branches, instructions};
pub use traffic::{LINE_BYTES, Uncached};

use papirus::tables::{Precision, Width};

/// The instructions in one round of [`instructions`].
pub const INSTRUCTIONS_PER_ROUND: u64 = 10;
/// The branches that jump in one round of [`branches`]. All of its branches are conditional.
pub const TAKEN_PER_ROUND: u64 = 3;
/// The branches that fall through in one round of [`branches`].
pub const NOT_TAKEN_PER_ROUND: u64 = 2;

/// A round of arithmetic has one instruction for each of these registers.
const ACCUMULATORS: usize = 8;
/// The longest vector that SVE allows.
const VECTOR_BYTES: usize = 256;

type Vector = [u16; VECTOR_BYTES / 2];
type Sums = [Vector; ACCUMULATORS];

/// A loop of floating-point instructions of one kind, with all operands in registers.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    /// The operands' format.
    pub precision: Precision,
    /// The instructions' width.
    pub width: Width,
    /// Whether they are fused multiply-adds rather than additions.
    pub fused: bool,
    /// The extension of the instruction set that they belong to.
    pub needs: &'static str,
    is_detected: fn() -> bool,
    /// Adds one to each lane of each sum in every round. The CPU must have the extension.
    code: unsafe fn(NonZeroU64, ones: &Vector, &mut Sums),
}

impl Arithmetic {
    /// Whether this CPU can execute it.
    pub fn can_run(&self) -> bool {
        (self.is_detected)()
    }

    /// The operations in one round: one for each lane of each instruction, two if fused.
    pub fn operations_per_round(&self) -> u64 {
        let bits = match self.width {
            Width::Bits128 => 128,
            Width::Bits256 => 256,
            Width::Bits512 => 512,
            Width::Scalable => papirus::machine::sve_bits(),
            _ => self.lane_bits(),
        };
        ACCUMULATORS as u64 * u64::from(bits / self.lane_bits()) * (1 + u64::from(self.fused))
    }

    /// Runs it.
    ///
    /// # Panics
    /// Unless it [can run](Self::can_run).
    pub fn run(&self, rounds: NonZeroU64) {
        self.add_up(rounds, &mut [[0; VECTOR_BYTES / 2]; ACCUMULATORS]);
    }

    fn add_up(&self, rounds: NonZeroU64, sums: &mut Sums) {
        assert!(self.can_run(), "this CPU lacks {}", self.needs);
        let ones = match self.precision {
            Precision::Double => &const { repeated([0, 0, 0, 0x3ff0]) },
            Precision::Single => &const { repeated([0, 0x3f80, 0, 0x3f80]) },
            _ => &const { repeated([0x3c00; 4]) },
        };
        // SAFETY: the CPU has the extension.
        unsafe { (self.code)(rounds, ones, sums) }
    }

    fn lane_bits(&self) -> u32 {
        match self.precision {
            Precision::Double => 64,
            Precision::Single => 32,
            _ => 16,
        }
    }
}

const fn repeated(pattern: [u16; 4]) -> Vector {
    let (mut vector, mut at) = ([0; VECTOR_BYTES / 2], 0);
    while at < vector.len() {
        vector[at] = pattern[at % 4];
        at += 1;
    }
    vector
}

/// Square matrices of doubles to multiply in the textbook order, which walks down columns.
#[derive(Debug)]
pub struct Matrices {
    order: usize,
    stride: usize,
    left: Vec<f64>,
    right: Vec<f64>,
    product: Vec<f64>,
}

impl Matrices {
    /// Matrices of `order` rows and columns, whose rows begin at least `stride` elements apart.
    pub fn new(order: usize, stride: usize) -> Self {
        let stride = stride.max(order);
        let filled = |value| vec![value; order * stride];
        Self { order, stride, left: filled(2.0), right: filled(3.0), product: filled(1.0) }
    }

    /// Does order³ scalar multiplications and as many additions.
    pub fn multiply(&mut self) {
        for row in 0..self.order {
            let start = row * self.stride;
            for column in 0..self.order {
                let (across, down) = (self.left[start..].as_ptr(), self.right[column..].as_ptr());
                // SAFETY: the row and the column each have `order` elements, which is not 0 here.
                let sum = unsafe { arch::dot(across, down, self.stride * 8, self.order) };
                self.product[start + column] = sum;
            }
        }
    }
}

/// Pages that nothing has touched yet.
#[derive(Debug)]
pub struct FreshPages {
    start: *mut u8,
    pages: usize,
    page_size: usize,
}

impl FreshPages {
    /// Maps them. There must be at least one.
    pub fn new(pages: usize) -> io::Result<Self> {
        // SAFETY: the mapping is new, and the advice concerns it alone.
        unsafe {
            let page_size = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let length = pages.saturating_mul(page_size);
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let start = libc::mmap(ptr::null_mut(), length, access, kind, -1, 0);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            // This fails only on a kernel that has no huge pages to give.
            libc::madvise(start, length, libc::MADV_NOHUGEPAGE);
            Ok(Self { start: start.cast(), pages, page_size })
        }
    }

    /// Writes to each page, which faults the first time.
    pub fn touch(&mut self) {
        for page in 0..self.pages {
            // SAFETY: the byte lies in the mapping.
            unsafe { self.start.add(page * self.page_size).write_volatile(1) };
        }
    }
}

impl Drop for FreshPages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.start.cast(), self.pages * self.page_size) };
    }
}

/// Keeps the calling thread on `cpus`, so that it runs on one kind of core.
pub fn stay_on(cpus: &[u32]) -> io::Result<()> {
    let mut mask = vec![0u64; cpus.iter().max().map_or(0, |&last| last as usize / 64) + 1];
    cpus.iter().for_each(|&cpu| mask[cpu as usize / 64] |= 1 << (cpu % 64));
    // SAFETY: the kernel reads the mask, of which it is given the size.
    match unsafe { libc::sched_setaffinity(0, size_of_val(&*mask), mask.as_ptr().cast()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
