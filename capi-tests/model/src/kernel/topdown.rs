//! Fixed counter 3 and the metrics register (`intel_update_topdown_event`).

use super::{Id, Kernel, State, members};
use crate::cpus::METRICS;
use crate::quantity::{Amounts, Quantity};

/// The two registers as they are read.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    pub slots: u64,
    pub metrics: [u8; 8],
}

impl Reading {
    fn value(&self, metric: Option<usize>) -> u64 {
        metric.map_or(self.slots, |byte| {
            (u128::from(self.slots) * u128::from(self.metrics[byte]) / 255) as u64
        })
    }
}

/// What a slots event holds for its group.
#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub leads_metrics: bool,
    /// It ran as an ordinary event before its first metrics sibling came. Its `period_left` has
    /// moved, so the kernel no longer forgets `saved` when it zeroes the registers.
    pub ran_alone: bool,
    /// The reading when it last left the PMU, which the next update subtracts.
    saved: Reading,
    slots: u64,
    shares: [u64; 8],
}

impl Registers {
    pub fn count(&mut self, amounts: &Amounts) {
        self.slots += amounts[Quantity::Slots];
        for (share, quantity) in self.shares.iter_mut().zip(METRICS) {
            *share += amounts[quantity];
        }
    }

    fn zero(&mut self) {
        (self.slots, self.shares) = (0, [0; 8]);
    }

    /// The level-1 bytes add up to 255: those that lose most by rounding down are rounded up.
    pub fn read(&self, bytes: u64) -> Reading {
        let whole = self.shares[..4].iter().sum::<u64>();
        let mut metrics = [0; 8];
        if whole != 0 {
            let exact = self.shares.map(|share| share as f64 * 255.0 / whole as f64);
            for byte in 0..bytes as usize {
                metrics[byte] = if byte < 4 { exact[byte] } else { exact[byte].round() } as u8;
            }
            while metrics[..4].iter().map(|&byte| u32::from(byte)).sum::<u32>() < 255 {
                let lost = |byte: usize| exact[byte] - f64::from(metrics[byte]);
                let most =
                    (1..4).fold(0, |most, byte| if lost(byte) > lost(most) { byte } else { most });
                metrics[most] += 1;
            }
        }
        Reading { slots: self.slots, metrics }
    }
}

impl Kernel {
    pub(super) fn topdown_in(&mut self, id: Id) {
        let is_slots = self.events[id].is_slots();
        let registers = &mut self.events[id].topdown;
        registers.ran_alone |= is_slots && !registers.leads_metrics;
        registers.zero();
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
            self.events[leader].topdown.zero();
            self.events[leader].topdown.saved = Reading::default();
        }
    }

    fn topdown_update(&mut self, leader: Id) -> Option<Reading> {
        let registers = self.events[leader].topdown;
        let now = Some(registers.read(8)).filter(|now| now.slots != 0)?;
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
