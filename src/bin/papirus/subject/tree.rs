//! The threads and children that a process has now.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use papirus::launch::ProcessStatus;

use crate::saved::Thread;

fn ids_in(directory: &str) -> BTreeSet<u32> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn threads(pid: u32) -> BTreeSet<u32> {
    ids_in(&format!("/proc/{pid}/task"))
}

pub fn children(pid: u32) -> BTreeSet<u32> {
    // Only a kernel with CONFIG_PROC_CHILDREN lists them.
    if !fs::exists("/proc/thread-self/children").unwrap_or(false) {
        let is_child = |&other: &u32| ProcessStatus::of(other).is_some_and(|one| one.parent == pid);
        return ids_in("/proc").into_iter().filter(is_child).collect();
    }
    let list = |thread| fs::read_to_string(format!("/proc/{pid}/task/{thread}/children")).ok();
    let lists: Vec<_> = threads(pid).into_iter().filter_map(list).collect();
    lists.iter().flat_map(|list| list.split_whitespace()).filter_map(|id| id.parse().ok()).collect()
}

/// When a process began, which tells it from a later one with its id.
pub fn birth_if_alive(pid: u32) -> Option<u64> {
    ProcessStatus::of(pid).filter(|status| status.is_alive).map(|status| status.birth)
}

/// A test of whether any of `pids` still lives. All must do so now.
pub fn liveness(pids: &[u32]) -> Result<impl Fn() -> bool + use<>> {
    let birth = |&pid: &u32| {
        let birth = birth_if_alive(pid).map(|birth| (pid, birth));
        birth
            .with_context(|| format!("no running process has the id {pid}; `pgrep NAME` finds one"))
    };
    let births = pids.iter().map(birth).collect::<Result<Vec<_>>>()?;
    Ok(move || births.iter().any(|&(pid, birth)| birth_if_alive(pid) == Some(birth)))
}

/// A thread or process with its present name.
pub fn named(id: u32) -> Thread {
    Thread { id, name: ProcessStatus::of(id).map(|status| status.name).unwrap_or_default() }
}
