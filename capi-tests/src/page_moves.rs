//! When the kernel compacts memory, it moves the pages of running programs, and each that is touched
//! meanwhile is a real page fault. A test of exact faults has no known truth then.

use std::panic::{self, RefUnwindSafe};

fn pages_moved() -> Option<String> {
    let counts = std::fs::read_to_string("/proc/vmstat").unwrap();
    counts.lines().find(|line| line.starts_with("pgmigrate_success ")).map(String::from)
}

/// Runs `test`, and runs it a second time only if it failed while the kernel moved pages.
pub fn with_pages_in_place(test: impl Fn() + RefUnwindSafe) {
    let before = pages_moved();
    match panic::catch_unwind(&test) {
        Err(_) if pages_moved() != before => test(),
        Err(failure) => panic::resume_unwind(failure),
        Ok(()) => (),
    }
}
