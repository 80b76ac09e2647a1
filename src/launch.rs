//! Where a process stands in a parallel job, as its launcher and its batch system tell it.

use std::fs;

use serde::{Deserialize, Serialize};

use crate::machine::{self, tasks::ProcessStatus};
use crate::sync::fork_guard;
use crate::sys::environment::text;

/// What a launcher tells its ranks.
struct Launcher {
    /// The variables of the rank and of their number.
    rank: &'static str,
    ranks: &'static str,
    /// What tells this launch from others.
    step: fn() -> Option<String>,
    /// Whether the process has those variables though it is no rank.
    is_script: fn() -> bool,
}

/// Slurm is last, as its variables are still set under an `mpirun` inside a batch job.
const LAUNCHERS: [Launcher; 7] = [
    Launcher::of("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", || text("PMIX_NAMESPACE")),
    Launcher::of("ALPS_APP_PE", "PMI_SIZE", || text("ALPS_APP_ID")),
    Launcher::of("PMI_RANK", "PMI_SIZE", || {
        hydra_address()
            .or_else(|| ["PALS_APID", "SLURM_STEP_ID", "PMI_JOBID"].into_iter().find_map(text))
    }),
    Launcher::of("PALS_RANKID", "PMI_SIZE", || text("PALS_APID")),
    Launcher::of("FLUX_TASK_RANK", "FLUX_JOB_SIZE", || text("FLUX_JOB_ID")),
    Launcher::of("PMIX_RANK", "SLURM_NTASKS", || text("PMIX_NAMESPACE")),
    Launcher {
        is_script: is_slurm_script,
        ..Launcher::of("SLURM_PROCID", "SLURM_NTASKS", || text("SLURM_STEP_ID"))
    },
];

const BATCH_JOBS: [&str; 3] = ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"];

/// A process's place in its job. What nobody has said is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    /// Its number among the processes that were launched together.
    pub rank: Option<u32>,
    /// How many those are.
    pub ranks: Option<u32>,
    /// The batch system's id for the job.
    pub job: Option<String>,
    /// The launcher's id for this launch within the job.
    pub step: Option<String>,
    /// The machine's name.
    pub host: Option<String>,
    /// The kernel's boot id, which all processes of a machine share, also from within containers.
    pub node: Option<String>,
}

impl Launch {
    /// The calling process's.
    pub fn current() -> Self {
        let _guard = fork_guard::enter();
        let launcher = Launcher::current();
        Self {
            rank: launcher.and_then(|launcher| number(launcher.rank)),
            ranks: launcher.filter(|one| !(one.is_script)()).and_then(|one| number(one.ranks)),
            job: BATCH_JOBS.into_iter().find_map(text),
            step: launcher.and_then(|launcher| (launcher.step)()),
            host: machine::host_name().ok().flatten(),
            node: machine::boot_id().ok().flatten(),
        }
    }

    /// Whether the calling process is one of several that a launcher has started.
    pub fn is_among_ranks() -> bool {
        Launcher::current().is_some_and(|one| !(one.is_script)() && number(one.ranks) != Some(1))
    }

    /// Whether nothing in their ids tells the two launches apart. A rank that was started over `ssh`
    /// has its launcher's id, but not the batch system's.
    pub fn has_ids_of(&self, other: &Self) -> bool {
        let lacks_job = self.step.is_some() && (self.job.is_none() || other.job.is_none());
        (&self.step, self.ranks) == (&other.step, other.ranks)
            && (lacks_job || self.job == other.job)
    }
}

impl Launcher {
    const fn of(rank: &'static str, ranks: &'static str, step: fn() -> Option<String>) -> Self {
        Self { rank, ranks, step, is_script: || false }
    }

    fn current() -> Option<&'static Self> {
        LAUNCHERS.iter().find(|launcher| number(launcher.rank).is_some())
    }
}

/// Slurm also calls a batch script, and the shell of `salloc`, task 0 of all the job's.
fn is_slurm_script() -> bool {
    number("SLURM_PROCID") == Some(0)
        && number("SLURM_STEP_ID").is_none_or(|step| step >= 0xffff_fff0)
}

fn number(variable: &str) -> Option<u32> {
    text(variable)?.parse().ok()
}

/// MPICH's launcher gives its ranks no id. But its proxy on each node, from which the ranks descend,
/// has the address of this `mpiexec` among its arguments.
fn hydra_address() -> Option<String> {
    let parent = |&pid: &u32| ProcessStatus::of(pid).map(|status| status.parent);
    let ancestors = std::iter::successors(Some(std::os::unix::process::parent_id()), parent);
    ancestors.take(16).find_map(|pid| {
        let words = fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        let mut words = words.split('\0');
        words.next().filter(|program| program.ends_with("pmi_proxy"))?;
        words.skip_while(|&word| word != "--control-port").nth(1).map(String::from)
    })
}
