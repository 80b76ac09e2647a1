//! The threads and children that a process has now.

use std::collections::BTreeSet;
use std::fs;

use papirus::launch::ProcessStatus;
use procfs_core::FromBufRead;
use procfs_core::process::Status;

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

/// When a process began, which tells it from a later one with its id.
pub fn birth_if_alive(pid: u32) -> Option<u64> {
    ProcessStatus::of(pid).filter(|status| status.is_alive).map(|status| status.birth)
}

pub fn status(thread: u32) -> Option<Status> {
    let text = fs::read(format!("/proc/{thread}/status")).ok()?;
    Status::from_buf_read(String::from_utf8_lossy(&text).as_bytes()).ok()
}

/// The process that a thread belongs to, or else `id` itself.
pub fn process_of(id: u32) -> u32 {
    status(id).map_or(id, |status| status.tgid.cast_unsigned())
}

pub fn processes() -> BTreeSet<u32> {
    ids_in("/proc")
}

/// A thread or process with its present name.
pub fn named(id: u32) -> Thread {
    Thread { id, name: ProcessStatus::of(id).map(|status| status.name).unwrap_or_default() }
}
