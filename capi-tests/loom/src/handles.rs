//! The table of event sets.

use std::sync::Arc;

use loom::cell::Cell;
use loom::thread::spawn;

use crate::explore;
use handle_table::HandleTable;

#[allow(dead_code)]
#[path = "../../../src/sync/handle_table.rs"]
mod handle_table;

/// Loom fails if a use of it is not ordered with a change, or with its drop.
struct Value(Cell<u32>);

impl Drop for Value {
    fn drop(&mut self) {
        self.0.set(0);
    }
}

fn table() -> Arc<HandleTable<Value>> {
    Arc::new(HandleTable::new())
}

// SAFETY: that the table orders its uses is what the tests show.
unsafe impl Sync for Value {}

fn race(other: fn(&HandleTable<Value>), own: fn(&HandleTable<Value>)) -> Option<u32> {
    let table = table();
    table.fill(0, Value(Cell::new(1))).unwrap();
    let theirs = Arc::clone(&table);
    let other = spawn(move || other(&theirs));
    own(&table);
    other.join().unwrap();
    table.share(0).ok().map(|value| value.0.get())
}

fn add_one(table: &HandleTable<Value>) {
    let held = table.hold(0).unwrap();
    held.0.set(held.0.get() + 1);
}

fn look(table: &HandleTable<Value>) {
    match table.share(0) {
        Ok(value) => assert!(value.0.get() > 0),
        Err(refused) => assert_eq!(refused, handle_table::Refused::Vacant),
    }
}

#[test]
fn a_value_is_never_changed_or_dropped_while_it_is_shared() {
    explore(3, || assert_eq!(race(look, add_one), Some(2)));
    explore(3, || assert_eq!(race(look, |table| table.hold(0).unwrap().vacate()), None));
}

#[test]
fn changes_take_turns() {
    explore(3, || assert_eq!(race(add_one, add_one), Some(3)));
}

#[test]
fn two_first_fills_of_a_chunk_both_stay() {
    explore(3, || {
        let table = table();
        let theirs = Arc::clone(&table);
        let other = spawn(move || theirs.fill(3, Value(Cell::new(2))).unwrap());
        table.fill(2, Value(Cell::new(1))).unwrap();
        other.join().unwrap();
        let values: Vec<_> = (2..4).map(|at| table.share(at).unwrap().0.get()).collect();
        assert_eq!(values, [1, 2]);
    });
}
