//! The native events and modifiers that can be added to a set here.

use perf_event_open_sys::bindings::{PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE};

use super::trials::countable;
use crate::Result;
use crate::events::cores::families::Family;
use crate::events::names::modifiers;
use crate::events::{Component, Event, Modifier, Recipe, core_types};
use crate::sys::lazy::Lazy;

/// A native event with its masks.
#[derive(Clone, Debug)]
pub struct Native {
    /// Its name, with any prefix and no mask.
    pub name: String,
    /// What it counts; may be empty if only its masks say.
    pub description: String,
    /// The event with no mask; `None` if it needs one.
    pub event: Option<Event>,
    /// The masks that can be counted here.
    pub masks: Vec<NativeMask>,
}

/// One mask of a native event.
#[derive(Clone, Debug)]
pub struct NativeMask {
    /// What to put after a colon.
    pub name: String,
    /// The event with this mask.
    pub event: Event,
}

impl Event {
    /// The modifiers that it takes here, each with the event that it gives.
    pub fn modifiers(self) -> impl Iterator<Item = (Modifier, Event)> {
        self.modifiers_after(None)
    }

    pub(crate) fn modifiers_after(
        self,
        last: Option<Modifier>,
    ) -> impl Iterator<Item = (Modifier, Event)> {
        let (is_count, is_raw) = match self.recipe() {
            Ok(Recipe::Count(sum)) => {
                let is_generic =
                    [PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE].contains(&sum[0].terms[0].1.kind);
                (self.derived().is_none(), sum[0].unit.is_core() && !is_generic)
            }
            _ => (false, false),
        };
        let has_field = move |field| {
            let format = || core_types().and_then(|cores| cores[0].format());
            is_raw && format().is_ok_and(|format| format.terms().any(|own| own == field))
        };
        let start = modifiers::LISTED.iter().position(|&listed| Some(listed) == last);
        let rest = modifiers::LISTED.into_iter().skip(start.map_or(0, |at| at + 1));
        rest.filter(move |modifier| is_count && modifiers::field_of(modifier).is_none_or(has_field))
            .filter_map(move |modifier| {
                Some((modifier, countable(&format!("{self}:{}", modifier.example)).ok()??))
            })
    }
}

impl Component {
    /// Its native events that the kernel lets this process count.
    pub fn natives(self) -> Result<&'static [Native]> {
        static NATIVES: [Lazy<Vec<Native>>; Component::ALL.len()] = [const { Lazy::new() }; _];
        self.enabled()?;
        let list = || {
            self.families()?.iter().filter_map(|family| try_family(family).transpose()).collect()
        };
        NATIVES[self.index()].get(list).map(Vec::as_slice)
    }
}

fn try_family(family: &Family) -> Result<Option<Native>> {
    let mut events = Vec::new();
    for name in family.names() {
        events.push(countable(&name)?.filter(|event| event.is_native()));
    }
    let event = events.remove(0);
    let mask = |(mask, event): (&String, Option<Event>)| {
        Some(NativeMask { name: mask.clone(), event: event? })
    };
    let masks: Vec<_> = family.masks.iter().zip(events).filter_map(mask).collect();
    let own = event.filter(|_| family.description.is_empty()).map(Event::description);
    Ok((event.is_some() || !masks.is_empty()).then(|| Native {
        name: event.map_or_else(|| family.name.clone(), |event| event.name().into()),
        description: own.unwrap_or(&family.description).into(),
        event,
        masks,
    }))
}
