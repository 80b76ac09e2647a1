//! Which events can be counted beside some given ones.

use anyhow::Result;
use papirus::Native;
use papirus::events::{Component, unless_transient};
use papirus::{Event, EventSet};

/// The given events, in a set.
pub struct Companions(pub EventSet);

impl Companions {
    /// The component of the given events. A PAPI event set holds those of no other.
    pub fn component(&self) -> Option<Component> {
        self.0.events().next().map(Event::component)
    }

    /// Whether `event`, which can be counted alone, can be added.
    pub fn admit(&mut self, event: Event) -> Result<bool> {
        if self.0.is_empty() {
            return Ok(true);
        }
        let fits = unless_transient(self.0.add(event))?.is_ok();
        if fits {
            self.0.remove(event)?;
        }
        Ok(fits)
    }

    /// `native` with only what can be added; `None` if nothing of it can.
    pub fn narrow(&mut self, native: &Native) -> Result<Option<Native>> {
        let mut kept = Native { event: None, masks: Vec::new(), ..native.clone() };
        if let Some(event) = native.event {
            kept.event = self.admit(event)?.then_some(event);
        }
        for mask in &native.masks {
            if self.admit(mask.event)? {
                kept.masks.push(mask.clone());
            }
        }
        Ok((kept.event.is_some() || !kept.masks.is_empty()).then_some(kept))
    }
}
