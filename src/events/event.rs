//! The handle to an event, and all that is known about it.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::{Component, Recipe, registry, resolve};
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
    pub component: Component,
    pub meaning: Meaning,
}

/// What a name stands for on this machine.
pub(super) struct Meaning {
    pub recipe: Result<Recipe>,
    pub description: Cow<'static, str>,
    pub units: Cow<'static, str>,
}

impl Event {
    pub(super) fn new(definition: &'static Definition) -> Self {
        Self(definition)
    }

    /// The event with this name, in any of the spellings of PAPI, libpfm4 and perf.
    ///
    /// A preset is found even where it cannot be counted; [`recipe`](Self::recipe) then says why.
    #[inline]
    pub fn named(name: &str) -> Result<Self> {
        let event = registry::by_spelling(name).map_or_else(|| resolve::name(name), Ok)?;
        if !event.is_preset() {
            event.recipe()?;
        }
        Ok(event)
    }

    /// The event with this PAPI code.
    #[inline]
    pub fn from_code(code: u32) -> Result<Self> {
        registry::by_code(code).ok_or_else(|| {
            Error::new(ErrorKind::UnknownEvent, format!("no event has the code {code:#x}"))
        })
    }

    /// Its PAPI code. Only those of presets are the same in every process.
    #[inline]
    pub fn code(self) -> u32 {
        self.0.code
    }

    /// Its name, in one spelling whatever the letter case it was asked for in.
    pub fn name(self) -> &'static str {
        &self.0.name
    }

    /// The component that counts it.
    #[inline]
    pub fn component(self) -> Component {
        self.0.component
    }

    /// Whether it is one of PAPI's portable events, such as `PAPI_TOT_CYC`.
    #[inline]
    pub fn is_preset(self) -> bool {
        self.code() & USER == PRESET
    }

    /// How to count it, or why this CPU cannot.
    #[inline]
    pub fn recipe(self) -> Result<&'static Recipe> {
        self.component().enabled()?;
        self.0.meaning.recipe.as_ref().map_err(Error::clone)
    }

    /// What it counts.
    pub fn description(self) -> &'static str {
        &self.0.meaning.description
    }

    /// The unit of its values; empty for a plain count.
    pub fn units(self) -> &'static str {
        &self.0.meaning.units
    }

    /// How its values are to be read.
    pub fn value_type(self) -> ValueType {
        match self.component() {
            Component::Topdown => ValueType::Double,
            _ => ValueType::Integer,
        }
    }
}

impl PartialEq for Event {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Event {}

impl Hash for Event {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.code().hash(state);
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
