//! What each event has turned out to be when it was read. An event's kind is settled when its name
//! is first used, which may be before its library publishes it. A report is written later still,
//! when the library may have withdrawn it.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use crate::counting::Kind;
use crate::events::trie::Trie;
use crate::metrics::Missing;
use crate::sync::fork_guard;
use crate::sys::environment;

const UNPUBLISHED: u8 = 1;
const AS_EXPECTED: u8 = 2;
const OF_ANOTHER_KIND: u8 = 4;

/// By the events' codes.
static ALL: Trie<Sightings> = Trie::new();

pub struct Sightings {
    pub expected: Kind,
    seen: AtomicU8,
}

impl Sightings {
    pub fn begin(code: u64, expected: Kind) {
        let _no_fork = fork_guard::enter();
        ALL.insert(code, Self { expected, seen: AtomicU8::new(0) });
    }

    pub fn of(code: u64) -> Option<&'static Self> {
        ALL.find(code, |_| true)
    }

    /// Notes the kind that a read found; `None` if the event is not published.
    pub fn note(&self, kind: Option<Kind>) {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        let sighting = match kind {
            None => UNPUBLISHED,
            Some(kind) if kind == self.expected => AS_EXPECTED,
            Some(_) => OF_ANOTHER_KIND,
        };
        if self.seen.load(Relaxed) & sighting != 0 {
            return;
        }
        self.seen.fetch_or(sighting, Relaxed);
        if sighting == UNPUBLISHED && !HAS_WARNED.swap(true, Relaxed) {
            environment::warn_in_signal_handler(
                "papirus: a software-defined event is not published yet, so it has no value and \
                 reads -1 in PAPI_read; if no library publishes it later, check its spelling and \
                 letter case\n",
            );
        }
    }

    pub fn was_published(&self) -> bool {
        self.seen.load(Relaxed) & !UNPUBLISHED != 0
    }

    pub fn missing(&self) -> Option<Missing> {
        match self.seen.load(Relaxed) {
            UNPUBLISHED => Some(Missing::Unpublished),
            seen => (seen & OF_ANOTHER_KIND != 0).then_some(Missing::PublishedLate),
        }
    }
}
