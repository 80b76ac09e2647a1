//! Sections against the handlers that `fork` runs.

use std::cell::Cell;
use std::sync::Arc;

use loom::thread::{LocalKey, spawn};

use crate::explore;

real!(fork_guard);

/// The short cuts that the standard `LocalKey` has for a `Cell`.
struct Local(&'static LocalKey<Cell<u32>>);

impl Local {
    fn get(&self) -> u32 {
        self.0.with(Cell::get)
    }

    fn set(&self, value: u32) {
        self.replace(value);
    }

    fn replace(&self, value: u32) -> u32 {
        self.0.with(|cell| cell.replace(value))
    }
}

/// What a section changes and a fork copies. Loom fails if the two are not ordered.
struct Memory(loom::cell::Cell<u32>);

// SAFETY: that sections order its uses is what the test shows.
unsafe impl Sync for Memory {}

fn fork_beside_a_section(forks_inside_one: bool) {
    drop(fork_guard::enter());
    let memory = Arc::new(Memory(loom::cell::Cell::new(0)));
    let theirs = Arc::clone(&memory);
    let other = spawn(move || {
        let _outer = fork_guard::enter();
        theirs.0.set(1);
        drop(fork_guard::enter());
        theirs.0.set(2);
    });
    let _own = forks_inside_one.then(fork_guard::enter);
    fork_guard::before_fork();
    assert_ne!(memory.0.get(), 1);
    fork_guard::in_parent();
    other.join().unwrap();
}

#[test]
fn a_fork_never_sees_half_of_a_section() {
    explore(3, || fork_beside_a_section(false));
    explore(3, || fork_beside_a_section(true));
}
