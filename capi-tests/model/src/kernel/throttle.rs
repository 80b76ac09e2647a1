//! Pausing events that overflow too often (`__perf_event_account_interrupt`).

use perf_event_open_sys::bindings::{PERF_RECORD_THROTTLE, PERF_RECORD_UNTHROTTLE};

use super::{Event, Id, Kernel, members};

/// Ticks go by each event's own running time.
const TICK_NS: u64 = 1_000_000;

#[derive(Clone, Copy, Default)]
pub struct Throttle {
    tick: u64,
    /// Overflows in that tick.
    interrupts: i64,
    pub is_paused: bool,
    /// Whether the pause is logged in this event's buffer.
    logs: bool,
}

impl Event {
    /// How long it stays paused.
    pub(super) fn pause_left(&self) -> Option<u64> {
        self.throttle.is_paused.then(|| TICK_NS - self.tally.running % TICK_NS)
    }
}

impl Kernel {
    pub(super) fn account_interrupt(&mut self, id: Id) {
        let options = self.system.options;
        let Event { throttle, tally, leader, .. } = &mut self.events[id];
        let (tick, leader) = (tally.running / TICK_NS, *leader);
        throttle.interrupts = if throttle.tick == tick { throttle.interrupts + 1 } else { 1 };
        throttle.tick = tick;
        if options.throttle == 0 || throttle.interrupts < options.throttle {
            return;
        }
        let logger = if options.throttle_groups != 0 { leader } else { id };
        let mut group = members(leader);
        while let Some(member) = group.next(self) {
            if member == id || options.throttle_groups != 0 {
                let throttle = &mut self.events[member].throttle;
                (throttle.is_paused, throttle.logs) = (true, member == logger);
            }
        }
        self.record_throttling(logger, PERF_RECORD_THROTTLE);
    }

    pub(super) fn end_pause(&mut self, id: Id) {
        self.events[id].throttle.is_paused = false;
        if self.events[id].throttle.logs {
            self.record_throttling(id, PERF_RECORD_UNTHROTTLE);
        }
    }
}
