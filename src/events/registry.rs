//! Gives each name one code for the life of the process.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxBuildHasher;

use super::event::{Definition, Event, NATIVE};
use super::trie::Trie;
use crate::sync::fork_guard;
use crate::{Error, ErrorKind, Result};

/// The most names that a process may look up. The largest CPUs have some 20,000 with their masks.
pub const MAX_NAMES: u32 = 200_000;

static BY_SPELLING: Trie<(Box<str>, Event)> = Trie::new();
static BY_CODE: Trie<Event> = Trie::new();

/// Held by whoever adds to either trie.
static TALLY: Mutex<Tally> = Mutex::new(Tally { natives: 0, spellings: 0 });

struct Tally {
    natives: u32,
    spellings: u32,
}

/// The event that was looked up under exactly this text before.
pub fn by_spelling(text: &str) -> Option<Event> {
    let found = BY_SPELLING.find(FxBuildHasher.hash_one(text), |(known, _)| **known == *text);
    found.map(|(_, event)| *event)
}

/// The event that was given this code.
pub fn by_code(code: u32) -> Option<Event> {
    BY_CODE.find(code.into(), |_| true).copied()
}

/// The event of this definition's name; it is created unless another thread or spelling came first.
/// A definition whose code is [`NATIVE`] gets the next free one.
pub fn intern(mut definition: Definition) -> Result<Event> {
    let _no_fork = fork_guard::enter();
    let mut tally = TALLY.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(event) = by_spelling(&definition.name) {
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
    BY_CODE.insert(event.code().into(), event);
    file_under(event.name(), event);
    Ok(event)
}

/// Makes the next look-up of `text` quick. Past the limit it is merely slow.
pub fn remember(text: &str, event: Event) {
    let _no_fork = fork_guard::enter();
    let mut tally = TALLY.lock().unwrap_or_else(PoisonError::into_inner);
    if tally.spellings < MAX_NAMES && by_spelling(text).is_none() {
        tally.spellings += 1;
        file_under(text, event);
    }
}

fn file_under(text: &str, event: Event) {
    BY_SPELLING.insert(FxBuildHasher.hash_one(text), (text.into(), event));
}
