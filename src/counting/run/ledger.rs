//! The baselines of a set. The kernel's counts are never reset: a reset moves the baselines, so it
//! costs one read, loses nothing, and is right for children that have exited.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::StaticResult;
use crate::counting::Layout;
use crate::counting::turns::History;

/// Why the words are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    Start,
    Read,
    ReadAndReset,
    Reset,
    Stop,
}

impl Call {
    /// Whether they are for the caller, rather than to be kept as baselines or as the counts at a stop.
    pub fn delivers(self) -> bool {
        matches!(self, Self::Read | Self::ReadAndReset)
    }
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
        let remembered = if layout.has_history() { layout.room } else { 0 };
        Self {
            marks: (0..layout.words).map(|_| AtomicU64::new(0)).collect(),
            history: (0..remembered).map(|_| History::default()).collect(),
        }
    }

    /// Becomes the ledger that follows `old` after `call`. If that delivers, the kernel's `words` are
    /// turned into scaled counts since the last reset. Returns whether a group was starved of turns.
    #[inline]
    pub fn follow(
        &self,
        old: &Self,
        call: Call,
        layout: &Layout,
        words: &mut [u64],
    ) -> StaticResult<bool> {
        if call == Call::Read {
            let pairs = self.marks.iter().zip(&old.marks);
            pairs.for_each(|(mark, old)| mark.store(old.load(Relaxed), Relaxed));
        } else {
            self.marks.iter().zip(&*words).for_each(|(mark, &word)| mark.store(word, Relaxed));
        }
        let mut is_starved = false;
        if call.delivers() {
            self.history.iter().zip(&old.history).for_each(|(own, old)| own.copy_from(old));
            layout.since_reset(words, &old.marks);
            is_starved = layout.finish(words, &self.history)?;
        }
        if call != Call::Read {
            #[cfg(not(planted = "reset_keeps_history"))]
            self.history.iter().for_each(|own| own.copy_from(&History::default()));
        }
        Ok(is_starved)
    }
}
