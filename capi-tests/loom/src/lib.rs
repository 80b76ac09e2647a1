//! `make test-loom`. Each module holds a file of the library, beside
//! stand-ins for what that file uses.

#![cfg(test)]

mod forks;
mod handles;
mod ledger_pages;
mod names;
mod stand_ins;

struct Error;
type Result<T> = std::result::Result<T, Error>;

enum ErrorKind {
    Invalid,
}

impl Error {
    fn new(_: ErrorKind, _: String) -> Self {
        Self
    }
}

mod sync {
    pub mod fork_guard {
        pub fn enter() -> impl Sized {}
    }
}

mod sys {
    pub mod fork {
        use loom::sync::atomic::{AtomicBool, Ordering};

        loom::lazy_static! { static ref IS_HELD: AtomicBool = AtomicBool::new(false); }

        pub fn hold_off_copying() {
            while IS_HELD
                .compare_exchange(false, true, Ordering::Acquire, Ordering::Relaxed)
                .is_err()
            {
                loom::thread::yield_now();
            }
        }

        pub fn allow_copying() {
            IS_HELD.store(false, Ordering::Release);
        }
    }

    pub mod thread {
        pub fn handle() -> usize {
            loom::thread_local!(static PLACE: Box<u8> = Box::new(0));
            PLACE.with(|place| std::ptr::from_ref(&**place).addr())
        }

        pub fn pause(_: u32) {
            loom::thread::yield_now();
        }
    }
}

/// Tries every interleaving in which threads are preempted at most so often.
fn explore(preemptions: usize, body: fn()) {
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_branches) = (Some(preemptions), 100_000);
    builder.check(body);
}
