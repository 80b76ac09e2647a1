//! The reports of the high-level API, ours and PAPI's. They are read as a stream, one call of a
//! region at a time, so their size costs no memory.

mod papi6;
mod records;
mod walk;

use std::fs::{self, File, Metadata};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::de::{IoRead, SliceRead};
use serde_json::error::Category;

pub use records::{
    Amount, CPU_TIME, CYCLES, Call, Definition, Entry, Head, Measured, Nature, Node, Problem, Sink,
    TIME, Thread,
};

use crate::saved::without_mark;

/// Where the high-level API writes unless told otherwise.
pub const DEFAULT_DIRECTORY: &str = "papi_hl_output";

const SIZE_LIMIT: u64 = 64 << 30;

/// The JSON files in `directory`, by name. Hidden ones are drafts, or not ours.
pub fn files_in(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory).and_then(|all| all.map(|one| Ok(one?.path())).collect());
    let mut paths: Vec<PathBuf> =
        entries.with_context(|| format!("cannot list {}", directory.display()))?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_from_papi6 =
            name.strip_prefix("rank_").is_some_and(|rank| rank.parse::<u64>().is_ok());
        is_from_papi6
            || !name.starts_with('.') && (name.ends_with(".json") || name.ends_with(".jsonl"))
    });
    paths.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    Ok(paths)
}

/// Opens a file of at most the size that a report may have.
pub fn open(path: &Path) -> Result<(File, Metadata)> {
    let file = File::open(path).with_context(|| {
        format!(
            "cannot open {} (name a saved result, or the {DEFAULT_DIRECTORY} directory of a run)",
            path.display()
        )
    })?;
    let facts = file.metadata()?;
    ensure!(
        facts.len() <= SIZE_LIMIT,
        "{}: it is larger than the limit of {} GiB; measure fewer calls in one run",
        path.display(),
        SIZE_LIMIT >> 30
    );
    Ok((file, facts))
}

/// Passes the report in `source` to `sink`. `path` is for messages.
pub fn read(path: &Path, source: impl Read, sink: &mut dyn Sink) -> Result<()> {
    let mut source = BufReader::with_capacity(1 << 16, source.take(SIZE_LIMIT));
    let start = source.fill_buf().with_context(|| format!("cannot read {}", path.display()))?;
    if start.starts_with("\u{feff}".as_bytes()) {
        source.consume("\u{feff}".len());
    }
    walk::through(IoRead::new(source), sink).map_err(|error| explain(path, error))
}

/// As [`read`], and several times as fast, for a report that is in memory.
pub fn read_whole(path: &Path, json: &[u8], sink: &mut dyn Sink) -> Result<()> {
    walk::through(SliceRead::new(without_mark(json)), sink).map_err(|error| explain(path, error))
}

/// Adds the file to an error, and a cure to one of JSON.
pub fn explain(path: &Path, error: anyhow::Error) -> anyhow::Error {
    let cure = match error.downcast_ref().map(serde_json::Error::classify) {
        Some(Category::Eof) => {
            "; the file is cut short: wait for the job to end, copy the file again, or leave it out"
        }
        Some(Category::Syntax) => {
            "; it is not valid JSON in UTF-8: mend that line, or leave the file out"
        }
        Some(Category::Data) => {
            "; only reports of the high-level API and results saved with --json can be read: mend \
             that line, or leave the file out"
        }
        Some(Category::Io) | None => "",
    };
    anyhow!("{}: {error:#}{cure}", path.display())
}
