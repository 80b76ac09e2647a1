//! From files to results: what each holds.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::kinds::Content;
use super::runs::{self, RegionRuns};
use super::section::Section;
use super::timeline::Timeline;
use crate::region_files;
use crate::saved::{self, Header, Machine, Origin};

/// A saved result is read whole.
const SAVED_LIMIT: u64 = 1 << 30;
/// A saved result names its format within this many bytes.
const OPENING: u64 = 1 << 20;

/// One section for each run's regions, then one for each saved result or job. With `merge`, all of a
/// kind are one run. `destination` must not be among the files.
pub fn sections(
    files: &[PathBuf],
    merge: bool,
    destination: Option<&Path>,
) -> Result<Vec<Section>> {
    let identity = |file: &Metadata| (file.dev(), file.ino());
    let destination = destination.and_then(|path| path.metadata().ok()).filter(Metadata::is_file);
    let (mut regions, mut results, mut seen) = (RegionRuns::new(merge), Vec::new(), HashSet::new());
    let mut json = Vec::new();
    for path in files {
        let (mut file, facts) = region_files::open(path)?;
        ensure!(
            destination.as_ref().map(identity) != Some(identity(&facts)),
            "{} is one of the files to summarise; write the summary to another",
            path.display()
        );
        if !seen.insert(identity(&facts)) {
            continue;
        }
        let explain = |error| region_files::explain(path, error);
        let written = facts.modified().ok().map(saved::nanoseconds);
        json.clear();
        match saved_header(&mut file, &facts, &mut json).map_err(explain)? {
            Some(header) => {
                let sections = saved_sections(path, header, written, &json).map_err(explain)?;
                results.extend(sections.into_iter().map(|section| (path.clone(), section)));
            }
            None => {
                regions.announce(path, written);
                match (json.len() as u64) < OPENING {
                    true => region_files::read_whole(path, &json, &mut regions)?,
                    false => region_files::read(path, json.as_slice().chain(file), &mut regions)?,
                }
            }
        }
    }
    let mut all: Vec<_> = regions.finish().collect();
    // A summary may lie beside the files that it was made from.
    for new in runs::of_saved(results, merge)? {
        let is_same = |old: &Section| {
            (old.content.title(), &old.origin) == (new.content.title(), &new.origin)
        };
        if new.content.measured().is_some()
            || new.origin.started_nsec.is_none()
            || !all.iter().any(is_same)
        {
            all.push(new);
        }
    }
    Ok(all)
}

/// Reads into `json` all of a saved result, or the opening of anything else.
fn saved_header(file: &mut File, facts: &Metadata, json: &mut Vec<u8>) -> Result<Option<Header>> {
    json.reserve(facts.len().min(OPENING) as usize + 1);
    file.take(OPENING).read_to_end(json)?;
    // In a report the word can only be a name, after the event definitions.
    let mut keys = json.split(|&byte| byte == b'"');
    if keys.find(|&key| key == b"papirus_format" || key == b"event_definitions")
        != Some(b"papirus_format")
    {
        return Ok(None);
    }
    let fits = facts.len() <= SAVED_LIMIT && {
        file.take(SAVED_LIMIT).read_to_end(json)?;
        json.len() as u64 <= SAVED_LIMIT
    };
    ensure!(
        fits,
        "it is larger than the limit of {} GiB for a saved result; keep its first lines with \
         `head`, or monitor with --total or a longer interval",
        SAVED_LIMIT >> 30
    );
    saved::header(json).and_then(|header| header.context("`papirus_format` has no value")).map(Some)
}

/// The result in a saved file, or all those in one that `report` has saved.
fn saved_sections(
    path: &Path,
    header: Header,
    written: Option<u64>,
    json: &[u8],
) -> Result<Vec<Section>> {
    #[derive(Deserialize)]
    struct Summary {
        results: Vec<serde_json::Value>,
    }
    #[derive(Deserialize)]
    struct Heading {
        source: String,
        kind: String,
        machine: Option<Machine>,
        #[serde(default)]
        origin: Origin,
    }
    let Header { kind, machine, mut origin, .. } = header;
    if kind == "report" {
        let section = |result: serde_json::Value| {
            let Heading { source, kind, machine, origin } = Heading::deserialize(&result)?;
            Ok(Section { source, machine, origin, content: Content::read(&kind, result)? })
        };
        return saved::read::<Summary>(json)?.results.into_iter().map(section).collect();
    }
    // Format 1 has no origin.
    origin.launch.host.get_or_insert_with(|| machine.host.clone());
    origin.written_nsec = origin.written_nsec.or(written);
    let content = match &*kind {
        "monitor" => Content::Monitor(Timeline::of(json)?.into()),
        _ => Content::read(&kind, &mut saved::reader(json))?,
    };
    Ok(vec![Section {
        source: path.display().to_string(),
        machine: Some(machine),
        origin,
        content,
    }])
}
