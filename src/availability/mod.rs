//! What can be counted here, decided by trying.

mod catalogued;
mod native;
mod natives;
mod trials;

use perf_event_open_sys::bindings::{PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_INSTRUCTIONS};

pub use native::{Native, NativeMask};
#[cfg(feature = "capi")]
pub(crate) use natives::CountableFamily;
pub use trials::keep_pmu_reserved;

use crate::events::memo::Memo;
use crate::events::sources::families;
use crate::events::{Component, Event, core_types, presets};
use crate::perf::{self, Counter, Domain, Site, Unit};
use crate::sync::fork_guard;
use crate::sync::lazy::{Lazy, unless_transient};
use crate::{Error, ErrorKind, EventSet, Result};

impl Event {
    /// Whether the event can be added to a new set on this machine, and if not, why not.
    pub fn check(self) -> Result<()> {
        EventSet::new().add(self)
    }
}

impl Component {
    /// Its presets that can be counted here.
    pub fn presets(self) -> Result<Vec<Event>> {
        let _reserved = (self == Self::PerfEvent).then(keep_pmu_reserved);
        self.countable(presets())
    }

    fn countable(self, presets: impl Iterator<Item = Event>) -> Result<Vec<Event>> {
        let countable =
            |event: Event| unless_transient(event.query()).map(|tried| tried.ok().map(|()| event));
        let own = presets.filter(|event| event.component() == self);
        own.filter_map(|event| countable(event).transpose()).collect()
    }

    /// How many native events it has, and its presets. The CPU's are too many to try as a profiler
    /// starts, so they include any that the kernel would refuse.
    #[cfg(feature = "capi")]
    pub(crate) fn known_events(self) -> Result<(usize, Vec<Event>)> {
        use crate::events::listing;
        if self != Self::PerfEvent {
            return Ok((self.native_count()?, self.presets()?));
        }
        if crate::events::cores::missing_pmu()?.is_some() {
            // Only the user's file can make a preset of software events.
            let users = presets().filter(listing::is_users);
            return Ok((self.native_count()?, self.countable(users)?));
        }
        Ok((listing::cpu_family_bound()?, listing::defined_presets()?))
    }

    /// As [`Self::check`], but a component that has passed once is not tried again.
    pub fn query(self) -> Result<()> {
        static PASSED: Memo<Component, ()> = Memo::new();
        self.enabled()?;
        PASSED.get(self, || self.check()).copied()
    }

    /// Whether it can count anything, found out by trying; the error says why not.
    pub fn check(self) -> Result<()> {
        self.enabled()?;
        if let Some(catalogue) = self.catalogue() {
            return catalogue.check();
        }
        match self {
            Self::PerfEvent => return Event::named("perf::TASK-CLOCK")?.check(),
            Self::Sysdetect => return Ok(()),
            _ => {}
        }
        let mut refusal = None;
        // The names in sysfs are quick to list, and one of them nearly always works if any does.
        for list in [Self::likeliest_families, Self::families] {
            for family in list(self)? {
                for name in families::names(&[family])? {
                    match unless_transient(Event::named(&name).and_then(Event::check))? {
                        Ok(()) => return Ok(()),
                        Err(error) if error.kind() == ErrorKind::Permission => return Err(error),
                        Err(error) => refusal = refusal.or(Some(error)),
                    }
                }
            }
        }
        let text = "the kernel has no PMU that cores share, as is usual in a virtual machine";
        Err(refusal.unwrap_or(Error::new(ErrorKind::Unavailable, text)))
    }

    /// How many of its events a set can count without multiplexing; 0 if it can count none. For the
    /// CPU these are the general counters that the kernel offers on every kind of core.
    pub fn counters(self) -> Result<usize> {
        /// The fewest that the cache and memory PMUs of Intel and AMD have.
        const UNCORE_COUNTERS: usize = 4;
        static COUNTERS: [Lazy<usize>; Component::LIMIT] = [const { Lazy::new() }; _];
        if let Some(catalogue) = self.catalogue() {
            return Ok(catalogue.status_awake()?.counters);
        }
        let count = || match self {
            _ if unless_transient(self.query())?.is_err() => Ok(0),
            Self::PerfEvent => {
                let each = core_types()?.iter().map(|core| hardware_counters(core.unit));
                Ok(each.collect::<Result<Vec<_>>>()?.into_iter().min().unwrap_or(0))
            }
            Self::Uncore => Ok(UNCORE_COUNTERS),
            _ => self.native_count(),
        };
        COUNTERS[self.index()].get(count).copied()
    }
}

/// How many events of any ordinary kind one group can hold on `unit`; 0 with no PMU. A virtual
/// machine may have fewer than its CPU.
fn hardware_counters(unit: Unit) -> Result<usize> {
    let most = |event| {
        perf::most_copies(Site::here(unit), Counter::new(unit, unit.generic(event), Domain::USER))
    };
    let _no_fork = fork_guard::enter();
    // Branch misses have no fixed counter anywhere, but an emulated PMU may lack them.
    match most(PERF_COUNT_HW_BRANCH_MISSES)? {
        0 => most(PERF_COUNT_HW_INSTRUCTIONS),
        counters => Ok(counters),
    }
}
