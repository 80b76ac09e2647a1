//! A map that only grows, and is read without a lock or an allocation.

#[cfg(not(loom))]
use std::sync::OnceLock;

#[cfg(loom)]
use crate::stand_ins::OnceLock;

/// A hash trie: each node spends two more bits of the hash on choosing a child.
pub struct Trie<T>(OnceLock<Box<Node<T>>>);

struct Node<T> {
    hash: u64,
    value: T,
    children: [Trie<T>; 4],
}

impl<T> Trie<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The first value stored under `hash` that `is_wanted`.
    pub fn find(&self, hash: u64, is_wanted: impl Fn(&T) -> bool) -> Option<&T> {
        let (mut node, mut path) = (self.0.get()?, hash);
        while node.hash != hash || !is_wanted(&node.value) {
            node = node.children[path as usize % 4].0.get()?;
            path = path.rotate_right(2);
        }
        Some(&node.value)
    }

    /// Stores `value`, whether or not an equal one is there.
    pub fn insert(&self, hash: u64, value: T) -> &T {
        let mut new = Box::new(Node { hash, value, children: [const { Self::new() }; 4] });
        let (mut place, mut path) = (self, hash);
        while let Err(refused) = place.0.set(new) {
            new = refused;
            place = &place.0.wait().children[path as usize % 4];
            path = path.rotate_right(2);
        }
        &place.0.wait().value
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn racing_writers_lose_nothing_even_when_hashes_collide() {
        let trie = Trie::new();
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let trie = &trie;
                scope.spawn(move || (0..500).for_each(|n| _ = trie.insert(n / 2, (thread, n))));
            }
        });
        for value in (0..4).flat_map(|thread| (0..500).map(move |n| (thread, n))) {
            assert_eq!(trie.find(value.1 / 2, |found| *found == value), Some(&value));
        }
        assert_eq!(trie.find(250, |_| true), None);
    }
}
