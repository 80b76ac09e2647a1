//! Threads: their birth with inherited events, `exec`, and their end.

use super::{Errno, Event, Id, Kernel, MAX_TASKS, Place, State, Task, members};
use crate::real;

impl Kernel {
    pub fn find_task(&self, tid: i32) -> Option<Id> {
        (1..=self.tasks_used).find(|&task| self.tasks[task].tid == tid)
    }

    /// The task of a thread, made if there is none yet.
    pub fn task(&mut self, tid: i32) -> Result<Id, Errno> {
        if let Some(task) = self.find_task(tid) {
            return Ok(task);
        }
        let task = self.find_task(0).unwrap_or(self.tasks_used + 1);
        if task == MAX_TASKS {
            return Err(libc::ENOMEM);
        }
        self.tasks_used = self.tasks_used.max(task);
        // SAFETY: a task holds only numbers and flags.
        self.tasks[task] = Task { tid, ..unsafe { std::mem::zeroed() } };
        Ok(task)
    }

    /// A new thread or process reports. It inherits those of its parent's events that were opened
    /// before it was made, at `serial`.
    pub fn born(
        &mut self,
        tid: i32,
        parent: i32,
        serial: u64,
        is_thread: bool,
    ) -> Result<Id, Errno> {
        let task = self.task(tid)?;
        if let Some(parent) = self.find_task(parent).filter(|_| !self.tasks[task].seen) {
            self.tasks[task].cpu = self.tasks[parent].cpu;
            for leader in 1..=self.events_used {
                let event = &self.events[leader];
                let original = if event.parent == 0 { event } else { &self.events[event.parent] };
                let passed_on = event.spec.inherit && (is_thread || !event.spec.threads_only);
                let modelled =
                    event.serial != 0 && event.leader == leader && event.group_pmu.is_some();
                if modelled
                    && passed_on
                    && event.place == Place::Task(parent)
                    && original.serial <= serial
                {
                    self.inherit_group(leader, task)?;
                }
            }
            self.reschedule(Place::Task(task));
        }
        self.tasks[task].seen = true;
        self.reap();
        Ok(task)
    }

    fn inherit_group(&mut self, leader: Id, task: Id) -> Result<(), Errno> {
        let (mut group, mut new_leader) = (members(leader), 0);
        while let Some(id) = group.next(self) {
            let source = &self.events[id];
            let parent = if source.parent == 0 { id } else { source.parent };
            let state = if source.is_enabled() { State::Inactive } else { State::Off };
            let Event { spec, next_child, .. } = self.events[parent];
            let copy = Event {
                parent,
                next_child,
                id: self.events[parent].id,
                ..Event::new(spec, Place::Task(task), state)
            };
            self.events[parent].next_child = self.install(copy, new_leader)?;
            if new_leader == 0 {
                new_leader = self.events[parent].next_child;
            }
        }
        Ok(())
    }

    /// A process has a new program: what the old one opened closes, and `enable_on_exec` fires.
    pub fn exec(&mut self, task: Id) {
        let pid = self.tasks[task].tid;
        self.close_all(|owner| owner == pid);
        for id in 1..=self.events_used {
            let event = &mut self.events[id];
            if event.serial != 0 && event.place == Place::Task(task) && event.spec.enable_on_exec {
                event.spec.enable_on_exec = false;
                self.switch_on(id);
            }
        }
    }

    fn close_all(&mut self, mut is_closing: impl FnMut(i32) -> bool) {
        for id in 1..=self.events_used {
            let event = &mut self.events[id];
            if event.serial != 0 && event.parent == 0 && is_closing(event.owner) {
                (event.fd, event.page) = (None, 0);
                self.release(id);
            }
        }
    }

    /// Clears up after the threads and processes that have ended. They cannot be relied on to do so.
    pub fn reap(&mut self) {
        for task in 1..=self.tasks_used {
            let Task { tid, leaving, .. } = self.tasks[task];
            let ended = tid != 0 && real::probe_thread(tid) == Err(libc::ESRCH);
            if ended || tid != 0 && leaving {
                self.exit(task);
            }
            if ended {
                self.tasks[task].tid = 0;
                self.close_all(|owner| owner == tid);
            }
        }
    }

    /// Inherited copies hand their counts to their parents. The task's own events keep theirs.
    pub fn exit(&mut self, task: Id) {
        self.context_out(Place::Task(task));
        for id in 1..=self.events_used {
            if self.events[id].serial == 0 || self.events[id].place != Place::Task(task) {
                continue;
            }
            self.switch_off(id, State::Exited);
            (self.events[id].state, self.events[id].place) = (State::Exited, Place::Nowhere);
            let Event { parent, tally, next_child, .. } = self.events[id];
            if parent != 0 {
                self.events[parent].exited.add(tally);
                let mut before = parent;
                while self.events[before].next_child != id {
                    before = self.events[before].next_child;
                }
                self.events[before].next_child = next_child;
                self.remove(id);
            }
        }
    }
}
