//! Virtual time: work runs, counters count, groups rotate and events overflow.

use super::event::MAX_PERIOD;
use super::{Event, Id, Kernel, Notice, Place, State, members};
use crate::cpus::Span;
use crate::quantity::{Amounts, Quantity};
use crate::work;

/// Steady work, and how much of it is still to be done.
pub struct Stint<'a> {
    /// The rate: these amounts in their `Ns`.
    pub rate: &'a Amounts,
    pub kernel_mode: bool,
    pub time: std::ops::Range<u64>,
    /// The address that samples show.
    pub address: u64,
}

/// An overflow signal that is to be sent.
#[derive(Clone, Copy)]
pub struct Overflow {
    pub notice: Notice,
    pub fd: i32,
    /// The event has used up its budget and disabled itself.
    pub last: bool,
}

impl Event {
    fn sees(&self, stint: &Stint) -> bool {
        !if stint.kernel_mode { self.spec.exclude_kernel } else { self.spec.exclude_user }
    }

    /// A clock runs in every mode, and only its samples are held back.
    fn counts_in(&self, stint: &Stint) -> bool {
        self.spec.is_clock || self.sees(stint)
    }
}

impl Kernel {
    /// Where the events are that see a task's work.
    fn places_of(&self, task: Id) -> [Place; 4] {
        let cpu = self.tasks[task].cpu;
        let [socket, half] =
            [Span::Socket, Span::Half].map(|span| self.system.instance_of(span, cpu));
        [Place::Task(task), Place::Cpu(cpu), socket, half]
    }

    /// Runs a task until the stint ends or an overflow is signalled.
    pub fn run_task(&mut self, task: Id, stint: &mut Stint, signal: &mut dyn FnMut(Overflow)) {
        let (cpu, from) = (self.tasks[task].cpu, stint.time.start);
        self.seat(cpu, task);
        self.run(&self.places_of(task), stint, signal);
        let core = self.system.core_of(cpu);
        self.tasks[task].totals[core].add(&stint.rate.between(from, stint.time.start));
    }

    /// The time that a system call takes, for its caller and for the CPU or socket that it is about.
    pub fn tick(&mut self, task: Id, about: Place, signal: &mut dyn FnMut(Overflow)) {
        const NS: u64 = 100;
        let mut rate = work::pause(NS);
        rate[Quantity::Instructions] = self.system.options.overhead as u64;
        let mut stint = Stint { rate: &rate, kernel_mode: false, time: 0..NS, address: 0 };
        while !stint.time.is_empty() {
            self.run_task(task, &mut stint, signal);
        }
        self.count_undeclared_code(task);
        if !self.places_of(task).contains(&about) {
            self.run_without_task(about, &work::pause(NS), 0..NS);
        }
    }

    /// The code that leads up to a call counts next to nothing, as in the x86 guest: under a
    /// hypervisor, 1 for each event that has just got its counter and is not filtered.
    pub(super) fn count_undeclared_code(&mut self, task: Id) {
        let is_virtual = self.system.machine().is_virtual;
        for place in [Place::Task(task), Place::Cpu(self.tasks[task].cpu)] {
            let mut queue = self.queue(place);
            while let Some(leader) = queue.next(self) {
                let mut group = members(leader);
                while let Some(id) = group.next(self) {
                    let event = &mut self.events[id];
                    if event.state == State::Active && !event.spec.exclude_user {
                        event.topdown.saw_code = true;
                        let is_new = std::mem::take(&mut event.is_new);
                        event.tally.count +=
                            u64::from(is_new && is_virtual && !event.spec.is_filtered);
                    }
                }
            }
        }
    }

    /// Lets the background load of a CPU or socket run up to a real time.
    pub fn run_load(&mut self, place: Place, rate: &Amounts, now: u64) {
        if let Some(context) = self.context(place) {
            let from = std::mem::replace(&mut context.loaded_until, now);
            if context.queue != 0 {
                self.run_without_task(place, rate, from..now);
            }
        }
    }

    fn run_without_task(&mut self, place: Place, rate: &Amounts, time: std::ops::Range<u64>) {
        match place {
            Place::Cpu(cpu) => self.seat(cpu, 0),
            Place::Shared(_) => {}
            Place::Task(_) | Place::Nowhere => return,
        }
        let mut stint = Stint { rate, kernel_mode: false, time, address: 0 };
        while !stint.time.is_empty() {
            self.run(&[place], &mut stint, &mut |_| {});
        }
    }

    fn run(&mut self, places: &[Place], stint: &mut Stint, signal: &mut dyn FnMut(Overflow)) {
        let interval = self.system.options.mux_ms.max(1) as u64 * 1_000_000;
        let mut signalled = false;
        while !stint.time.is_empty() && !signalled {
            let mut step = stint.time.end - stint.time.start;
            for &place in places {
                if let Some(context) = self.context(place).filter(|context| context.waiting != 0) {
                    step = step.min(interval - context.clock % interval);
                }
                step = step.min(self.until_overflow(place, stint));
            }
            let amounts = stint.rate.between(stint.time.start, stint.time.start + step);
            stint.time.start += step;
            for &place in places {
                self.context(place).into_iter().for_each(|context| context.clock += step);
                self.credit(place, &amounts, stint, &mut |overflow| {
                    signalled = true;
                    signal(overflow);
                });
            }
            self.rotate_where_due(places, interval);
        }
    }

    fn rotate_where_due(&mut self, places: &[Place], interval: u64) {
        let mut core_rotated = false;
        for &place in places {
            let Some(context) = self.context(place) else { continue };
            if context.waiting != 0 && context.clock % interval == 0 {
                self.rotate(place);
                match place {
                    Place::Shared(_) => self.reschedule(place),
                    _ => core_rotated = true,
                }
            }
        }
        if core_rotated {
            self.reschedule(places[0]);
        }
    }

    fn until_overflow(&mut self, place: Place, stint: &Stint) -> u64 {
        let events =
            self.queue(place).iter(self).flat_map(|leader| members(leader.leader).iter(self));
        let times = events.filter(|event| event.state == State::Active).filter_map(|event| {
            if event.spec.period == 0 || !event.counts_in(stint) || event.throttle.is_paused {
                return event.pause_left();
            }
            let rate = u128::from(event.spec.weights.count(stint.rate))
                * self.system.options.miscount as u128;
            let needed = event.left as u128 * 100 * u128::from(stint.rate[Quantity::Ns]);
            // Rounding down comes up short at worst, and the next step makes up for it.
            Some(u64::try_from(needed.checked_div(rate)?).unwrap_or(u64::MAX).max(1))
        });
        times.min().unwrap_or(u64::MAX)
    }

    fn credit(
        &mut self,
        place: Place,
        amounts: &Amounts,
        stint: &Stint,
        signal: &mut dyn FnMut(Overflow),
    ) {
        let mut queue = self.queue(place);
        while let Some(leader) = queue.next(self) {
            let mut group = members(leader);
            while let Some(id) = group.next(self) {
                self.credit_event(id, amounts, stint);
            }
            let mut group = members(leader);
            while let Some(id) = group.next(self) {
                if self.events[id].left <= 0 {
                    self.overflow(id, stint, signal);
                }
            }
        }
    }

    fn credit_event(&mut self, id: Id, amounts: &Amounts, stint: &Stint) {
        let event = &mut self.events[id];
        if !event.is_enabled() {
            return;
        }
        event.tally.enabled += amounts[Quantity::Ns];
        if event.state == State::Active {
            let pause = event.pause_left();
            event.tally.running += amounts[Quantity::Ns];
            if let Some(left) = pause {
                if amounts[Quantity::Ns] >= left {
                    self.end_pause(id);
                }
            } else if event.sees(stint) && event.topdown.leads_metrics {
                event.topdown.sums.count(amounts);
            } else if event.counts_in(stint) && !event.is_topdown() {
                let count = event.spec.weights.count(amounts);
                self.events[id].left -= self.add_count(id, count) as i64;
            }
        }
        self.publish_time(id);
    }

    /// Adds a true count, and returns it as the miscount factor leaves it.
    pub(super) fn add_count(&mut self, id: Id, count: u64) -> u64 {
        let event = &mut self.events[id];
        let hundredths =
            u128::from(count) * self.system.options.miscount as u128 + u128::from(event.residue);
        let shown = (hundredths / 100) as u64;
        event.residue = (hundredths % 100) as u64;
        event.tally.count = event.tally.count.wrapping_add(shown);
        shown
    }

    fn overflow(&mut self, id: Id, stint: &Stint, signal: &mut dyn FnMut(Overflow)) {
        let event = &mut self.events[id];
        let period = if event.spec.period == 0 { MAX_PERIOD } else { event.spec.period };
        event.left = period - -event.left % period;
        event.previous_is_raw = false;
        let (sampling, last) =
            (event.spec.period != 0 && event.sees(stint), event.overflow_budget == 1);
        event.overflow_budget = (event.overflow_budget - i64::from(sampling)).max(0);
        if !event.spec.is_clock {
            self.publish(id);
        }
        if sampling {
            self.account_interrupt(id);
            self.record_sample(id, stint);
            if last {
                self.switch_off(id, State::Off);
            }
            let notice = self.events[self.original(id)].notice;
            if let Some(fd) = notice.fd.filter(|_| notice.target != 0) {
                signal(Overflow { notice, fd, last });
            }
        }
    }
}
