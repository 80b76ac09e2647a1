//! What is known about each CPU: counters, events, presets, FLOP classes and top-down formulas.
//!
//! The build script checks the files under `data/` and encodes them. A look-up decodes only the
//! tables that it returns, and takes no lock; keep the result rather than asking again.

mod cpu_id;
mod lists;
mod row;
mod schema;
mod share;
#[cfg(test)]
mod tests;

use serde::Deserialize;

pub use cpu_id::{CpuId, CpuPattern, X86Vendor};
pub use lists::Block;
pub use row::{Config, Join, Row, Tool, joined, spell};
use schema::IndexEntry;
pub(crate) use schema::name_key;
pub use schema::{
    Accuracy, Category, Code, Count, Counter, Counters, Definition, Erratum, Event, FlopClass,
    Method, Model, Needs, Precision, Preset, PresetInfo, Section, Table, Term, Vendor, Width,
};
pub use share::Share;

use crate::formula::Formula;

// Bytes rather than Rust statics, whose every string the loader would have to relocate.
static INDEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/index.postcard"));
static TABLES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tables.postcard"));
static PRESETS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/presets.postcard"));
/// For each model, the title of its table and where its sections are.
static OWNERS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/owners.postcard"));

fn decode<T: Deserialize<'static>>(bytes: &'static [u8]) -> T {
    postcard::from_bytes(bytes).expect("the build script encoded this with the same schema")
}

fn select(wanted: impl Fn(&IndexEntry) -> bool) -> Vec<Table> {
    let index: Vec<IndexEntry> = decode(INDEX);
    index.into_iter().filter(wanted).map(|entry| decode(&TABLES[entry.offset..])).collect()
}

/// The table of each core type of this CPU; none if it is unknown.
///
/// A hybrid's performance core comes first. Models sold with that type alone have a PMU named
/// `cpu`, and the first table is theirs.
pub fn by_id(cpu: CpuId) -> Vec<Table> {
    select(|entry| entry.cpus.iter().any(|pattern| pattern.matches(cpu)))
}

/// The tables for a name, alias, libpfm4 PMU or [`CpuId`] as a user would type it, in the order
/// of [`by_id`]: "spr", "Sapphire Rapids", or "alder-lake" for both of its core types.
pub fn by_name(name: &str) -> Vec<Table> {
    let key = name_key(name);
    let named = select(|entry| entry.names.split(' ').any(|own| own == key));
    match name.parse() {
        Ok(cpu) if named.is_empty() => by_id(cpu),
        _ => named,
    }
}

/// The table for one of libpfm4's PMU names, such as `spr` or `adl_grt`.
pub fn by_pfm_pmu(pmu: &str) -> Option<Table> {
    let has_it = |table: &Table| table.pfm_pmus.iter().any(|own| own.eq_ignore_ascii_case(pmu));
    by_name(pmu).into_iter().find(has_it)
}

/// What holds on any CPU, for those that have no table of their own.
pub fn generic() -> Table {
    // It is encoded first.
    decode(TABLES)
}

/// Every table but the generic one.
pub fn all() -> Vec<Table> {
    select(|entry| !entry.cpus.is_empty())
}

/// The title of a table that has an event of this name, with whichever mask.
pub(crate) fn owner_of(event: &str) -> Option<&'static str> {
    let event = event.split(['.', ':']).next().unwrap_or_default();
    let has_it =
        |(_, offset): &(&str, usize)| lists::sections_at(*offset)[0].event(event).is_some();
    decode::<Vec<(&str, usize)>>(OWNERS).into_iter().rfind(has_it).map(|(title, _)| title)
}

/// All of PAPI's presets in code order: the one at `index` has the code `0x80000000 | index`.
pub fn presets() -> Vec<PresetInfo> {
    decode(PRESETS)
}

impl Table {
    /// The model that `cpu` is of, or else its first.
    pub fn model(&self, cpu: Option<CpuId>) -> Option<&Model> {
        let has_it =
            |model: &&Model| model.cpus.iter().any(|cpus| cpu.is_some_and(|id| cpus.matches(id)));
        self.models.iter().find(has_it).or(self.models.first())
    }

    /// The first id of the model that goes by `name`, or else of its first model.
    pub(crate) fn id_for(&self, name: &str) -> Option<CpuId> {
        let is_named = |model: &&Model| model.names().any(|own| name_key(own) == name_key(name));
        Some(self.models.iter().find(is_named).or(self.models.first())?.cpus[0].first)
    }

    /// The event with this name or alias, in any letter case and with a dot or a colon.
    pub fn event(&self, name: &str) -> Option<&Event> {
        let fold = |byte: u8| if byte == b':' { b'.' } else { byte.to_ascii_uppercase() };
        let same =
            |own: &str| own.len() == name.len() && own.bytes().map(fold).eq(name.bytes().map(fold));
        let by_alias =
            || self.events.iter().find(|event| event.aliases.iter().any(|own| same(own)));
        self.events.iter().find(|event| same(event.name)).or_else(by_alias)
    }

    /// What the table says of a preset such as `PAPI_FP_OPS`, in any letter case.
    pub fn preset(&self, name: &str) -> Option<&Definition> {
        let preset = self.presets.iter().find(|preset| preset.name.eq_ignore_ascii_case(name));
        preset.map(|preset| &preset.definition)
    }
}

impl Method {
    /// The formula of `share`, if this method gives it.
    pub fn share(&self, share: Share) -> Option<&Formula> {
        self.shares[share as usize].as_ref()
    }
}
