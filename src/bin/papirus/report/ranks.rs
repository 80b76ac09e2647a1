//! The processes of one run: who is there, who is missing, and who is slow.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::output::Cell;
use crate::saved::{Origin, date};
use crate::values::{and_more, plural};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Process {
    pub rank: Option<u32>,
    pub host: Option<String>,
    pub pid: Option<u32>,
    /// False if it was killed, failed or still runs.
    #[serde(rename = "complete")]
    pub is_complete: bool,
}

impl Process {
    pub fn of(Origin { launch, pid, .. }: &Origin) -> Self {
        Self { rank: launch.rank, host: launch.host.clone(), pid: *pid, is_complete: true }
    }

    /// Without its host.
    pub fn name(&self) -> String {
        match (self.rank, self.pid) {
            (Some(rank), _) => format!("rank {rank}"),
            (None, Some(pid)) => format!("process {pid}"),
            (None, None) => "a process".into(),
        }
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())?;
        self.host.iter().try_for_each(|host| write!(f, " on {host}"))
    }
}

/// The process or thread with the greatest value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Imbalance {
    #[serde(flatten)]
    pub process: Process,
    /// Its key in the process's report, where threads are numbered as they were created.
    pub thread: Option<String>,
    pub tid: Option<u64>,
    /// How far its value is above the mean.
    pub percent: Option<f64>,
}

pub fn percent_above(value: f64, mean: f64) -> Option<f64> {
    (mean > 0.0).then(|| 100.0 * (value / mean - 1.0))
}

impl Imbalance {
    /// `None` unless at least two processes have a value.
    pub fn among<'a>(values: impl Iterator<Item = (&'a Process, Option<f64>)>) -> Option<Self> {
        let values: Vec<_> =
            values.filter_map(|(process, value)| Some((process, value?))).collect();
        let mean = values.iter().map(|one| one.1).sum::<f64>() / values.len() as f64;
        let &(process, most) =
            values.iter().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| values.len() > 1)?;
        let percent = percent_above(most, mean);
        Some(Self { process: process.clone(), thread: None, tid: None, percent })
    }

    /// How far above the mean, and who.
    pub fn cells(imbalance: Option<&Self>) -> [Cell; 2] {
        let Some(Self { process, thread, tid, percent }) = imbalance else {
            return Default::default();
        };
        let who = match (thread, tid) {
            (Some(thread), Some(tid)) => format!("{}, thread {thread} (tid {tid})", process.name()),
            (Some(thread), None) => format!("{}, thread {thread}", process.name()),
            (None, _) => process.to_string(),
        };
        [Cell::percent(*percent), Cell::text(who)]
    }
}

/// Billions of floating-point operations a second. `per_second` has an event's rate if it was asked for.
pub fn gflops(per_second: impl Fn(&str) -> Option<Option<f64>>) -> Option<f64> {
    let by_precision = || {
        let rates = ["PAPI_DP_OPS", "PAPI_SP_OPS"].into_iter().filter_map(&per_second);
        rates.reduce(|sum, more| Some(sum? + more?))
    };
    Some(per_second("PAPI_FP_OPS").or_else(by_precision)?? / 1e9)
}

/// The processes whose files have been read, in that order.
#[derive(Default)]
pub struct Roll {
    processes: Vec<Process>,
    /// What all have in common, from the earliest start to the latest writing.
    origin: Origin,
    announced_ranks: u32,
    jobs: HashSet<(Option<String>, Option<String>)>,
    /// When the earliest unfinished report was written.
    oldest_unfinished: Option<u64>,
    /// How many files were left out as copies of others.
    pub copies: u64,
}

impl Roll {
    /// Of processes, each with whether it finished.
    pub fn of<'a>(processes: impl IntoIterator<Item = (&'a Origin, bool)>) -> Self {
        let mut roll = Self::default();
        for (origin, is_complete) in processes {
            roll.add(origin, Process { is_complete, ..Process::of(origin) });
        }
        roll
    }

    pub fn add(&mut self, origin: &Origin, process: Process) {
        self.announced_ranks = self.announced_ranks.max(origin.launch.ranks.unwrap_or(0));
        // A rank that was started over `ssh` has no batch job.
        let job = origin.launch.job.clone().filter(|_| origin.launch.step.is_none());
        self.jobs.insert((job, origin.launch.step.clone()));
        if !process.is_complete {
            self.oldest_unfinished =
                self.oldest_unfinished.into_iter().chain(origin.written_nsec).min();
        }
        match self.processes.is_empty() {
            true => self.origin = origin.clone(),
            false => self.origin.widen(origin),
        }
        self.processes.push(process);
    }

    pub fn len(&self) -> usize {
        self.processes.len()
    }

    pub fn process(&self, place: usize) -> &Process {
        &self.processes[place]
    }

    pub fn origin(&self) -> Origin {
        self.origin.clone()
    }

    /// Their places, by rank.
    pub fn order(&self) -> Vec<usize> {
        (0..self.len()).sorted_by_key(|&place| self.processes[place].rank).collect()
    }

    /// Why their figures are not those of a whole run.
    pub fn flaws(&self) -> Vec<String> {
        let mut flaws = Vec::new();
        let unfinished: Vec<_> = self.processes.iter().filter(|one| !one.is_complete).collect();
        if !unfinished.is_empty() {
            let since = self
                .oldest_unfinished
                .map(|time| format!(" The figures may lack all since {}.", date(time)));
            let names = some_of(unfinished.iter().map(ToString::to_string), unfinished.len());
            flaws.push(format!("Cut short: {names} did not finish.{}", since.unwrap_or_default()));
        }
        let found: BTreeSet<_> = self.processes.iter().filter_map(|one| one.rank).collect();
        let announced = self.announced_ranks;
        if let Some(lacking @ 1..) = (announced as usize).checked_sub(found.len()) {
            let missing =
                (0..announced).filter(|rank| !found.contains(rank)).map(|rank| rank.to_string());
            let (found, missing) = (found.len(), some_of(missing, lacking));
            flaws.push(format!("Only {found} of the job's {announced} ranks have a report here. Missing: {missing}."));
        }
        flaws
    }

    pub fn notes(&self) -> Vec<String> {
        let jobs = (self.jobs.len() > 1)
            .then(|| format!("These reports come from {} different jobs.", self.jobs.len()));
        let copies = (self.copies > 0).then(|| {
            format!(
                "Left out, so that nothing counts twice: {} of another.",
                plural(self.copies, "file that is a copy", "files that are copies")
            )
        });
        jobs.into_iter().chain(copies).collect()
    }
}

/// The first few of `count` names.
fn some_of(names: impl Iterator<Item = String>, count: usize) -> String {
    const NAMED: usize = 4;
    names.take(NAMED).join(", ") + &and_more(count.saturating_sub(NAMED))
}

/// Such as `4 processes on 2 hosts`.
pub fn extent(count: u64, processes: &[Process]) -> String {
    let all = plural(count, "process", "processes");
    match processes.iter().filter_map(|one| one.host.as_ref()).unique().count() as u64 {
        hosts @ 2.. => format!("{all} on {}", plural(hosts, "host", "hosts")),
        _ => all,
    }
}
