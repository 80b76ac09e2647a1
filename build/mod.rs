//! From the files under `data/` to the bytes that `src/tables` decodes.

mod compile;
mod events;
mod formulas;
mod lists;
mod source;

#[allow(dead_code)]
#[path = "../src/tables/cpu_id.rs"]
mod cpu_id;
#[allow(dead_code)]
#[path = "../src/tables/row.rs"]
mod row;
#[allow(dead_code)]
#[path = "../src/tables/schema.rs"]
mod schema;
#[path = "../src/tables/share.rs"]
mod share;

use std::path::Path;

use lists::Lists;
use schema::{IndexEntry, Model, PresetInfo, Table, name_key};
use source::Sources;

/// A value, or what is wrong with the data.
type Checked<T = ()> = Result<T, String>;

/// The schema borrows its strings for ever, which suits a program that soon ends.
fn keep(text: &str) -> &'static str {
    text.to_owned().leak()
}

/// The name and content of each file that the library includes, or every table's first fault.
pub fn encode(data: &Path) -> Checked<[(&'static str, Vec<u8>); 6]> {
    let sources = Sources::read(data)?;
    let presets: Vec<PresetInfo> = sources.presets.iter().map(compile::preset_info).collect();
    let (mut tables, mut faults) = (Vec::new(), Vec::new());
    for name in &sources.tables {
        match compile::table(name, &sources) {
            Ok(table) => tables.push(table),
            Err(fault) => faults.push(format!("{}: {fault}", sources.path(name))),
        }
    }
    // The generic table comes first, and a hybrid's performance core before its others.
    tables.sort_by_key(|table| {
        (!table.cpus.is_empty(), table.hybrid_pmu.filter(|pmu| *pmu != "cpu_core"), table.name)
    });
    for (place, table) in tables.iter().enumerate() {
        for other in &tables[..place] {
            if let Some(what) = clash(table, other) {
                let [path, other] = [table, other].map(|table| sources.path(table.name));
                faults.push(format!("{path}: {other} also has {what}"));
            }
        }
    }
    if !faults.is_empty() {
        return Err(faults.join("\n"));
    }

    let (mut index, mut encoded) = (Vec::new(), Vec::new());
    let (mut lists, mut owners) = (Lists::default(), Vec::new());
    for table in &mut tables {
        for model in &mut table.models {
            model.sections = lists.add(&data.join(format!("names/{}.txt", model.name)))?;
            owners.push((table.title, model.sections));
        }
        index.push(IndexEntry {
            cpus: table.cpus.clone(),
            names: keep(&names(table).join(" ")),
            offset: encoded.len(),
        });
        encoded.extend(bytes(table)?);
    }
    Ok([
        ("index.postcard", bytes(&index)?),
        ("tables.postcard", encoded),
        ("presets.postcard", bytes(&presets)?),
        ("owners.postcard", bytes(&owners)?),
        ("sections.postcard", lists.sections),
        ("names.txt", lists.text.into()),
    ])
}

fn bytes(value: &impl serde::Serialize) -> Checked<Vec<u8>> {
    postcard::to_allocvec(value).map_err(|error| error.to_string())
}

fn names(table: &Table) -> Vec<String> {
    let given = [table.name, table.title].into_iter().chain(table.aliases.iter().copied());
    let of_models = table.models.iter().skip(1).flat_map(Model::names);
    given.chain(table.pfm_pmus.iter().copied()).chain(of_models).map(name_key).collect()
}

/// What two tables both claim. Only a hybrid's core types may share CPUs and names.
fn clash(a: &Table, b: &Table) -> Option<String> {
    if let Some(pmu) = a.pfm_pmus.iter().find(|pmu| b.pfm_pmus.contains(pmu)) {
        return Some(format!("the libpfm4 PMU {pmu}"));
    }
    if a.hybrid_pmu.zip(b.hybrid_pmu).is_some_and(|(a, b)| a != b) {
        return None;
    }
    let starts_within = |a: &Table, b: &Table| {
        let mut firsts = a.cpus.iter().map(|pattern| pattern.first);
        firsts.find(|cpu| b.cpus.iter().any(|pattern| pattern.matches(*cpu)))
    };
    let cpu = starts_within(a, b).or_else(|| starts_within(b, a));
    let name = names(a).into_iter().find(|name| names(b).contains(name));
    cpu.map(|cpu| format!("the CPU {cpu}")).or(name.map(|name| format!("the name {name}")))
}
