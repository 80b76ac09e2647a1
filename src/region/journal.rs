//! The calls that a report lists one by one, packed tightly and evaluated only when it is written.

use std::borrow::Cow;
use std::collections::TryReserveError;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Moment {
    Read,
    End,
}

/// The time and counts from the beginning of a call to a read or to its end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lap<'a> {
    pub cycles: u64,
    pub nsec: u64,
    /// The difference of two snapshots. It means nothing without an evaluator.
    pub interval: Cow<'a, [u64]>,
    /// The same since counting began. Empty unless an event is instant.
    pub so_far: Cow<'a, [u64]>,
}

/// A read or the end of one call.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry<L> {
    /// The thread numbers its regions as they begin.
    pub id: u64,
    pub parent: Option<u64>,
    /// The place of the sum that the call is a part of.
    pub sum: u32,
    pub moment: Moment,
    pub lap: L,
}

#[derive(Debug, Default)]
pub struct Journal {
    /// Zeros follow the entries. Their pages are mapped, so appending causes no page fault.
    bytes: Vec<u8>,
    used: usize,
}

impl Journal {
    /// False if there is no room.
    pub fn append(&mut self, entry: &Entry<&Lap>) -> bool {
        let written = postcard::to_slice(entry, &mut self.bytes[self.used..]);
        written.map(|written| self.used += written.len()).is_ok()
    }

    pub fn grow(&mut self) -> Result<(), TryReserveError> {
        let step = self.bytes.len().clamp(256, 64 << 10);
        self.bytes.try_reserve(step)?;
        self.bytes.resize(self.bytes.len() + step, 0);
        Ok(())
    }

    pub fn clear(&mut self) {
        self.used = 0;
    }

    /// Leaves out the entries of some sums. The calls inside theirs are then inside none.
    pub fn forget(&mut self, is_gone: impl Fn(u32) -> bool) {
        let entries = self.entries().map(|(_, entry)| entry);
        let (gone, kept): (Vec<_>, Vec<_>) = entries.partition(|entry| is_gone(entry.sum));
        let gone: FxHashSet<_> = gone.iter().map(|entry| entry.id).collect();
        self.clear();
        for Entry { id, parent, sum, moment, lap } in kept {
            // No entry grows, so each has room.
            let parent = parent.filter(|id| !gone.contains(id));
            self.append(&Entry { id, parent, sum, moment, lap: &lap });
        }
    }

    /// The entry at `offset`, and the offset of the next.
    pub fn entry(&self, offset: usize) -> Option<(Entry<Lap<'static>>, usize)> {
        let (entry, rest) = postcard::take_from_bytes(&self.bytes[offset..self.used]).ok()?;
        Some((entry, self.used - rest.len()))
    }

    /// Each entry with its offset, in the order of recording.
    pub fn entries(&self) -> impl Iterator<Item = (usize, Entry<Lap<'static>>)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let (entry, after) = self.entry(next)?;
            Some((std::mem::replace(&mut next, after), entry))
        })
    }
}
