//! What is known of one process or thread.

use std::fs;

use papirus::machine::tasks::ProcessStatus;
pub use papirus::machine::tasks::{children, descendants, processes, threads};
use procfs_core::FromBufRead;
use procfs_core::process::Status;

use crate::saved::Thread;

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

/// A thread or process with its present name.
pub fn named(id: u32) -> Thread {
    Thread { id, name: ProcessStatus::of(id).map(|status| status.name).unwrap_or_default() }
}
