//! What the regions of one run come to. The summary of an earlier release has defaults for what it lacks.

use papirus::tables::Accuracy;
use serde::{Deserialize, Serialize};

use crate::region_files::{Amount, Nature, Problem};
use crate::report::ranks::{Imbalance, Process};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Regions {
    /// One for each file.
    pub processes: u64,
    pub threads: u64,
    pub cpus: Vec<String>,
    pub programs: Vec<String>,
    /// Whether a region counted all threads of its process, and not only the one that marked it.
    pub counts_whole_process: bool,
    /// How long the longest process ran or, if its report does not say, was in regions.
    pub seconds: Option<f64>,
    /// Why the figures are not those of a whole run; empty if they are.
    pub flaws: Vec<String>,
    /// Those that took longest come first.
    pub regions: Vec<Region>,
    /// Each branch is followed by those inside it.
    pub tree: Vec<Branch>,
    /// The processes, by rank.
    pub ranks: Vec<Process>,
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
}

/// All calls of one name. Its figures include those of the regions inside it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Region {
    pub name: String,
    pub calls: u64,
    pub processes: u64,
    pub threads: u64,
    /// Added up over the threads.
    pub seconds: f64,
    pub seconds_per_thread: Spread,
    /// Whether one of its processes ended before another began, so that it has no rates.
    pub took_turns: bool,
    /// What its rates are over: the time of the slowest thread, where threads that followed one another
    /// count as one. It is not known if threads were added up, or ranks or nodes took turns.
    pub elapsed_seconds: Option<f64>,
    /// The most threads that were in it side by side.
    pub concurrent_threads: u64,
    /// What a call with nothing in it takes.
    pub overhead_seconds: Option<f64>,
    /// The CPU time of those threads of its processes that did not mark it. Any of their work that was
    /// done while it was open is not in its counts.
    pub other_threads_seconds: Option<f64>,
    /// The CPU time of the threads that did, in the whole run.
    pub own_threads_seconds: Option<f64>,
    pub slowest_rank: Option<Imbalance>,
    pub slowest_thread: Option<Imbalance>,
    /// For the regions that took longest, the mean of a thread in each of [`Regions::ranks`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seconds_by_rank: Vec<Option<f64>>,
    pub ipc: Option<f64>,
    /// Of all its threads together.
    pub gflops: Option<f64>,
    pub events: Vec<EventSummary>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct EventSummary {
    pub name: String,
    pub nature: Nature,
    /// A count's sum, if every call has one; the weighted mean of a share or a metric; the mean of a
    /// level; a ratio, if there is only one.
    pub value: Option<Amount>,
    /// Whether several threads read one counter. The value then has a node's once, and is missing if
    /// the nodes are not known or the counter is a process's.
    pub shared: bool,
    /// Whether it holds the work of every program on the node.
    #[serde(default)]
    pub is_node_wide: bool,
    pub unit: String,
    /// A count for each second that one thread spent in the calls that have it.
    pub per_second: Option<f64>,
    /// The whole count over [`Region::elapsed_seconds`], unless its processes took turns.
    pub job_per_second: Option<f64>,
    /// What a call with nothing in it counts.
    pub overhead: Option<f64>,
    /// Of the threads that have a value.
    pub per_thread: Option<Spread>,
    pub measured_calls: u64,
    /// The part of the region's time, from 0 to 1, in which it was counted.
    pub coverage: Option<f64>,
    /// PAPI's reports do not say.
    pub accuracy: Option<Accuracy>,
}

/// The calls of a region that lie inside the same regions.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Branch {
    pub name: String,
    /// How many regions are around it.
    pub depth: usize,
    pub calls: u64,
    pub threads: u64,
    /// Added up over the threads.
    pub seconds: f64,
    /// The same without the regions inside it.
    pub own_seconds: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spread {
    pub min: f64,
    pub max: f64,
}

impl Spread {
    pub fn including(spread: Option<Self>, value: f64) -> Self {
        let Self { min, max } = spread.unwrap_or(Self { min: value, max: value });
        Self { min: min.min(value), max: max.max(value) }
    }
}

impl Region {
    pub fn mean_seconds(&self) -> f64 {
        self.seconds / self.threads as f64
    }

    /// [`Self::other_threads_seconds`], if that could be a noticeable part of its work. A little is
    /// left over whenever a thread ends.
    pub fn uncounted_seconds(&self) -> Option<f64> {
        let least = f64::max(
            0.02 * self.seconds.min(self.own_threads_seconds?),
            2e-4 * (self.processes + self.threads) as f64,
        );
        self.other_threads_seconds.filter(|&seconds| seconds > least && !self.events.is_empty())
    }
}
