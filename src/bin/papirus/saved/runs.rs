//! The results of `stat`, `topdown` and `flops`.

use papirus::metrics::Combine;
use papirus::tables::{Accuracy, Precision, Width};
use serde::{Deserialize, Serialize};

use super::quantity::{Breakdown, Quantity, Repeated};
use crate::words::{optional_word, word};

/// A result of measuring a program. Its quantities are what ranks add up and `diff` compares.
pub trait Measured {
    fn run(&self) -> &Run;
    /// Its own figures, without the run's times.
    fn quantities(&self) -> Vec<Quantity>;
}

/// What was measured.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// The command's words; for a process that was already running, its name.
    pub command: Vec<String>,
    /// The first process, if it was already running.
    pub pid: Option<u32>,
    /// All such processes. Format 1 has none, and did not count the children that they had.
    #[serde(default)]
    pub pids: Vec<u32>,
    /// The control group, if one was counted.
    pub cgroup: Option<String>,
    /// The privilege levels that were counted: `user`, `kernel` or `user+kernel`.
    #[serde(deserialize_with = "word")]
    pub domain: String,
    /// How many runs the figures are of. One that failed after others had not is left out.
    pub runs: u32,
    /// The last run's exit status, if it exited.
    pub exit_status: Option<i32>,
    /// The signal that ended the last run, if one did.
    pub signal: Option<i32>,
    /// Only in an [`Unfinished`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unfinished: bool,
    pub elapsed_seconds: Figure,
    pub user_seconds: Figure,
    pub system_seconds: Figure,
    /// A sentence for each part of the work that was not counted.
    #[serde(default)]
    pub gaps: Vec<String>,
    /// By what part of themselves the values that took turns on the counters may be off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scaling_error: Option<f64>,
    /// With `--passes`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passes: Option<Passes>,
    /// With `--repeat`, the times and quantities of each run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Repeated>,
    /// With `--interval`.
    #[serde(default, skip_serializing_if = "Breakdown::is_empty")]
    pub timeline: Breakdown,
    /// With `--per-thread`.
    #[serde(default, skip_serializing_if = "Breakdown::is_empty")]
    pub threads: Breakdown,
}

/// What an output file holds while the work goes on, and so for good if `papirus` is killed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unfinished {
    /// The kind of the result that is to replace it.
    #[serde(deserialize_with = "word")]
    pub of: String,
    pub run: Run,
}

/// The runs among which the events were divided.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passes {
    pub count: u32,
    /// More than `count` if the command failed, or could not be run again.
    pub needed: u32,
    /// By what part of the greatest the least of them fell short.
    pub difference: Option<f64>,
    /// `instructions`, or `CPU time`.
    pub compared_by: String,
    /// The same part for their elapsed times.
    pub time_difference: Option<f64>,
}

impl Passes {
    /// The difference in elapsed time, if it is so great that the rates of two passes do not fit together.
    pub fn unlike_times(&self) -> Option<f64> {
        self.time_difference.filter(|&part| part > 0.1)
    }
}

/// One quantity over all runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Figure {
    /// The mean of the runs that measured it.
    pub value: Option<f64>,
    /// Their sample standard deviation, if there are two or more.
    pub deviation: Option<f64>,
}

impl Figure {
    pub fn of(values: impl IntoIterator<Item = Option<f64>>) -> Self {
        let values: Vec<f64> = values.into_iter().flatten().collect();
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self {
            value: (count > 0.0).then_some(mean),
            deviation: (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stat {
    pub run: Run,
    pub events: Vec<Count>,
    /// Default events that this machine cannot count.
    pub omitted: Vec<Omission>,
    /// Only from `summary`.
    #[serde(flatten)]
    pub advice: Option<Advice>,
}

/// What `summary` makes of a run's or a job's figures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Advice {
    /// The name of a top-down share.
    pub bottleneck: Option<String>,
    pub look_first: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Count {
    /// As it was asked for.
    pub name: String,
    #[serde(flatten)]
    pub figure: Figure,
    /// Empty for a plain count.
    pub unit: String,
    /// Whether it is a share, or a user's ratio or rate, and so no amount of anything.
    #[serde(default)]
    pub is_ratio: bool,
    /// How the values of ranks make one. Format 1 says only `is_ratio`.
    pub combine: Option<Combine>,
    /// What it weighs there.
    pub weight: Option<f64>,
    /// Whether it counts for the whole machine. Format 1 says so only in the note.
    pub is_node_wide: Option<bool>,
    /// Whether it is made of both the program's own counts and the whole machine's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mixes_scopes: bool,
    /// The part of the time, from 0 to 1, in which it was counted.
    pub coverage: f64,
    #[serde(deserialize_with = "word")]
    pub accuracy: Accuracy,
    /// What a user should know; often empty.
    pub note: String,
}

/// Things that were left out for one reason.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Omission {
    pub names: Vec<String>,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TopDown {
    pub run: Run,
    /// One for each kind of core.
    pub cores: Vec<TopDownCore>,
    /// Whether text shows the nodes that thresholds would hide. JSON and CSV always have all.
    #[serde(skip)]
    pub shows_all: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TopDownCore {
    /// The kernel's name for the kind of core: `cpu`, or on a hybrid `cpu_core` or `cpu_atom`.
    #[serde(deserialize_with = "word")]
    pub core_type: String,
    /// How many slots its shares are of.
    pub slots: Option<i64>,
    /// Its part of the slots of all kinds, from 0 to 100.
    pub slots_percent: Option<f64>,
    /// Each node is followed by its parts.
    pub shares: Vec<TopDownShare>,
    /// On AMD, the slots that went to the core's other thread: what level 1 lacks of 100.
    pub smt_contention_percent: Option<f64>,
    /// The name of the share to look at first.
    #[serde(default, deserialize_with = "optional_word")]
    pub bottleneck: Option<String>,
    #[serde(deserialize_with = "word")]
    pub accuracy: Accuracy,
    pub note: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TopDownShare {
    /// Such as `frontend_bound`.
    #[serde(deserialize_with = "word")]
    pub name: String,
    /// The node that it is a part of.
    #[serde(default, deserialize_with = "optional_word")]
    pub parent: Option<String>,
    /// From 0 to 100.
    pub percent: Option<f64>,
    pub coverage: f64,
    /// What `percent` is of, if not of slots: `cycles` or `uops`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<String>,
    /// Whether it is above the vendor's threshold, as the nodes above it are.
    #[serde(default)]
    pub stands_out: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flops {
    pub run: Run,
    /// They do not overlap.
    pub classes: Vec<FlopClass>,
    /// Whether work ran on cores that cannot count it. The classes leave that out; the totals are null.
    #[serde(default)]
    pub partial: bool,
    pub operations: Option<i64>,
    /// That of the total, which may have been counted all the time while the classes took turns.
    #[serde(default)]
    pub coverage: Option<f64>,
    /// Per second of elapsed time.
    pub gflops: Option<f64>,
    /// The operations that vector instructions did, from 0 to 100.
    pub vectorised_percent: Option<f64>,
    #[serde(deserialize_with = "word")]
    pub accuracy: Accuracy,
    /// For an estimate or an approximation, these give the known error.
    pub notes: Vec<String>,
    /// What the CPU can and cannot tell about integer work.
    pub integer_work: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FlopClass {
    #[serde(deserialize_with = "word")]
    pub precision: Precision,
    #[serde(deserialize_with = "word")]
    pub width: Width,
    pub operations: Option<i64>,
    pub gflops: Option<f64>,
    pub coverage: f64,
    #[serde(deserialize_with = "word")]
    pub accuracy: Accuracy,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_the_mean_and_sample_deviation_of_the_runs_that_measured_it() {
        let figure = Figure::of([Some(2.0), None, Some(4.0), Some(6.0)]);
        assert_eq!((figure.value, figure.deviation), (Some(4.0), Some(2.0)));
        assert_eq!(Figure::of([Some(3.0)]).deviation, None);
        assert_eq!(Figure::of([None, None]).value, None);
    }
}
