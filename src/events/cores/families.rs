//! The names that a kind of core knows, from every source, as events with their masks.

use std::collections::BTreeMap;

use super::CoreType;
use super::roles::METRICS;
use crate::Result;
use crate::events::sources::site;
use crate::tables::{Code, Vendor};

/// An event with its masks.
#[derive(Clone, Debug)]
pub struct Family {
    pub name: String,
    pub description: String,
    pub masks: Vec<String>,
}

impl Family {
    pub fn new(name: &str, description: &str) -> Self {
        Self { name: name.into(), description: description.into(), masks: Vec::new() }
    }

    /// From `EVENT`, `EVENT.MASK` or `EVENT:MASK`.
    pub fn of(name: &str, description: &str) -> Self {
        match name.split_once(['.', ':']) {
            Some((event, mask)) => Self { masks: vec![mask.into()], ..Self::new(event, "") },
            None => Self::new(name, description),
        }
    }

    /// The event alone, then with each mask.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let masked = self.masks.iter().map(|mask| format!("{}:{mask}", self.name));
        std::iter::once(self.name.clone()).chain(masked)
    }
}

/// Joins families of one name, and sorts them. The first to have a mask or a description wins.
pub fn merge(families: impl IntoIterator<Item = Family>) -> Vec<Family> {
    let mut merged = BTreeMap::<String, (Family, BTreeMap<String, String>)>::new();
    for family in families {
        let new = || (Family::new(&family.name, ""), BTreeMap::new());
        let (known, masks) = merged.entry(site::key(&family.name)).or_insert_with(new);
        if known.description.is_empty() {
            known.description = family.description;
        }
        for mask in family.masks {
            masks.entry(site::key(&format!(".{mask}"))).or_insert(mask);
        }
    }
    let join = |(family, masks): (Family, BTreeMap<_, _>)| Family {
        masks: masks.into_values().collect(),
        ..family
    };
    merged.into_values().map(join).collect()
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
