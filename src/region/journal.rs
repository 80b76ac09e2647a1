//! One thread's measurements, packed as variable-length integers and evaluated only for the report.

use std::borrow::Cow;
use std::collections::TryReserveError;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Evaluator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Moment {
    Read,
    End,
}

/// From the beginning of one call of a region to a read or to its end.
#[derive(Debug, Serialize, Deserialize)]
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
    #[inline]
    pub fn append(&mut self, entry: &Entry) -> bool {
        let written = postcard::to_slice(entry, &mut self.bytes[self.used..]);
        written.map(|bytes| self.used += if self.is_rehearsal { 0 } else { bytes.len() }).is_ok()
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
        let (entry, rest) = postcard::take_from_bytes(&self.bytes[offset..self.used]).ok()?;
        Some((entry, self.used - rest.len()))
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
