//! One result of a report, with where it came from.

use serde::Serialize;

use super::kinds::Content;
use crate::saved::{Machine, Origin};

/// The kind of the document that `report` saves.
pub const REPORT: &str = "report";

#[derive(Serialize)]
pub struct Section {
    /// The file, or the directory of a run's reports.
    pub source: String,
    pub machine: Option<Machine>,
    /// For several processes, what they have in common.
    pub origin: Origin,
    #[serde(flatten)]
    pub content: Content,
}

impl Section {
    /// The names of the processors that it was measured on.
    pub fn cpus(&self) -> Vec<&str> {
        match (&self.machine, &self.content) {
            (Some(machine), _) => vec![&machine.cpu],
            (None, Content::Regions(regions)) => regions.cpus.iter().map(|cpu| &**cpu).collect(),
            (None, _) => Vec::new(),
        }
    }

    /// When and where it was measured.
    pub fn place(&self) -> String {
        let kernel = self.machine.as_ref().map(|machine| format!("Linux {}", machine.kernel));
        let parts = [self.origin.in_words(), self.cpus().join("; ")].into_iter().chain(kernel);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }
}
