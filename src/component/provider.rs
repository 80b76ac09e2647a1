//! What stands behind a component: the code that knows its events.

use super::catalogue::Catalogue;
use super::{About, Component, Scope};
use crate::Result;
use crate::events::{Family, Resolved};

/// What a component's code has to supply.
pub(crate) trait Provider: Sync {
    fn about(&self) -> About;

    /// The event that `name` stands for after `component:::`. `None` leaves the name to the parser
    /// of perf's and libpfm4's syntax.
    fn resolve(&self, _name: &str) -> Result<Option<Resolved>> {
        Ok(None)
    }

    /// Its own account of its events, which takes the place of `families` and of trying them.
    fn catalogue(&self) -> Option<&(dyn Catalogue + 'static)> {
        None
    }

    /// The names that it may have here. Listings show those that turn out to be countable.
    fn families(&self) -> Result<Vec<Family>> {
        Ok(Vec::new())
    }

    /// Those of its families that are cheap to find and nearly always tell whether it works.
    fn likeliest_families(&self) -> Result<Vec<Family>> {
        Ok(Vec::new())
    }

    /// The prefixes that its events' names can have.
    fn pmu_names(&self) -> Result<Vec<&'static str>> {
        Ok(Vec::new())
    }
}

impl Component {
    /// The prefixes that its events' names can have.
    pub fn pmu_names(self) -> Result<Vec<&'static str>> {
        self.provider().pmu_names()
    }

    pub(crate) fn catalogue(self) -> Option<&'static dyn Catalogue> {
        self.provider().catalogue()
    }

    /// Whether a device gives its events, and they count for the whole machine.
    pub(crate) fn has_node_wide_device(self) -> bool {
        self.catalogue().is_some() && self.about().scope == Scope::Package
    }

    pub(crate) fn families(self) -> Result<Vec<Family>> {
        self.provider().families()
    }

    pub(crate) fn likeliest_families(self) -> Result<Vec<Family>> {
        self.provider().likeliest_families()
    }
}
