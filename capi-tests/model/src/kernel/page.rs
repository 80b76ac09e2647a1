//! The mapped page of an event (`perf_event_update_userpage`) and `rdpmc`.

use perf_event_open_sys::bindings::perf_event_mmap_page;

use super::event::MAX_PERIOD;
use super::{Errno, Id, Kernel, Place, State, members};
use crate::cpus::{FIRST_FIXED, FIRST_METRIC, SLOTS_COUNTER};
use crate::real;

pub const PAGE: usize = 4096;
const WIDTH: u16 = 48;
const REGISTER: u64 = (1 << WIDTH) - 1;
const METRICS_REGISTER: u32 = 1 << 29;

/// The operand of `rdpmc` for a counter.
fn register_of(counter: u32) -> u32 {
    match counter {
        FIRST_METRIC.. => METRICS_REGISTER,
        FIRST_FIXED.. => 1 << 30 | (counter - FIRST_FIXED),
        _ => counter,
    }
}

impl Kernel {
    /// The page, if this is the process that has it mapped.
    pub(super) fn page(&self, id: Id) -> Option<&'static mut perf_event_mmap_page> {
        let event = &self.events[id];
        // SAFETY: `map` made the page, and `munmap` clears the address before it goes.
        (event.page != 0 && event.owner == real::pid())
            .then(|| unsafe { &mut *(event.page as *mut _) })
    }

    pub fn map(
        &mut self,
        id: Id,
        bytes: usize,
        protection: i32,
        flags: i32,
    ) -> Result<usize, Errno> {
        let event = &self.events[id];
        let data_pages = bytes.div_ceil(PAGE).checked_sub(1).ok_or(libc::EINVAL)?;
        let inherited = event.spec.inherit && event.spec.cpu.is_none();
        if inherited || flags & libc::MAP_SHARED == 0 || data_pages.count_ones() > 1 {
            return Err(libc::EINVAL);
        }
        if event.page != 0 || event.owner != real::pid() {
            // The kernel would share the buffer; the model has one mapping for each event.
            return Err(libc::EBUSY);
        }
        let bytes = (data_pages + 1) * PAGE;
        let address = real::map(bytes, None)?;
        real::call(libc::SYS_madvise, [address, bytes, libc::MADV_DONTFORK as usize])?;
        (self.events[id].page, self.events[id].page_bytes) = (address, bytes);
        self.events[id].page_is_writable = protection & libc::PROT_WRITE != 0;
        if let Some(page) = self.page(id) {
            (page.data_offset, page.data_size) = (PAGE as u64, (bytes - PAGE) as u64);
            page.size = std::mem::offset_of!(perf_event_mmap_page, __reserved) as u32;
        }
        self.publish(id);
        Ok(address)
    }

    pub(super) fn publish(&self, id: Id) {
        let Some(page) = self.page(id) else { return };
        let event = &self.events[id];
        let on_core = event.spec.pmu.is_some_and(|pmu| pmu < self.system.machine().cores.len());
        let readable = on_core && self.system.options.rdpmc != 0;
        let running = readable && event.state == State::Active;
        // The kernel takes its last reading of the register, `prev_count`, off the total. A reading
        // is not sign-extended as a written value is, so the offset holds only modulo 2^48.
        let start = match event.topdown.ran_alone {
            _ if !running => 0,
            true if event.is_topdown() => -event.left & REGISTER as i64,
            false if event.is_topdown() => 0,
            _ if event.previous_is_raw => -event.left & REGISTER as i64,
            _ => -event.left.min(MAX_PERIOD),
        };
        page.lock = page.lock.wrapping_add(2);
        page.index = if running { register_of(event.counter) + 1 } else { 0 };
        page.offset = (event.tally.count as i64).wrapping_sub(start);
        (page.time_enabled, page.time_running) = (event.tally.enabled, event.tally.running);
        let (deprecated_bit, user_rdpmc, user_time) = (1 << 1, u64::from(readable) << 2, 1 << 3);
        page.__bindgen_anon_1.capabilities = deprecated_bit | user_rdpmc | user_time;
        page.pmc_width = WIDTH;
        page.time_offset = 0;
    }

    /// Readers add `time_offset` and a multiple of the time stamp counter to the page's times. The
    /// multiplier stays 0, so that they see virtual time.
    pub(super) fn publish_time(&self, id: Id) {
        if let Some(page) = self.page(id) {
            page.time_offset = self.events[id].tally.enabled - page.time_enabled;
        }
    }

    /// What `rdpmc` gives a task, or None if its core has no such register.
    pub fn rdpmc(&mut self, task: Id, register: u32) -> Option<u64> {
        let cpu = self.tasks[task].cpu;
        let core = self.system.machine().cores.get(self.system.core_of(cpu))?;
        let exists = match register {
            METRICS_REGISTER => core.metrics != 0,
            _ => {
                register < core.general_counters(self.system.smt())
                    || register ^ 1 << 30 < core.fixed
            }
        };
        if !exists {
            return None;
        }
        self.seat(cpu, task);
        let queues = [self.queue(Place::Task(task)), self.queue(Place::Cpu(cpu))];
        let leaders = queues.into_iter().flat_map(|queue| queue.iter(self));
        let found = leaders.flat_map(|leader| members(leader.leader).iter(self)).find(|event| {
            event.state == State::Active
                && event.spec.pmu.is_some()
                && register_of(event.counter) == register
        });
        Some(found.map_or(0, |event| {
            let reading = || self.events[event.leader].topdown.sums.read(core.metrics);
            match event.counter {
                FIRST_METRIC.. => u64::from_le_bytes(reading().metrics),
                SLOTS_COUNTER if event.is_topdown() => reading().slots & REGISTER,
                _ => -event.left.min(MAX_PERIOD) as u64 & REGISTER,
            }
        }))
    }
}
