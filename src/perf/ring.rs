//! Reads the records in an event's ring buffer. It allocates nothing, and is safe in a signal handler.

use std::ops::Range;

use perf_event_open_sys::bindings::PERF_SAMPLE_TIME;

use crate::sys::perf_event::Descriptor;
use crate::sys::ring_buffer::RingBuffer;
use crate::{Error, ErrorKind, Result};

/// The records of an event.
#[derive(Debug)]
pub struct Ring(RingBuffer);

impl Ring {
    /// With this, a sample begins with its time, as the records of pauses do.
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
        Ok(Self(buffer))
    }

    /// Has the page faults of its first use come now, where they count as nobody's.
    pub fn touch_pages(&self) {
        self.0.touch_pages();
    }

    #[cfg(feature = "cli")]
    pub fn bytes(&self) -> usize {
        self.0.size() as usize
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

/// A record as it lies in the ring.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub struct Record<'a> {
    buffer: &'a RingBuffer,
    start: u64,
    pub kind: u32,
    pub flags: u32,
    /// Its length, with the header as word 0.
    pub words: u64,
}

impl Record<'_> {
    pub fn word(self, index: u64) -> u64 {
        self.buffer.word(self.start + 8 * index)
    }

    /// Its bytes from this word on.
    #[cfg(feature = "cli")]
    pub fn bytes(self, index: u64) -> impl Iterator<Item = u8> {
        (index..self.words).flat_map(move |index| self.word(index).to_ne_bytes())
    }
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

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        let start = Some(self.span.start).filter(|_| !self.span.is_empty())?;
        let header = self.buffer.word(start);
        // A size of 0 is seen only if another thread has released these records meanwhile.
        let (kind, flags, words) = (header as u32, (header >> 32) as u16, (header >> 51).max(1));
        self.span.start += 8 * words;
        Some(Record { buffer: self.buffer, start, kind, flags: flags.into(), words })
    }
}
