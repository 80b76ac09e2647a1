//! How the kernel reads, saves and restores fixed counter 3 and the metrics register
//! (`intel_update_topdown_event`, `icl_set_topdown_event_period`).

use super::event::MAX_PERIOD;
use super::{Id, Kernel, Place, State, members};
use crate::metrics::{Reading, Sums};

/// What a slots event holds for its group.
#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub leads_metrics: bool,
    /// It counted as an ordinary event before its first metrics sibling came.
    pub ran_alone: bool,
    has_been_on: bool,
    /// The reading when it last left the PMU, which is written back and which the next update
    /// subtracts. Only a read of the running group forgets it.
    saved: Option<Reading>,
    pub sums: Sums,
    /// Code that declares no work has run since the registers were zeroed. It counts nothing here,
    /// but would have left slots in real registers.
    pub saw_code: bool,
}

impl Kernel {
    /// What the last group on this CPU left in the registers.
    fn leftovers(&mut self, place: Place) -> &mut Sums {
        let cpu = self.cpu_of(place);
        &mut self.cpus[cpu].leftovers
    }

    pub(super) fn topdown_in(&mut self, id: Id) {
        if !self.events[id].topdown.leads_metrics {
            return;
        }
        let leftovers = *self.leftovers(self.events[id].place);
        let left = self.events[id].left;
        let registers = &mut self.events[id].topdown;
        let is_first_time = !std::mem::replace(&mut registers.has_been_on, true);
        if is_first_time && left != MAX_PERIOD {
            // The saved registers share their memory with the period of an ordinary event, so the
            // next update subtracts that period.
            registers.ran_alone = true;
            registers.saved =
                Some(Reading { slots: left as u64, metrics: MAX_PERIOD.to_le_bytes() });
        }
        // With nothing saved, the kernel writes the registers only the first time.
        let restored = registers.saved.map_or(leftovers, Sums::written);
        registers.sums = if is_first_time { Sums::default() } else { restored };
    }

    pub(super) fn topdown_out(&mut self, id: Id) {
        if self.events[id].topdown.leads_metrics {
            if let Some(reading) = self.topdown_update(id) {
                self.events[id].topdown.saved = Some(reading);
            }
            *self.leftovers(self.events[id].place) = self.events[id].topdown.sums;
        } else if self.events[self.events[id].leader].state == State::Active {
            self.topdown_read(id);
        }
    }

    /// Switches a task out before it has executed anything more, for another that counts top-down
    /// slots and leaves 10 ms of them in the registers.
    pub fn preempt(&mut self, task: Id) {
        let cpu = self.tasks[task].cpu;
        self.context_out(Place::Task(task));
        let rival = Reading { slots: 120_000_000, metrics: [0, 0, 0, 255, 0, 0, 0, 255] };
        self.cpus[cpu].leftovers = Sums::written(rival);
        self.reschedule_cpu(cpu, task);
    }

    /// Reading a running top-down event updates its whole group, and zeroes the registers.
    pub(super) fn topdown_read(&mut self, id: Id) {
        let leader = self.events[id].leader;
        let running = self.events[id].is_topdown() && self.events[id].state == State::Active;
        if running && self.topdown_update(leader).is_some() {
            let registers = &mut self.events[leader].topdown;
            (registers.sums, registers.saved, registers.saw_code) = (Sums::default(), None, false);
        }
    }

    /// A share that has fallen since the last update is dropped, not subtracted.
    fn topdown_update(&mut self, leader: Id) -> Option<Reading> {
        let registers = self.events[leader].topdown;
        let now =
            Some(registers.sums.read(8)).filter(|now| now.slots != 0 || registers.saw_code)?;
        let saved = registers.saved.unwrap_or_default();
        let mut group = members(leader);
        while let Some(id) = group.next(self) {
            let event = &self.events[id];
            if event.is_topdown() && event.state == State::Active {
                let gain = now.value(event.metric()).saturating_sub(saved.value(event.metric()));
                self.add_count(id, gain);
            }
        }
        Some(now)
    }
}
