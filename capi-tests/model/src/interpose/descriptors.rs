//! Which descriptors of this process are perf events. A forked child has a copy of the table.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::kernel::{Id, Kernel, MAX_EVENTS};

/// The serial number and the index of each one's event, or 0.
static TABLE: [AtomicU64; 1 << 20] = [const { AtomicU64::new(0) }; 1 << 20];
static HIGHEST: AtomicUsize = AtomicUsize::new(0);

fn entry(fd: i32) -> u64 {
    TABLE.get(fd as usize).map_or(0, |entry| entry.load(Relaxed))
}

pub fn is_event(fd: i32) -> bool {
    entry(fd) != 0
}

pub fn highest() -> i32 {
    HIGHEST.load(Relaxed) as i32
}

/// None also if the parent process has closed the event meanwhile.
pub fn event(kernel: &Kernel, fd: i32) -> Option<Id> {
    let (serial, id) = (entry(fd) / MAX_EVENTS as u64, entry(fd) as usize % MAX_EVENTS);
    (serial != 0 && kernel.events[id].serial == serial).then_some(id)
}

pub fn insert(kernel: &Kernel, fd: i32, id: Id) {
    TABLE[fd as usize].store(kernel.events[id].serial * MAX_EVENTS as u64 + id as u64, Relaxed);
    HIGHEST.fetch_max(fd as usize, Relaxed);
}

/// Another descriptor of the same event.
pub fn twin(fd: i32) -> Option<i32> {
    (0..=highest()).rev().find(|&other| other != fd && entry(other) == entry(fd))
}

pub fn remove(fd: i32) {
    TABLE[fd as usize].store(0, Relaxed);
}
