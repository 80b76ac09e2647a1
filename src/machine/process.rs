//! The process's files and memory, as they are now.

use super::files::{kibibytes, unreadable};
use crate::sync::fork_guard;
pub use crate::sys::loader::LoadedFile;
use crate::sys::loader::loaded_files;
use crate::sys::page_size;
use crate::{Error, ErrorKind, Result};

/// The running program.
pub fn executable() -> Result<LoadedFile> {
    let _no_fork = fork_guard::enter();
    let path = std::env::current_exe().map_err(|error| unreadable("/proc/self/exe", error))?;
    Ok(LoadedFile { path, ..loaded_files().into_iter().next().unwrap_or_default() })
}

/// The shared libraries that are loaded, with links in their paths resolved.
pub fn shared_libraries() -> Vec<LoadedFile> {
    let _no_fork = fork_guard::enter();
    let mut files = loaded_files();
    // Only the program and the kernel's vDSO have no directory.
    files.retain(|file| file.path.components().count() > 1 && !file.text.is_empty());
    for file in &mut files {
        if let Ok(path) = file.path.canonicalize() {
            file.path = path;
        }
    }
    files
}

/// The process's memory, in KiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    /// The address space in use.
    pub size: u64,
    /// The highest that `size` has been.
    pub peak_size: u64,
    /// The part that is in RAM.
    pub resident: u64,
    /// The highest that `resident` has been.
    pub peak_resident: u64,
    /// The resident part that other processes may share.
    pub shared: u64,
    /// The program's code.
    pub text: u64,
    /// The libraries' code.
    pub libraries: u64,
    /// Private writable mappings, the heap among them.
    pub data: u64,
    /// The first thread's stack.
    pub stack: u64,
    /// What is locked in RAM.
    pub locked: u64,
    /// The page tables.
    pub page_tables: u64,
    /// The size of a page, in bytes.
    pub page_size: u64,
}

/// How much memory the process uses.
pub fn memory() -> Result<Memory> {
    // Unlike /proc/self, this still has the figures once the first thread has exited.
    const STATUS: &str = "/proc/thread-self/status";
    let _no_fork = fork_guard::enter();
    let status = std::fs::read(STATUS).map_err(|error| unreadable(STATUS, error))?;
    let status = String::from_utf8_lossy(&status);
    let figures = &status[status.find("\nVmPeak").unwrap_or(0)..];
    let get = |key| {
        let missing = || Error::new(ErrorKind::System, format!("{STATUS} has no {key} line"));
        kibibytes(figures, key).ok_or_else(missing)
    };
    Ok(Memory {
        size: get("VmSize")?,
        peak_size: get("VmPeak")?,
        resident: get("VmRSS")?,
        peak_resident: get("VmHWM")?,
        shared: get("RssFile")? + get("RssShmem")?,
        text: get("VmExe")?,
        libraries: get("VmLib")?,
        data: get("VmData")?,
        stack: get("VmStk")?,
        locked: get("VmLck")?,
        page_tables: get("VmPTE")?,
        page_size: page_size() as u64,
    })
}
