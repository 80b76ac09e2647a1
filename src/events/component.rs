//! PAPI's components: the families that events, and the sets that hold them, belong to.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::sync::lazy::remembered;
use crate::sys::environment;
use crate::{Error, ErrorKind, Result};

/// A family of events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Component {
    /// The CPU's counters and the kernel's software events.
    PerfEvent,
    /// Counters that cores share, such as those of a memory controller.
    Uncore,
    /// Top-down shares.
    Topdown,
    /// Energy.
    Rapl,
    /// No events. Programs look for it before they ask PAPI about devices.
    Sysdetect,
}

/// One bit for each component that was switched off.
static DISABLED: AtomicU8 = AtomicU8::new(0);

impl Component {
    /// Every component, by index.
    pub const ALL: [Self; 5] =
        [Self::PerfEvent, Self::Uncore, Self::Topdown, Self::Rapl, Self::Sysdetect];

    /// PAPI's component index.
    pub fn index(self) -> usize {
        self as usize
    }

    /// The component with this index.
    pub fn from_index(index: usize) -> Option<Self> {
        Self::ALL.get(index).copied()
    }

    /// The component with this name or short name, in any letter case.
    #[inline]
    pub fn named(name: &str) -> Option<Self> {
        let by_any_spelling = || {
            let is_it = |known: &str| known.eq_ignore_ascii_case(name.trim());
            Self::ALL.into_iter().find(|one| is_it(one.name()) || is_it(one.short_name()))
        };
        Self::ALL.into_iter().find(|one| one.name() == name).or_else(by_any_spelling)
    }

    /// PAPI's name for it.
    pub fn name(self) -> &'static str {
        ["perf_event", "perf_event_uncore", "topdown", "rapl", "sysdetect"][self.index()]
    }

    /// PAPI's short name for it.
    pub fn short_name(self) -> &'static str {
        ["perf", "peu", "topdown", "rapl", "sysdetect"][self.index()]
    }

    /// What it counts, in one line.
    pub fn description(self) -> &'static str {
        match self {
            Self::PerfEvent => "CPU counters and the kernel's software events",
            Self::Uncore => "Counters that cores share: caches, memory and links",
            Self::Topdown => "Where the CPU's issue slots went, in percent",
            Self::Rapl => "Energy used by packages and memory",
            Self::Sysdetect => "Facts about the CPUs; it has no events",
        }
    }

    /// Refuses all its events for the rest of the process's life.
    pub fn disable(self) {
        DISABLED.fetch_or(1 << self.index(), Ordering::Relaxed);
    }

    /// An error if [`disable`](Self::disable) or `PAPI_DISABLE_COMPONENTS` switched it off.
    #[inline]
    pub fn enabled(self) -> Result<()> {
        if self.is_enabled() { Ok(()) } else { Err(self.switched_off()) }
    }

    #[inline]
    pub(crate) fn is_enabled(self) -> bool {
        static ENVIRONMENT: OnceLock<()> = OnceLock::new();
        remembered(&ENVIRONMENT, disable_from_environment);
        DISABLED.load(Ordering::Relaxed) & (1 << self.index()) == 0
    }

    #[cold]
    fn switched_off(self) -> Error {
        let text = format!(
            "the {} component was switched off by PAPI_DISABLE_COMPONENTS or \
             PAPI_disable_component",
            self.name()
        );
        Error::new(ErrorKind::Unavailable, text)
    }
}

/// Names of components that we lack, such as `cuda`, are as good as switched off already.
fn disable_from_environment() {
    let names = environment::text("PAPI_DISABLE_COMPONENTS").unwrap_or_default();
    names.split([',', ':', ';', ' ']).filter_map(Component::named).for_each(Component::disable);
}
