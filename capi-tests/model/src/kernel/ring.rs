//! The records that an event writes to its mapped ring.

use perf_event_open_sys::bindings as abi;

use super::page::PAGE;
use super::{Id, Kernel, Stint};
use crate::real;

/// The words of one record, without its header.
struct Body {
    words: [u64; 128],
    length: usize,
}

impl Body {
    fn of(words: &[u64]) -> Self {
        let mut body = Self { words: [0; _], length: 0 };
        words.iter().for_each(|&word| body.push(word));
        body
    }

    fn push(&mut self, word: u64) {
        self.words[self.length] = word;
        self.length += 1;
    }
}

impl Kernel {
    /// The event whose ring and id stand for an inherited copy.
    pub(super) fn original(&self, id: Id) -> Id {
        Some(self.events[id].parent).filter(|&parent| parent != 0).unwrap_or(id)
    }

    /// The virtual time of an event's task or CPU.
    fn now(&mut self, id: Id) -> u64 {
        self.context(self.events[id].place).map_or(0, |context| context.clock)
    }

    /// Adds those of these fields that the event asks for. They take one word each.
    fn push_fields(&mut self, id: Id, address: u64, fields: &[u32], body: &mut Body) {
        let (time, event) = (self.now(id), &self.events[id]);
        for &field in fields.iter().filter(|&&field| event.spec.sample_type & u64::from(field) != 0)
        {
            body.push(match field {
                abi::PERF_SAMPLE_IDENTIFIER | abi::PERF_SAMPLE_ID => {
                    self.events[self.original(id)].id
                }
                abi::PERF_SAMPLE_STREAM_ID => event.id,
                abi::PERF_SAMPLE_IP => address,
                abi::PERF_SAMPLE_TID => (real::tid() as u64) << 32 | real::pid() as u64,
                abi::PERF_SAMPLE_TIME => time,
                abi::PERF_SAMPLE_CPU => self.cpu_of(event.place) as u64,
                abi::PERF_SAMPLE_PERIOD => event.spec.period as u64,
                _ => 0,
            });
        }
    }

    /// A sample that asks for the counts makes the kernel read them, but only if there is a ring.
    pub(super) fn record_sample(&mut self, id: Id, stint: &Stint) {
        use abi::*;
        const FIELDS: [u32; 9] = [
            PERF_SAMPLE_IDENTIFIER,
            PERF_SAMPLE_IP,
            PERF_SAMPLE_TID,
            PERF_SAMPLE_TIME,
            PERF_SAMPLE_ADDR,
            PERF_SAMPLE_ID,
            PERF_SAMPLE_STREAM_ID,
            PERF_SAMPLE_CPU,
            PERF_SAMPLE_PERIOD,
        ];
        if self.events[self.original(id)].page_bytes <= PAGE {
            return;
        }
        let (mut body, wanted) = (Body::of(&[]), self.events[id].spec.sample_type);
        self.push_fields(id, stint.address, &FIELDS, &mut body);
        if wanted & u64::from(PERF_SAMPLE_READ) != 0 {
            let _ = self.read(id, usize::MAX, &mut |word| body.push(word));
        }
        if wanted & u64::from(PERF_SAMPLE_CALLCHAIN) != 0 {
            [2, PERF_CONTEXT_USER, stint.address].into_iter().for_each(|word| body.push(word));
        }
        let mode = if stint.kernel_mode { PERF_RECORD_MISC_KERNEL } else { PERF_RECORD_MISC_USER };
        self.record(id, PERF_RECORD_SAMPLE, mode, &body);
    }

    /// `PERF_RECORD_THROTTLE` or `PERF_RECORD_UNTHROTTLE`.
    pub(super) fn record_throttling(&mut self, id: Id, kind: u32) {
        let words = [self.now(id), self.events[self.original(id)].id, self.events[id].id];
        let body = self.with_sample_id(id, &words);
        self.record(id, kind, 0, &body);
    }

    fn with_sample_id(&mut self, id: Id, words: &[u64]) -> Body {
        use abi::*;
        const FIELDS: [u32; 6] = [
            PERF_SAMPLE_TID,
            PERF_SAMPLE_TIME,
            PERF_SAMPLE_ID,
            PERF_SAMPLE_STREAM_ID,
            PERF_SAMPLE_CPU,
            PERF_SAMPLE_IDENTIFIER,
        ];
        let mut body = Body::of(words);
        if self.events[id].spec.sample_id_all {
            self.push_fields(id, 0, &FIELDS, &mut body);
        }
        body
    }

    /// A writable ring drops what does not fit before its tail, and says so with the next record
    /// that does. A read-only ring overwrites itself.
    fn record(&mut self, id: Id, kind: u32, misc: u32, body: &Body) {
        let owner = self.original(id);
        let Some(page) = self.page(owner).filter(|page| page.data_size != 0) else { return };
        let unreported = self.events[owner].unreported_losses;
        let losses = self.with_sample_id(id, &[self.events[owner].id, unreported]);
        let records = [(abi::PERF_RECORD_LOST, 0, &losses), (kind, misc, body)];
        let records = &records[usize::from(unreported == 0)..];
        let bytes = |body: &Body| 8 + 8 * body.length as u64;
        let end = page.data_head + records.iter().map(|record| bytes(record.2)).sum::<u64>();
        let event = &mut self.events[owner];
        if event.page_is_writable && end - page.data_tail >= page.data_size {
            (event.unreported_losses, event.losses) = (unreported + 1, event.losses + 1);
            return;
        }
        event.unreported_losses = 0;
        let mut head = page.data_head;
        for &(kind, misc, body) in records {
            let header = u64::from(kind) | u64::from(misc) << 32 | bytes(body) << 48;
            for &word in [header].iter().chain(&body.words[..body.length]) {
                let at = event.page + PAGE + (head % page.data_size) as usize;
                // SAFETY: the address is aligned and within the data pages of the mapping.
                unsafe { *(at as *mut u64) = word };
                head += 8;
            }
        }
        std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
        page.data_head = head;
    }
}
