//! Finds what a name that was not seen before stands for. The cheapest sources are asked first.

mod masks;
pub mod on_core;
pub mod on_uncore;
pub mod suggest;

use crate::Result;
use crate::events::cores::{CoreType, answering_to, core_types, on_each, sysfs};
use crate::events::meaning::{Meaning, Resolved};
use crate::events::names::syntax::Name;
use crate::events::sources::shared::{self, Instances};
use crate::events::sources::{cpu_time, generic, libpfm, lists, presets, rapl, topdown};
use crate::events::{Component, LookUp, Part, Recipe};
use crate::sync::lazy::unless_transient;
use on_core::Found;

/// What a name stands for without the user's file. `look_up` finds the terms of a top-down share.
pub fn native(name: &Name<'_>, look_up: LookUp) -> Result<Resolved> {
    match find(name, look_up)? {
        Some(resolved) => Ok(resolved),
        None => Err(suggest::unknown(name)?),
    }
}

fn find(name: &Name<'_>, look_up: LookUp) -> Result<Option<Resolved>> {
    let is_general = name.pmu.is_none() || name.is_perfs_own();
    if name.is_for(Component::PerfEvent) && (is_general || name.has_prefix("software")) {
        if let Some(resolved) = cpu_time::resolve(name)? {
            return Ok(Some(resolved));
        }
        let mut rest = name.qualifiers.clone();
        if let Some(event) =
            generic::find(name.event, &mut rest).filter(generic::Generic::is_software)
        {
            let tidy = generic::tidy(name, &event.name);
            return shared::software(tidy, event.description, event.encoding, &rest).map(Some);
        }
    }
    if name.is_for(Component::Rapl) {
        let found = rapl::resolve(name)?;
        if found.is_some() || name.component.is_some() {
            return Ok(found);
        }
    }
    let cores = answering_to(name.pmu.filter(|_| !name.is_perfs_own()))?;
    if let (Some(prefix), true) = (name.pmu, cores.is_empty()) {
        return find_elsewhere(name, prefix, look_up);
    }
    if name.is_for(Component::Topdown) {
        let found = topdown::resolve(name, &cores, look_up)?;
        if found.is_some() || name.component.is_some() {
            return Ok(found);
        }
    }
    if let Some(resolved) = presets::resolve(name, &cores)? {
        return Ok(Some(resolved));
    }
    let own = cores.iter().map(|core| on_core::find(core, name)).collect::<Result<Vec<_>>>()?;
    if own.iter().any(Option::is_some) || !is_general || name.has_prefix("perf_raw") {
        return on_cores(name, &cores, own);
    }
    let in_libpfm = || match on_cores(name, &cores, own.clone())? {
        None if name.pmu.is_none() => on_uncore::find_in_libpfm(name),
        resolved => Ok(resolved),
    };
    let on_uncore = || if name.is_perfs_own() { Ok(None) } else { on_uncore::find(name) };
    let in_tracefs = || shared::find_tracepoint(name);
    // The last two are slow. Tracepoints are mostly written in lower case, and vendors' names are not.
    let mut sources: [Source; 4] =
        [&|| shared::find_in_sysfs(name), &on_uncore, &in_libpfm, &in_tracefs];
    if name.event.contains(char::is_lowercase) {
        sources.swap(2, 3);
    }
    first_of(&sources)
}

/// Asks one place for a name.
type Source<'a> = &'a dyn Fn() -> Result<Option<Resolved>>;

/// The answer of the first source that knows the name.
fn first_of(sources: &[Source]) -> Result<Option<Resolved>> {
    sources.iter().find_map(|find| find().transpose()).transpose()
}

/// For a prefix that is not one of the core's usual ones.
fn find_elsewhere(name: &Name<'_>, prefix: &str, look_up: LookUp) -> Result<Option<Resolved>> {
    let pmus = sysfs::named(prefix)?;
    if !pmus.is_empty() {
        return first_of(&[&|| Instances(pmus.clone()).find(name), &|| on_uncore::find(name)]);
    }
    let sections = lists::shared(&core_types()?[0])?;
    if sections.into_iter().any(|section| lists::instance(section, prefix).is_some()) {
        return first_of(&[&|| on_uncore::find(name), &|| on_uncore::find_in_libpfm(name)]);
    }
    if let Some(resolved) =
        name.as_event_with_terms().map_or(Ok(None), |name| find(&name, look_up))?
    {
        return Ok(Some(resolved));
    }
    for core in core_types()? {
        if libpfm::of_core(core)?.iter().any(|source| name.has_prefix(source.name)) {
            return on_cores(name, &[core], vec![on_core::find(core, name)?]);
        }
    }
    if libpfm::shared()?.iter().flatten().any(|source| name.has_prefix(source.name)) {
        return on_uncore::find_in_libpfm(name);
    }
    Err(suggest::unknown_pmu(prefix)?)
}

/// Completes what each core found for itself with libpfm4, and adds the cores up.
fn on_cores(
    name: &Name<'_>,
    cores: &[&CoreType],
    own: Vec<Option<Found>>,
) -> Result<Option<Resolved>> {
    let complete =
        |(core, own): (&&CoreType, _)| unless_transient(on_core::or_at_last(core, name, own));
    let all = cores.iter().zip(own).map(complete).collect::<Result<Vec<_>>>()?;
    let Some(first) = all.iter().flatten().flatten().next() else {
        return all.into_iter().find_map(Result::err).map_or(Ok(None), Err);
    };
    let mut results = all.iter().cloned();
    let sum = on_each(cores, name, |core| {
        let absent = || core.title().map(|title| core.lacks(format!("{title} has no such event")));
        let Some(found) = results.next().transpose()?.flatten() else { return Err(absent()?) };
        let encoding = core.settle(found.encoding)?;
        if found.is_code && cores.len() > 1 && encoding.kind == core.raw_kind() {
            let spellings: Vec<_> = cores.iter().map(|core| name.aimed_at(core.name())).collect();
            return Err(core.lacks(format!(
                "a code means another event on each kind of core: write {}",
                spellings.join(" or ")
            )));
        }
        Ok(Part { unit: core.unit, terms: vec![(1, encoding)] })
    })?;
    let meaning = Meaning::new(Recipe::Count(sum)).scaled(first.scale.clone());
    Ok(Some(Resolved::new(
        first.name.clone(),
        Component::PerfEvent,
        first.description.clone(),
        meaning,
    )))
}
