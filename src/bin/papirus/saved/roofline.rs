//! The result of `roofline`.

use papirus::tables::{Accuracy, Precision, Width};
use serde::{Deserialize, Serialize};

use super::runs::Run;
use crate::words::word;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Roofline {
    /// It has no runs if only the ceilings were asked for.
    pub run: Run,
    /// How many ranks' results were merged into it.
    pub ranks: u32,
    /// One for each number of threads.
    pub roofs: Vec<Roof>,
    /// That of the operations and bytes, if any were counted.
    pub accuracy: Option<Accuracy>,
    /// What is missing and why, and what the counts leave out.
    pub notes: Vec<String>,
}

/// The limits of so many threads, and the work that so many did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Roof {
    pub threads: u32,
    /// If the points are a profile's functions, what was profiled. Only `report` makes such a roof.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub functions_of: Option<String>,
    pub ceilings: Option<Ceilings>,
    pub points: Vec<Point>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ceilings {
    /// Those that were measured together. A rank's figures are its share of theirs.
    pub cpus: Vec<u32>,
    /// When, in nanoseconds since 1970.
    pub measured_nsec: u64,
    /// Whether other work ran meanwhile, so that the true ceilings may be higher.
    pub is_busy: bool,
    /// Where they are remembered, or would have been on a quiet machine.
    pub file: Option<String>,
    pub compute: Vec<Compute>,
    /// From the nearest cache to memory.
    pub bandwidth: Vec<Bandwidth>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compute {
    #[serde(deserialize_with = "word")]
    pub precision: Precision,
    #[serde(deserialize_with = "word")]
    pub width: Width,
    pub gflops: f64,
    pub gflops_without_fma: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bandwidth {
    /// `L1` and so on, or `memory`.
    pub level: String,
    pub gb_per_second: f64,
    /// The pattern of loads and stores that reached it.
    pub pattern: String,
    /// What each thread went through.
    pub working_set_bytes: u64,
}

/// The program, a region or a function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Point {
    pub name: String,
    pub seconds: f64,
    pub gflops: f64,
    /// To and from memory.
    pub gb_per_second: f64,
    /// Operations for each byte; `None` if there was no traffic.
    pub intensity: Option<f64>,
    /// That of most of its operations; `any` where the CPU cannot tell.
    #[serde(deserialize_with = "word")]
    pub precision: Precision,
    pub coverage: f64,
    pub limit: Option<Limit>,
}

/// The roof above a point.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limit {
    #[serde(deserialize_with = "word")]
    pub bound: Bound,
    pub gflops: f64,
    /// How much of it the point reaches.
    pub percent: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    Memory,
    Compute,
}
