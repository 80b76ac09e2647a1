//! Values that are worked out once for each key, and kept for the life of the process.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use super::trie::Trie;
use crate::Result;
use crate::sync::fork_guard;

pub struct Memo<Key, T>(Trie<(Key, T)>);

impl<Key: Hash + Eq, T> Memo<Key, T> {
    pub const fn new() -> Self {
        Self(Trie::new())
    }

    /// The value for `key`. A failure of `make` is not kept, and racing threads may each call it.
    pub fn get(&self, key: Key, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let hash = FxBuildHasher.hash_one(&key);
        if let Some((_, value)) = self.0.find(hash, |known| known.0 == key) {
            return Ok(value);
        }
        let (value, _no_fork) = (make()?, fork_guard::enter());
        Ok(&self.0.insert(hash, (key, value)).1)
    }
}
