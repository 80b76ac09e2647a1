//! The result of `validate`, with all that is needed to correct a table.

use papirus::tables::Accuracy;
use serde::{Deserialize, Serialize};

use crate::words::{optional_word, word};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Validation {
    #[serde(deserialize_with = "word")]
    pub size: Size,
    pub hypervisor: Option<String>,
    /// One for each kind of core.
    pub cores: Vec<ValidatedCore>,
}

/// How much work the kernels do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Size {
    /// A few thousand instructions each, for emulators and simulators
    Small,
    /// Millions of instructions each, and matrices of up to 600 rows
    Full,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ValidatedCore {
    /// The kernel's name for the kind of core.
    #[serde(deserialize_with = "word")]
    pub core_type: String,
    /// In perf's spelling, such as `GenuineIntel-6-8F-8`.
    pub cpu_id: Option<String>,
    /// Where the id came from.
    pub cpu_id_source: String,
    /// The name of the file under `data/cpus`.
    pub table: String,
    /// How each event that was measured was counted.
    pub events: Vec<Encoded>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoded {
    pub name: String,
    #[serde(deserialize_with = "word")]
    pub accuracy: Accuracy,
    pub note: String,
    /// Its value in terms of named events.
    pub formula: String,
    /// What the kernel was asked for, in the order of the formula's terms.
    pub counters: Vec<Counter>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counter {
    /// `perf_event_attr.type`.
    #[serde(rename = "type")]
    pub kind: u32,
    /// `perf_event_attr.config`, in hexadecimal.
    pub config: String,
    pub config1: String,
}

/// Kernels of one sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    /// First touches of fresh pages, which need no hardware counter
    Faults,
    /// A loop of integer instructions
    Instructions,
    /// A loop of conditional branches
    Branches,
    /// Arithmetic in registers, by precision and width, with and without FMA
    Flops,
    /// A matrix multiply over growing n, whose operands come from ever farther away
    Matrix,
    /// Sweeps over lines that are in no cache, for the traffic to and from memory
    Memory,
}

/// One event over one kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    #[serde(deserialize_with = "word")]
    pub group: Group,
    pub kernel: String,
    pub event: String,
    pub expected: i64,
    pub measured: Option<i64>,
    /// Measured over expected; missing too where 0 is expected.
    pub ratio: Option<f64>,
    #[serde(default, deserialize_with = "optional_word")]
    pub accuracy: Option<Accuracy>,
    #[serde(deserialize_with = "word")]
    pub verdict: Verdict,
    /// Why it was not checked.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    /// Too high, in a way that the event's accuracy warns of.
    Overcounts,
    Failed,
    NotChecked,
}

impl Verdict {
    pub fn words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Overcounts => "overcounts",
            Self::Failed => "FAILED",
            Self::NotChecked => "not checked",
        }
    }
}

impl Validation {
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.cores.iter().flat_map(|core| &core.checks)
    }

    pub fn tally(&self, verdict: Verdict) -> usize {
        self.checks().filter(|check| check.verdict == verdict).count()
    }
}
