//! Which components there are, under which indexes, and which are switched off.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::provider::Provider;
use super::{Component, forwarded, kernel, sde};
use crate::sync::lazy::remembered;
use crate::sys::environment;
use crate::{Error, ErrorKind, Result};

/// Our own components, by index. Those of another PAPI take the indexes that follow.
pub const BUILT_IN: &[&dyn Provider] = &[
    &kernel::CPU,
    &kernel::UNCORE,
    &kernel::TOPDOWN,
    &kernel::RAPL,
    &kernel::SYSDETECT,
    &kernel::Metrics,
    &sde::Sde,
];

/// One bit for each component that the program switched off.
static DISABLED: AtomicU64 = AtomicU64::new(0);

#[expect(non_upper_case_globals, reason = "they are used as an enum's variants would be")]
impl Component {
    /// The CPU's counters and the kernel's software events.
    pub const PerfEvent: Self = Self(0);
    /// Counters that cores share, such as those of a memory controller.
    pub const Uncore: Self = Self(1);
    /// Top-down shares.
    pub const Topdown: Self = Self(2);
    /// Energy.
    pub const Rapl: Self = Self(3);
    /// No events. Programs look for it before they ask PAPI about devices.
    pub const Sysdetect: Self = Self(4);
    /// The [catalogue's](crate::metrics) metrics.
    pub const Metric: Self = Self(5);
    /// Software-defined events, which the program's libraries publish.
    pub const Sde: Self = Self(6);
}

impl Component {
    /// The most components that a process can have. Every index is below it.
    pub const LIMIT: usize = u64::BITS as usize;

    /// Every component, in the order of their indexes: ours, then those of the PAPI that is
    /// [named](crate::events::forwarded_from) for the others.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..).map_while(Self::from_index)
    }

    /// PAPI's component index.
    pub fn index(self) -> usize {
        self.0
    }

    /// The component with this index.
    pub fn from_index(index: usize) -> Option<Self> {
        provider(index).map(|_| Self(index))
    }

    /// The component with this name or short name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|component| component.answers_to(name))
    }

    /// As [`named`](Self::named), with an error that lists the components.
    pub(crate) fn require(name: &str) -> Result<Self> {
        Self::named(name).ok_or_else(|| {
            let known = Self::all().map(Self::name).collect::<Vec<_>>().join(", ");
            let cure = match forwarded::forwarded_from() {
                Ok(Some(path)) => format!("{} was built without it", path.display()),
                Ok(None) => {
                    format!("{} can name a libpapi.so of PAPI's that has it", forwarded::VARIABLE)
                }
                Err(cause) => cause.to_string(),
            };
            let text = format!("there is no component {:?}, only {known}: {cure}", name.trim());
            Error::new(ErrorKind::UnknownEvent, text)
        })
    }

    pub(super) fn is_built_in(name: &str) -> bool {
        (0..BUILT_IN.len()).any(|index| Self(index).answers_to(name))
    }

    fn answers_to(self, name: &str) -> bool {
        let about = self.about();
        [about.name, about.short_name].iter().any(|own| own.eq_ignore_ascii_case(name.trim()))
    }

    pub(crate) fn provider(self) -> &'static dyn Provider {
        provider(self.0).expect("a handle is made only for a component that exists")
    }

    /// Refuses all its events for the rest of the process's life.
    pub fn disable(self) {
        DISABLED.fetch_or(1 << self.0, Relaxed);
    }

    /// An error if [`disable`](Self::disable) or `PAPI_DISABLE_COMPONENTS` switched it off.
    pub fn enabled(self) -> Result<()> {
        if self.is_enabled() {
            return Ok(());
        }
        let text = format!(
            "the {} component was switched off by PAPI_DISABLE_COMPONENTS or \
             PAPI_disable_component",
            self.name()
        );
        Err(Error::new(ErrorKind::Unavailable, text))
    }

    pub(crate) fn is_enabled(self) -> bool {
        static LISTED: OnceLock<Option<String>> = OnceLock::new();
        let listed = remembered(&LISTED, || environment::text("PAPI_DISABLE_COMPONENTS"));
        let mut names = listed.iter().flat_map(|list| list.split([',', ':', ';', ' ']));
        DISABLED.load(Relaxed) & (1 << self.0) == 0 && !names.any(|name| self.answers_to(name))
    }
}

fn provider(index: usize) -> Option<&'static dyn Provider> {
    match index.checked_sub(BUILT_IN.len()) {
        None => Some(BUILT_IN[index]),
        Some(place) => forwarded::provider(place),
    }
}
