//! The processes and threads that there are now, as `/proc` lists them.

use std::collections::BTreeSet;
use std::fs;

/// What `/proc` says of a process.
#[derive(Clone, Debug)]
pub struct ProcessStatus {
    /// The name of its program, cut to 15 bytes.
    pub name: String,
    /// Its parent's id.
    pub parent: u32,
    /// When it began, in clock ticks since the boot. This tells it from a later one with its id.
    pub birth: u64,
    /// False once its last thread has begun to exit.
    pub is_alive: bool,
}

impl ProcessStatus {
    /// `None` if there is no process or thread with this id.
    pub fn of(pid: u32) -> Option<Self> {
        let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let (name, fields) = line.split_once('(')?.1.rsplit_once(')')?;
        // These start with the third field of proc(5).
        let fields: Vec<_> = fields.split_whitespace().collect();
        const PF_EXITING: u32 = 4;
        let is_exiting = fields.get(6)?.parse::<u32>().ok()? & PF_EXITING != 0;
        Some(Self {
            name: name.into(),
            parent: fields.get(1)?.parse().ok()?,
            birth: fields.get(19)?.parse().ok()?,
            // One that is being reaped has no threads at all.
            is_alive: !is_exiting || fields.get(17)?.parse::<u32>().ok()? > 1,
        })
    }
}

fn ids_in(directory: &str) -> BTreeSet<u32> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The ids of a process's threads.
pub fn threads(pid: u32) -> BTreeSet<u32> {
    ids_in(&format!("/proc/{pid}/task"))
}

/// The ids of all processes.
pub fn processes() -> BTreeSet<u32> {
    ids_in("/proc")
}

/// The ids of a process's children.
pub fn children(pid: u32) -> BTreeSet<u32> {
    // Only a kernel with CONFIG_PROC_CHILDREN lists them.
    if !fs::exists("/proc/thread-self/children").unwrap_or(false) {
        let is_child = |&other: &u32| ProcessStatus::of(other).is_some_and(|one| one.parent == pid);
        return processes().into_iter().filter(is_child).collect();
    }
    let list = |thread| fs::read_to_string(format!("/proc/{pid}/task/{thread}/children")).ok();
    let lists: Vec<_> = threads(pid).into_iter().filter_map(list).collect();
    lists.iter().flat_map(|list| list.split_whitespace()).filter_map(|id| id.parse().ok()).collect()
}

/// `waiting` and all the processes below them, but for this one.
pub fn descendants(mut waiting: Vec<u32>) -> BTreeSet<u32> {
    let mut found = BTreeSet::new();
    while let Some(pid) = waiting.pop() {
        if pid != std::process::id() && found.insert(pid) {
            waiting.extend(children(pid));
        }
    }
    found
}
