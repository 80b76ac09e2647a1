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
    pub marks: Box<[AtomicU64]>,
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

    /// Turns the kernel's `words` into scaled counts since the reset, and writes the ledger that
    /// follows from `call` to `next`. Only a read of a layout with no history needs none. Returns
    /// whether a group was starved of turns.
    #[inline]
    pub fn enter(
        &self,
        call: Call,
        layout: &Layout,
        words: &mut [u64],
        next: Option<&Self>,
    ) -> StaticResult<bool> {
        if let Some(next) = next {
            next.follow(self, call, words);
        }
        if call == Call::Reset {
            return Ok(false);
        }
        if layout.is_plain() {
            let pairs = words.iter_mut().zip(&self.marks);
            pairs.for_each(|(word, mark)| *word = word.saturating_sub(mark.load(Relaxed)));
            return Ok(false);
        }
        self.scale(call, layout, words, next)
    }

    #[inline(never)]
    fn scale(
        &self,
        call: Call,
        layout: &Layout,
        words: &mut [u64],
        next: Option<&Self>,
    ) -> StaticResult<bool> {
        layout.since_reset(words, &self.marks);
        let next_history = next.map_or(&[][..], |next| &next.history);
        let is_starved = layout.finish(words, &self.history, next_history)?;
        if call == Call::ReadAndReset {
            #[cfg(not(planted = "reset_keeps_history"))]
            next_history.iter().for_each(History::clear);
        }
        Ok(is_starved)
    }

    /// Takes the marks that follow from `call`: those of `old`, or the kernel's `words`.
    fn follow(&self, old: &Self, call: Call, words: &[u64]) {
        if call == Call::Read {
            let pairs = self.marks.iter().zip(&old.marks);
            pairs.for_each(|(mark, old)| mark.store(old.load(Relaxed), Relaxed));
        } else {
            self.marks.iter().zip(words).for_each(|(mark, &word)| mark.store(word, Relaxed));
        }
        if call == Call::Reset {
            self.history.iter().for_each(History::clear);
        }
    }
}
