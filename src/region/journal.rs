//! One thread's measurements, packed as variable-length integers and evaluated only for the report.

use std::borrow::Cow;
use std::collections::TryReserveError;
use std::sync::Arc;

use crate::Evaluator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Read,
    End,
}

/// From the beginning of one call of a region to a read or to its end.
#[derive(Debug, PartialEq)]
pub struct Entry<'a> {
    /// The thread numbers its regions as they begin.
    pub id: u64,
    pub parent: Option<u64>,
    /// A place in [`Journal::names`].
    pub name: u32,
    pub moment: Moment,
    pub cycles: u64,
    pub nsec: u64,
    /// A place in [`Journal::evaluators`]; `None` if only the times are known.
    pub evaluator: Option<u32>,
    /// The difference of two snapshots.
    pub interval: Cow<'a, [u64]>,
    /// The same since counting began. Empty unless an event is instant.
    pub so_far: Cow<'a, [u64]>,
}

/// The most bytes that a word takes.
const WIDEST: usize = 10;

impl Entry<'_> {
    /// All but the two lists. Each `Option` is one more than its value, or 0.
    #[inline(always)]
    fn head(&self) -> [u64; 9] {
        [
            self.id,
            self.parent.map_or(0, |id| id + 1),
            self.name.into(),
            (self.moment == Moment::End).into(),
            self.cycles,
            self.nsec,
            self.evaluator.map_or(0, |place| u64::from(place) + 1),
            self.interval.len() as u64,
            self.so_far.len() as u64,
        ]
    }
}

/// Writes `words` at `at` as LEB128, and returns where they end. serde would double a region's own
/// instructions.
#[inline(always)]
fn pack(words: &[u64], bytes: &mut [u8], mut at: usize) -> usize {
    for mut word in words.iter().copied() {
        while word >= 0x80 {
            bytes[at] = word as u8 | 0x80;
            (word, at) = (word >> 7, at + 1);
        }
        bytes[at] = word as u8;
        at += 1;
    }
    at
}

#[inline(always)]
fn unpack(bytes: &[u8], at: &mut usize) -> u64 {
    let (mut word, mut shift) = (0, 0);
    loop {
        let byte = bytes[*at];
        word |= u64::from(byte & 0x7f) << shift;
        (*at, shift) = (*at + 1, shift + 7);
        if byte < 0x80 {
            return word;
        }
    }
}

#[derive(Debug, Default)]
pub struct Journal {
    pub names: Vec<Arc<str>>,
    pub evaluators: Vec<Evaluator>,
    /// While this is set, entries are written but not kept.
    pub is_rehearsal: bool,
    /// Zeros follow the entries. Their pages are mapped, so appending causes no page fault.
    bytes: Vec<u8>,
    used: usize,
}

impl Journal {
    /// False if there is no room.
    #[inline(always)]
    pub fn append(&mut self, entry: &Entry) -> bool {
        let lists = [&entry.head()[..], &entry.interval, &entry.so_far];
        let words: usize = lists.iter().map(|list| list.len()).sum();
        if self.bytes.len() - self.used < words * WIDEST {
            return false;
        }
        let end = lists.iter().fold(self.used, |at, list| pack(list, &mut self.bytes, at));
        if !self.is_rehearsal {
            self.used = end;
        }
        true
    }

    pub fn grow(&mut self) -> Result<(), TryReserveError> {
        let step = self.bytes.len().clamp(256, 64 << 10);
        self.bytes.try_reserve(step)?;
        self.bytes.resize(self.bytes.len() + step, 0);
        Ok(())
    }

    /// The place of `evaluator`, which is added unless it is the latest.
    pub fn adopt(&mut self, evaluator: Evaluator) -> u32 {
        if self.evaluators.last() != Some(&evaluator) {
            self.evaluators.push(evaluator);
        }
        self.evaluators.len() as u32 - 1
    }

    /// The entry at `offset`, and the offset of the next.
    pub fn entry(&self, offset: usize) -> Option<(Entry<'static>, usize)> {
        if offset == self.used {
            return None;
        }
        let mut at = offset;
        let mut word = || unpack(&self.bytes, &mut at);
        let [id, parent, name, is_end, cycles, nsec, evaluator, interval, so_far] =
            std::array::from_fn(|_| word());
        let entry = Entry {
            id,
            parent: parent.checked_sub(1),
            name: name as u32,
            moment: if is_end == 0 { Moment::Read } else { Moment::End },
            cycles,
            nsec,
            evaluator: evaluator.checked_sub(1).map(|place| place as u32),
            interval: (0..interval).map(|_| word()).collect(),
            so_far: (0..so_far).map(|_| word()).collect(),
        };
        Some((entry, at))
    }

    /// Each entry with its offset, in the order of recording.
    pub fn entries(&self) -> impl Iterator<Item = (usize, Entry<'static>)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let (entry, after) = self.entry(next)?;
            Some((std::mem::replace(&mut next, after), entry))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_every_width_come_back() {
        let edges: Vec<_> = (0..64).flat_map(|bit| [1 << bit, u64::MAX >> bit]).collect();
        let entry = |at: usize| Entry {
            id: edges[at],
            parent: (at as u64).checked_sub(1),
            name: edges[at] as u32,
            moment: [Moment::Read, Moment::End][at % 2],
            cycles: !edges[at],
            nsec: at as u64,
            evaluator: (at as u32).checked_sub(2),
            interval: edges[..at].into(),
            so_far: edges[at..].into(),
        };
        let mut journal = Journal::default();
        for at in 0..edges.len() {
            while !journal.append(&entry(at)) {
                journal.grow().unwrap();
            }
        }
        assert!(journal.entries().map(|found| found.1).eq((0..edges.len()).map(entry)));
    }
}
