//! What stands behind a component: the code that knows its events.

use super::catalogue::Catalogue;
use super::{About, Component, Scope};
use crate::Result;
use crate::events::{Family, Resolved};

/// What a component's code has to supply.
pub(crate) trait Provider: Sync {
    fn about(&self) -> &About;

    /// The event that `name` stands for after `component:::`. `None` leaves the name to the parser
    /// of perf's and libpfm4's syntax.
    fn resolve(&'static self, _name: &str) -> Result<Option<Resolved>> {
        Ok(None)
    }

    /// Its own account of its events, which takes the place of `families` and of trying them.
    fn catalogue(&self) -> Option<&(dyn Catalogue + 'static)> {
        None
    }
}

/// A component whose events the kernel counts needs no more than its description.
impl Provider for About {
    fn about(&self) -> &About {
        self
    }
}

impl Component {
    /// The prefixes that its events' names can have.
    pub fn pmu_names(self) -> Result<Vec<&'static str>> {
        (self.about().pmu_names)()
    }

    pub(crate) fn catalogue(self) -> Option<&'static dyn Catalogue> {
        self.provider().catalogue()
    }

    /// Whether a device gives its events, and they count for the whole machine.
    pub(crate) fn has_node_wide_device(self) -> bool {
        self.catalogue().is_some() && self.about().scope == Scope::Package
    }

    pub(crate) fn families(self) -> Result<Vec<Family>> {
        (self.about().families)()
    }

    pub(crate) fn likeliest_families(self) -> Result<Vec<Family>> {
        (self.about().likeliest_families)()
    }
}
