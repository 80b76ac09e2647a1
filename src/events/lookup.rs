//! From a name to its event: the registry's answer, or on first use that of `resolve`.

use super::cores::core_types;
use super::names::syntax::Name;
use super::sources::{presets, user};
use super::{Component, Event, registry, resolve};
use crate::component::forwarded;
use crate::sync::lazy::unless_transient;
use crate::{Error, ErrorKind, Result};

impl Event {
    /// The event with this name, in any of the spellings of PAPI, libpfm4 and perf.
    ///
    /// A preset is found even where it cannot be counted; [`recipe`](Self::recipe) then says why.
    pub fn named(name: &str) -> Result<Self> {
        registry::by_spelling(name).map_or_else(|| first_use(name), Ok)?.if_countable()
    }

    /// As [`named`](Self::named), but with a code that leads back to the name as it was typed, as
    /// PAPI's native codes do. Tools find their own events again by that name. It is equal to the
    /// event of any other spelling.
    pub fn as_typed(name: &str) -> Result<Self> {
        registry::as_typed(name).map_or_else(|| first_use_as_typed(name), Ok)?.if_countable()
    }

    fn if_countable(self) -> Result<Self> {
        if self.is_preset() { Ok(self) } else { self.recipe().map(|_| self) }
    }
}

#[cold]
fn first_use(text: &str) -> Result<Event> {
    let about_text = |error: Error| error.about(format_args!("{:?}", text.trim()));
    let event = match of_component(text).map_err(about_text)? {
        Some(event) => event,
        None => Name::parse(text)
            .and_then(|name| of_this_machine(&name).map_err(about_text))
            .or_else(|error| of_other_papi(text, error))?,
    };
    registry::remember(text, event);
    Ok(event)
}

/// The event of a component that has names of its own, if `text` begins with one.
fn of_component(text: &str) -> Result<Option<Event>> {
    let Some((component, name)) = text.split_once(":::") else { return Ok(None) };
    let component = Component::require(component)?;
    component.enabled()?;
    component.provider().resolve(name.trim())?.map(Event::native).transpose()
}

/// PAPI's components take most of their names with no prefix too.
fn of_other_papi(text: &str, ours: Error) -> Result<Event> {
    let is_bare = ours.kind() == ErrorKind::UnknownEvent && !text.contains("::");
    is_bare.then(|| forwarded::find_bare(text.trim())).flatten().map_or(Err(ours), Event::native)
}

/// Presets and the user's events come first, as they have codes of their own kinds.
fn of_this_machine(name: &Name<'_>) -> Result<Event> {
    if name.pmu.is_none() && name.qualifiers.is_empty() && name.is_for(Component::PerfEvent) {
        let portable = presets::index(name.event).map(Event::preset).transpose()?;
        if let Some(event) =
            portable.map_or_else(|| user::event(name.event), |own| Ok(Some(own)))?
        {
            return Ok(event);
        }
    } else if !name.is_perfs_own() && user::defines(name.event)? {
        let text =
            "an event of PAPI_USER_EVENTS_FILE takes no prefix or modifier: put it on its terms";
        return Err(Error::new(ErrorKind::BadModifier, text));
    }
    Event::native(resolve::native(name)?)
}

#[cold]
fn first_use_as_typed(text: &str) -> Result<Event> {
    let usual = Event::named(text)?;
    let is_kernels = [Component::PerfEvent, Component::Uncore].contains(&usual.component());
    let event = match usual.is_native() && is_kernels {
        false => usual,
        true => match without_needless_prefixes(text)? {
            name if name == text => usual.spelt(name)?,
            // Without its prefix, the name could be a preset's or a user's.
            name => unless_transient(Event::as_typed(name))?
                .ok()
                .filter(|plain| plain.is_native() && plain.component() == usual.component())
                .unwrap_or(usual),
        },
    };
    registry::remember_as_typed(text, event);
    Ok(event)
}

/// PAPI gives a name back without its component, and without the name of the only core PMU.
fn without_needless_prefixes(text: &str) -> Result<&str> {
    let text = text.rsplit(":::").next().unwrap_or(text).trim();
    let prefixed = text.split_once("::").filter(|(prefix, _)| !prefix.eq_ignore_ascii_case("perf"));
    let Some((prefix, rest)) = prefixed else { return Ok(text) };
    let [core] = core_types()? else { return Ok(text) };
    let own = core.model()?.and_then(|model| model.pfm_pmu);
    Ok(if own.is_some_and(|own| own.eq_ignore_ascii_case(prefix)) { rest.trim() } else { text })
}
