//! When a result was made, and by which process of which job.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use papirus::launch::Launch;
use serde::{Deserialize, Serialize};

/// What a file does not say is `None`. The keys are those of a region report's `papirus`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    #[serde(flatten)]
    pub launch: Launch,
    pub pid: Option<u32>,
    /// In nanoseconds since 1970.
    pub started_nsec: Option<u64>,
    pub written_nsec: Option<u64>,
}

static STARTED: LazyLock<u64> = LazyLock::new(|| nanoseconds(SystemTime::now()));

pub fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

/// Such as `2027-01-31 23:59:59 UTC`.
pub fn date(nanoseconds: u64) -> String {
    let time = SystemTime::UNIX_EPOCH + Duration::from_nanos(nanoseconds);
    humantime::format_rfc3339_seconds(time).to_string().replacen('T', " ", 1).replace('Z', " UTC")
}

impl Origin {
    /// Notes that the work begins.
    pub fn start_clock() {
        LazyLock::force(&STARTED);
    }

    pub fn here() -> Self {
        let (started, written) = (*STARTED, nanoseconds(SystemTime::now()));
        let (launch, pid) = (Launch::current(), Some(std::process::id()));
        Self { launch, pid, started_nsec: Some(started), written_nsec: Some(written) }
    }

    /// Keeps what another process has in common with this one, and covers the time of both.
    pub fn widen(&mut self, other: &Self) {
        fn common<T: PartialEq>(own: &mut Option<T>, other: &Option<T>) {
            own.take_if(|own| other.as_ref() != Some(own));
        }
        let (own, theirs) = (&mut self.launch, &other.launch);
        common(&mut own.rank, &theirs.rank);
        common(&mut own.ranks, &theirs.ranks);
        common(&mut own.step, &theirs.step);
        common(&mut own.host, &theirs.host);
        common(&mut own.node, &theirs.node);
        common(&mut self.pid, &other.pid);
        // A rank that was started over `ssh` has no batch job.
        match (&own.job, &theirs.job) {
            (None, job) if own.step.is_some() => own.job.clone_from(job),
            (_, None) if own.step.is_some() => (),
            _ => common(&mut own.job, &theirs.job),
        }
        self.started_nsec = self.started_nsec.into_iter().chain(other.started_nsec).min();
        self.written_nsec = self.written_nsec.max(other.written_nsec);
    }

    /// Such as `2027-01-31 23:59:59 UTC, job 812, step 0, rank 3 of 8 on node1`.
    pub fn in_words(&self) -> String {
        let Launch { rank, ranks, job, step, host, .. } = &self.launch;
        let when = self
            .started_nsec
            .map(date)
            .or(self.written_nsec.map(|time| format!("written {}", date(time))));
        let rank = match (rank, ranks) {
            (Some(rank), Some(ranks)) => Some(format!("rank {rank} of {ranks}")),
            (Some(rank), None) => Some(format!("rank {rank}")),
            (None, ranks) => ranks.map(|ranks| format!("{ranks} ranks")),
        };
        let named = |label, id: &Option<String>| id.as_ref().map(|id| format!("{label} {id}"));
        let parts = [when, named("job", job), named("step", step), rank, named("on", host)];
        parts.iter().flatten().join(", ")
    }
}
