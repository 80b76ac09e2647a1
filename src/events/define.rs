//! Makes the events that the registry keeps.

use super::Component;
use super::event::{Definition, Event, FindMeaning, NATIVE};
use super::meaning::{Meaning, Resolved};
use super::registry::{Naming, intern};
use crate::sync::lazy::Lazy;
use crate::{Error, ErrorKind, Result};

impl Event {
    pub(crate) fn native(resolved: Resolved) -> Result<Self> {
        let Resolved { name, component, description, meaning } = resolved;
        let meaning = Lazy::ready(Ok(meaning));
        intern(Definition { description, meaning, ..by_name_alone(name, component) }, Naming::Usual)
    }

    /// An event of a component with a catalogue, which is asked the rest when that is first needed.
    pub(crate) fn listed(name: String, component: Component) -> Result<Self> {
        intern(by_name_alone(name, component), Naming::Usual)
    }

    /// A preset or a user's event. What it means here is found out when that is first needed.
    pub(super) fn portable(
        code: u32,
        name: &str,
        label: &'static str,
        long: &'static str,
        find_meaning: FindMeaning,
    ) -> Result<Self> {
        let description = if long.is_empty() { label } else { long }.into();
        let plain = by_name_alone(name.into(), Component::PerfEvent);
        intern(Definition { code, label, description, find_meaning, ..plain }, Naming::Usual)
    }

    /// The same event with a code of its own, which leads back to this spelling of its name.
    pub(super) fn spelt(self, name: &str) -> Result<Self> {
        if name == self.name() {
            return Ok(self);
        }
        let plain = by_name_alone(name.into(), self.component());
        intern(Definition { usual: Some(self), ..plain }, Naming::AsTyped)
    }
}

fn by_name_alone(name: String, component: Component) -> Definition {
    Definition {
        code: NATIVE,
        name,
        component,
        label: "",
        description: "".into(),
        late_description: Lazy::new(),
        meaning: Lazy::new(),
        find_meaning: ask_catalogue,
        usual: None,
    }
}

fn ask_catalogue(event: Event) -> Result<Meaning> {
    let unlisted = || Error::new(ErrorKind::UnknownEvent, "its component has no catalogue");
    event.component().catalogue().ok_or_else(unlisted)?.meaning(event)
}
