//! What an event set starts with when it is bound to a component.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use crate::capi::consts::*;
use crate::events::{Component, Event};
use crate::{Domain, Error, ErrorKind, EventSet, Options};

pub const ALL_DOMAINS: c_int = PAPI_DOM_USER | PAPI_DOM_KERNEL | PAPI_DOM_SUPERVISOR;
pub const AVAILABLE_GRANULARITIES: c_int = PAPI_GRN_THR | PAPI_GRN_SYS;

/// The domains that this process may count in, and the reason if kernel mode is not one of them.
pub fn available_domains() -> (c_int, Option<Error>) {
    let count = |domain| {
        let options = Options { domain, ..Options::default() };
        EventSet::new().add_under(&[Event::named("perf::TASK-CLOCK")?], options)
    };
    match count(Domain::KERNEL) {
        Err(refusal) if refusal.kind() == ErrorKind::Permission && count(Domain::USER).is_ok() => {
            (ALL_DOMAINS & !PAPI_DOM_KERNEL, Some(refusal))
        }
        _ => (ALL_DOMAINS, None),
    }
}

/// A value that `PAPI_set_opt` can change and `PAPI_shutdown` puts back.
pub struct Setting {
    value: AtomicI32,
    original: c_int,
}

impl Setting {
    const fn new(original: c_int) -> Self {
        Self { value: AtomicI32::new(original), original }
    }

    pub fn get(&self) -> c_int {
        self.value.load(Relaxed)
    }

    pub fn set(&self, value: c_int) {
        self.value.store(value, Relaxed);
    }
}

const COMPONENTS: usize = Component::LIMIT;
static DOMAINS: [Setting; COMPONENTS] = [const { Setting::new(PAPI_DOM_USER) }; COMPONENTS];
static GRANULARITIES: [Setting; COMPONENTS] = [const { Setting::new(PAPI_GRN_THR) }; COMPONENTS];
/// How often a timer looks for overflows, in nanoseconds of the thread's CPU time.
pub static TIMER_NS: Setting = Setting::new(10_000_000);

pub fn domain(component: Component) -> &'static Setting {
    &DOMAINS[component.index()]
}

pub fn granularity(component: Component) -> &'static Setting {
    &GRANULARITIES[component.index()]
}

pub fn restore() {
    let all = DOMAINS.iter().chain(&GRANULARITIES).chain([&TIMER_NS]);
    all.for_each(|setting| setting.set(setting.original));
}
