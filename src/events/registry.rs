//! Gives each name one code for the life of the process.

use std::hash::BuildHasher;
#[cfg(not(loom))]
use std::sync::Mutex;
use std::sync::PoisonError;

#[cfg(loom)]
use loom::sync::Mutex;
use rustc_hash::FxBuildHasher;

use super::event::{Definition, Event, NATIVE};
use super::trie::Trie;
use crate::sync::fork_guard;
use crate::{Error, ErrorKind, Result};

/// The most names that a process may look up. A GPU has up to a third of them, with its qualifiers.
pub const MAX_NAMES: u32 = 1_000_000;

#[cfg(not(loom))]
static NAMES: Names = Names {
    by_spelling: Trie::new(),
    by_code: Trie::new(),
    tally: Mutex::new(Tally { natives: 0, spellings: 0 }),
};
#[cfg(loom)]
loom::lazy_static! {
    static ref NAMES: Names =
        Names { by_spelling: Trie::new(), by_code: Trie::new(), tally: Mutex::default() };
}

struct Names {
    by_spelling: Trie<(Box<str>, Naming, Event)>,
    by_code: Trie<Event>,
    /// Held by whoever adds to either trie.
    tally: Mutex<Tally>,
}

/// Which name the event has that a spelling leads to.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// One name for all spellings.
    Usual,
    /// That very spelling.
    AsTyped,
}

#[cfg_attr(loom, derive(Default))]
struct Tally {
    natives: u32,
    spellings: u32,
}

/// The event that was looked up under exactly this text before.
pub fn find(text: &str, naming: Naming) -> Option<Event> {
    let is_it = |known: &(Box<str>, Naming, Event)| known.1 == naming && *known.0 == *text;
    NAMES.by_spelling.find(FxBuildHasher.hash_one(text), is_it).map(|known| known.2)
}

/// The event that was given this code.
pub fn by_code(code: u32) -> Option<Event> {
    NAMES.by_code.find(code.into(), |_| true).copied()
}

/// The event of this definition's name; it is created unless another thread or spelling came first.
/// A definition whose code is [`NATIVE`] gets the next free one.
pub fn intern(mut definition: Definition, naming: Naming) -> Result<Event> {
    let _no_fork = fork_guard::enter();
    let mut tally = NAMES.tally.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(event) = find(&definition.name, naming) {
        return Ok(event);
    }
    if definition.code == NATIVE {
        if tally.natives == MAX_NAMES {
            let text = format!("a process can use at most {MAX_NAMES} different event names");
            return Err(Error::new(ErrorKind::Invalid, text));
        }
        // The bare mask is what callers pass to begin an enumeration, so no event has it.
        tally.natives += 1;
        definition.code |= tally.natives;
    }
    let event = Event::new(Box::leak(Box::new(definition)));
    NAMES.by_code.insert(event.code().into(), event);
    file_under(event.name(), naming, event);
    Ok(event)
}

/// Makes the next look-up of `text` quick. Past [`MAX_NAMES`] spellings, it is resolved each time.
pub fn remember(text: &str, naming: Naming, event: Event) {
    let _no_fork = fork_guard::enter();
    let mut tally = NAMES.tally.lock().unwrap_or_else(PoisonError::into_inner);
    if tally.spellings < MAX_NAMES && find(text, naming).is_none() {
        tally.spellings += 1;
        file_under(text, naming, event);
    }
}

fn file_under(text: &str, naming: Naming, event: Event) {
    NAMES.by_spelling.insert(FxBuildHasher.hash_one(text), (text.into(), naming, event));
}
