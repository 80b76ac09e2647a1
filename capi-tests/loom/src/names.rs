//! The registry of event names.

use loom::thread::spawn;

use crate::explore;
use event::{Definition, Event, NATIVE};
use registry::Naming::Usual;

#[allow(dead_code)]
#[path = "../../../src/events/registry.rs"]
mod registry;
#[path = "../../../src/events/trie.rs"]
mod trie;

mod event {
    pub const NATIVE: u32 = 1 << 30;

    #[derive(Debug, PartialEq)]
    pub struct Definition {
        pub name: String,
        pub code: u32,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Event(&'static Definition);

    impl Event {
        pub fn new(definition: &'static Definition) -> Self {
            Self(definition)
        }

        pub fn code(self) -> u32 {
            self.0.code
        }

        pub fn name(self) -> &'static str {
            &self.0.name
        }
    }
}

/// As `Event::named`. Whoever gets a code can use it at once.
fn named(name: &str) -> Event {
    let intern = || registry::intern(Definition { name: name.into(), code: NATIVE }, Usual).ok();
    let event = registry::find(name, Usual).or_else(intern).unwrap();
    assert_eq!(registry::by_code(event.code()), Some(event));
    event
}

#[test]
fn racing_look_ups_give_each_name_one_code() {
    explore(3, || {
        named("first");
        let other = spawn(|| [named("a"), named("b")]);
        let (b, a) = (named("b"), named("a"));
        assert_eq!(other.join().unwrap(), [a, b]);
        assert_ne!(a.code(), b.code());
    });
}
