//! Metrics of counts that are at hand already, perhaps from another machine.

use std::sync::OnceLock;

use super::catalogue::Catalogue;
use super::definition::{Definition, Expansion, Host, Rating};
use crate::sync::lazy::remembered;
use crate::{Error, ErrorKind, Result};

/// No CPU in particular, on which the events that pass a test were counted.
struct Counted<F>(F);

impl<F: Fn(&str) -> bool> Host for Counted<F> {
    fn event(&self, name: &str) -> Result<Rating> {
        self.0(name).then(Rating::default).ok_or_else(|| self.lacks())
    }

    fn lacks(&self) -> Error {
        Error::new(ErrorKind::Unavailable, "its events were not counted")
    }
}

fn definition(metric: &str, is_counted: impl Fn(&str) -> bool) -> Option<Definition> {
    let catalogue = Catalogue::built_in();
    Expansion::new(&Counted(is_counted)).define(catalogue.metric(metric)?, catalogue).ok()
}

impl Definition {
    /// Its value, given the count of each event by name; `None` if it has none.
    pub fn value(&self, count: impl Fn(&str) -> Option<f64>) -> Option<f64> {
        let value = self.formula.real(|at| count(self.terms[at].name()).unwrap_or(f64::NAN));
        value.is_finite().then_some(value)
    }
}

/// The value of a metric that has one formula for all CPUs, given counts by the names in it.
pub fn from_counts(metric: &str, count: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    definition(metric, |name| count(name).is_some())?.value(count)
}

/// The metric `ipc` of these counts.
pub fn ipc(instructions: f64, cycles: f64) -> Option<f64> {
    static IPC: OnceLock<Option<Definition>> = OnceLock::new();
    let definition = remembered(&IPC, || definition("ipc", |_| true)).as_ref()?;
    definition.value(|name| Some(if name == "cycles" { cycles } else { instructions }))
}
