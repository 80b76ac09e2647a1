//! Loops that drive the arithmetic units or the memory system as hard as they go. They are in
//! assembly, so that no compiler or build profile changes what they do.

#![allow(unsafe_code)]

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod native;

use std::num::NonZeroU64;

use papirus::tables::{Precision, Width};

/// Room for the longest vector that any CPU has.
type Vector = [u8; 256];
type Sums = [Vector; 24];

/// Rounds of independent floating-point instructions on registers.
pub struct Arithmetic {
    pub precision: Precision,
    pub width: Width,
    /// The instructions of each kind in a round.
    fmas: u64,
    additions: u64,
    products: u64,
    is_detected: fn() -> bool,
    /// Takes a vector of ones, and leaves its accumulators in the sums.
    code: unsafe fn(NonZeroU64, &Vector, &mut Sums),
}

/// Those that this CPU can run.
pub fn arithmetic() -> impl Iterator<Item = &'static Arithmetic> {
    native::ARITHMETIC.iter().filter(|kernel| (kernel.is_detected)())
}

impl Arithmetic {
    pub fn is_fused(&self) -> bool {
        self.fmas > 0
    }

    fn lanes(&self) -> u64 {
        let element = if self.precision == Precision::Double { 64 } else { 32 };
        match self.width {
            Width::Bits128 => 128 / element,
            Width::Bits256 => 256 / element,
            Width::Bits512 => 512 / element,
            Width::Scalable => u64::from(papirus::machine::sve_bits()) / element,
            _ => 1,
        }
    }

    /// A function that does so many rounds and gives the accumulators, and the operations of each call.
    pub fn prepare(&self, rounds: NonZeroU64) -> (impl FnMut() -> Box<Sums>, u64) {
        assert!((self.is_detected)());
        let ones: Vector = match self.precision {
            Precision::Double => bytemuck::cast([1f64; 32]),
            _ => bytemuck::cast([1f32; 64]),
        };
        let code = self.code;
        let run = move || {
            let mut sums = Box::new([[0; 256]; 24]);
            // SAFETY: the CPU has the instructions.
            unsafe { code(rounds, &ones, &mut sums) };
            sums
        };
        (run, rounds.get() * self.lanes() * (2 * self.fmas + self.additions + self.products))
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(4096))]
pub struct Page([u8; 4096]);

/// Memory that the calling thread has touched, and so is near to it. Huge pages keep the TLB out of
/// the figures, and put a working set evenly into the sets of a cache.
pub struct Pages {
    all: Vec<Page>,
    first: usize,
}

impl Pages {
    pub fn new(count: usize) -> Option<Self> {
        const HUGE: usize = 2 << 20;
        let mut all = Vec::<Page>::new();
        all.try_reserve_exact(count + HUGE / size_of::<Page>()).ok()?;
        let first = all.as_ptr().align_offset(HUGE);
        let start = all.as_mut_ptr().wrapping_add(first);
        // SAFETY: the range is the vector's own, and the advice changes no content. It may be refused.
        unsafe { libc::madvise(start.cast(), count * size_of::<Page>(), libc::MADV_HUGEPAGE) };
        all.resize(first + count, Page([0x5a; 4096]));
        Some(Self { all, first })
    }

    pub fn all(&mut self) -> &mut [Page] {
        &mut self.all[self.first..]
    }
}

/// What a loop does with two arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Loads the first, and then the second.
    Load,
    /// Loads both side by side.
    LoadTwo,
    /// Loads both, and stores each back.
    Update,
    /// Loads both, and stores the second into the first.
    Axpy,
    /// Loads the second, and stores it into the first past the caches.
    Stream,
}

impl Pattern {
    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "loads",
            Self::LoadTwo => "loads from two arrays",
            Self::Update => "an update in place",
            Self::Axpy => "two loads to a store",
            Self::Stream => "a copy with streaming stores",
        }
    }

    /// How often an array's length is moved. No store needs a read that is not counted here.
    fn transfers(self) -> u64 {
        match self {
            Self::Load | Self::LoadTwo | Self::Stream => 2,
            Self::Axpy => 3,
            Self::Update => 4,
        }
    }
}

/// Passes of vector loads and stores.
pub struct Traffic {
    pub pattern: Pattern,
    is_detected: fn() -> bool,
    /// Takes two arrays of one or more pages, their length in bytes, and the passes.
    code: unsafe fn(*mut Page, *mut Page, usize, NonZeroU64),
}

/// Those that suit this CPU.
pub fn traffic() -> impl Iterator<Item = &'static Traffic> {
    native::TRAFFIC.iter().copied().flatten().filter(|kernel| (kernel.is_detected)())
}

impl Traffic {
    /// Takes the halves of `pages` for its arrays, and gives the bytes that it moved.
    pub fn run(&self, pages: &mut [Page], passes: NonZeroU64) -> u64 {
        let (half, start) = (pages.len() / 2, pages.as_mut_ptr());
        assert!(half > 0 && (self.is_detected)());
        let bytes = half * size_of::<Page>();
        let length = if self.pattern == Pattern::Load { 2 * bytes } else { bytes };
        // SAFETY: the CPU has the instructions. `Load` uses only the first array, which then spans both halves.
        unsafe { (self.code)(start, start.add(half), length, passes) };
        bytes as u64 * passes.get() * self.pattern.transfers()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every FMA adds one to each lane, and so does every addition of a kernel that has no FMA.
    #[test]
    fn arithmetic_does_its_rounds_on_all_its_lanes() {
        assert!(arithmetic().count() >= 4);
        for kernel in arithmetic() {
            let sums = kernel.prepare(NonZeroU64::new(100).unwrap()).0();
            let bytes = sums.as_flattened();
            let total: f64 = match kernel.precision {
                Precision::Double => {
                    bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).sum()
                }
                _ => {
                    bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes).sum::<f32>().into()
                }
            };
            let adding = if kernel.is_fused() { kernel.fmas } else { kernel.additions };
            assert_eq!(total, (100 * adding * kernel.lanes()) as f64, "{:?}", kernel.width);
        }
    }

    #[test]
    fn traffic_covers_its_arrays_and_nothing_else() {
        assert!(traffic().count() >= 5);
        for kernel in traffic() {
            let mut pages = [0, 1, 2, 3, 4, 5].map(|fill| Page([fill; 4096]));
            kernel.run(&mut pages[1..5], NonZeroU64::new(3).unwrap());
            let copies = [Pattern::Axpy, Pattern::Stream].contains(&kernel.pattern);
            let expected = if copies { [0, 3, 4, 3, 4, 5] } else { [0, 1, 2, 3, 4, 5] };
            assert!(
                pages.map(|page| page.0) == expected.map(|fill| [fill; 4096]),
                "{:?}",
                kernel.pattern
            );
        }
    }
}
