//! Finds out whether the kernel has paused a group for overflowing too often.
//!
//! No read shows such a pause. Its only trace is a record in the ring buffer of the counter that
//! overflowed, or since Linux 6.16 of its leader. Samples are made 56 bytes long, and the records that
//! begin and end a pause have 32, so the number of bytes logged is enough to tell.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use perf_event_open_sys::bindings::*;

use super::Counter;
use crate::sys::perf_event::Descriptor;
use crate::sys::user_page::UserPage;
use crate::{Error, ErrorKind, Result};

/// Fields of one word each, which the kernel has at hand.
pub const SAMPLE_TYPE: u32 = PERF_SAMPLE_IP
    | PERF_SAMPLE_TID
    | PERF_SAMPLE_ID
    | PERF_SAMPLE_CPU
    | PERF_SAMPLE_STREAM_ID
    | PERF_SAMPLE_IDENTIFIER;
const SAMPLE_BYTES: u64 = 8 * (1 + SAMPLE_TYPE.count_ones() as u64);

/// The ring buffers of one group.
#[derive(Debug, Default)]
pub struct Throttling {
    rings: Vec<(Counter, UserPage)>,
    was_seen: AtomicBool,
}

impl Throttling {
    pub fn watch(&mut self, counter: Counter, event: &Descriptor) -> Result<()> {
        if self.rings.iter().all(|(watched, _)| *watched != counter) {
            let text = "there is no locked memory left for the buffer that an overflowing counter \
                        needs; raise `ulimit -l`, or have root raise kernel.perf_event_mlock_kb";
            let ring = UserPage::map_with_ring(event);
            self.rings.push((counter, ring.ok_or(Error::new(ErrorKind::OutOfMemory, text))?));
        }
        Ok(())
    }

    /// A mapping keeps its counter open.
    pub fn retain(&mut self, wanted: &[Counter]) {
        self.rings.retain(|(counter, _)| wanted.contains(counter));
    }

    #[inline(always)]
    pub fn is_watched(&self) -> bool {
        !self.rings.is_empty()
    }

    /// Whether the group has ever been paused. Seven records look like four samples, so ask at each
    /// overflow: between two there are at most two.
    #[inline(never)]
    pub fn has_happened(&self) -> bool {
        if self.rings.iter().any(|(_, ring)| !ring.bytes_logged().is_multiple_of(SAMPLE_BYTES)) {
            self.was_seen.store(true, Relaxed);
        }
        self.was_seen.load(Relaxed)
    }
}
