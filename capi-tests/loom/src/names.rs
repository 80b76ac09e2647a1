//! The registry of event names.

use std::sync::atomic::Ordering::{AcqRel, Acquire};

use loom::sync::atomic::AtomicPtr;
use loom::thread::spawn;

use crate::explore;
use event::{Definition, Event, NATIVE};

real!(registry);
real!(trie);

/// Loom has none. This one promises no more order than the standard one.
struct OnceLock<T>(AtomicPtr<T>);

impl<T> OnceLock<T> {
    fn new() -> Self {
        Self(AtomicPtr::default())
    }

    fn get(&self) -> Option<&T> {
        // SAFETY: the pointer is null or from `set`, and is never freed.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    fn wait(&self) -> &T {
        self.get().expect("only called after a refused set")
    }

    fn set(&self, value: T) -> Result<(), T> {
        let new = Box::into_raw(Box::new(value));
        let exchanged = self.0.compare_exchange(std::ptr::null_mut(), new, AcqRel, Acquire);
        // SAFETY: nobody else has seen a value that was refused.
        exchanged.map(drop).map_err(|_| *unsafe { Box::from_raw(new) })
    }
}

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
    let intern = || registry::intern(Definition { name: name.into(), code: NATIVE }).ok();
    let event = registry::by_spelling(name).or_else(intern).unwrap();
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
