//! Asks the kernel about each kind of event once, so that listing hundreds of them stays quick.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::Result;
use crate::events::cores::core_types;
use crate::events::trie::Trie;
use crate::events::{Event, Recipe};
use crate::perf::{Encoding, Role, Unit};
use crate::sys::lazy::lasting;
use crate::sys::section;

/// The event, mask, edge, inversion and threshold of a core's code. The kernel takes any values.
const UNCHECKED_BITS: u64 = 0xff84_ffff;

/// The one counter of an event, less whatever cannot change the kernel's answer.
fn kind(event: Event) -> Result<Option<(Unit, Encoding)>> {
    let Recipe::Count(sum) = event.recipe()? else { return Ok(None) };
    let ([part], [(_, encoding)]) = (&sum[..], &sum[0].terms[..]) else { return Ok(None) };
    let mut encoding = *encoding;
    let is_raw =
        part.unit.is_core() && core_types()?.iter().any(|core| core.raw_kind() == encoding.kind);
    // A second word goes to a register that only some events have, and a VM may lack.
    if is_raw && encoding.role == Role::Ordinary && encoding.config[1..] == [0; 3] {
        encoding.config[0] &= !UNCHECKED_BITS;
    }
    Ok(Some((part.unit, encoding)))
}

impl Event {
    /// As [`Self::check`], but a success is remembered: a listing asks about each preset several times.
    pub(crate) fn check_for_listing(self) -> Result<()> {
        static PASSED: Trie<()> = Trie::new();
        if PASSED.find(self.code().into(), |()| true).is_none() {
            let _section = section::enter();
            self.check()?;
            PASSED.insert(self.code().into(), ());
        }
        Ok(())
    }
}

/// The event of this name, if it could be added to a set when one of its kind was first tried.
pub fn countable(name: &str) -> Result<Option<Event>> {
    static VERDICTS: Trie<((Unit, Encoding), bool)> = Trie::new();
    let Ok(event) = lasting(Event::named(name))? else { return Ok(None) };
    let ask = || lasting(event.check()).map(|tried| tried.is_ok());
    let Some(kind) = kind(event)? else { return Ok(ask()?.then_some(event)) };
    let hash = FxBuildHasher.hash_one(kind);
    if let Some((_, verdict)) = VERDICTS.find(hash, |known| known.0 == kind) {
        return Ok(verdict.then_some(event));
    }
    let _section = section::enter();
    let verdict = ask()?;
    VERDICTS.insert(hash, (kind, verdict));
    Ok(verdict.then_some(event))
}
