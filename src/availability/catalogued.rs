//! The native events of a component that lists its own, so that none has to be tried.

use super::native::{Native, NativeMask};
use crate::component::catalogue::{Catalogue, Step};
use crate::events::memo::Memo;
use crate::{Event, Result};

impl dyn Catalogue {
    fn walk(&self, first: Step, next: fn(Event) -> Step) -> Result<Vec<Event>> {
        let (mut events, mut step) = (Vec::new(), first);
        while let Some(event) = self.step(step)? {
            events.push(event);
            step = next(event);
        }
        Ok(events)
    }

    pub fn native(&self, event: Event) -> Result<Native> {
        let mask = |masked: Event| {
            let name = masked.name().strip_prefix(event.name()).unwrap_or(masked.name());
            NativeMask { name: name.trim_start_matches(':').into(), event: masked }
        };
        let masked = self.walk(Step::QualifierAfter(event), Step::QualifierAfter)?;
        Ok(Native {
            name: event.name().into(),
            description: event.description().into(),
            event: Some(event),
            masks: masked.into_iter().map(mask).collect(),
        })
    }

    /// The events that it has now. Callers keep the list, so each different one stays for good.
    pub fn natives(&self) -> Result<&'static [Native]> {
        static LISTS: Memo<Vec<Event>, Vec<Native>> = Memo::new();
        let events = self.walk(Step::First, Step::EventAfter)?;
        let list = || events.iter().map(|&event| self.native(event)).collect();
        LISTS.get(events.clone(), list).map(Vec::as_slice)
    }
}
