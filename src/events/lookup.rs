//! From a name to its event: the registry's answer, or on first use that of `resolve`.

use super::cores::{answering_to, core_types};
use super::event::{PRESET, USER};
use super::meaning::Meaning;
use super::names::syntax::Name;
use super::registry::{self, Naming};
use super::sources::{presets, user};
use super::{Component, Event, resolve};
use crate::component::forwarded;
use crate::sync::lazy::unless_transient;
use crate::{Error, ErrorKind, Result};

impl Event {
    /// The event with this name, in any of the spellings of PAPI, libpfm4 and perf.
    ///
    /// A preset is found even where it cannot be counted; [`recipe`](Self::recipe) then says why.
    pub fn named(name: &str) -> Result<Self> {
        registry::find(name, Naming::Usual).map_or_else(|| first_use(name), Ok)?.if_countable()
    }

    /// As [`named`](Self::named), but with a code that leads back to the name as it was typed, as
    /// PAPI's native codes do. Tools find their own events again by that name. It is equal to the
    /// event of any other spelling.
    pub fn as_typed(name: &str) -> Result<Self> {
        registry::find(name, Naming::AsTyped)
            .map_or_else(|| first_use_as_typed(name), Ok)?
            .if_countable()
    }

    /// The event with this PAPI code.
    pub fn from_code(code: u32) -> Result<Self> {
        if let Some(event) = registry::by_code(code) {
            return Ok(event);
        }
        let index = (code & !USER) as usize;
        let event = match code & USER {
            PRESET if index < presets::infos().len() => Some(Self::preset(index)?),
            USER => Self::of_user(index)?,
            _ => None,
        };
        let unknown =
            || Error::new(ErrorKind::UnknownEvent, format!("no event has the code {code:#x}"));
        event.ok_or_else(unknown)
    }

    /// The same event, counted even where it can only be an
    /// [estimate](crate::tables::Accuracy::Estimate).
    pub fn allowing_estimates(self) -> Result<Self> {
        self.or_estimate(Self::named)
    }

    /// For a preset, the [bit](crate::tables::Category::bit) of each category that it is in.
    pub fn categories(self) -> u32 {
        if self.is_preset() {
            presets::infos()[(self.code() & !USER) as usize].categories
        } else {
            0
        }
    }

    pub(super) fn preset(index: usize) -> Result<Self> {
        let info = &presets::infos()[index];
        Self::portable(PRESET | index as u32, info.name, info.short, info.long, portable_meaning)
    }

    /// The event of `PAPI_USER_EVENTS_FILE` whose code has this number.
    pub(super) fn of_user(number: usize) -> Result<Option<Self>> {
        let Some(line) = user::events()?.line(number) else { return Ok(None) };
        let (short, long) = line.body.as_ref().map_or(("", ""), |body| (&body.short, &body.long));
        Self::portable(USER | number as u32, &line.name, short, long, portable_meaning).map(Some)
    }

    fn if_countable(self) -> Result<Self> {
        if self.is_preset() { Ok(self) } else { self.recipe().map(|_| self) }
    }
}

impl std::str::FromStr for Event {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::named(name)
    }
}

/// The user's files may define a preset again, and then win.
fn portable_meaning(event: Event) -> Result<Meaning> {
    let users = user::events()?;
    match users.find(event.name()) {
        Some(index) => users.meaning(index, term_meaning).cloned(),
        None => presets::meaning(&Name::parse(event.name())?, &answering_to(None)?),
    }
}

/// What a term of a user's event stands for, if no earlier line of the file defines it.
pub(super) fn term_meaning(term: &str) -> Result<Meaning> {
    resolve::native(&Name::parse(term)?, Event::named).map(|native| native.meaning)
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
    registry::remember(text, Naming::Usual, event);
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
        if let Some(index) = presets::index(name.event) {
            return Event::preset(index);
        }
        if let Some(event) = user::events()?.number(name.event).map_or(Ok(None), Event::of_user)? {
            return Ok(event);
        }
    } else if !name.is_perfs_own() && user::events()?.find(name.event).is_some() {
        let text =
            "an event of PAPI_USER_EVENTS_FILE takes no prefix or modifier: put it on its terms";
        return Err(Error::new(ErrorKind::BadModifier, text));
    }
    Event::native(resolve::native(name, Event::named)?)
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
    registry::remember(text, Naming::AsTyped, event);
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
