//! Says why a name is unknown, and what may have been meant.

use crate::events::Component;
use crate::events::cores::roles::METRICS;
use crate::events::cores::{core_types, missing_pmu, sysfs};
use crate::events::names::modifiers::is_modifier;
use crate::events::names::syntax::Name;
use crate::events::sources::{
    families, generic, libpfm, lists, presets, rapl, shared, topdown, user,
};
use crate::tables;
use crate::{Error, ErrorKind, Result};

/// The least likeness, from 0 to 1, of a name worth offering.
const LIKENESS: f64 = 0.6;
const OFFERS: usize = 3;

const MORE: &str =
    "PAPIRUS_EVENTS_DIR can add the vendor's full list, and PAPIRUS_LIBPFM a newer libpfm4";

/// The end of a message that offers up to three of `known` that are like `wanted`, the likest first.
/// It is empty if none is.
pub fn offer(wanted: &str, known: impl IntoIterator<Item = String>) -> String {
    let fold = |name: &str| {
        let bare = name.rsplit("::").next().unwrap_or_default();
        bare.to_ascii_uppercase().replace(['-', '.', ':'], "_")
    };
    let wanted = fold(wanted);
    let score = |name: String| {
        let folded = fold(&name);
        let (short, long) = (wanted.len().min(folded.len()), wanted.len().max(folded.len()));
        let likeness = match short as f64 >= LIKENESS * long as f64 {
            true => strsim::normalized_damerau_levenshtein(&wanted, &folded),
            false => 0.0,
        };
        let is_part = wanted.len() >= 4 && folded.contains(&wanted);
        (likeness >= LIKENESS || is_part).then_some((likeness.max(LIKENESS), name))
    };
    let mut scored: Vec<_> = known.into_iter().filter_map(score).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.len().cmp(&b.1.len())).then(a.1.cmp(&b.1)));
    scored.dedup();
    let near: Vec<_> = scored.into_iter().take(OFFERS).map(|(_, name)| name).collect();
    if near.is_empty() { String::new() } else { format!("; did you mean {}?", near.join(" or ")) }
}

fn known_names(name: &Name<'_>) -> Result<Vec<String>> {
    let mut names = topdown::names()?;
    names.extend(rapl::DOMAINS.map(|(domain, ..)| format!("rapl:::{domain}:PACKAGE0")));
    if name.is_for(Component::PerfEvent) || name.is_for(Component::Uncore) {
        names.extend(generic::all().map(|event| format!("perf::{}", event.name)));
        names.extend(presets::infos().iter().map(|info| info.name.into()));
        let users = user::events()?;
        names.extend((0..).map_while(|number| Some(users.line(number)?.name.clone())));
        let mut families = shared::sysfs_families(false)?;
        families.extend(shared::sysfs_families(true)?);
        for core in core_types()? {
            names.extend(core.table()?.flops.iter().map(presets::class_name));
            if let Some(pmu) = core.pmu {
                names.extend(pmu.events()?.map(|event| format!("perf::{event}")));
            }
            if !name.is_perfs_own() {
                names.extend(families::names(families::of_core(core)?)?);
            }
        }
        for section in lists::shared(&core_types()?[0])? {
            families.extend(section.events().map(families::Family::of_list));
        }
        names.extend(families.into_iter().map(|family| family.name));
    }
    Ok(names)
}

/// A CPU that has the event, if one that we know does.
fn other_cpu(name: &Name<'_>) -> Option<&'static str> {
    if METRICS.iter().any(|metric| metric.1.eq_ignore_ascii_case(name.event)) {
        return Some("Intel's cores from Ice Lake on, where the kernel lists it");
    }
    tables::owner_of(name.event).filter(|_| !name.is_perfs_own())
}

/// The error for a name that no source has.
pub fn unknown(name: &Name<'_>) -> Result<Error> {
    let users = user::events()?;
    if let Some(fault) = users.elsewhere(name.event)?.or(users.fault.clone()) {
        return Ok(fault);
    }
    let no_pmu = missing_pmu()?;
    let has_pmu = no_pmu.is_none();
    if let Some(no_pmu) = no_pmu.filter(|_| other_cpu(name).is_some()) {
        return Ok(no_pmu);
    }
    let text = name.tidy(name.event, str::to_owned);
    Ok(Error::deferred(ErrorKind::UnknownEvent, move || {
        let advice = Name::parse(&text).and_then(|name| advise(&name, has_pmu));
        advice.unwrap_or_else(|_| "no event has this name".into())
    }))
}

fn advise(name: &Name<'_>, has_pmu: bool) -> Result<String> {
    let whole = name.qualifiers.iter().take(1).filter(|word| !is_modifier(word));
    let whole = whole.fold(name.event.to_owned(), |whole, mask| whole + ":" + mask);
    let near = offer(&whole, known_names(name).unwrap_or_default());
    Ok(match (other_cpu(name), has_pmu) {
        (Some(cpu), _) => {
            format!("{} has no such event, which is one of {cpu}{near}", core_types()?[0].title()?)
        }
        (None, true) if !near.is_empty() && !name.is_perfs_own() && !presets::looks_like(name.event) =>
        {
            format!("no event has this name{near} {MORE}")
        }
        (None, _) if near.is_empty() && whole.contains(':') && !whole.contains(char::is_uppercase) => {
            "no event has this name. If it is a tracepoint, /sys/kernel/tracing must be mounted and \
             readable, which usually takes root; `perf list tracepoint` lists them"
                .into()
        }
        (None, _) if !near.is_empty() => format!("no event has this name{near}"),
        (None, false) => "no event has this name. This machine has no hardware counters (no \
                            PMU); papi_native_avail lists what it can count"
            .into(),
        (None, true) => {
            format!("no event has this name. papi_native_avail lists the known ones. {MORE}")
        }
    })
}

/// The error for a prefix that is no PMU of this machine.
pub fn unknown_pmu(prefix: &str) -> Result<Error> {
    let is_elsewhere = tables::by_pfm_pmu(prefix).is_some()
        || libpfm::knows(prefix)?
        || ["cpu_", "armv", "uncore_"]
            .iter()
            .any(|start| prefix.to_ascii_lowercase().starts_with(start));
    if let Some(no_pmu) = missing_pmu()?.filter(|_| is_elsewhere) {
        return Ok(no_pmu);
    }
    let mut known = vec!["perf", "perf_raw"];
    for core in core_types()? {
        known.extend(&core.table()?.pfm_pmus);
    }
    known.extend(sysfs::all()?.iter().map(sysfs::Pmu::family));
    known.dedup();
    let text = format!("this machine has no PMU named {prefix:?}, only {}", known.join(", "));
    Ok(Error::new(ErrorKind::UnknownEvent, text))
}
