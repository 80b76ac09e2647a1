//! The calls that a report lists one by one, packed tightly and evaluated only when it is written.
//!
//! An entry is a row of numbers in LEB128. Serialising libraries copy each number through a buffer,
//! which would be a quarter of a region's cost.

use rustc_hash::FxHashSet;

use super::ledger::Sum;

/// The bit of a byte that says that its number goes on.
const MORE: u8 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Read,
    End,
}

/// A read or the end of one call.
#[derive(Debug, PartialEq)]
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
    pub fn append(&mut self, entry: &Entry<impl AsRef<[u64]>>) -> bool {
        let (Entry { id, parent, sum, moment, .. }, lap) = (entry, entry.lap.as_ref());
        let (parent, length) = (parent.map_or(0, |id| id + 1), lap.len() as u64);
        let head = [*id, parent, sum.name.into(), sum.table.into(), *moment as u64, length];
        let mut room = self.bytes[self.used..].iter_mut();
        let mut put = |&(mut number): &u64| {
            while number >= MORE.into() {
                *room.next()? = number as u8 | MORE;
                number >>= 7;
            }
            room.next().map(|byte| *byte = number as u8)
        };
        if head.iter().chain(lap).try_for_each(&mut put).is_none() {
            return false;
        }
        let left = room.len();
        self.used = self.bytes.len() - left;
        true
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
        let mut rest = &self.bytes[offset..self.used];
        let mut take = || {
            let bytes = rest.split_off(..=rest.iter().position(|&byte| byte < MORE)?)?;
            Some(bytes.iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & !MORE)))
        };
        let (id, parent) = (take()?, take()?.checked_sub(1));
        let sum = Sum { name: take()? as u32, table: take()? as u32 };
        let moment = if take()? == Moment::End as u64 { Moment::End } else { Moment::Read };
        let lap = (0..take()?).map(|_| take().unwrap_or_default()).collect();
        Some((Entry { id, parent, sum, moment, lap }, self.used - rest.len()))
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

#[test]
fn an_entry_comes_back_whole_or_is_refused() {
    let lap = vec![0, 127, 128, 16_383, 16_384, 1 << 63, u64::MAX];
    let sum = Sum { name: u32::MAX, table: 1 };
    let entry = |id: u64| {
        let moment = if id.is_multiple_of(3) { Moment::Read } else { Moment::End };
        Entry { id, parent: id.checked_sub(1), sum, moment, lap: lap.clone() }
    };
    let mut journal = Journal::default();
    for id in 0..200 {
        while !journal.append(&entry(id)) {
            assert!(journal.grow());
        }
    }
    assert!(journal.entries().map(|(_, found)| found).eq((0..200).map(entry)));
}
