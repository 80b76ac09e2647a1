//! Which groups are on the PMU (`ctx_resched`, `merge_sched_in`, `perf_rotate_context`).

use super::counters::Plan;
use super::{Event, Id, Kernel, Place, State, members};
use crate::cpus::Pmu;

impl Kernel {
    /// The link of a leader's queue that points at it, or would.
    fn link_to(&mut self, leader: Id) -> Option<&mut Id> {
        let Event { place, group_index, .. } = self.events[leader];
        let (mut queue, mut before) = (self.queue(place), 0);
        while let Some(id) =
            queue.next(self).filter(|&id| self.events[id].group_index < group_index)
        {
            before = id;
        }
        match before {
            0 => self.context(place).map(|context| &mut context.queue),
            _ => Some(&mut self.events[before].next_queued),
        }
    }

    pub(super) fn enqueue(&mut self, leader: Id) {
        if let Some(link) = self.link_to(leader) {
            self.events[leader].next_queued = std::mem::replace(link, leader);
        }
    }

    fn dequeue(&mut self, leader: Id) {
        let next = self.events[leader].next_queued;
        if let Some(link) = self.link_to(leader) {
            *link = next;
        }
    }

    pub(super) fn switch_on(&mut self, id: Id) {
        let Event { state, leader, place, .. } = self.events[id];
        let orphaned_metric = leader == id && self.events[id].metric().is_some();
        if !matches!(state, State::Off | State::Error) || orphaned_metric {
            return;
        }
        self.events[id].state = State::Inactive;
        if leader == id {
            self.enqueue(id);
        }
        self.reschedule_for(leader, place);
    }

    /// Reschedules after a group has changed, if that could move any counter.
    pub(super) fn reschedule_for(&mut self, leader: Id, place: Place) {
        if self.events[leader].is_enabled() && self.events[leader].group_pmu.is_some() {
            self.reschedule(place);
        }
    }

    /// Takes an event, and its group if it leads one, off the PMU. The counters stay empty until
    /// the next rotation or rescheduling.
    pub(super) fn switch_off(&mut self, id: Id, state: State) {
        if !self.events[id].is_enabled() {
            return;
        }
        if self.events[id].leader == id {
            self.group_out(id);
            self.dequeue(id);
        } else {
            self.event_out(id);
        }
        self.events[id].state = state;
    }

    fn event_out(&mut self, id: Id) {
        if self.events[id].state == State::Active {
            self.topdown_out(id);
            self.events[id].state = State::Inactive;
            self.events[id].previous_is_raw = true;
            self.move_gate(id, false);
            if !self.events[id].spec.is_clock {
                self.publish(id);
            }
        }
    }

    fn group_out(&mut self, leader: Id) {
        let mut members = members(leader);
        while let Some(member) = members.next(self) {
            self.event_out(member);
        }
    }

    pub(super) fn context_out(&mut self, place: Place) {
        let mut queue = self.queue(place);
        while let Some(leader) = queue.next(self) {
            self.group_out(leader);
        }
        if let Some(context) = self.context(place) {
            context.waiting = 0;
        }
    }

    /// Hands out the counters of a place again.
    pub(super) fn reschedule(&mut self, place: Place) {
        match place {
            Place::Nowhere => {}
            Place::Task(task) => self.reschedule_cpu(self.tasks[task].cpu, task),
            Place::Cpu(cpu) => {
                self.epoch += 1;
                self.reschedule_cpu(cpu, 0);
            }
            Place::Shared(_) => {
                self.context_out(place);
                for pmu in self.system.machine().pmus().skip(self.system.machine().cores.len()) {
                    self.fill(pmu, None, &[place]);
                }
            }
        }
    }

    /// Makes sure that a CPU's counters are handed out for a task, or for none if `task` is 0.
    pub(super) fn seat(&mut self, cpu: usize, task: Id) {
        let switched = self.cpus[cpu].queue != 0 && self.cpus[cpu].last_task != task;
        let context = if task == 0 { &self.cpus[cpu] } else { &self.tasks[task].context };
        if switched || context.epoch != self.epoch {
            self.reschedule_cpu(cpu, task);
        }
    }

    pub(super) fn reschedule_cpu(&mut self, cpu: usize, task: Id) {
        let places = [Place::Cpu(cpu), if task == 0 { Place::Nowhere } else { Place::Task(task) }];
        let epoch = self.epoch;
        for place in places {
            self.context_out(place);
            if let Some(context) = self.context(place) {
                context.epoch = epoch;
            }
        }
        self.cpus[cpu].last_task = task;
        if !self.system.machine().cores.is_empty() {
            self.fill(self.system.core_of(cpu), Some(cpu), &places);
        }
    }

    /// Pinned groups come first. Once a group fails, the rest of its kind and place are not tried.
    /// A group of another PMU or CPU is passed over, which is no failure.
    fn fill(&mut self, pmu: Pmu, cpu: Option<usize>, places: &[Place]) {
        let mut plan = self.occupied_plan(pmu);
        let mut taken_exclusively = false;
        for (pinned, &place) in
            [true, false].into_iter().flat_map(|p| places.iter().map(move |q| (p, q)))
        {
            if !pinned && matches!(place, Place::Cpu(_)) && !taken_exclusively {
                plan.give_away(self.system.options.monitor);
            }
            let (mut queue, mut can_add) = (self.queue(place), true);
            while let Some(leader) = queue.next(self) {
                let Event { spec, group_pmu, .. } = &self.events[leader];
                let elsewhere = cpu.is_some() && spec.cpu.is_some() && spec.cpu != cpu;
                if *group_pmu != Some(pmu) || spec.pinned != pinned || elsewhere {
                    continue;
                }
                let exclusive = spec.exclusive;
                let alone_enough = !taken_exclusively && (!exclusive || plan.claims().is_empty());
                can_add = can_add && alone_enough && self.group_in(leader, &mut plan);
                if can_add {
                    taken_exclusively = exclusive;
                } else if pinned {
                    self.switch_off(leader, State::Error);
                } else if let Some(context) = self.context(place) {
                    context.waiting |= 1 << pmu;
                }
            }
        }
        for claim in plan.claims().iter().filter(|claim| claim.event != 0) {
            self.events[claim.event].counter = claim.counter;
            self.events[claim.event].previous_is_raw = false;
            self.events[claim.event].is_new = true;
            self.topdown_in(claim.event);
            self.publish(claim.event);
        }
    }

    /// A group goes on whole or not at all.
    fn group_in(&mut self, leader: Id, plan: &mut Plan) -> bool {
        let (mut fuller, mut group) = (*plan, members(leader));
        while let Some(id) = group.next(self) {
            if self.events[id].is_enabled() && !fuller.add(id, &self.events[id]) {
                return false;
            }
        }
        if !fuller.assign() {
            return false;
        }
        *plan = fuller;
        let mut group = members(leader);
        while let Some(id) = group.next(self) {
            if self.events[id].is_enabled() {
                self.events[id].state = State::Active;
                self.move_gate(id, true);
                if self.events[id].spec.is_clock {
                    self.publish(id);
                }
            }
        }
        true
    }

    /// On each PMU where a group is waiting, sends the first flexible group that runs, or else the
    /// first, to the back.
    pub(super) fn rotate(&mut self, place: Place) {
        let waiting = self.context(place).map_or(0, |context| context.waiting);
        for pmu in self.system.machine().pmus().filter(|pmu| waiting >> pmu & 1 != 0) {
            let flexible = |event: &&Event| !event.spec.pinned && event.group_pmu == Some(pmu);
            let queue = self.queue(place).iter(self).filter(flexible);
            if let Some(first) =
                queue.min_by_key(|event| event.state != State::Active).map(|e| e.leader)
            {
                self.dequeue(first);
                self.events[first].group_index = self.next_serial();
                self.enqueue(first);
            }
        }
    }

    /// A context switch, after which the task is on `cpu`.
    pub fn migrate(&mut self, task: Id, cpu: usize) {
        self.count_undeclared_code(task);
        self.context_out(Place::Task(task));
        self.tasks[task].cpu = cpu;
        self.reschedule_cpu(cpu, task);
    }

    /// As if another user had for a moment taken all counters from the pinned groups of a process.
    pub fn evict_pinned(&mut self, owner: i32) {
        for id in 1..=self.events_used {
            let event = &self.events[id];
            if event.serial != 0
                && event.owner == owner
                && event.spec.pinned
                && event.group_pmu.is_some()
            {
                self.switch_off(id, State::Error);
            }
        }
    }
}
