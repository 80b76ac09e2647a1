//! The handle to an event, and all that is known about it.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::meaning::{Derived, Meaning};
use super::{Component, Recipe, Scale, ValueType};
use crate::Result;
use crate::sync::lazy::Lazy;
use crate::tables::Accuracy;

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

/// Finds an event by name. A source whose events are built on other events is given this.
pub(crate) type LookUp = fn(&str) -> Result<Event>;

/// Works out what an event stands for, for one whose name is known before that is.
pub(super) type FindMeaning = fn(Event) -> Result<Meaning>;

pub(super) struct Definition {
    pub code: u32,
    pub name: String,
    pub component: Component,
    pub label: &'static str,
    pub description: Cow<'static, str>,
    /// For an event that came with no description. Finding one may start libpfm4.
    pub late_description: Lazy<String>,
    pub meaning: Lazy<Meaning>,
    /// Called when the meaning is first needed, unless it was known from the start.
    pub find_meaning: FindMeaning,
    /// The event that this is only another spelling of.
    pub usual: Option<Event>,
}

impl Event {
    pub(super) fn new(definition: &'static Definition) -> Self {
        Self(definition)
    }

    pub(super) fn definition(self) -> &'static Definition {
        self.0
    }

    pub(super) fn meaning(self) -> Result<&'static Meaning> {
        let own = self.usual().0;
        own.meaning.get(|| (own.find_meaning)(self).map_err(|error| error.about(self)))
    }

    /// The same event under the name that [`named`](Self::named) gives it.
    pub(crate) fn usual(self) -> Self {
        self.0.usual.unwrap_or(self)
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

    /// What [`allowing_estimates`](Self::allowing_estimates) does, for code below the look-up.
    pub(super) fn or_estimate(self, look_up: LookUp) -> Result<Self> {
        match self.recipe() {
            Err(error) if self.is_preset() => look_up(&format!("{self}:estimate")).or(Err(error)),
            recipe => recipe.map(|_| self),
        }
    }

    /// A few words for a preset or a user's event; empty for a native one.
    pub fn label(self) -> &'static str {
        self.0.label
    }

    /// How far its values can be trusted. A native event counts exactly what it was asked to.
    pub fn accuracy(self) -> Result<Accuracy> {
        Ok(self.meaning()?.rating.accuracy)
    }

    /// What a user should know about its values on this CPU; often empty.
    pub fn note(self) -> &'static str {
        self.meaning().map_or("", |meaning| &meaning.rating.note)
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
