//! The ledger's pages, over one counter that goes up by one with each read.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use loom::thread::spawn;

use crate::explore;
use ledger::{Entry, Ledger};

real!(ledger);
real!(scaling);

mod faults {
    pub static BUSY: &str = "busy";
    pub static LOST: &str = "lost";
    pub static UNREADABLE: &str = "unreadable";
}

mod plan {
    #[derive(PartialEq)]
    pub enum Duty {
        Rotates,
    }
}

mod source {
    use super::*;
    use crate::error::StaticResult;

    pub struct Source {
        pub words: std::ops::Range<usize>,
        pub duty: plan::Duty,
    }

    /// Not loom's atomic, since the kernel orders reads of a counter but not the caller's memory.
    pub struct Sources(pub AtomicU64);

    impl Sources {
        pub fn visit(
            &self,
            _: impl Fn(&Source) -> bool,
            mut visit: impl FnMut(&Source, &[u64]) -> StaticResult,
        ) -> StaticResult {
            let now = self.0.fetch_add(1, SeqCst) + 1;
            visit(&Source { words: 0..3, duty: plan::Duty::Rotates }, &[0, 0, now])
        }
    }
}

mod wiring {
    pub const TIMES: usize = 2;

    pub struct Wiring;
    pub struct Output;
    pub struct Measured {
        pub bits: i64,
        pub coverage: f64,
    }

    impl Wiring {
        pub fn words(&self) -> usize {
            TIMES + 1
        }

        pub fn lines(&self) -> &[usize] {
            &[TIMES]
        }

        pub fn computed(&self) -> &[usize] {
            &[]
        }

        pub fn outputs(&self) -> &[Output] {
            &[Output]
        }
    }

    impl Output {
        pub fn is_count(&self) -> bool {
            true
        }

        pub fn value(&self, word: &impl Fn(usize) -> u64) -> Measured {
            Measured { bits: word(TIMES) as i64, coverage: 1.0 }
        }
    }
}

struct Set(Ledger, source::Sources);

impl Set {
    fn new() -> Arc<Self> {
        Arc::new(Self(Ledger::new(&wiring::Wiring), source::Sources(AtomicU64::new(0))))
    }

    fn call(&self, entry: Entry) -> i64 {
        self.0
            .enter(entry, &wiring::Wiring, &self.1, || Ok(true))
            .unwrap()
            .measured(&wiring::Wiring)[0]
            .bits
    }
}

#[test]
fn racing_calls_lose_no_count_and_take_none_twice() {
    // The second of two calls writes over the page that the other thread may still be reading.
    explore(2, || {
        let set = Set::new();
        let theirs = Arc::clone(&set);
        let other = spawn(move || theirs.call(Entry::ReadAndReset));
        let own = set.call(Entry::ReadAndReset) + set.call(Entry::ReadAndReset);
        let taken = own + other.join().unwrap() + set.call(Entry::Read);
        assert_eq!(taken as u64, set.1.0.load(SeqCst));
    });
}
