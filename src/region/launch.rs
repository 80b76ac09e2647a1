//! Which rank of which job this process is, and whether another report belongs to the same run.

use serde::{Deserialize, Serialize};

use crate::sys::{environment, lifetime};

/// For each launcher, the variables with the rank, the number of ranks, and the parts of the job's id.
/// Slurm is last, as its variables are still set under an `mpirun` inside a batch job.
const LAUNCHERS: [(&str, &str, &[&str]); 7] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", &["PMIX_NAMESPACE"]),
    ("ALPS_APP_PE", "PMI_SIZE", &["ALPS_APP_ID"]),
    ("PMI_RANK", "PMI_SIZE", &["SLURM_JOB_ID", "PBS_JOBID", "PMI_JOBID"]),
    ("PALS_RANKID", "PMI_SIZE", &["PALS_APID"]),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE", &["FLUX_JOB_ID"]),
    ("PMIX_RANK", "SLURM_NTASKS", &["PMIX_NAMESPACE"]),
    ("SLURM_PROCID", "SLURM_NTASKS", &["SLURM_JOB_ID", "SLURM_STEP_ID"]),
];

/// How long after one rank has ended another may start and still be taken for the same run.
const STRAGGLING_NSEC: u64 = 60_000_000_000;

/// A process's place in its run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Launch {
    pub rank: Option<u32>,
    pub ranks: Option<u32>,
    pub job: Option<String>,
    pub pid: u32,
    pub started_nsec: u64,
    pub written_nsec: u64,
}

impl Launch {
    pub fn of_this_process() -> Self {
        let number = |name| environment::text(name)?.parse().ok();
        let alone = Self {
            pid: std::process::id(),
            started_nsec: lifetime::loaded_at(),
            ..Self::default()
        };
        let Some(&(rank, ranks, job)) = LAUNCHERS.iter().find(|one| number(one.0).is_some()) else {
            return alone;
        };
        let job: Vec<_> = job.iter().copied().filter_map(environment::text).collect();
        let job = (!job.is_empty()).then(|| job.join("."));
        Self { rank: number(rank), ranks: number(ranks), job, ..alone }
    }

    /// The job's id as part of a file name.
    pub fn job_label(&self) -> Option<String> {
        let tame = |letter: char| match letter.is_ascii_alphanumeric() {
            true => letter,
            false => '.',
        };
        Some(self.job.as_ref()?.chars().take(100).map(tame).collect())
    }

    /// Whether the process that wrote `report` is of this run. It is if it lived at the same time, or
    /// is another rank of the same job that ended just before.
    pub fn is_run_of(&self, report: &Self) -> bool {
        let is_other_rank = self.rank.zip(report.rank).is_some_and(|(one, other)| one != other);
        let grace = if is_other_rank { STRAGGLING_NSEC } else { 0 };
        (&self.job, self.ranks) == (&report.job, report.ranks)
            && report.written_nsec.saturating_add(grace) >= self.started_nsec
    }
}
