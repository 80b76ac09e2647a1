//! The first line of a report: whose it is, and whether another belongs to the same run.

use std::io::{BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};

use crate::launch::Launch;
use crate::machine::tasks::ProcessStatus;
use crate::sys::{clock, lifetime};

const FORMAT_VERSION: u32 = 2;
pub const OPENING: &str = r#"{"papirus":"#;

/// How long after one rank's last report another with the same launcher's id may start, and still be
/// taken for the same run. Launchers do use their ids again.
const STRAGGLING_NSEC: u64 = 60_000_000_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    format: String,
    version: u32,
    #[serde(flatten)]
    pub launch: Launch,
    program: Option<String>,
    pub pid: u32,
    birth: Option<u64>,
    started_nsec: u64,
    /// When it first marked a region. A forked child has its parent's start.
    first_region_nsec: u64,
    pub written_nsec: u64,
    /// False in a report that was saved while the process still ran.
    pub complete: bool,
    /// The CPU time of all the program's threads.
    pub cpu_nsec: u64,
    scope: String,
}

impl Header {
    pub fn of_this_process(is_whole_process: bool) -> Self {
        let pid = std::process::id();
        let status = ProcessStatus::of(pid);
        Self {
            format: "papirus-regions".into(),
            version: FORMAT_VERSION,
            launch: Launch::current(),
            pid,
            birth: status.as_ref().map(|status| status.birth),
            program: status.map(|status| status.name),
            started_nsec: lifetime::loaded_at(),
            first_region_nsec: clock::nanoseconds(libc::CLOCK_REALTIME),
            scope: if is_whole_process { "process" } else { "thread" }.into(),
            ..Self::default()
        }
    }

    /// `None` unless this is a report as we write it.
    pub fn read(report: impl Read) -> Option<Self> {
        let line = BufReader::new(report.take(64 << 10)).lines().next()?.ok()?;
        serde_json::from_str(line.strip_prefix(OPENING)?.strip_suffix(',')?).ok()
    }

    /// The ids of the job and the step as part of a file name.
    pub fn job_label(&self) -> Option<String> {
        let ids = [&self.launch.job, &self.launch.step].into_iter().flatten();
        let label = ids.map(String::as_str).collect::<Vec<_>>().join(".");
        let tame = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '.' };
        (!label.is_empty()).then(|| label.chars().take(100).map(tame).collect())
    }

    pub fn is_process_of(&self, report: &Self) -> bool {
        (self.pid, self.birth, self.started_nsec, &self.launch)
            == (report.pid, report.birth, report.started_nsec, &report.launch)
    }

    /// Whether the process that wrote `report` is of this run. It is if it has lived at the same
    /// time, or is another rank of the same launch that ended just before.
    pub fn is_run_of(&self, report: &Self) -> bool {
        let (own, other) = (&self.launch, &report.launch);
        let is_other_rank = own.step.is_some() && own.rank != other.rank;
        let grace = if is_other_rank { STRAGGLING_NSEC } else { 0 };
        own.has_ids_of(other)
            && (report.written_nsec.saturating_add(grace) >= self.started_nsec
                || self.sees_running(report))
    }

    pub fn has_program_of(&self, report: &Self) -> bool {
        self.program == report.program
    }

    /// A report with our own id is of the program that we replaced by `exec`.
    fn sees_running(&self, report: &Self) -> bool {
        let is_it = |status: ProcessStatus| status.is_alive && Some(status.birth) == report.birth;
        (self.launch.node == report.launch.node && self.pid != report.pid)
            && ProcessStatus::of(report.pid).is_some_and(is_it)
    }
}
