//! Events of PMUs other than the core's: uncore, `power`, `msr`, and the kernel's tracepoints.

use std::borrow::Cow;

use perf_event_open_sys::bindings::{PERF_TYPE_SOFTWARE, PERF_TYPE_TRACEPOINT};

use super::{generic, libpfm, lists, site};
use crate::events::cores::core_types;
use crate::events::cores::instances::readers;
use crate::events::cores::sysfs::{self, Pmu};
use crate::events::meaning::{Meaning, Resolved};
use crate::events::names::modifiers::Modifiers;
use crate::events::names::syntax::Name;
use crate::events::names::{number, raw_code};
use crate::events::sources::families::{self, Family};
use crate::events::{Component, Part, Recipe};
use crate::perf::{Encoding, Unit};
use crate::sync::lazy::Lazy;
use crate::text_files;
use crate::{Error, ErrorKind, Result};

/// The instances of one PMU, which are counted together and added up.
pub struct Instances(pub Vec<&'static Pmu>);

/// One kind of every PMU that is not a core's own.
fn kinds() -> Result<&'static Vec<Instances>> {
    static KINDS: Lazy<Vec<Instances>> = Lazy::new();
    KINDS.get(|| {
        let cores = core_types()?;
        let is_other = |pmu: &&Pmu| cores.iter().all(|core| core.name() != pmu.name);
        let others: Vec<_> = sysfs::all()?.iter().filter(is_other).collect();
        let same = others.chunk_by(|a, b| a.family() == b.family());
        Ok(same.map(|same| Instances(same.into())).collect())
    })
}

/// A name with no PMU, in the `events` of any.
pub fn find_in_sysfs(name: &Name<'_>) -> Result<Option<Resolved>> {
    let mut having = Vec::new();
    for kind in kinds()? {
        if kind.0[0].find(name.event)?.is_some() {
            having.push(kind);
        }
    }
    match &having[..] {
        [] => Ok(None),
        [kind] => kind.find(name),
        several => {
            let spell = |kind: &&Instances| format!("{}::{}", kind.0[0].family(), name.event);
            let choices: Vec<_> = several.iter().map(spell).collect();
            let text = format!("several PMUs have it: name one, as in {}", choices.join(" or "));
            Err(Error::new(ErrorKind::BadModifier, text))
        }
    }
}

/// `subsystem:event`. Ordinary users are seldom let into tracefs, and for them there are none.
pub fn find_tracepoint(name: &Name<'_>) -> Result<Option<Resolved>> {
    let Some((event, rest)) = name.qualifiers.split_first() else { return Ok(None) };
    let place = format!("{}/{event}", name.event).to_ascii_lowercase();
    if place.contains(['.', '=']) {
        return Ok(None);
    }
    for root in ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"] {
        let id = match text_files::text(format!("{root}/events/{place}/id").as_ref()) {
            Err(error) if matches!(error.kind(), ErrorKind::Permission | ErrorKind::BadFile) => {
                None
            }
            text => text?.as_deref().and_then(number),
        };
        if let Some(id) = id {
            let encoding = generic::encoding(PERF_TYPE_TRACEPOINT, id);
            let description = "Times the kernel passed this tracepoint";
            return software(name.in_lower_case(), description.into(), encoding, rest).map(Some);
        }
    }
    Ok(None)
}

/// An event that needs no counter.
pub fn software(
    name: String,
    description: Cow<'static, str>,
    encoding: Encoding,
    words: &[&str],
) -> Result<Resolved> {
    let modifiers = Modifiers::parse(words)?;
    modifiers.expect_no_fields()?;
    let part = Part { unit: Unit::Software, terms: vec![(1, modifiers.place(encoding)?)] };
    let units = generic::units(&encoding).into();
    let meaning = Meaning { units, ..Meaning::new(Recipe::Count(vec![part])) };
    Ok(Resolved { name, component: Component::PerfEvent, description, meaning })
}

impl Instances {
    /// perf's terms, a raw code, or a name in its `events`.
    pub fn find(&self, name: &Name<'_>) -> Result<Option<Resolved>> {
        let (first, tidy, words) = (self.0[0], name.in_lower_case(), &name.qualifiers);
        if let Some(code) = if name.event.is_empty() { Some(0) } else { raw_code(name.event) } {
            let description = format!("A raw code of {}", first.family()).into();
            return self.resolve(tidy, description, words, |_, _| Ok([code, 0, 0, 0])).map(Some);
        }
        let Some(event) = first.find(name.event)? else { return Ok(None) };
        let description = format!("The kernel's event {event} of {}", first.family()).into();
        let mut found =
            self.resolve(tidy, description, words, |pmu, given| pmu.config(event, given))?;
        found.meaning = found.meaning.scaled(first.scale(event)?);
        Ok(Some(found))
    }

    /// The sum of one event over these instances. `config` gives its code on each.
    pub fn resolve(
        &self,
        name: String,
        description: Cow<'static, str>,
        words: &[&str],
        config: impl Fn(&Pmu, &Modifiers) -> Result<[u64; 4]>,
    ) -> Result<Resolved> {
        let mut modifiers = Modifiers::parse(words)?;
        // Here libpfm4's `t` is the threshold, which the kernel calls `thresh`.
        if self.0[0].name.starts_with("uncore_") {
            modifiers.rename("any", "thresh")?;
        }
        let mut sum = Vec::new();
        for pmu in &self.0 {
            let (kind, mut config) = (pmu.kind()?, config(pmu, &modifiers)?);
            modifiers.set_fields(&mut config, || pmu.format())?;
            let encoding =
                modifiers.place(Encoding { config, ..generic::encoding(kind, config[0]) })?;
            let part = |unit, encoding| Part { unit, terms: vec![(1, encoding)] };
            if matches!(kind, PERF_TYPE_SOFTWARE | PERF_TYPE_TRACEPOINT) {
                sum.push(part(Unit::Software, encoding));
            } else if encoding.domain.is_some() || encoding.exclude_guest || encoding.exclude_host {
                let text =
                    format!("{} counts at all levels and cannot leave any out", pmu.family());
                return Err(Error::new(ErrorKind::BadModifier, text));
            } else if let Some(readers) = readers(pmu, config[0])? {
                let cpus = encoding.cpu.as_ref().map_or(&readers[..], std::slice::from_ref);
                let (unit, encoding) =
                    (|cpu| Unit::Shared { pmu: kind, cpu }, Encoding { cpu: None, ..encoding });
                sum.extend(cpus.iter().map(|&cpu| part(unit(cpu), encoding)));
            } else {
                sum.push(part(Unit::Unfiltered { pmu: kind }, encoding));
            }
        }
        let component = match sum.first().map(|part| part.unit) {
            Some(Unit::Shared { .. }) => Component::Uncore,
            Some(_) => Component::PerfEvent,
            None => return Err(Error::new(ErrorKind::Unavailable, "no CPU reaches its PMU")),
        };
        Ok(Resolved { name, component, description, meaning: Meaning::new(Recipe::Count(sum)) })
    }
}

/// One of each kind of PMU that cores share, or of each that follows a task and names events.
fn samples(shared: bool) -> Result<Vec<&'static Pmu>> {
    let mut samples = Vec::new();
    for Instances(pmus) in kinds()? {
        if pmus[0].cpumask()?.is_some() == shared && (shared || pmus[0].events()?.next().is_some())
        {
            samples.push(pmus[0]);
        }
    }
    Ok(samples)
}

pub fn pmu_names(shared: bool) -> Result<Vec<&'static str>> {
    Ok(samples(shared)?.into_iter().map(Pmu::family).collect())
}

/// The events that sysfs gives those PMUs.
pub fn sysfs_families(shared: bool) -> Result<Vec<Family>> {
    let mut families = Vec::new();
    for pmu in samples(shared)? {
        let spell = |event| Family::new(&format!("{}::{event}", pmu.family()), "");
        families.extend(pmu.events()?.map(spell));
    }
    Ok(families)
}

/// The events of every PMU that cores share, from every source.
pub fn families() -> Result<Vec<Family>> {
    let mut families = sysfs_families(true)?;
    let (core, pmus) = (&core_types()?[0], samples(true)?);
    let listed = site::events(core)?.shared.values();
    let mut named: Vec<_> =
        listed.map(|event| Family::of(&event.name, &event.description)).collect();
    let (own, sections) = (lists::of_core(core)?, lists::shared(core)?);
    for section in sections.iter().filter(|one| pmus.iter().any(|pmu| pmu.family() == one.pmu)) {
        // With no mask, perf's `LLC_MISSES` is the core's event.
        let is_cores = |family: &Family| own.is_some_and(|own| own.event(&family.name).is_some());
        named.extend(section.events().map(Family::of_list).filter(|family| !is_cores(family)));
    }
    if !pmus.is_empty() && (sections.is_empty() || libpfm::is_the_users()) {
        for instances in libpfm::shared()? {
            named.extend(instances[0].events()?.iter().map(Family::of_libpfm));
        }
    }
    families.extend(families::merge(named));
    Ok(families)
}
