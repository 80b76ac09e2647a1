//! Fixed counter 3 and the metrics register (`intel_update_topdown_event`).

use super::{Id, Kernel, State, members};
use crate::metrics::{Reading, Sums};

/// What a slots event holds for its group.
#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub leads_metrics: bool,
    /// It ran as an ordinary event before its first metrics sibling came. Its `period_left` has
    /// moved, so the kernel no longer forgets `saved` when it zeroes the registers.
    pub ran_alone: bool,
    /// The reading when it last left the PMU, which the next update subtracts.
    saved: Reading,
    pub sums: Sums,
}

impl Kernel {
    pub(super) fn topdown_in(&mut self, id: Id) {
        let is_slots = self.events[id].is_slots();
        let registers = &mut self.events[id].topdown;
        registers.ran_alone |= is_slots && !registers.leads_metrics;
        registers.sums = Sums::default();
        if !registers.ran_alone {
            registers.saved = Reading::default();
        }
    }

    pub(super) fn topdown_out(&mut self, id: Id) {
        if self.events[id].topdown.leads_metrics {
            if let Some(reading) = self.topdown_update(id) {
                self.events[id].topdown.saved = reading;
            }
        } else if self.events[self.events[id].leader].state == State::Active {
            self.topdown_read(id);
        }
    }

    /// Reading a running top-down event updates its whole group, and zeroes the registers.
    pub(super) fn topdown_read(&mut self, id: Id) {
        let leader = self.events[id].leader;
        let running = self.events[id].is_topdown() && self.events[id].state == State::Active;
        if running && self.topdown_update(leader).is_some() {
            self.events[leader].topdown.sums = Sums::default();
            self.events[leader].topdown.saved = Reading::default();
        }
    }

    fn topdown_update(&mut self, leader: Id) -> Option<Reading> {
        let registers = self.events[leader].topdown;
        let now = Some(registers.sums.read(8)).filter(|now| now.slots != 0)?;
        let mut group = members(leader);
        while let Some(id) = group.next(self) {
            let event = &self.events[id];
            if event.is_topdown() && event.state == State::Active {
                let gain =
                    now.value(event.metric()).saturating_sub(registers.saved.value(event.metric()));
                self.add_count(id, gain);
            }
        }
        Some(now)
    }
}
