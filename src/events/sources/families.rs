//! The names that a kind of core knows, from every source, as events with their masks.

use std::collections::btree_map::{BTreeMap, Entry};

use crate::Result;
use crate::events::cores::CoreType;
use crate::events::cores::roles::METRICS;
use crate::events::sources::libpfm::Listed;
use crate::events::sources::site;
use crate::tables::{Code, Vendor};

/// An event with its masks.
#[derive(Clone, Debug)]
pub struct Family {
    pub name: String,
    pub description: String,
    masks: Vec<String>,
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
            Some((event, mask)) => Self { masks: vec![mask.into()], ..Self::new(event, "") },
            None => Self::new(name, description),
        }
    }

    pub fn with_masks_of(mut self, listed: &'static Listed) -> Self {
        self.listed.push(listed);
        self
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

impl CoreType {
    /// Its own events: those of its table, the site's lists and libpfm4.
    pub(crate) fn families(&self) -> Result<&Vec<Family>> {
        self.families.get(|| {
            let mut families = Vec::new();
            for event in &self.table()?.events {
                if matches!(event.code, Code::Raw { .. }) {
                    families.push(Family::of(event.name, event.description));
                }
            }
            for metric in METRICS {
                if self.vendor()? == Vendor::Intel && self.has_metric(metric)? {
                    families.push(Family::of(&format!("TOPDOWN_M.{}", metric.2), metric.1));
                }
            }
            let listed = self.site_events()?.core.values();
            families.extend(listed.map(|event| Family::of(&event.name, &event.description)));
            for source in self.libpfm()? {
                families.extend(source.families()?);
            }
            Ok(merge(families))
        })
    }
}
