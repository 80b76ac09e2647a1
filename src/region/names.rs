//! The names of regions, numbered in the order of their first use. Programs that number their steps
//! have very many, so all are kept in one string.

use std::hash::BuildHasher;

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
    pub fn text(&self, number: u32) -> &str {
        let at = number as usize;
        &self.text[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<u32> {
        self.numbers.find(FxBuildHasher.hash_one(name), |&known| self.text(known) == name).copied()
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
