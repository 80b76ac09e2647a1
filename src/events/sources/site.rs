//! The event lists that a site adds with `PAPIRUS_EVENTS_DIR`.

use std::collections::BTreeMap;

use super::json::{self, VendorEvent};
use crate::Result;
use crate::events::cores::{CoreType, PerCore};
use crate::sys::environment;

/// Events by their [`key`].
#[derive(Debug, Default)]
pub struct Index {
    pub core: BTreeMap<String, VendorEvent>,
    pub shared: BTreeMap<String, VendorEvent>,
}

/// `EVENT` or `EVENT.MASK` in capitals. libpfm4 writes a mask's own dots as underscores.
pub fn key(name: &str) -> String {
    match name.split_once('.') {
        Some((event, mask)) => {
            format!("{event}.{}", mask.replace(['.', ':'], "_")).to_ascii_uppercase()
        }
        None => name.to_ascii_uppercase(),
    }
}

/// The site's events for this kind of core, and for the PMUs that its CPU shares.
pub fn events(core: &CoreType) -> Result<&'static Index> {
    static EVENTS: PerCore<Index> = PerCore::new();
    core.once(&EVENTS, || read(core).map_err(|error| error.about("PAPIRUS_EVENTS_DIR")))
}

fn read(core: &CoreType) -> Result<Index> {
    let mut index = Index::default();
    let Some(directory) = environment::path("PAPIRUS_EVENTS_DIR") else { return Ok(index) };
    let cpu = core.id()?.map(|id| id.to_string()).unwrap_or_default();
    // A hybrid model sold with one kind of core calls its PMU `cpu`.
    let own = match core.name() {
        "cpu" => core.table()?.hybrid_pmu.unwrap_or("cpu_core"),
        name => name,
    };
    for event in json::read_directory(&directory, &cpu)? {
        let events = match event.pmu.as_deref() {
            None if core.is_hybrid && own.starts_with("cpu_") => {
                let cause = "its events do not say which kind of core they are for: name the \
                                 directory that has mapfile.csv";
                return Err(crate::text_files::bad(&directory, cause));
            }
            None => &mut index.core,
            Some(pmu) if pmu == own => &mut index.core,
            Some(pmu) if pmu.starts_with("cpu_") => continue,
            Some(_) => &mut index.shared,
        };
        let known = events.entry(key(&event.name)).or_insert_with(|| event.clone());
        if known.terms != event.terms && known.pmu == event.pmu && known.name == event.name {
            let cause = format!("{} has two different codes in it", event.name);
            return Err(crate::text_files::bad(&directory, cause));
        }
    }
    Ok(index)
}
