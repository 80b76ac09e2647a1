//! The handle to an event, and all that is known about it.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::cores::core_types;
use super::meaning::{Derived, Meaning, Resolved};
use super::names::syntax::Name;
use super::sources::{presets, user};
use super::{Component, Recipe, Scale, catalogue, registry};
use crate::sync::lazy::Lazy;
use crate::tables::Accuracy;
use crate::{Error, ErrorKind, Result};

/// The top bits of a preset's code.
pub(super) const PRESET: u32 = 0x8000_0000;
/// The top bits of a native event's code.
pub(super) const NATIVE: u32 = 0x4000_0000;
/// The top bits of the code of an event from `PAPI_USER_EVENTS_FILE`.
pub(super) const USER: u32 = PRESET | NATIVE;

/// Something that can be counted, or that has a name and a reason why it cannot.
///
/// ```
/// use papirus::events::Event;
///
/// let faults = Event::named(" page-faults ")?;
/// assert_eq!(faults.name(), "perf::PAGE-FAULTS");
/// assert_eq!(Event::from_code(faults.code())?, faults);
/// # Ok::<(), papirus::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Event(&'static Definition);

/// How an event's 64 bits are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    /// A signed integer.
    Integer,
    /// The bits of a double.
    Double,
}

pub(super) struct Definition {
    pub code: u32,
    pub name: String,
    component: Component,
    label: &'static str,
    description: Cow<'static, str>,
    /// For an event that came with no description. Finding one may start libpfm4.
    late_description: Lazy<String>,
    meaning: Lazy<Meaning>,
    /// The event that this is only another spelling of.
    usual: Option<Event>,
}

impl Definition {
    /// One whose meaning is found out when it is first needed.
    fn new(code: u32, name: String, component: Component) -> Self {
        Self {
            code,
            name,
            component,
            label: "",
            description: "".into(),
            late_description: Lazy::new(),
            meaning: Lazy::new(),
            usual: None,
        }
    }
}

impl Event {
    pub(super) fn new(definition: &'static Definition) -> Self {
        Self(definition)
    }

    pub(crate) fn native(resolved: Resolved) -> Result<Self> {
        let Resolved { name, component, description, meaning } = resolved;
        let meaning = Lazy::ready(Ok(meaning));
        let plain = Definition::new(NATIVE, name, component);
        registry::intern(Definition { description, meaning, ..plain })
    }

    /// An event of a component with a catalogue, which is asked the rest when that is first needed.
    pub(crate) fn listed(name: String, component: Component) -> Result<Self> {
        registry::intern(Definition::new(NATIVE, name, component))
    }

    /// A preset or a user's event. What it means here is found out when that is first needed.
    pub(super) fn portable(
        code: u32,
        name: &str,
        label: &'static str,
        long: &'static str,
    ) -> Result<Self> {
        let description = if long.is_empty() { label } else { long }.into();
        let plain = Definition::new(code, name.into(), Component::PerfEvent);
        registry::intern(Definition { label, description, ..plain })
    }

    pub(super) fn preset(index: usize) -> Result<Self> {
        let info = &presets::infos()[index];
        Self::portable(PRESET | index as u32, info.name, info.short, info.long)
    }

    fn meaning(self) -> Result<&'static Meaning> {
        self.usual().0.meaning.get(|| {
            if let Some(catalogue) = self.component().catalogue() {
                return catalogue.meaning(self).map_err(|error| error.about(self));
            }
            let meaning = user::meaning(self.name()).transpose().unwrap_or_else(|| {
                let cores: Vec<_> = core_types()?.iter().collect();
                presets::meaning(&Name::parse(self.name())?, &cores)
            });
            meaning.map_err(|error| error.about(self))
        })
    }

    /// The same event with a code of its own, which leads back to this spelling of its name.
    pub(super) fn spelt(self, name: &str) -> Result<Self> {
        if name == self.name() {
            return Ok(self);
        }
        let plain = Definition::new(NATIVE, name.into(), self.component());
        registry::intern_as_typed(Definition { usual: Some(self), ..plain })
    }

    /// The same event under the name that [`named`](Self::named) gives it.
    pub(crate) fn usual(self) -> Self {
        self.0.usual.unwrap_or(self)
    }

    /// The event with this PAPI code.
    pub fn from_code(code: u32) -> Result<Self> {
        if let Some(event) = registry::by_code(code) {
            return Ok(event);
        }
        let index = (code & !USER) as usize;
        let event = match code & USER {
            PRESET if index < presets::infos().len() => Some(Self::preset(index)?),
            USER => user::by_place(index)?,
            _ => None,
        };
        let unknown =
            || Error::new(ErrorKind::UnknownEvent, format!("no event has the code {code:#x}"));
        event.ok_or_else(unknown)
    }

    /// Its PAPI code. Only those of presets are the same in every process.
    pub fn code(self) -> u32 {
        self.0.code
    }

    /// Its name, in one spelling whatever the letter case it was asked for in.
    pub fn name(self) -> &'static str {
        &self.0.name
    }

    /// The component that counts it.
    pub fn component(self) -> Component {
        self.0.component
    }

    /// Whether it is one of PAPI's portable events, such as `PAPI_TOT_CYC`.
    pub fn is_preset(self) -> bool {
        self.code() & USER == PRESET
    }

    /// Whether it is neither a preset nor an event of `PAPI_USER_EVENTS_FILE`.
    pub fn is_native(self) -> bool {
        self.code() & USER == NATIVE
    }

    /// How to count it, or why this CPU cannot.
    pub fn recipe(self) -> Result<&'static Recipe> {
        self.component().enabled()?;
        Ok(&self.meaning()?.recipe)
    }

    /// The same event, counted even where it can only be an [estimate](Accuracy::Estimate).
    pub fn allowing_estimates(self) -> Result<Self> {
        match self.recipe() {
            Err(error) if self.is_preset() => {
                Self::named(&format!("{self}:estimate")).or(Err(error))
            }
            recipe => recipe.map(|_| self),
        }
    }

    /// A few words for a preset or a user's event; empty for a native one.
    pub fn label(self) -> &'static str {
        self.0.label
    }

    /// What it counts.
    pub fn description(self) -> &'static str {
        if let Some(catalogue) = self.component().catalogue() {
            let details = catalogue.details(self).ok().flatten();
            return details.map_or(&self.0.description, |details| &details.description);
        }
        let own = self.usual().0;
        match &*own.description {
            "" if self.is_native() => own
                .late_description
                .get(|| catalogue::description(&own.name))
                .map_or("", |text| text),
            text => text,
        }
    }

    /// How far its values can be trusted. A native event counts exactly what it was asked to.
    pub fn accuracy(self) -> Result<Accuracy> {
        Ok(self.meaning()?.accuracy)
    }

    /// What a user should know about its values on this CPU; often empty.
    pub fn note(self) -> &'static str {
        self.meaning().map_or("", |meaning| &meaning.note)
    }

    /// Its accuracy and its note in one line; empty for a native event or one that this CPU lacks.
    pub fn remarks(self) -> String {
        let is_rated = self.derived().is_some() || matches!(self.recipe(), Ok(Recipe::Metric(_)));
        match (self.accuracy().ok().filter(|_| is_rated), self.note()) {
            (None, _) => String::new(),
            (Some(accuracy), "") => accuracy.name().into(),
            (Some(accuracy), note) => format!("{}: {note}", accuracy.name()),
        }
    }

    /// The unit of its values; empty for a plain count.
    pub fn units(self) -> &'static str {
        self.meaning().map_or("", |meaning| &meaning.units)
    }

    /// How to turn its values into a familiar unit, such as joules or MiB, where there is one.
    pub fn scale(self) -> Option<&'static Scale> {
        self.meaning().ok()?.scale.as_ref()
    }

    /// Its terms and formula, if it is a preset, a FLOP class or a user's event that this CPU has.
    pub fn derived(self) -> Option<&'static Derived> {
        self.meaning().ok()?.derived.as_ref()
    }

    /// For a preset, the [bit](crate::tables::Category::bit) of each category that it is in.
    pub fn categories(self) -> u32 {
        if self.is_preset() {
            presets::infos()[(self.code() & !USER) as usize].categories
        } else {
            0
        }
    }

    /// How its values are to be read.
    pub fn value_type(self) -> ValueType {
        self.meaning().map_or(ValueType::Integer, |meaning| meaning.recipe.value_type())
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.usual().0, other.usual().0)
    }
}

impl Eq for Event {}

impl Hash for Event {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.usual().code().hash(state);
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.name()).finish()
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl std::str::FromStr for Event {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::named(name)
    }
}
