//! Components: the families that events, and PAPI's sets, belong to.
//!
//! A [`Component`] is a small handle. What stands behind it is a [`provider::Provider`], which the
//! [`registry`] holds. To add a component, implement that trait and list it there.

pub(crate) mod catalogue;
pub(crate) mod forwarded;
mod kernel;
mod provider;
mod registry;
pub(crate) mod sde;

use std::fmt;

use crate::counting::{Options, Target};
use crate::events::Family;
use crate::{Error, ErrorKind, Result};

/// The most events in one set.
pub const EVENT_LIMIT: usize = 512;

/// A family of events.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Component(usize);

/// What is true of a component on any machine, and where to find the names that it has on this one.
#[derive(Debug)]
pub(crate) struct About {
    pub name: &'static str,
    pub short_name: &'static str,
    pub description: &'static str,
    pub scope: Scope,
    /// Whether its events can call a handler each time that they pass a threshold.
    pub overflows: bool,
    /// Whether its events take masks after a colon.
    pub has_masks: bool,
    /// The names that it may have here. Listings show those that turn out to be countable.
    pub families: Lister<Family>,
    /// Those of its families that are cheap to find and nearly always tell whether it works.
    pub likeliest_families: Lister<Family>,
    /// The prefixes that its events' names can have.
    pub pmu_names: Lister<&'static str>,
}

type Lister<T> = fn() -> Result<Vec<T>>;

impl About {
    /// A component with one name and no lists, whose events neither overflow nor take masks.
    pub const fn plain(name: &'static str, description: &'static str, scope: Scope) -> Self {
        Self {
            name,
            short_name: name,
            description,
            scope,
            overflows: false,
            has_masks: false,
            families: || Ok(vec![]),
            likeliest_families: || Ok(vec![]),
            pmu_names: || Ok(vec![]),
        }
    }
}

/// Whose work a component's events count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// One task's, on whichever core it runs.
    Task,
    /// That of the process that reads them, in any of its threads.
    Process,
    /// That of all the cores that share a cache or a memory controller.
    Uncore,
    /// That of a whole package or machine.
    Package,
}

impl Component {
    /// Its name in PAPI's calls, and before the `:::` of an event's name.
    pub fn name(self) -> &'static str {
        self.about().name
    }

    /// PAPI's short name for it.
    pub fn short_name(self) -> &'static str {
        self.about().short_name
    }

    /// What it counts, in one line.
    pub fn description(self) -> &'static str {
        self.about().description
    }

    pub(crate) fn about(self) -> &'static About {
        self.provider().about()
    }

    /// Refuses to pass off the counts of this process as those of another target.
    fn check_target(self, options: &Options) -> Result<()> {
        let is_here =
            matches!(options.target, Target::ThisThread | Target::ThisProcess | Target::ThisFamily);
        if self.about().scope != Scope::Process || is_here && !options.from_exec {
            return Ok(());
        }
        let text = format!(
            "the {} component counts only for the process that reads it; measure from inside the \
             program, with regions or an event set",
            self.name()
        );
        Err(Error::new(ErrorKind::Unsupported, text))
    }
}

impl fmt::Debug for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Component").field(&self.name()).finish()
    }
}
