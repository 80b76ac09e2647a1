//! What a set counts, and how.

use std::path::Path;
use std::sync::OnceLock;

use crate::perf::{Domain, Site};
use crate::sync::lazy::remembered;
use crate::sys::environment;

/// Whose work a set counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// The thread that starts the set.
    #[default]
    ThisThread,
    /// One thread of any process, by its kernel id. A process id means its first thread.
    Task(u32),
    /// Every thread that a process has, and the threads and children that they go on to create.
    Process(u32),
    /// As [`Self::Process`], for the process that starts the set.
    ThisProcess,
    /// As [`Self::ThisProcess`], and also the descendants that it has already, where they may be counted.
    ThisFamily,
    /// Whatever runs on the CPU that [`Options::cpu`] names.
    Everything,
    /// The tasks of the control group with this folder, on the CPU that [`Options::cpu`] names.
    Cgroup(&'static Path),
}

/// How a set counts. Change the fields you need and take the rest from `Options::default()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Whose work is counted.
    pub target: Target,
    /// Counts only on this CPU.
    pub cpu: Option<u32>,
    /// The privilege levels that are counted, unless an event's name says otherwise.
    pub domain: Domain,
    /// Lets events that do not fit the counters take turns, and scales their counts up.
    pub multiplex: bool,
    /// Spends a few turns on finding each scaled value's [error](crate::Reading::error).
    pub estimates_errors: bool,
    /// Even with `multiplex`, a set that has top-down shares takes no turns if it fits the counters. It
    /// then outranks a monitor that would leave it none, but is lost if someone else pins them.
    pub whole_shares: bool,
    /// Also counts the threads and children that the target creates after the set's last change.
    pub inherit: bool,
    /// Counts from the target's next `exec` rather than from the start.
    pub from_exec: bool,
    /// Reads without a system call wherever that is exact. `PAPIRUS_READ=direct` makes it the default.
    pub direct: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: Target::ThisThread,
            cpu: None,
            domain: Domain::USER,
            multiplex: false,
            estimates_errors: false,
            whole_shares: false,
            inherit: false,
            from_exec: false,
            direct: direct_by_default(),
        }
    }
}

impl Options {
    pub(crate) fn inherits(&self) -> bool {
        self.inherit || self.is_whole_process()
    }

    pub(crate) fn is_whole_process(&self) -> bool {
        matches!(self.target, Target::Process(_) | Target::ThisProcess | Target::ThisFamily)
    }

    /// Whether the set counts the starting thread and no other.
    pub(crate) fn is_one_own_thread(&self) -> bool {
        self.target == Target::ThisThread && !self.inherit && !self.from_exec
    }

    /// Whether the set's groups at `site` are hardware counters that follow some other task.
    pub(crate) fn counts_other_tasks_at(&self, site: Site) -> bool {
        site.unit.is_core() && site.task.is_some() && !self.is_one_own_thread()
    }

    pub(crate) fn follows_tasks(&self) -> bool {
        !matches!(self.target, Target::Everything | Target::Cgroup(_))
    }

    pub(crate) fn cgroup(&self) -> Option<&'static Path> {
        if let Target::Cgroup(folder) = self.target { Some(folder) } else { None }
    }
}

fn direct_by_default() -> bool {
    static DIRECT: OnceLock<bool> = OnceLock::new();
    *remembered(&DIRECT, || {
        environment::text("PAPIRUS_READ").is_some_and(|how| how.eq_ignore_ascii_case("direct"))
    })
}
