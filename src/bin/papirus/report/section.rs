//! One result of a report, with where it came from.

use itertools::Itertools;
use serde::Serialize;

use super::kinds::Content;
use super::ranks::Roll;
use crate::saved::{Machine, Origin};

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
    /// If it is the result of one rank among several, which of the others are missing.
    pub fn missing_ranks(&self) -> Option<String> {
        let launch = &self.origin.launch;
        // Slurm also calls a batch script, and the shell of `salloc`, task 0 of all the job's.
        let is_no_step = |step: &str| step.parse().is_ok_and(|step: u32| step >= 0xffff_fff0);
        let is_script = launch.rank? == 0
            && launch.job.is_some()
            && launch.step.as_deref().is_none_or(is_no_step);
        self.content.measured().filter(|_| !is_script)?;
        Roll::of([(&self.origin, true)]).flaws().pop()
    }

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
        parts.filter(|part| !part.is_empty()).join(", ")
    }
}
