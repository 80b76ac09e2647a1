//! The calls that a report lists one by one, packed tightly and evaluated only when it is written.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::ledger::Sum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Moment {
    Read,
    End,
}

/// A read or the end of one call.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry<Lap = Vec<u64>> {
    /// The thread numbers its regions as they begin.
    pub id: u64,
    pub parent: Option<u64>,
    pub sum: Sum,
    pub moment: Moment,
    pub lap: Lap,
}

#[derive(Debug, Default)]
pub struct Journal {
    /// Zeros follow the entries. Their pages are mapped, so appending causes no page fault.
    bytes: Vec<u8>,
    used: usize,
}

impl Journal {
    /// False if there is no room.
    pub fn append(&mut self, entry: &Entry<impl Serialize>) -> bool {
        let written = postcard::to_slice(entry, &mut self.bytes[self.used..]);
        written.map(|written| self.used += written.len()).is_ok()
    }

    /// False if memory has run out.
    pub fn grow(&mut self) -> bool {
        let step = self.bytes.len().clamp(256, 64 << 10);
        self.bytes.try_reserve(step).map(|()| self.bytes.resize(self.bytes.len() + step, 0)).is_ok()
    }

    /// Leaves out the calls of a name. The calls inside them are then inside none.
    pub fn forget(&mut self, name: u32) {
        let entries = self.entries().map(|(_, entry)| entry);
        let (gone, kept): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.sum.name == name);
        let gone: FxHashSet<_> = gone.iter().map(|entry| entry.id).collect();
        self.used = 0;
        for entry in kept {
            // No entry grows, so each has room.
            self.append(&Entry { parent: entry.parent.filter(|id| !gone.contains(id)), ..entry });
        }
    }

    /// The entry at `offset`, and the offset of the next.
    pub fn entry(&self, offset: usize) -> Option<(Entry, usize)> {
        let (entry, rest) = postcard::take_from_bytes(&self.bytes[offset..self.used]).ok()?;
        Some((entry, self.used - rest.len()))
    }

    /// Each entry with its offset, in the order of recording.
    pub fn entries(&self) -> impl Iterator<Item = (usize, Entry)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let (entry, after) = self.entry(next)?;
            Some((std::mem::replace(&mut next, after), entry))
        })
    }
}
