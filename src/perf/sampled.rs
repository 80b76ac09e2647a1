//! Counters that sample other tasks into a ring buffer, and the records that they leave there.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use perf_event_open_sys::bindings::*;

use super::counter::{Counter, Mode, Site, describe, open_described};
use super::refusal;
use super::ring::Record;
use crate::Result;
use crate::sys::perf_event::Descriptor;

/// What a sampled counter is asked for beyond its samples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    /// It turns itself on at the task's next `exec`.
    pub from_exec: bool,
    /// The hardware notes the address itself, so that it does not skid.
    pub precise: bool,
    /// It also reports the code that is mapped, and the threads that begin and end.
    pub reports_tasks: bool,
}

/// Opens `counter`, turned off, for the task of `site` and those that it goes on to create.
pub fn open_sampled(site: Site, counter: &Counter, extras: Extras) -> Result<Descriptor> {
    let mode = Mode { inherit: true, alone: true, from_exec: extras.from_exec, ..Mode::default() };
    let mut attr = describe(mode, counter, true);
    attr.sample_type =
        (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME).into();
    attr.set_sample_id_all(1);
    // The default clock need not agree between CPUs.
    attr.set_use_clockid(1);
    attr.clockid = libc::CLOCK_MONOTONIC;
    attr.set_precise_ip(if extras.precise { 2 } else { 0 });
    let reports = extras.reports_tasks.into();
    attr.set_mmap(reports);
    attr.set_mmap2(reports);
    attr.set_build_id(reports);
    attr.set_comm(reports);
    attr.set_task(reports);
    let opened = open_described(&mut attr, site, mode, None).or_else(|_| {
        // Kernels before 5.12 give no build ids.
        attr.set_build_id(0);
        open_described(&mut attr, site, mode, None)
    });
    opened.map_err(|error| refusal::explain(&error, site, counter))
}

/// One thread of one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    /// The process id.
    pub process: u32,
    /// The thread id.
    pub thread: u32,
}

/// What tells a mapped file from another of the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FileId {
    /// The linker's hash of its contents.
    BuildId(Vec<u8>),
    /// Its number in its file system.
    Inode(u64),
}

/// Code that a process has in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// Its addresses.
    pub range: std::ops::Range<u64>,
    /// Where it begins in the file.
    pub offset: u64,
    /// The file, or a name such as `[vdso]` or `//anon`.
    pub path: PathBuf,
    /// Which file that was.
    pub id: FileId,
}

/// What happened to a sampled task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Happening {
    /// A counter passed its period.
    Sample {
        /// The instruction's address; `None` if it is the kernel's.
        address: Option<u64>,
    },
    /// It mapped code.
    Mapped(Box<Mapping>),
    /// It took a new name.
    Named {
        /// At most 15 bytes.
        name: String,
        /// Whether that was by `exec`, which also unmaps all code.
        is_exec: bool,
    },
    /// It was created by this task.
    Born(Task),
    /// It ended.
    Ended,
    /// The kernel paused a counter for overflowing too often.
    Throttled,
    /// The ring was full, so the kernel dropped this many records.
    Lost(u64),
}

/// A record of a counter from [`open_sampled`].
#[derive(Debug)]
pub struct TaskRecord {
    pub time: u64,
    /// The kernel's id for the counter, which its inherited copies share.
    pub counter_id: u64,
    pub task: Task,
    pub happening: Happening,
}

impl TaskRecord {
    pub fn parse(record: Record) -> Option<Self> {
        let word = |index| record.word(index);
        let halves = |index| (word(index) as u32, (word(index) >> 32) as u32);
        let task_at = |index| Task { process: halves(index).0, thread: halves(index).1 };
        let text_from = |index| record.bytes(index).take_while(|&byte| byte != 0).collect();
        let has = |flag| record.flags & flag != 0;
        // Every other record ends with its task, time and counter.
        let last = record.words.checked_sub(1).filter(|&last| last >= 3)?;
        let (task, happening) = match record.kind {
            PERF_RECORD_SAMPLE => {
                let is_user = record.flags & PERF_RECORD_MISC_CPUMODE_MASK == PERF_RECORD_MISC_USER;
                let happening = Happening::Sample { address: is_user.then(|| word(2)) };
                return Some(Self {
                    time: word(4),
                    counter_id: word(1),
                    task: task_at(3),
                    happening,
                });
            }
            PERF_RECORD_MMAP2 => {
                let id = match has(PERF_RECORD_MISC_MMAP_BUILD_ID) {
                    true => FileId::BuildId(
                        record.bytes(5).skip(4).take(word(5) as u8 as usize).collect(),
                    ),
                    false => FileId::Inode(word(6)),
                };
                let (range, path) =
                    (word(2)..word(2).saturating_add(word(3)), OsString::from_vec(text_from(9)));
                let mapping = Mapping { range, offset: word(4), path: path.into(), id };
                (task_at(1), Happening::Mapped(mapping.into()))
            }
            PERF_RECORD_COMM => {
                let name: Vec<u8> = text_from(2);
                let name = String::from_utf8_lossy(&name).into();
                (task_at(1), Happening::Named { name, is_exec: has(PERF_RECORD_MISC_COMM_EXEC) })
            }
            PERF_RECORD_FORK | PERF_RECORD_EXIT => {
                let ((process, parent), (thread, creator)) = (halves(1), halves(2));
                let born = Happening::Born(Task { process: parent, thread: creator });
                let is_birth = record.kind == PERF_RECORD_FORK;
                (Task { process, thread }, if is_birth { born } else { Happening::Ended })
            }
            PERF_RECORD_THROTTLE => (task_at(last - 2), Happening::Throttled),
            PERF_RECORD_LOST => (task_at(last - 2), Happening::Lost(word(2))),
            _ => return None,
        };
        Some(Self { time: word(last - 1), counter_id: word(last), task, happening })
    }
}
