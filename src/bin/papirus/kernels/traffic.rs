//! Loops that load and store as fast as the memory system lets them.

use std::num::NonZeroU64;

#[derive(Clone, Copy)]
#[repr(C, align(4096))]
pub struct Page(pub(super) [u8; 4096]);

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
    pub(super) can_run: fn() -> bool,
    /// Takes two arrays of one or more pages, their length in bytes, and the passes.
    pub(super) code: unsafe fn(*mut Page, *mut Page, usize, NonZeroU64),
}

impl Traffic {
    /// Takes the halves of `pages` for its arrays, and gives the bytes that it moved.
    pub fn run(&self, pages: &mut [Page], passes: NonZeroU64) -> u64 {
        let (half, start) = (pages.len() / 2, pages.as_mut_ptr());
        assert!(half > 0 && (self.can_run)());
        let bytes = half * size_of::<Page>();
        let length = if self.pattern == Pattern::Load { 2 * bytes } else { bytes };
        // SAFETY: the CPU has the instructions. `Load` uses only the first array, which then spans both halves.
        unsafe { (self.code)(start, start.add(half), length, passes) };
        bytes as u64 * passes.get() * self.pattern.transfers()
    }
}
