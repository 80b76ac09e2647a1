//! The baselines of a set. The kernel's counts are never reset: a reset moves the baselines, so it
//! costs one read, loses nothing, and is right for children that have exited.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::StaticResult;
use crate::counting::Layout;
use crate::counting::turns::History;

/// What a call does with the counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    Read,
    ReadAndReset,
    Reset,
}

/// All that a set remembers between two calls.
#[derive(Debug)]
pub struct Ledger {
    /// Each word at the last reset.
    marks: Box<[AtomicU64]>,
    /// Empty unless the layout has a history.
    history: Box<[History]>,
}

impl Ledger {
    pub fn new(layout: &Layout) -> Self {
        let remembered = if layout.has_history() { layout.room() } else { 0 };
        Self {
            marks: (0..layout.words()).map(|_| AtomicU64::new(0)).collect(),
            history: (0..remembered).map(|_| History::default()).collect(),
        }
    }

    pub fn marks(&self) -> impl Iterator<Item = u64> + Clone {
        self.marks.iter().map(|mark| mark.load(Relaxed))
    }

    /// Turns the kernel's `words` into scaled counts since the reset, and writes the ledger that
    /// follows from `call` to `next`. Only a read of a layout with no history needs none. Returns
    /// whether a group was starved of turns.
    pub fn enter(
        &self,
        call: Call,
        layout: &Layout,
        words: &mut [u64],
        next: Option<&Self>,
    ) -> StaticResult<bool> {
        let marks = self.marks();
        if let Some(next) = next {
            for ((next, old), &word) in next.marks.iter().zip(marks.clone()).zip(&*words) {
                next.store(if call == Call::Read { old } else { word }, Relaxed);
            }
        }
        let next_history = next.map_or(&[][..], |next| &next.history);
        let mut is_starved = false;
        if call != Call::Reset {
            layout.since_reset(words, marks);
            is_starved = layout.finish(words, &self.history, next_history)?;
        }
        if call != Call::Read {
            #[cfg(not(planted = "reset_keeps_history"))]
            next_history.iter().for_each(History::clear);
        }
        Ok(is_starved)
    }
}
