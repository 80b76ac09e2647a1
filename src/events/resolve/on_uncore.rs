//! Finds the vendors' names for the events of PMUs that cores share.

use super::masks;
use crate::events::cores::sysfs::{self, Pmu};
use crate::events::cores::{CoreType, core_types};
use crate::events::meaning::Resolved;
use crate::events::names::modifiers::Modifiers;
use crate::events::names::syntax::Name;
use crate::events::sources::families::Family;
use crate::events::sources::lists::{self, Shared, Words};
use crate::events::sources::shared::Instances;
use crate::events::sources::{libpfm, site};
use crate::tables::Config;
use crate::{Error, ErrorKind, Result};

/// In the site's lists and then the built-in ones. libpfm4 is asked only for what those cannot
/// encode, such as its filters by node or opcode.
pub fn find(name: &Name<'_>) -> Result<Option<Resolved>> {
    if let Some(resolved) = find_in_site(name)? {
        return Ok(Some(resolved));
    }
    match find_in_lists(name) {
        Err(error) if error.kind() == ErrorKind::BadModifier => {
            find_in_libpfm(name).ok().flatten().map(Some).ok_or(error)
        }
        found => found,
    }
}

fn find_in_site(name: &Name<'_>) -> Result<Option<Resolved>> {
    let words = Words::of(name, |_, _| Ok(false))?;
    let listed = &site::events(&core_types()?[0])?.shared;
    let Some(event) = listed.get(&site::key(&words.whole())) else { return Ok(None) };
    let mut pmus = instances(event.pmu.as_deref().unwrap_or_default())?;
    if let Some(prefix) = name.pmu {
        let named = sysfs::named(prefix)?;
        pmus.0.retain(|pmu| named.iter().any(|own| own.name == pmu.name));
    }
    if pmus.0.is_empty() {
        return Ok(None);
    }
    let config = |pmu: &Pmu, _: &Modifiers| event.config(pmu.format()?);
    let description = event.description.clone().into();
    pmus.resolve(name.in_capitals(), description, &words.modifiers, config).map(Some)
}

fn find_in_lists(name: &Name<'_>) -> Result<Option<Resolved>> {
    let Some((found, config)) = listed(&core_types()?[0], name)? else { return Ok(None) };
    let (tidy, pmus) = (name.in_capitals_with(&found.words.masks), instances(&found.pmu)?);
    pmus.resolve(tidy, "".into(), &found.words.modifiers, |_, _| Ok(config)).map(Some)
}

/// The event of this name in the built-in lists of a CPU, with its code before any modifiers.
pub fn listed<'a>(core: &CoreType, name: &Name<'a>) -> Result<Option<(Shared<'a>, Config)>> {
    let Some(found) = lists::find_shared(core, name)? else { return Ok(None) };
    match lists::code(found.event, &found.words.masks)? {
        Some(config) => Ok(Some((found, config))),
        None => masks::fault(name, Family::of_list(found.event)).map_or(Ok(None), Err),
    }
}

fn instances(pmu: &str) -> Result<Instances> {
    let pmus = sysfs::named(pmu)?;
    if pmus.is_empty() {
        let text = format!(
            "the kernel has no PMU named {pmu}: a virtual machine has none of these, and on AMD \
             they need `modprobe amd_uncore`"
        );
        return Err(Error::new(ErrorKind::Unavailable, text));
    }
    Ok(Instances(pmus))
}

/// A name in libpfm4's tables, which have one for each instance.
pub fn find_in_libpfm(name: &Name<'_>) -> Result<Option<Resolved>> {
    let (mut pmus, mut first) = (Vec::new(), None);
    for instances in libpfm::shared()? {
        let is_wanted =
            |source: &&&libpfm::Source| name.pmu.is_none() || name.has_prefix(source.name);
        let wanted: Vec<_> = instances.iter().filter(is_wanted).collect();
        let Some(answer) = wanted.first().map_or(Ok(None), |one| one.encode(name))? else {
            continue;
        };
        for source in wanted {
            // libpfm4 answers with the core's type where the kernel lacks the PMU.
            let kind = source.kind(&answer)?;
            for pmu in sysfs::all()? {
                if pmu.kind()? == kind && pmu.cpumask()?.is_some() {
                    pmus.push(pmu);
                }
            }
        }
        first.get_or_insert(answer);
    }
    let Some(answer) = first else { return Ok(None) };
    if pmus.is_empty() {
        let text =
            "libpfm4 knows it, but the kernel has no such PMU, as is usual in a virtual machine";
        return Err(Error::new(ErrorKind::Unavailable, text));
    }
    pmus.dedup_by_key(|pmu| &pmu.name);
    let (tidy, config) = (name.in_capitals(), answer.config);
    Instances(pmus)
        .resolve(tidy, answer.description.into(), &answer.rest, |_, _| Ok(config))
        .map(Some)
}
