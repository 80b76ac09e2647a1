//! The pages that hold a set's baselines, over one counter that goes up by one with each read.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use loom::sync::atomic::AtomicU64;
use loom::thread::spawn;

use crate::explore;

#[path = "../../../src/sync/pages.rs"]
mod pages;

struct Set {
    /// Each page has the baseline twice, to show a page that is half written.
    baselines: pages::Pages<[AtomicU64; 2]>,
    /// Not loom's atomic, since the kernel orders reads of a counter but not the caller's memory.
    counter: std::sync::atomic::AtomicU64,
}

impl Set {
    fn new() -> Arc<Self> {
        let baselines = pages::Pages::new(|| [0, 0].map(AtomicU64::new), 1);
        Arc::new(Self { baselines, counter: 0.into() })
    }

    fn count(&self) -> u64 {
        self.counter.fetch_add(1, SeqCst) + 1
    }

    fn read(&self) -> u64 {
        let look = |page: &[AtomicU64; 2]| page.each_ref().map(|word| word.load(Relaxed));
        let ([first, second], count) = self.baselines.inspect(|page| (look(page), self.count()));
        assert_eq!(first, second);
        count - first
    }

    fn read_and_reset(&self) -> u64 {
        let mut spare = self.baselines.spare().unwrap();
        let taken = self.baselines.replace(&mut spare, |old, next, words| {
            words[0] = self.count();
            next.iter().for_each(|word| word.store(words[0], Relaxed));
            Ok::<_, ()>(words[0].wrapping_sub(old[0].load(Relaxed)))
        });
        taken.unwrap()
    }
}

#[test]
fn racing_calls_lose_no_count_and_take_none_twice() {
    // The second of two calls writes over the page that the other thread may still be reading.
    explore(2, || {
        let set = Set::new();
        let theirs = Arc::clone(&set);
        let other = spawn(move || theirs.read_and_reset());
        let own = set.read_and_reset() + set.read_and_reset();
        let taken = own + other.join().unwrap() + set.read();
        assert_eq!(taken, set.counter.load(SeqCst));
    });
}

#[test]
fn a_read_never_gives_half_of_a_page() {
    explore(2, || {
        let set = Set::new();
        let theirs = Arc::clone(&set);
        let other = spawn(move || theirs.read());
        // The fourth change comes round to the first page again.
        (0..4).for_each(|_| _ = set.read_and_reset());
        other.join().unwrap();
    });
}
