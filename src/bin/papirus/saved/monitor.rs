//! The result of `monitor`, in JSON Lines: a [`Monitor`], then a [`Sample`] for each interval.

use anyhow::Result;
use papirus::tables::Accuracy;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::kind::Kind;
use super::runs::Omission;
use super::stream::{values, without_mark};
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

impl Kind for Monitor {
    const KIND: &'static str = "monitor";
}

impl Monitor {
    /// The samples of a saved result, one at a time. A last line that was cut short is left out.
    pub fn samples(json: &[u8]) -> impl Iterator<Item = Result<Sample>> {
        let mut first = values::<IgnoredAny>(json);
        first.next();
        values(&without_mark(json)[first.byte_offset()..])
            .take_while(|sample| !sample.as_ref().is_err_and(serde_json::Error::is_eof))
            .map(|sample| Ok(sample?))
    }
}
