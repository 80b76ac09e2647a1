//! The one set that each thread has for the rate and counter-array calls, which take no handle.

use std::sync::{Arc, Mutex, Weak};

use crate::capi::options::defaults;
use crate::capi::status::Outcome;
use crate::capi::{init, set};
use crate::events::{Component, Event};
use crate::machine::clock;
use crate::sync::per_thread::{EndsWithThread, PerThread};
use crate::sync::{fork_guard, mutex};
use crate::{Domain, ErrorKind, EventSet, Options, region};

/// Which calls a set serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Counters,
    /// Millions of this event in a second.
    PerSecond(Event),
    Ipc,
    Epc(Event),
}

/// Real time, and the thread's CPU time, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Times {
    pub real: u64,
    pub cpu: u64,
}

impl Times {
    pub fn now() -> Self {
        Self { real: clock::real_nsec(), cpu: clock::virtual_nsec() }
    }
}

/// A set that is counting.
#[derive(Debug)]
pub struct Active {
    pub purpose: Purpose,
    pub set: EventSet,
    /// Of the first rate call, and of the latest.
    pub first: Times,
    pub latest: Times,
    /// What the rate's event has counted between those two.
    pub total: i64,
}

impl Active {
    /// Starts `set`. As in PAPI, a rate call may take the counters from the thread's regions.
    pub fn start(purpose: Purpose, mut set: EventSet) -> Outcome<Self> {
        let now = Times::now();
        let mut started = set.start();
        let is_crowded = started.as_ref().is_err_and(|why| why.kind() == ErrorKind::Running);
        if is_crowded && purpose != Purpose::Counters && region::stop().is_ok() {
            started = set.start();
        }
        started?;
        Ok(Self { purpose, set, first: now, latest: now, total: 0 })
    }
}

#[derive(Default)]
struct Slot(Mutex<Option<Active>>);

impl EndsWithThread for Slot {}

impl Slot {
    fn with<T>(&self, body: impl FnOnce(&mut Option<Active>) -> T) -> T {
        let _no_fork = fork_guard::enter();
        let mut active = mutex::lock(&self.0);
        // What a forked child finds here is its parent's.
        active.take_if(|active| !active.set.is_running());
        body(&mut active)
    }
}

static OWN: PerThread<Slot> = PerThread::new();
static ALL: Mutex<Vec<Weak<Slot>>> = Mutex::new(Vec::new());

/// Initialises the library, and runs `body` on the calling thread's set, if it has one.
pub fn with<T>(body: impl FnOnce(&mut Option<Active>) -> T) -> T {
    let _no_fork = fork_guard::enter();
    init::ensure();
    let slot = OWN.get().unwrap_or_else(|| {
        let slot = Arc::default();
        OWN.set(Arc::clone(&slot));
        let mut all = mutex::lock(&ALL);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&slot));
        slot
    });
    slot.with(body)
}

pub fn default_domain() -> Domain {
    set::levels(defaults::domain(Component::PerfEvent).get())
}

/// An empty set with the library's defaults.
pub fn new_set() -> Outcome<EventSet> {
    Ok(EventSet::with_options(Options { domain: default_domain(), ..Options::default() })?)
}

/// Stops the calling thread's set if it serves a rate call, and says whether it did.
pub fn stop_rate() -> bool {
    let stop = |active: &mut Option<Active>| {
        active.take_if(|active| active.purpose != Purpose::Counters).is_some()
    };
    OWN.get().is_some_and(|slot| slot.with(stop))
}

/// Closes the calling thread's set, or every thread's, and their counters for regions if those are idle.
pub fn close(of_all_threads: bool) {
    let _no_fork = fork_guard::enter();
    let slots: Vec<_> = match of_all_threads {
        true => {
            let all = mutex::lock(&ALL);
            all.iter().filter_map(Weak::upgrade).collect()
        }
        false => OWN.get().into_iter().collect(),
    };
    slots.iter().for_each(|slot| slot.with(|active| *active = None));
    region::close_idle_counters(of_all_threads);
}
