//! An event set as PAPI sees it: an [`EventSet`] bound to one component, with PAPI's own options.

use std::ffi::{c_int, c_longlong, c_void};
use std::sync::atomic::AtomicU64;

use super::consts::*;
use super::options::defaults;
use super::status::{Failure, Outcome, fixed_failure};
use crate::events::{Component, Event};
use crate::sampling::Sampler;
use crate::sys::thread;
use crate::{Domain, EventSet, Options, Target};

/// The caller's function for overflows.
pub type Handler = unsafe extern "C" fn(c_int, *mut c_void, c_longlong, *mut c_void);
pub type Sampling = Sampler<Handler>;

/// The component of a set, and the options that it has with it.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub component: Component,
    /// `PAPI_DOM_*` bits.
    pub domain: c_int,
    pub granularity: c_int,
    pub task: Option<u32>,
    pub cpu: Option<u32>,
    pub whole_process: bool,
    pub inherit: c_int,
    /// The interval and flags that multiplexing was asked for with. The kernel has its own.
    pub multiplex: Option<(c_int, c_int)>,
    pub direct: bool,
}

/// The privilege levels of PAPI's `PAPI_DOM_*` bits.
pub fn levels(domain: c_int) -> Domain {
    let levels = [
        (PAPI_DOM_USER, Domain::USER),
        (PAPI_DOM_KERNEL, Domain::KERNEL),
        (PAPI_DOM_SUPERVISOR, Domain::HYPERVISOR),
    ];
    levels.iter().filter(|(bit, _)| domain & bit != 0).map(|one| one.1).collect()
}

impl Binding {
    fn new(component: Component) -> Self {
        Self {
            component,
            domain: defaults::domain(component).get(),
            granularity: defaults::granularity(component).get(),
            task: None,
            cpu: None,
            whole_process: false,
            inherit: PAPI_INHERIT_NONE,
            multiplex: None,
            direct: Options::default().direct,
        }
    }

    /// As in PAPI, a CPU alone limits the thread's counts to that CPU. It takes `PAPI_GRN_SYS` to
    /// count every task there.
    fn options(&self, earlier: Options) -> Options {
        let target = match self.task {
            Some(0) => Target::ThisThread,
            Some(task) if self.whole_process => Target::Process(task),
            Some(task) => Target::Task(task),
            None if self.granularity == PAPI_GRN_SYS => Target::Everything,
            None if self.whole_process => Target::ThisProcess,
            None => Target::ThisThread,
        };
        let here = || earlier.cpu.or_else(thread::cpu).filter(|_| target == Target::Everything);
        Options {
            estimates_errors: false,
            whole_shares: false,
            target,
            cpu: self.cpu.or_else(here),
            domain: levels(self.domain),
            multiplex: self.multiplex.is_some(),
            inherit: self.inherit != PAPI_INHERIT_NONE,
            from_exec: false,
            direct: self.direct,
        }
    }

    fn state(&self) -> c_int {
        let bit = |is_set: bool, bit| if is_set { bit } else { 0 };
        bit(self.multiplex.is_some(), PAPI_MULTIPLEXING)
            | bit(self.task.is_some(), PAPI_ATTACHED)
            | bit(self.cpu.is_some(), PAPI_CPU_ATTACHED)
    }
}

/// Its fields stay in this order, so that a read finds `events` at the address that it has already.
#[derive(Debug)]
#[repr(C)]
pub struct Set {
    pub events: EventSet,
    /// After `events`, so that the signal's handler outlasts the counters that send it.
    pub sampling: Option<Box<Sampling>>,
    binding: Option<Binding>,
    /// PAPI goes on showing a cleaned set's state bits until it is bound again.
    leftover_state: c_int,
    /// The serial number of the thread that created it.
    pub creator: u64,
    /// What `PAPI_thread_id` gave on the thread that last started it.
    pub starter_id: AtomicU64,
    /// The names that `papirus_create_set` was given for its events.
    pub typed_names: Vec<(String, Event)>,
}

impl Set {
    pub fn new(creator: u64) -> Self {
        Self {
            events: EventSet::new(),
            sampling: None,
            binding: None,
            leftover_state: 0,
            starter_id: AtomicU64::new(0),
            typed_names: Vec::new(),
            creator,
        }
    }

    /// `PAPI_ENOCMP` until the set has a component.
    pub fn binding(&self) -> Outcome<&Binding> {
        self.binding.as_ref().ok_or_else(|| {
            fixed_failure!(
                PAPI_ENOCMP,
                "the event set has no component yet; add an event, or call \
                 PAPI_assign_eventset_component"
            )
        })
    }

    pub fn require_stopped(&self) -> Outcome {
        if self.events.is_running() {
            return Err(fixed_failure!(PAPI_EISRUN, "the event set is counting; stop it first"));
        }
        Ok(())
    }

    /// Its state bits.
    pub fn state(&self) -> c_int {
        let motion = if self.events.is_running() { PAPI_RUNNING } else { PAPI_STOPPED };
        motion
            | self.sampling_state()
            | self.binding.map_or(self.leftover_state, |binding| binding.state())
    }

    /// Binds the set. Whether its defaults are allowed shows when an event is added.
    pub fn bind(&mut self, component: Component) {
        self.binding = Some(Binding::new(component));
    }

    /// Changes the options, binding the set to the CPU component if it has none.
    pub fn change(&mut self, change: impl FnOnce(&mut Binding) -> Outcome) -> Outcome {
        let mut binding = self.binding.unwrap_or_else(|| Binding::new(Component::PerfEvent));
        change(&mut binding)?;
        self.events.set_options(binding.options(self.events.options()))?;
        self.binding = Some(binding);
        Ok(())
    }

    /// Adds all of `events`, which are of one component, or none.
    pub fn add(&mut self, events: &[Event]) -> Outcome {
        let Some(event) = events.first() else { return Ok(()) };
        let component = event.component();
        component.enabled().map_err(|off| Failure::from(off).with_code(PAPI_ECMP_DISABLED))?;
        let binding = self.binding.unwrap_or_else(|| Binding::new(component));
        if binding.component != component {
            return Err(Failure::invalid(format!(
                "{} belongs to the {} component and this set to {}; give it a set of its own",
                event.name(),
                component.name(),
                binding.component.name()
            )));
        }
        self.events.add_under(events, binding.options(self.events.options()))?;
        self.binding = Some(binding);
        Ok(())
    }

    pub fn remove(&mut self, event: Event) -> Outcome {
        self.events.remove(event)?;
        self.forget_watch(event);
        Ok(())
    }

    /// Does what must be done before the calling thread can start the set, which has `handle`.
    pub fn make_ready(&mut self, handle: c_int) -> Outcome {
        self.events.make_ready()?;
        Ok(self.sampling.as_mut().map_or(Ok(()), |sampling| sampling.arm(handle, &self.events))?)
    }

    /// Back to how it was created.
    pub fn clean(&mut self) {
        let leftover_state = self.binding.map_or(self.leftover_state, |binding| binding.state());
        *self = Self { leftover_state, ..Self::new(self.creator) };
    }

    /// In a forked child, lets go of what belongs to the parent.
    pub fn leave_to_parent(&mut self) {
        self.events.close_inherited();
    }
}
