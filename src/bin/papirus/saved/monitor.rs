//! The result of `monitor`, in JSON Lines: a [`Monitor`], then a [`Sample`] for each interval.

use papirus::tables::Accuracy;
use serde::{Deserialize, Serialize};

use super::runs::Omission;
use crate::words::word;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Monitor {
    pub interval_seconds: f64,
    /// The privilege levels that were counted: `user` or `user+kernel`.
    #[serde(deserialize_with = "word")]
    pub domain: String,
    pub cpus: Vec<u32>,
    pub columns: Vec<Column>,
    /// Default columns that this machine cannot count.
    pub omitted: Vec<Omission>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    /// `busy`, `gflops`, `ipc`, a top-down share's name, or an event as it was asked for.
    pub name: String,
    /// Such as `%`, `GFLOP/s` or `/s`; empty for a ratio.
    pub unit: String,
    #[serde(deserialize_with = "word")]
    pub accuracy: Accuracy,
    pub note: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    /// When the interval ended, since the start.
    pub seconds: f64,
    /// Each column, over all of the CPUs.
    pub total: Vec<Option<f64>>,
    /// The same for each of [`Monitor::cpus`]; empty with `--total`.
    pub cpus: Vec<Vec<Option<f64>>>,
    /// Each column's lowest coverage on any CPU, from 0 to 1.
    pub coverage: Vec<f64>,
}

impl Column {
    /// Its name in a format that has no place for its accuracy.
    pub fn key(&self) -> String {
        self.name.clone() + if self.accuracy == Accuracy::Estimate { "_estimate" } else { "" }
    }
}

impl Sample {
    pub fn lowest_coverage(&self) -> f64 {
        self.coverage.iter().copied().fold(1.0, f64::min)
    }
}
