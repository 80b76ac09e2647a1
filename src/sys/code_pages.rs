//! Mapping our own code ahead of its use, so that its page faults are not counted as the caller's.

use super::loader;

/// Linked into a program, we are a small part of a segment that may be huge.
const REACH: usize = 2 << 20;
const SMALLEST_PAGE: usize = 4096;

/// Touches each page of the library's code.
pub fn map_all() {
    let here = map_all as *const u8;
    let Some(ours) = loader::readable_segment(here.addr()) else { return };
    let start = ours.start.max(here.addr().saturating_sub(REACH));
    let end = ours.end.min(here.addr() + REACH);
    for address in (start..end).step_by(SMALLEST_PAGE).chain([end - 1]) {
        // SAFETY: the address lies in a readable segment that is never unloaded.
        unsafe { here.with_addr(address).read_volatile() };
    }
}
