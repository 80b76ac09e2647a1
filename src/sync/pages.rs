//! State that is replaced whole, so that a signal handler or another thread may use it at any moment.
//!
//! A change writes a spare page and then publishes it in one atomic step. Whoever comes in between
//! sees a whole page, and the interrupted change starts over. Nothing allocates.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

#[cfg(loom)]
use crate::stand_ins::{AtomicU64, SpinMutex, SpinMutexGuard, fence};
#[cfg(not(loom))]
use {
    spin::mutex::{SpinMutex, SpinMutexGuard},
    std::sync::atomic::{AtomicU64, fence},
};

use crate::sys::thread;

/// The current page, and one for each of three calls under way at once.
const PAGES: u64 = 4;

type Scratch = SpinMutex<Box<[u64]>>;

/// `T` must be made of atomics, since a page may be rewritten while a slow reader looks at it.
#[derive(Debug)]
pub struct Pages<T> {
    /// Whoever holds a page's scratch words may write the page.
    pages: [Box<(T, Scratch)>; PAGES as usize],
    /// The current page's number, plus `PAGES` times the number of changes so far.
    current: AtomicU64,
}

/// A page that is not the current one, and words to work in. No other call can have them.
pub struct Spare<'a, T> {
    number: u64,
    page: &'a T,
    pub words: SpinMutexGuard<'a, Box<[u64]>>,
}

impl<T> Pages<T> {
    pub fn new(page: impl Fn() -> T, scratch_words: usize) -> Self {
        // Not zeros, which could be left unmapped until their first use.
        let new = |_| Box::new((page(), Scratch::new(vec![1; scratch_words].into())));
        Self { pages: std::array::from_fn(new), current: AtomicU64::new(0) }
    }

    fn page(&self, version: u64) -> &(T, Scratch) {
        let [first, ..] = &self.pages;
        self.pages.get((version % PAGES) as usize).unwrap_or(first)
    }

    /// The current page, and its version. What is read from it holds only if it [is still](Self::is_still)
    /// the current one afterwards.
    #[inline(always)]
    pub fn current(&self) -> (u64, &T) {
        let version = self.current.load(Acquire);
        (version, &self.page(version).0)
    }

    #[inline(always)]
    pub fn is_still(&self, version: u64) -> bool {
        fence(Acquire);
        self.current.load(Relaxed) == version
    }

    /// What `look` makes of the current page. It is asked again if the page changed meanwhile.
    pub fn inspect<R>(&self, mut look: impl FnMut(&T) -> R) -> R {
        loop {
            let (version, page) = self.current();
            let result = look(page);
            if self.is_still(version) {
                return result;
            }
        }
    }

    /// `None` if other calls have kept all the spare pages for about a second.
    pub fn spare(&self) -> Option<Spare<'_, T>> {
        const PATIENCE: u32 = 800;
        let first = self.current.load(Relaxed) + 1;
        (0..PATIENCE).find_map(|attempt| {
            if attempt >= PAGES as u32 {
                thread::pause(attempt);
            }
            let number = (first + u64::from(attempt)) % PAGES;
            let (page, scratch) = self.page(number);
            let words = scratch.try_lock()?;
            // Only its holder can publish a page, so from here on this cannot change.
            (number != self.current.load(Acquire) % PAGES).then_some(Spare { number, page, words })
        })
    }

    /// Has `change` write the next page from the current one, and publishes it unless that fails. It
    /// is asked again if the page changed meanwhile. A spare page can be published only once.
    pub fn replace<R, E>(
        &self,
        spare: &mut Spare<'_, T>,
        mut change: impl FnMut(&T, &T, &mut [u64]) -> Result<R, E>,
    ) -> Result<R, E> {
        // A reader who sees what is written below must also see that the page is no longer current.
        fence(Release);
        loop {
            let (version, page) = self.current();
            let result = change(page, spare.page, &mut spare.words);
            let next = (version / PAGES + 1) * PAGES + spare.number;
            let wanted = if result.is_ok() { next } else { version };
            if self.current.compare_exchange(version, wanted, AcqRel, Acquire).is_ok() {
                return result;
            }
        }
    }
}
