//! Reads the records in an event's ring buffer. It allocates nothing, and is safe in a signal handler.

use std::ops::Range;

use perf_event_open_sys::bindings::*;

use crate::sys::perf_event::Descriptor;
use crate::sys::ring_buffer::RingBuffer;
use crate::{Error, ErrorKind, Result};

/// One record. Times are nanoseconds on the event's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    /// A counter overflowed.
    Sample { time: u64 },
    /// The ring was full, so the kernel dropped this many records.
    Lost { records: u64 },
    /// The kernel paused the counter for overflowing too often.
    Paused { time: u64 },
    /// It let the counter go on.
    Resumed { time: u64 },
}

/// The records of an event that was opened with [`Ring::SAMPLE_TYPE`].
#[derive(Debug)]
pub struct Ring(RingBuffer);

impl Ring {
    pub const SAMPLE_TYPE: u32 = PERF_SAMPLE_TIME;

    /// Maps room for `bytes` of records. The mapping keeps the event open.
    pub fn map(event: &Descriptor, bytes: usize) -> Result<Self> {
        let buffer = RingBuffer::map(event.number(), bytes).map_err(|cause| {
            let text = format!(
                "there is no locked memory left for the buffer that a sampled counter needs \
                 ({cause}); raise `ulimit -l`, or have root raise kernel.perf_event_mlock_kb"
            );
            Error::new(ErrorKind::OutOfMemory, text)
        })?;
        buffer.touch_pages();
        Ok(Self(buffer))
    }

    /// The records that have not been released, oldest first.
    pub fn records(&self) -> Records<'_> {
        Records { buffer: &self.0, span: self.0.tail()..self.0.head() }
    }
}

/// What a ring held when it was looked at.
pub struct Records<'a> {
    buffer: &'a RingBuffer,
    span: Range<u64>,
}

impl Records<'_> {
    /// Whether the kernel may have dropped records. It says so itself only once there is room again.
    pub fn fill_the_ring(&self) -> bool {
        const LOST_AND_PAUSED_BYTES: u64 = 24 + 32;
        self.span.end.wrapping_sub(self.span.start) + LOST_AND_PAUSED_BYTES >= self.buffer.size()
    }

    /// Gives the room of them all, read or not, back to the kernel.
    pub fn release(self) {
        self.buffer.release(self.span.end);
    }
}

impl Iterator for Records<'_> {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        while !self.span.is_empty() {
            let start = self.span.start;
            let word = |index: u64| self.buffer.word(start + 8 * index);
            let (kind, size) = (word(0) as u32, word(0) >> 48);
            // A size of 0 is seen only if another thread has released these records meanwhile.
            self.span.start += size.max(8);
            return Some(match kind {
                PERF_RECORD_SAMPLE => Record::Sample { time: word(1) },
                PERF_RECORD_LOST => Record::Lost { records: word(2) },
                PERF_RECORD_THROTTLE => Record::Paused { time: word(1) },
                PERF_RECORD_UNTHROTTLE => Record::Resumed { time: word(1) },
                _ => continue,
            });
        }
        None
    }
}
