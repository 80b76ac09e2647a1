//! The kernel's side of perf_event, after `kernel/events/core.c` and `arch/x86/events` of Linux 6.12.
//!
//! The state lives in memory that a process shares with all that it starts, so it holds indices
//! and no pointers, and all zeros is a valid start. Nothing here allocates.

mod calls;
mod counters;
mod event;
mod open;
mod page;
mod ring;
mod run;
mod schedule;
pub mod shared;
mod system;
mod tasks;
mod throttle;
mod topdown;

use crate::metrics::Sums;
use crate::quantity::Amounts;

pub use calls::{DISABLE, ENABLE, ID, PERIOD, REFRESH, RESET};
pub use event::{Event, Notice, State};
pub use open::Request;
pub use run::{Overflow, Stint};
pub use system::{Options, System};

/// An index into `Kernel::events` or `Kernel::tasks`; 0 is none.
pub type Id = usize;
pub type Errno = i32;

pub const MAX_EVENTS: usize = 1 << 17;
const MAX_TASKS: usize = 4096;
pub const MAX_CPUS: usize = 1024;

/// What an event is bound to.
#[derive(Clone, Copy, PartialEq)]
#[repr(usize)]
pub enum Place {
    /// Its task has exited.
    Nowhere,
    Task(Id),
    Cpu(usize),
    /// An instance of the PMUs that several CPUs share.
    Shared(usize),
}

/// The groups that compete for counters in one place.
pub struct Context {
    /// The first of the enabled leaders, in the order of their `group_index`.
    queue: Id,
    clock: u64,
    /// A bit for each PMU on which a flexible group is waiting.
    waiting: u32,
    /// The `Kernel::epoch` at which counters were last handed out.
    epoch: u64,
    /// For a CPU, the task that they were handed out with.
    last_task: Id,
    /// The real time up to which the background load has run.
    loaded_until: u64,
    /// For a CPU, its top-down registers while no group is using them.
    leftovers: Sums,
}

pub struct Task {
    tid: i32,
    /// Whether the thread itself has been seen, and not only named by another.
    seen: bool,
    /// It is on its way out, or an injected fault says so.
    pub leaving: bool,
    pub gone: bool,
    pub cpu: usize,
    context: Context,
    /// All that it has done, on each kind of core.
    pub totals: [Amounts; 2],
}

pub struct Kernel {
    pub system: System,
    /// Goes up when something changes that every task must be scheduled again for.
    epoch: u64,
    /// The source of event serial numbers and group indices.
    pub serial: u64,
    /// Slots of the two tables that have ever been used, and the chain of freed events.
    events_used: usize,
    tasks_used: usize,
    free_events: Id,
    shared: [Context; 4],
    cpus: [Context; MAX_CPUS],
    pub tasks: [Task; MAX_TASKS],
    pub events: [Event; MAX_EVENTS],
}

/// Follows a chain of events without borrowing the kernel. The current one may leave the chain.
pub struct Walk(Id, fn(&Event) -> Id);

impl Walk {
    pub fn next(&mut self, kernel: &Kernel) -> Option<Id> {
        let current = Some(self.0).filter(|&id| id != 0)?;
        self.0 = self.1(&kernel.events[current]);
        Some(current)
    }

    fn iter(mut self, kernel: &Kernel) -> impl Iterator<Item = &Event> {
        std::iter::from_fn(move || Some(&kernel.events[self.next(kernel)?]))
    }
}

/// A leader and its siblings, in the order of opening.
fn members(leader: Id) -> Walk {
    Walk(leader, |event| event.next_sibling)
}

/// An event and the copies that tasks have inherited.
fn family(parent: Id) -> Walk {
    Walk(parent, |event| event.next_child)
}

impl Kernel {
    pub fn set_option(&mut self, name: &str, value: i64) -> Option<()> {
        *self.system.options.named(name)? = value;
        self.epoch += 1;
        Some(())
    }

    fn context(&mut self, place: Place) -> Option<&mut Context> {
        match place {
            Place::Nowhere => None,
            Place::Task(task) => Some(&mut self.tasks[task].context),
            Place::Cpu(cpu) => Some(&mut self.cpus[cpu]),
            Place::Shared(instance) => Some(&mut self.shared[instance]),
        }
    }

    fn cpu_of(&self, place: Place) -> usize {
        match place {
            Place::Task(task) => self.tasks[task].cpu,
            Place::Cpu(cpu) => cpu,
            Place::Shared(_) | Place::Nowhere => 0,
        }
    }

    fn queue(&mut self, place: Place) -> Walk {
        Walk(self.context(place).map_or(0, |context| context.queue), |event| event.next_queued)
    }

    /// Every event that exists.
    pub fn live_events(&self) -> impl Iterator<Item = (Id, &Event)> {
        self.events[..=self.events_used].iter().enumerate().filter(|(_, event)| event.serial != 0)
    }

    /// Whether a task has an enabled group with a hardware event.
    pub fn is_counting(&mut self, task: Id) -> bool {
        self.queue(Place::Task(task)).iter(self).any(|leader| leader.group_pmu.is_some())
    }
}
