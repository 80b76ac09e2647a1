//! Finds what a name that was not seen before stands for.

use perf_event_open_sys::bindings::PERF_TYPE_SOFTWARE;

use super::event::{Definition, Event, Meaning, NATIVE};
use super::{Component, Part, Recipe, generic, registry};
use crate::perf::Unit;
use crate::{Error, ErrorKind, Result};

#[cold]
pub fn name(text: &str) -> Result<Event> {
    let folded = text.trim().to_ascii_uppercase();
    let found = generic::find(folded.strip_prefix("PERF::").unwrap_or(&folded), &mut Vec::new())
        .ok_or_else(|| {
            Error::new(ErrorKind::UnknownEvent, format!("no event is named {text:?}"))
        })?;
    let unit = if found.encoding.kind == PERF_TYPE_SOFTWARE { Unit::Software } else { Unit::Core };
    let event = registry::intern(Definition {
        code: NATIVE,
        name: format!("perf::{}", found.name),
        component: Component::PerfEvent,
        meaning: Meaning {
            recipe: Ok(Recipe::Count(vec![Part { unit, terms: vec![(1, found.encoding)] }])),
            description: found.description.into(),
            units: found.units.into(),
        },
    })?;
    registry::remember(text, event);
    Ok(event)
}
