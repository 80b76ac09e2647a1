//! The metrics that a user defines in `PAPIRUS_METRICS_FILE`.

use std::path::Path;

use super::catalogue::Catalogue;
use super::file::{self, Entry};
use crate::formula::{Binding, Formula};
use crate::sync::lazy::Lazy;
use crate::sys::environment;
use crate::tables::{self, Share};
use crate::text_files;
use crate::{Error, Result};

const VARIABLE: &str = "PAPIRUS_METRICS_FILE";
const MAX_ENTRIES: usize = 2000;
/// What a `cpu:` line may name besides CPUs.
const MAKERS: [&str; 3] = ["intel", "amd", "arm"];

/// The built-in catalogue, with the user's entries after its own.
pub fn catalogue() -> Result<&'static Catalogue> {
    static WITH_USERS: Lazy<Option<Catalogue>> = Lazy::new();
    let read = |path: &Path| with_file(text_files::required(path)?.leak(), path);
    let with_users = WITH_USERS.get(|| {
        let catalogue = environment::path(VARIABLE).map(|path| read(&path)).transpose();
        catalogue.map_err(|error| error.about(VARIABLE))
    })?;
    Ok(with_users.as_ref().unwrap_or_else(|| Catalogue::built_in()))
}

/// `error`, with the place in the user's file that it comes from.
pub fn at_line(line: usize, error: Error) -> Error {
    error.about(format_args!("line {line} of {VARIABLE}"))
}

pub fn with_file(text: &'static str, path: &Path) -> Result<Catalogue> {
    let mut catalogue = Catalogue::built_in().clone();
    let added = file::parse(text).and_then(|mut entries| {
        if let Some(entry) = entries.get(MAX_ENTRIES) {
            return Err((entry.ways[0].line, format!("a file can define {MAX_ENTRIES} names")));
        }
        entries.iter_mut().for_each(|entry| entry.is_users = true);
        for run in entries.chunk_by(|a, b| a.cpus == b.cpus) {
            check_cpus(run[0].cpus).map_err(|cause| (run[0].ways[0].line, cause))?;
            run.iter().try_for_each(check)?;
        }
        catalogue.add(entries.leak())
    });
    added.map_err(|(line, cause)| text_files::bad(path, format_args!("line {line}: {cause}")))?;
    Ok(catalogue)
}

/// A misspelt CPU would leave its formulas unused without a word.
fn check_cpus(cpus: &str) -> Result<(), String> {
    let is_known = |cpu: &&str| {
        MAKERS.iter().any(|maker| maker.eq_ignore_ascii_case(cpu))
            || cpu.parse::<tables::CpuId>().is_err() && !tables::by_name(cpu).is_empty()
    };
    let mut cpus = cpus.split(',').map(str::trim).filter(|cpu| !cpu.is_empty());
    let Some(cpu) = cpus.find(|cpu| !is_known(cpu)) else { return Ok(()) };
    Err(format!(
        "the cpu: line above it has {cpu:.80}, which is not a CPU's name, intel, amd, arm or any; \
         put commas between names"
    ))
}

/// What can be checked without knowing the CPU.
fn check(entry: &Entry) -> Result<(), (usize, String)> {
    let line = entry.ways[0].line;
    if entry.name.parse::<Share>().is_ok() {
        return Err((
            line,
            format!("{} is a share of levels 1 and 2; choose another name", entry.name),
        ));
    }
    if !entry.has_formula() && Catalogue::built_in().metric(&entry.name).is_none() {
        return Err((line, format!("{} needs = and a formula after it", entry.name)));
    }
    let ways = entry.ways.iter().filter(|_| entry.has_formula()).map(|way| (way.line, way.formula));
    for (line, text) in ways.chain(entry.fact("weight").map(|weight| (line, weight))) {
        Formula::parse(text, |_| Ok(Binding::Input(0)))
            .map_err(|error| (line, error.to_string()))?;
    }
    Ok(())
}
