//! Asks the kernel about each kind of event once, so that listing hundreds of them stays quick.

use std::mem::{Discriminant, discriminant};

use perf_event_open_sys::bindings::PERF_COUNT_SW_EMULATION_FAULTS;

use crate::events::cores::core_types;
use crate::events::memo::Memo;
use crate::events::{Component, Event, Recipe};
use crate::perf::{Encoding, Role, Unit};
use crate::sync::fork_guard;
use crate::sync::lazy::unless_transient;
use crate::{EventSet, Result};

/// The event, mask, edge, inversion and threshold of a core's code. The kernel takes any values.
const UNCHECKED_BITS: u64 = 0xff84_ffff;

/// A stopped set, to keep during a run of trials. When its first hardware counter opens and its last
/// closes, an x86 kernel makes or frees sampling buffers for every CPU.
pub fn keep_pmu_reserved() -> Option<EventSet> {
    EventSet::of(&["perf::INSTRUCTIONS"]).ok()
}

/// The counters of a recipe, with its kind, which is all that the kernel's answer depends on.
#[derive(PartialEq, Eq, Hash)]
struct Request(Discriminant<Recipe>, Vec<(Unit, Encoding)>);

impl Request {
    /// It leaves out the bits of a native event that the kernel takes any value for.
    fn like(event: Event) -> Result<Self> {
        let recipe = event.recipe()?;
        let parts = recipe.inputs().iter().flatten();
        let counters = parts.flat_map(|part| part.terms.iter().map(|term| (part.unit, term.1)));
        let mut request = Self(discriminant(recipe), counters.collect());
        if event.derived().is_some() || event.component() == Component::Topdown {
            return Ok(request);
        }
        let cores = core_types()?;
        // The kernel takes any code for a shared PMU's general counters. It does check the code of a
        // fixed counter (event 0xff), and of an event from sysfs, whose name has a prefix.
        let is_general = |code: u64| !event.name().contains("::") && code & 0xff != 0xff;
        for (unit, Encoding { kind, config, role, .. }) in &mut request.1 {
            config[0] &= match unit {
                // A second word goes to a register that only some events have, and a VM may lack.
                _ if *role != Role::Ordinary || config[1..] != [0; 3] => !0,
                // Every kernel has the clocks and the faults.
                Unit::Software if config[0] <= PERF_COUNT_SW_EMULATION_FAULTS.into() => 0,
                Unit::Shared { .. } if is_general(config[0]) => 0,
                _ if unit.is_core() && cores.iter().any(|core| core.raw_kind() == *kind) => {
                    !UNCHECKED_BITS
                }
                _ => !0,
            };
        }
        Ok(request)
    }
}

impl Event {
    /// As [`Self::check`], but an event that has passed once is not tried again.
    pub fn query(self) -> Result<()> {
        static PASSED: Memo<Event, ()> = Memo::new();
        self.component().enabled()?;
        let check = || {
            let _no_fork = fork_guard::enter();
            self.check()
        };
        PASSED.get(self, check).copied()
    }
}

/// The native event of this name, if it could be added to a set when one of its kind was first tried.
pub fn countable(name: &str) -> Result<Option<Event>> {
    static PASSED: Memo<Request, ()> = Memo::new();
    let Some(event) = unless_transient(Event::named(name))?.ok().filter(|event| event.is_native())
    else {
        return Ok(None);
    };
    let verdict = PASSED.get(Request::like(event)?, || event.query());
    Ok(unless_transient(verdict)?.ok().map(|_| event))
}
