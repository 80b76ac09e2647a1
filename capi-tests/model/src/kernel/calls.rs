//! `ioctl` and `read` on an event.

use perf_event_open_sys::bindings as abi;

use super::event::{Gate, Tally};
use super::{Errno, Event, Id, Kernel, State, Walk, family, members};
use crate::real;

pub const ENABLE: u32 = abi::ENABLE;
pub const DISABLE: u32 = abi::DISABLE;
pub const REFRESH: u32 = abi::REFRESH;
pub const RESET: u32 = abi::RESET;
pub const ID: u32 = abi::ID;
pub const PERIOD: u32 = abi::PERIOD;

/// A `read_format`.
#[derive(Clone, Copy)]
struct Format(u64);

impl Format {
    fn has(self, flag: u32) -> bool {
        self.0 & u64::from(flag) != 0
    }

    fn times(self) -> usize {
        usize::from(self.has(abi::PERF_FORMAT_TOTAL_TIME_ENABLED))
            + usize::from(self.has(abi::PERF_FORMAT_TOTAL_TIME_RUNNING))
    }

    fn words_per_event(self) -> usize {
        1 + usize::from(self.has(abi::PERF_FORMAT_ID))
            + usize::from(self.has(abi::PERF_FORMAT_LOST))
    }

    fn is_group(self) -> bool {
        self.has(abi::PERF_FORMAT_GROUP)
    }

    /// The words before the event at this position of a group, or in all if that is its size.
    fn words_before(self, position: usize) -> usize {
        usize::from(self.is_group()) + self.times() + position * self.words_per_event()
    }
}

impl Kernel {
    /// Whether the model, and not the real kernel alone, answers for an event.
    pub fn is_modelled(&self, id: Id) -> bool {
        self.events[self.events[id].leader].group_pmu.is_some()
    }

    /// `period` is the value behind the argument of `PERF_EVENT_IOC_PERIOD`.
    pub fn ioctl(
        &mut self,
        id: Id,
        request: u32,
        argument: usize,
        period: impl Fn() -> u64,
    ) -> Result<(), Errno> {
        let Event { spec, leader, .. } = self.events[id];
        let apply: fn(&mut Self, Id) = match request {
            ENABLE => Self::switch_on,
            DISABLE => |kernel, id| kernel.switch_off(id, State::Off),
            RESET => Self::reset,
            REFRESH if spec.inherit || spec.period == 0 => return Err(libc::EINVAL),
            REFRESH => {
                self.events[id].overflow_budget += i64::from(argument as i32);
                self.switch_on(id);
                return Ok(());
            }
            PERIOD if spec.period == 0 || period() as i64 <= 0 => return Err(libc::EINVAL),
            PERIOD => {
                let event = &mut self.events[id];
                (event.spec.period, event.left) = (period() as i64, period() as i64);
                event.previous_is_raw = false;
                self.publish(id);
                return Ok(());
            }
            _ => return Err(libc::ENOTTY),
        };
        if request == RESET && spec.inherit {
            self.reap();
        }
        let whole_group = argument & abi::PERF_IOC_FLAG_GROUP as usize != 0;
        let mut chosen = if whole_group { members(leader) } else { Walk(id, |_| 0) };
        while let Some(member) = chosen.next(self) {
            let mut family = family(member);
            while let Some(event) = family.next(self) {
                apply(self, event);
            }
        }
        Ok(())
    }

    /// Clears the count, but neither the times nor what exited tasks have handed in.
    fn reset(&mut self, id: Id) {
        self.topdown_read(id);
        self.events[id].tally.count = 0;
        self.events[id].gate = self.events[id].gate.map(|_| Gate::default());
        self.events[id].previous_is_raw = true;
        self.publish(id);
    }

    fn total(&mut self, id: Id) -> Tally {
        let (mut total, mut family) = (self.events[id].exited, family(id));
        while let Some(event) = family.next(self) {
            self.topdown_read(event);
            total.add(self.events[event].tally);
        }
        let Event { spec, gate, state, .. } = self.events[id];
        if spec.is_real() {
            let stopped = gate.filter(|_| state != State::Active).map(|gate| gate.closed_at);
            let count = stopped.or_else(|| self.software_count(id)).unwrap_or(0);
            total.count = count.saturating_sub(gate.map_or(0, |gate| gate.missed));
        }
        total
    }

    /// Follows a real software event onto the PMU with its group, or off it.
    pub(super) fn move_gate(&mut self, id: Id, opens: bool) {
        let Some(mut gate) = self.events[id].gate else { return };
        let Some(count) = self.software_count(id) else { return };
        gate.missed += if opens { count.saturating_sub(gate.closed_at) } else { 0 };
        self.events[id].gate = Some(Gate { closed_at: count, ..gate });
    }

    /// Asks the real kernel, whose group holds the leader and the software siblings.
    #[inline(never)]
    fn software_count(&self, id: Id) -> Option<u64> {
        let event = &self.events[id];
        let mut words = [0u64; 256];
        let buffer = [event.fd? as usize, words.as_mut_ptr() as usize, size_of_val(&words)];
        real::call(libc::SYS_read, buffer).ok()?;
        let format = Format(event.spec.read_format);
        let group = members(event.leader).iter(self).enumerate();
        let mut real_group = group.filter(|(at, member)| *at == 0 || member.spec.is_real());
        let position = real_group.position(|(_, member)| member.serial == event.serial)?;
        words.get(if format.is_group() { format.words_before(position) } else { 0 }).copied()
    }

    /// Gives the words of a read to `put`, unless they need more than `bytes`.
    pub fn read(&mut self, id: Id, bytes: usize, put: &mut dyn FnMut(u64)) -> Result<(), Errno> {
        // The exit of its task replaces an event's error.
        if self.events[id].state == State::Error {
            self.reap();
        }
        let Event { spec, leader, state, .. } = self.events[id];
        if state == State::Error {
            return Ok(());
        }
        let format = Format(spec.read_format);
        let chosen = || if format.is_group() { members(leader) } else { Walk(id, |_| 0) };
        let count = chosen().iter(self).count();
        if bytes < 8 * format.words_before(count) {
            return Err(libc::ENOSPC);
        }
        let (mut chosen, mut is_first) = (chosen(), true);
        while let Some(member) = chosen.next(self) {
            let total = self.total(member);
            if std::mem::take(&mut is_first) {
                put(if format.is_group() { count as u64 } else { total.count });
                if format.has(abi::PERF_FORMAT_TOTAL_TIME_ENABLED) {
                    put(total.enabled);
                }
                if format.has(abi::PERF_FORMAT_TOTAL_TIME_RUNNING) {
                    put(total.running);
                }
            }
            if format.is_group() {
                put(total.count);
            }
            if format.has(abi::PERF_FORMAT_ID) {
                put(self.events[member].id);
            }
            if format.has(abi::PERF_FORMAT_LOST) {
                put(self.events[member].losses);
            }
        }
        Ok(())
    }
}
