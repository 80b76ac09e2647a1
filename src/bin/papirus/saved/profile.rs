//! The result of `profile`.

use papirus::metrics::Combine;
use papirus::tables::Accuracy;
use serde::{Deserialize, Serialize};

use super::runs::{Omission, Run};
use crate::words::word;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub run: Run,
    /// How many ranks' profiles were merged into it.
    pub ranks: u32,
    /// The events and metrics, apart from the time.
    pub columns: Vec<ProfileColumn>,
    /// The whole program.
    pub total: ProfileRow,
    /// Each list has the most time first. There are lines only with `--by line`.
    pub functions: Vec<ProfileRow>,
    pub lines: Vec<ProfileRow>,
    pub libraries: Vec<ProfileRow>,
    pub threads: Vec<ProfileRow>,
    /// The lists that text and CSV show.
    pub by: Vec<By>,
    /// How many rows of each the text shows.
    pub top: usize,
    /// The time is the first.
    pub counters: Vec<SampledCounter>,
    /// The records that the kernel dropped because a buffer was full.
    pub lost_records: u64,
    /// A sentence for each reason why figures or names are missing.
    pub warnings: Vec<String>,
    pub omitted: Vec<Omission>,
}

/// What the rows of a profile are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum By {
    #[value(alias = "functions")]
    Function,
    #[value(alias = "lines")]
    Line,
    #[value(alias = "libraries")]
    Library,
    #[value(alias = "threads")]
    Thread,
}

impl By {
    pub const ALL: [Self; 4] = [Self::Function, Self::Line, Self::Library, Self::Thread];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProfileColumn {
    pub name: String,
    /// Empty for a plain count.
    pub unit: String,
    /// A rate is for each second of the row's CPU time.
    pub combine: Combine,
    #[serde(deserialize_with = "word")]
    pub accuracy: Accuracy,
    pub note: String,
}

/// One function, line, library or thread.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProfileRow {
    pub name: String,
    /// A function's library, a line's function, or a thread's process; empty for a library.
    pub within: String,
    /// Its samples of the time.
    pub samples: u64,
    /// Its share of the CPU time in user mode, from 0 to 100.
    pub percent: Sampled,
    pub seconds: Sampled,
    /// One for each column.
    pub figures: Vec<Sampled>,
}

/// A figure that was made from samples.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sampled {
    /// `None` if there were too few.
    pub value: Option<f64>,
    /// The truth is within this of the value, 19 times in 20.
    pub error: Option<f64>,
    /// What a ratio weighs in a mean over ranks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    /// The guess at an amount that has no value. It is good only for adding up over many ranks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rough: Option<f64>,
}

/// What one counter came to over the whole program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SampledCounter {
    pub name: String,
    /// The events between two samples.
    pub period: u64,
    pub samples: u64,
    /// Its count, before any scaling. That of the time includes the kernel's.
    pub counted: u64,
    /// The part of that count, from 0 to 1, that no sample stands for. For the time, the most
    /// that lost records and short threads can have taken.
    pub unsampled: f64,
    /// The part of the time, from 0 to 1, in which it was on the hardware counters.
    pub coverage: f64,
    /// How often the kernel paused it for overflowing too often.
    pub throttled: u64,
    /// Whether its samples show the very instruction.
    pub is_precise: bool,
}
