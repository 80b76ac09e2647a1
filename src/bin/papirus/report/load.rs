//! From paths to results: which files there are, and what each holds.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;

use super::tally::Tally;
use super::timeline::Timeline;
use super::{Content, Section};
use crate::region_files::{self, DEFAULT_DIRECTORY};
use crate::saved::{self, Flops, Header, Kind, Monitor, Stat, TopDown, Validation};

/// A saved result is read whole.
const SAVED_LIMIT: u64 = 1 << 30;
/// A saved result names its format within this many bytes.
const OPENING: u64 = 1 << 20;

/// One section for each run's regions, then one for each saved result. The reports in one
/// directory are one run, and with `merge` all are. `destination` must not be among them.
pub fn sections(
    paths: &[PathBuf],
    merge: bool,
    destination: Option<&Path>,
) -> Result<Vec<Section>> {
    let (mut runs, mut results) = (IndexMap::<PathBuf, (String, Tally)>::new(), Vec::new());
    let mut seen = HashSet::new();
    for path in paths.iter().map(|path| expand(path)).collect::<Result<Vec<_>>>()?.concat() {
        let mut file = region_files::open(&path)?;
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        ensure!(
            destination != Some(&real) || !real.is_file(),
            "{} is one of the files to summarise; write the summary to another",
            path.display()
        );
        if !seen.insert(real) {
            continue;
        }
        let explain = |error| region_files::explain(&path, error);
        let mut json = Vec::new();
        if let Some(header) = saved_header(&mut file, &mut json).map_err(explain)? {
            let content = content(&header.kind, &json).map_err(explain)?;
            let source = path.display().to_string();
            results.push(Section { source, machine: Some(header.machine), content });
            continue;
        }
        let directory = |path: &Path| path.parent().unwrap_or(path).to_owned();
        let run = if merge { PathBuf::new() } else { directory(&std::path::absolute(&path)?) };
        let source = match directory(&path).display().to_string() {
            _ if merge => "all reports".into(),
            here if here.is_empty() => ".".into(),
            other => other,
        };
        let (_, tally) = runs.entry(run).or_insert_with(|| (source, Tally::default()));
        region_files::read(&path, json.as_slice().chain(file), tally)?;
    }
    let runs = runs.into_values().map(|(source, tally)| Section {
        source,
        machine: None,
        content: Content::Regions(tally.finish()),
    });
    Ok(runs.chain(results).collect())
}

fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let within = path.join(DEFAULT_DIRECTORY);
    let mut files = if within.is_dir() { region_files::files_in(&within)? } else { Vec::new() };
    files.extend(region_files::files_in(path)?);
    ensure!(
        !files.is_empty(),
        "{} holds no report or .json file; name a saved result, or the {DEFAULT_DIRECTORY} directory of a run",
        path.display()
    );
    Ok(files)
}

/// Reads into `json` all of a saved result, or the opening of anything else.
fn saved_header(file: &mut std::fs::File, json: &mut Vec<u8>) -> Result<Option<Header>> {
    file.take(OPENING).read_to_end(json)?;
    // In a report the word can only be a name, after the event definitions.
    let opening = String::from_utf8_lossy(json);
    let before_events = opening.split("\"event_definitions\"").next().unwrap_or_default();
    if !before_events.contains("\"papirus_format\"") {
        return Ok(None);
    }
    let fits = file.metadata()?.len() <= SAVED_LIMIT && {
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

fn content(kind: &str, json: &[u8]) -> Result<Content> {
    Ok(match kind {
        Stat::KIND => Content::Stat(saved::read(json)?),
        TopDown::KIND => Content::Topdown(saved::read(json)?),
        Flops::KIND => Content::Flops(saved::read(json)?),
        Monitor::KIND => Content::Monitor(Timeline::of(json)?),
        Validation::KIND => Content::Validate(saved::read(json)?),
        _ => bail!(
            "it comes from `papirus {kind:.40}`, and only the results of stat, topdown, flops, \
             monitor and validate can be summarised; leave it out"
        ),
    })
}
