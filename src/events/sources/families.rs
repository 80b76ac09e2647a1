//! The names that a kind of core knows, from every source, as events with their masks.

use std::borrow::Cow;
use std::collections::btree_map::{BTreeMap, Entry};

use super::libpfm::{self, Listed};
use super::{lists, site};
use crate::Result;
use crate::events::cores::roles::METRICS;
use crate::events::cores::{CoreType, PerCore};
use crate::tables::{Block, Code, Vendor};

/// An event with its masks.
#[derive(Clone, Debug)]
pub struct Family {
    pub name: String,
    pub description: String,
    masks: Vec<Cow<'static, str>>,
    /// Where libpfm4 has more of them.
    listed: Vec<&'static Listed>,
}

impl Family {
    pub fn new(name: &str, description: &str) -> Self {
        Self { name: name.into(), description: description.into(), masks: vec![], listed: vec![] }
    }

    /// From `EVENT`, `EVENT.MASK` or `EVENT:MASK`.
    pub fn of(name: &str, description: &str) -> Self {
        match name.split_once(['.', ':']) {
            Some((event, mask)) => {
                Self { masks: vec![mask.replace('.', "_").into()], ..Self::new(event, "") }
            }
            None => Self::new(name, description),
        }
    }

    /// From a built-in list. Masks are spelt as in libpfm4, with no dots.
    pub fn of_list(event: Block) -> Self {
        let spell = |mask: &'static str| {
            if mask.contains('.') { mask.replace('.', "_").into() } else { mask.into() }
        };
        Self { masks: event.mask_names().map(spell).collect(), ..Self::new(event.alone().name, "") }
    }

    pub fn of_libpfm(listed: &'static Listed) -> Self {
        Self { listed: vec![listed], ..Self::new(listed.event.name, listed.event.description) }
    }

    pub fn renamed(&self, name: String) -> Self {
        Self { name, ..self.clone() }
    }

    /// Its masks, the quickest to get first. One that several sources have comes more than once.
    pub fn any_masks(&self) -> impl Iterator<Item = Result<&str>> {
        let listed = self.listed.iter().flat_map(|listed| listed.masks());
        self.masks.iter().map(|mask| Ok(&**mask)).chain(listed)
    }

    /// Its masks, sorted. The first source to have one gives its spelling.
    pub fn masks(&self) -> Result<Vec<&str>> {
        let mut masks = BTreeMap::new();
        for mask in self.any_masks() {
            let mask = mask?;
            masks.entry(site::key(&format!(".{mask}"))).or_insert(mask);
        }
        Ok(masks.into_values().collect())
    }

    pub fn name_with(&self, mask: &str) -> String {
        [&self.name, ":", mask].concat()
    }
}

/// Each event alone, then with each of its masks.
pub fn names(families: &[Family]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for family in families {
        names.push(family.name.clone());
        names.extend(family.masks()?.into_iter().map(|mask| family.name_with(mask)));
    }
    Ok(names)
}

/// Joins families of one name, and sorts them. The first to have a description wins.
pub fn merge(families: impl IntoIterator<Item = Family>) -> Vec<Family> {
    let mut merged = BTreeMap::<String, Family>::new();
    for family in families {
        match merged.entry(site::key(&family.name)) {
            Entry::Vacant(place) => _ = place.insert(family),
            Entry::Occupied(known) => {
                let known = known.into_mut();
                if known.description.is_empty() {
                    known.description = family.description;
                }
                known.masks.extend(family.masks);
                known.listed.extend(family.listed);
            }
        }
    }
    merged.into_values().collect()
}

/// At least as many as [`of_core`] gives, and few more.
#[cfg(feature = "capi")]
pub fn bound_of_core(core: &CoreType) -> Result<usize> {
    let Some(section) = lists::of_core(core)?.filter(|_| !libpfm::is_the_users()) else {
        return of_core(core).map(Vec::len);
    };
    let mut tables =
        Vec::from_iter(core.table()?.events.iter().flat_map(|one| one.name.split('.').next()));
    tables.dedup();
    let unlisted = tables.into_iter().filter(|name| section.event(name).is_none()).count();
    // One more is for the metrics register.
    Ok(section.events().count() + unlisted + site::events(core)?.core.len() + 1)
}

/// A core's own events. libpfm4 is started only where it may have more than the built-in list.
pub fn of_core(core: &CoreType) -> Result<&'static Vec<Family>> {
    static FAMILIES: PerCore<Vec<Family>> = PerCore::new();
    core.once(&FAMILIES, || {
        let mut families = Vec::new();
        for event in &core.table()?.events {
            if matches!(event.code, Code::Raw { .. }) {
                families.push(Family::of(event.name, event.description));
            }
        }
        for metric in METRICS {
            if core.vendor()? == Vendor::Intel && core.has_metric(metric)? {
                families.push(Family::of(&format!("TOPDOWN_M.{}", metric.2), metric.1));
            }
        }
        let sites = site::events(core)?.core.values();
        families.extend(sites.map(|event| Family::of(&event.name, &event.description)));
        let section = lists::of_core(core)?;
        families.extend(section.iter().flat_map(|section| section.events()).map(Family::of_list));
        if section.is_none() || libpfm::is_the_users() {
            for source in libpfm::of_core(core)? {
                families.extend(source.events()?.iter().map(Family::of_libpfm));
            }
        }
        Ok(merge(families))
    })
}
