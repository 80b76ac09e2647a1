//! The `rapl` component: energy in nanojoules, from the kernel's `power` PMU, under PAPI's names.

use crate::events::cores::instances;
use crate::events::cores::sysfs::{self, Pmu, Scale};
use crate::events::meaning::{Meaning, Resolved};
use crate::events::names::modifiers::Modifiers;
use crate::events::names::syntax::Name;
use crate::events::{Component, Part, Recipe};
use crate::formula::{Binding, Formula};
use crate::machine::package_of;
use crate::perf::{Encoding, Unit};
use crate::{Error, ErrorKind, Result};

/// PAPI's name, the kernel's, and what uses the energy.
pub const DOMAINS: [(&str, &str, &str); 5] = [
    ("PACKAGE_ENERGY", "energy-pkg", "the whole package"),
    ("DRAM_ENERGY", "energy-ram", "the memory"),
    ("PP0_ENERGY", "energy-cores", "the cores"),
    ("PP1_ENERGY", "energy-gpu", "the built-in graphics"),
    ("PSYS_ENERGY", "energy-psys", "the whole platform"),
];

/// The kernel counts in 2^-32 J on every CPU; other scales are kept to this precision too.
const STEPS_PER_JOULE: f64 = (1u64 << 32) as f64;

fn unavailable(text: String) -> Error {
    Error::new(ErrorKind::Unavailable, text)
}

fn pmu() -> Result<&'static Pmu> {
    let text = "the kernel has no `power` PMU, as is usual in a virtual machine and on Arm; on \
                Intel or AMD hardware, `modprobe rapl` may add it";
    sysfs::named("power")?.pop().ok_or_else(|| unavailable(text.into()))
}

/// The CPUs that reach the PMU, each with its package.
fn readers(pmu: &Pmu) -> Result<Vec<(u32, u32)>> {
    let package = |(place, cpu)| Ok((cpu, package_of(cpu)?.unwrap_or(place)));
    (0..).zip(instances::readers(pmu, 0)?.unwrap_or_default()).map(package).collect()
}

/// Without a package, a name is the sum over all.
pub fn resolve(name: &Name<'_>) -> Result<Option<Resolved>> {
    let Some(&(_, event, user)) = DOMAINS.iter().find(|row| row.0.eq_ignore_ascii_case(name.event))
    else {
        return Ok(None);
    };
    let pmu = pmu()?;
    if pmu.find(event)?.is_none() {
        return Err(unavailable(format!("this CPU does not meter the energy of {user}")));
    }
    let mut readers = readers(pmu)?;
    let mut packages: Vec<_> = readers.iter().map(|(_, id)| format!("PACKAGE{id}")).collect();
    packages.dedup();
    let is_wanted =
        |id| name.qualifiers.iter().all(|word| word.eq_ignore_ascii_case(&format!("PACKAGE{id}")));
    readers.retain(|&(_, id)| is_wanted(id));
    if readers.is_empty() || name.pmu.is_some() {
        let text =
            format!("it takes one of {} after a colon, and nothing else", packages.join(", "));
        return Err(Error::new(ErrorKind::BadModifier, text));
    }
    // Every package reports the one platform.
    readers.truncate(if event == "energy-psys" { 1 } else { usize::MAX });
    let config = pmu.config(event, &Modifiers::default())?;
    let encoding = Encoding { config, ..Encoding::new(pmu.kind()?, 0) };
    let part = |&(cpu, _): &(u32, u32)| Part {
        unit: Unit::Shared { pmu: encoding.kind, cpu },
        terms: vec![(1, encoding)],
    };
    let formula = nanojoules(pmu.scale(event)?)
        .ok_or_else(|| unavailable(format!("the kernel gives {event} no scale in Joules")))?;
    let recipe = Recipe::Computed { inputs: vec![readers.iter().map(part).collect()], formula };
    let scale = Some(Scale { factor: 1e-9, unit: "Joules".into() });
    let meaning = Meaning { units: "nJ".into(), scale, ..Meaning::new(recipe) };
    let tidy = name.of(Component::Rapl).in_capitals();
    Ok(Some(Resolved::new(tidy, Component::Rapl, format!("Energy used by {user}"), meaning)))
}

fn nanojoules(scale: Option<Scale>) -> Option<Formula> {
    let factor = scale.filter(|scale| scale.unit == "Joules")?.factor;
    let steps = factor * STEPS_PER_JOULE;
    let text = format!("count * {steps:.9} * 1000000000 / {STEPS_PER_JOULE}");
    Formula::parse(&text, |_| Ok(Binding::Input(0))).ok()
}

/// One name for each domain and package.
pub fn names() -> Result<Vec<String>> {
    let mut packages: Vec<_> = readers(pmu()?)?.into_iter().map(|(_, id)| id).collect();
    packages.sort_unstable();
    packages.dedup();
    let names = DOMAINS.iter().flat_map(|(domain, ..)| {
        packages.iter().map(move |id| format!("rapl:::{domain}:PACKAGE{id}"))
    });
    Ok(names.collect())
}
