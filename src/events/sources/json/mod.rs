//! Event lists in the JSON of Intel's perfmon and of Linux's pmu-events.

mod entry;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Result;
use crate::events::names::number;
use crate::text_files;
use entry::JsonEvent;
pub use entry::VendorEvent;

/// The bits of an Arm MIDR that tell variants and revisions of one core apart.
const REVISION_BITS: u64 = 0x00f0_000f;

/// The events of the CPU whose id, in perf's spelling, is `cpu`.
///
/// `directory` is a copy of perfmon or of pmu-events, whose `mapfile.csv` says which files are
/// for that CPU; there are no events if it does not list the CPU. Or it holds one CPU's files.
pub fn read_directory(directory: &Path, cpu: &str) -> Result<Vec<VendorEvent>> {
    let arch = if cpu.starts_with("0x") { "arm64" } else { "x86" };
    for root in [directory.into(), directory.join(arch), directory.join("arch").join(arch)] {
        let map = root.join("mapfile.csv");
        if let Some(text) = text_files::text(&map)? {
            return read_mapped(&root, &text, cpu, &map);
        }
    }
    let mut paths = json_files(directory)?;
    paths.extend(json_files(&directory.join("events"))?);
    if paths.is_empty() {
        return Err(text_files::bad(
            directory,
            "it is no directory with mapfile.csv or .json files",
        ));
    }
    read_files(&paths)
}

fn read_mapped(root: &Path, text: &str, cpu: &str, map: &Path) -> Result<Vec<VendorEvent>> {
    let mut events = Vec::new();
    for (line, row) in (1..).zip(text.lines().map(str::trim)) {
        if row.is_empty() || row.starts_with('#') {
            continue;
        }
        let fault = |cause: String| text_files::bad(map, format_args!("line {line}: {cause}"));
        let columns: Vec<_> = row.split(',').map(str::trim).collect();
        let [pattern, _, place, kind, ..] = columns[..] else {
            return Err(fault("it needs a CPU, a version, a path and a type".into()));
        };
        let has_events = ["core", "hybridcore", "uncore", "uncore experimental"].contains(&kind);
        if !has_events || !is_match(pattern, cpu).map_err(fault)? {
            continue;
        }
        let place = root.join(place.trim_start_matches('/'));
        if place.extension().is_none_or(|ending| ending != "json") {
            // As in perf, the first directory that matches is the one.
            let paths = json_files(&place)?;
            if paths.is_empty() {
                return Err(fault(format!("{} has no .json files", place.display())));
            }
            return read_files(&paths);
        }
        let pmu = match columns.get(6).copied() {
            Some("Core") => Some("cpu_core"),
            Some("Atom") => Some("cpu_atom"),
            Some("LowPower_Atom") => Some("cpu_lowpower"),
            _ => None,
        };
        for event in read_files(&[place])? {
            events.push(VendorEvent { pmu: event.pmu.or(pmu.map(String::from)), ..event });
        }
    }
    Ok(events)
}

/// A pattern is a MIDR, or a regular expression for an x86 id with or without its stepping.
fn is_match(pattern: &str, cpu: &str) -> Result<bool, String> {
    if let (Some(pattern), Some(midr)) = (number(pattern), number(cpu)) {
        return Ok((pattern ^ midr) & !REVISION_BITS == 0);
    }
    let vendor = |id| str::split(id, '-').next();
    if vendor(pattern) != vendor(cpu) {
        return Ok(false);
    }
    let pattern = regex_lite::Regex::new(&format!("(?i)^(?:{pattern})$"));
    let pattern = pattern.map_err(|error| format!("its CPU pattern is wrong: {error}"))?;
    let model = cpu.splitn(4, '-').take(3).collect::<Vec<_>>().join("-");
    Ok(pattern.is_match(cpu) || pattern.is_match(&model))
}

fn json_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let names = text_files::names(directory)?.into_iter();
    let is_json = |name: &String| name.to_ascii_lowercase().ends_with(".json");
    let names = names.filter(|name| is_json(name) && !name.starts_with('.'));
    Ok(names.map(|name| directory.join(name)).collect())
}

/// The events that these files define.
pub fn read_files(paths: &[PathBuf]) -> Result<Vec<VendorEvent>> {
    let mut events = Vec::new();
    let mut common = HashMap::new();
    for path in paths {
        for entry in entries(path)? {
            let name = entry.arch_std_event.to_ascii_uppercase();
            if !name.is_empty() && common.is_empty() {
                common = common_events(path)?;
            }
            let base = match common.get(&name) {
                _ if name.is_empty() => None,
                Some(base) => base.as_ref(),
                None => {
                    let cause = "is in no .json file of the two directories above";
                    return Err(text_files::bad(
                        path,
                        format_args!("the common event {name} {cause}"),
                    ));
                }
            };
            events.extend(entry.into_event(base).map_err(|cause| text_files::bad(path, cause))?);
        }
    }
    Ok(events)
}

/// Arm's common events, which lie one or two directories above a core's; `None` for a metric.
fn common_events(path: &Path) -> Result<HashMap<String, Option<VendorEvent>>> {
    let mut common = HashMap::new();
    for up in ["..", "../.."] {
        for path in json_files(&path.with_file_name(up))? {
            for entry in entries(&path)? {
                let name = entry.name().to_ascii_uppercase();
                let event = entry.into_event(None).map_err(|why| text_files::bad(&path, why))?;
                common.insert(name, event);
            }
        }
    }
    Ok(common)
}

/// Linux's files are lists. Intel's are objects, and those of metrics have no `Events`.
fn entries(path: &Path) -> Result<Vec<JsonEvent>> {
    #[derive(Deserialize)]
    struct Object {
        #[serde(default, rename = "Events")]
        events: Vec<JsonEvent>,
    }
    let text = text_files::required(path)?;
    let entries = match text.trim_start().starts_with('{') {
        true => serde_json::from_str::<Object>(&text).map(|object| object.events),
        false => serde_json::from_str(&text),
    };
    entries.map_err(|error| text_files::bad(path, error))
}
