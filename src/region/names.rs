//! The names of regions, numbered in the order of their first use. Programs that number their steps
//! have very many, so all are kept in one string.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Debug, Default)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
    numbers: HashTable<u32>,
}

impl Names {
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    fn range(&self, number: u32) -> Option<Range<usize>> {
        let at = number as usize;
        Some(self.ends.get(at.wrapping_sub(1)).map_or(0, |&end| end)..*self.ends.get(at)?)
    }

    pub fn text(&self, number: u32) -> &str {
        &self.text[self.range(number).unwrap_or_default()]
    }

    #[inline]
    fn is(&self, number: u32, name: &str) -> bool {
        self.range(number).is_some_and(|range| self.text.as_bytes()[range] == *name.as_bytes())
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.numbers.find(FxBuildHasher.hash_one(name), |&known| self.is(known, name)).copied()
    }

    /// As [`Self::find`], and quicker if the `guess` is right.
    #[inline]
    pub fn find_likely(&self, name: &str, guess: u32) -> Option<u32> {
        if self.is(guess, name) { Some(guess) } else { self.find(name) }
    }

    /// The number of `name`, which is added if it is new.
    pub fn add(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| {
            let (number, mut numbers) = (self.count() as u32, std::mem::take(&mut self.numbers));
            self.text.push_str(name);
            self.ends.push(self.text.len());
            let hash = |&number: &u32| FxBuildHasher.hash_one(self.text(number));
            numbers.insert_unique(hash(&number), number, hash);
            self.numbers = numbers;
            number
        })
    }
}
