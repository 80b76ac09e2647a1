//! The names that this machine has, whether or not the kernel lets them be counted.

use super::cores::{core_types, missing_pmu};
use super::sources::families::Family;
use super::sources::{generic, rapl, shared, topdown, user};
use super::{Component, Event};
use crate::Result;

/// All of PAPI's presets in the order of their codes, whether or not they can be counted here.
pub fn presets() -> impl Iterator<Item = Event> {
    (0..super::sources::presets::infos().len()).filter_map(|index| Event::preset(index).ok())
}

/// The events of `PAPI_USER_EVENTS_FILE` for this CPU, whether or not they can be counted. It is
/// an error if a line of the file is malformed.
pub fn user_events() -> Result<Vec<Event>> {
    user::fault()?.map_or(Ok(()), Err)?;
    (0..).map_while(|place| user::by_place(place).transpose()).collect()
}

impl Component {
    /// The prefixes that its events' names can have.
    pub fn pmu_names(self) -> Result<Vec<&'static str>> {
        let mut names = Vec::new();
        if self == Self::PerfEvent {
            names.extend(["perf", "perf_raw"]);
            for core in core_types()?.iter().filter(|core| core.pmu.is_some()) {
                names.extend(core.table()?.pfm_pmus.first());
                names.push(core.name());
            }
        }
        if matches!(self, Self::PerfEvent | Self::Uncore) {
            names.extend(shared::pmu_names(self == Self::Uncore)?);
        }
        Ok(names)
    }

    /// Those of its [`families`](Self::families) that sysfs names, if it has others too.
    pub(crate) fn kernels_families(self) -> Result<Vec<Family>> {
        if self == Self::Uncore { shared::sysfs_families(true) } else { Ok(Vec::new()) }
    }

    pub(crate) fn families(self) -> Result<Vec<Family>> {
        let plain = |names: Vec<String>| names.iter().map(|name| Family::new(name, "")).collect();
        match self {
            Self::PerfEvent => cpu_families(),
            Self::Uncore => shared::families(),
            Self::Topdown => topdown::names().map(plain),
            Self::Rapl => rapl::names().map(plain),
            Self::Sysdetect => Ok(Vec::new()),
        }
    }
}

fn cpu_families() -> Result<Vec<Family>> {
    let has_pmu = missing_pmu()?.is_none();
    let generic = generic::all().filter(|event| has_pmu || event.is_software());
    let mut families: Vec<_> =
        generic.map(|e| Family::new(&format!("perf::{}", e.name), "")).collect();
    families.extend(shared::sysfs_families(false)?);
    for core in core_types()?.iter().filter(|_| has_pmu) {
        let plain = |name: String| Family::new(&core.aim(&name), "");
        if let Some(pmu) = core.pmu {
            let own = pmu.events()?.filter(|event| generic::find(event, &mut Vec::new()).is_none());
            families.extend(own.map(|event| plain(format!("perf::{event}"))));
        }
        families
            .extend(core.table()?.flops.iter().map(super::sources::presets::class_name).map(plain));
        let aim = |family: &Family| family.renamed(core.aim(&family.name));
        families.extend(core.families()?.iter().map(aim));
    }
    Ok(families)
}
