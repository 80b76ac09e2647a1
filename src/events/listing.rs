//! The names that this machine has, whether or not the kernel lets them be counted.

use super::Event;
use super::cores::{core_types, missing_pmu};
use super::sources::families::{self, Family};
use super::sources::{generic, presets, shared, user};
use crate::Result;

/// All of PAPI's presets in the order of their codes, whether or not they can be counted here.
pub fn presets() -> impl Iterator<Item = Event> {
    (0..presets::infos().len()).filter_map(|index| Event::preset(index).ok())
}

/// The events of `PAPI_USER_EVENTS_FILE` for this CPU, whether or not they can be counted. It is
/// an error if a line of the file is malformed.
pub fn user_events() -> Result<Vec<Event>> {
    user::events()?.fault.clone().map_or(Ok(()), Err)?;
    (0..).map_while(|place| Event::of_user(place).transpose()).collect()
}

/// The prefixes that the names of the CPU's events can have.
pub fn cpu_pmu_names() -> Result<Vec<&'static str>> {
    let mut names = vec!["perf", "perf_raw"];
    for core in core_types()?.iter().filter(|core| core.pmu.is_some()) {
        names.extend(core.model()?.and_then(|model| model.pfm_pmu));
        names.push(core.name());
    }
    names.extend(shared::pmu_names(false)?);
    Ok(names)
}

/// At least as many as [`cpu_families`] gives on a machine with a PMU, and few more, without making them.
#[cfg(feature = "capi")]
pub fn cpu_family_bound() -> Result<usize> {
    let mut most = generic::all().count() + shared::sysfs_families(false)?.len();
    for core in core_types()? {
        most += core.pmu.map(|pmu| pmu.events()).transpose()?.map_or(0, Iterator::count);
        most += core.table()?.flops.len() + families::bound_of_core(core)?;
    }
    Ok(most)
}

/// The presets that every kind of core's table or the user's file defines, without resolving them.
#[cfg(feature = "capi")]
pub fn defined_presets() -> Result<Vec<Event>> {
    use crate::tables::{Accuracy, Count};
    let tables: Vec<_> = core_types()?.iter().map(|core| core.table()).collect::<Result<_>>()?;
    let takes_estimates = presets::takes_estimates();
    let is_taken = |count: &Count| takes_estimates || count.accuracy != Accuracy::Estimate;
    let is_defined = |name| {
        tables.iter().all(|table| {
            presets::definition(table, name).and_then(|one| one.count()).is_some_and(is_taken)
        })
    };
    Ok(presets().filter(|preset| is_defined(preset.name()) || is_users(preset)).collect())
}

/// Whether the user's file defines this preset.
#[cfg(feature = "capi")]
pub fn is_users(preset: &Event) -> bool {
    let Ok(users) = user::events() else { return false };
    users.find(preset.name()).is_some() && preset.accuracy().is_ok()
}

pub fn cpu_families() -> Result<Vec<Family>> {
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
        families.extend(core.table()?.flops.iter().map(presets::class_name).map(plain));
        let aim = |family: &Family| family.renamed(core.aim(&family.name));
        families.extend(families::of_core(core)?.iter().map(aim));
    }
    Ok(families)
}
