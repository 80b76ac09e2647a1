//! `papi_hl_output_writer`: high-level reports merged into one JSON document.

mod derived;
mod detail;
mod summary;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::ser::PrettyFormatter;

use super::Out;
use crate::output::WholeFile;
use crate::region_files::{self, Amount, DEFAULT_DIRECTORY, Head, Sink};

/// Merge the reports of the high-level API, and write papi_sum.json or papi.json
#[derive(clap::Args)]
#[command(rename_all = "snake_case", infer_long_args = true)]
pub struct Args {
    /// The directory that holds the reports
    #[arg(long, visible_alias = "source", value_name = "DIR", default_value = DEFAULT_DIRECTORY)]
    source_dir: PathBuf,
    /// One report
    #[arg(long, value_name = "FILE", conflicts_with = "source_dir")]
    source_file: Option<PathBuf>,
    /// The form of the output
    #[arg(long, value_parser = ["json"], ignore_case = true, default_value = "json")]
    format: String,
    /// How much to show
    #[arg(long = "type", value_name = "TYPE", ignore_case = true, default_value = "summary")]
    extent: Extent,
    /// How to show it
    #[arg(long, ignore_case = true, default_value = "derived")]
    notation: Notation,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Extent {
    /// Every call of every thread, in papi.json
    Detail,
    /// One entry for each region name, in papi_sum.json
    Summary,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Notation {
    /// Counts as they were recorded
    Raw,
    /// Seconds, IPC and rates in place of the counts that they come from
    Derived,
}

/// JSON whose keys keep their order.
#[derive(Clone, Serialize)]
#[serde(untagged)]
enum Json {
    Number(Option<Amount>),
    Other(serde_json::Value),
    Object(Object),
}

type Object = IndexMap<String, Json>;

fn formatter() -> PrettyFormatter<'static> {
    PrettyFormatter::with_indent(b"    ")
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    let reports = reports(args)?;
    let (name, text): (_, fn(_, _) -> _) = match args.extent {
        Extent::Detail => ("papi.json", detail::text),
        Extent::Summary => ("papi_sum.json", summary::text),
    };
    let (file, text) = (WholeFile::new(name.as_ref())?, text(&reports, args.notation)?);
    file.write(&text)?;
    out.0 = text;
    writeln!(out);
    Ok(())
}

/// Each file, under the name that its rank has in the output.
fn reports(args: &Args) -> Result<IndexMap<String, PathBuf>> {
    if let Some(file) = &args.source_file {
        return Ok([(file.with_extension("").display().to_string(), file.clone())].into());
    }
    let mut reports = IndexMap::new();
    for path in region_files::files_in(&args.source_dir)? {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let rank = stem.split_once('_').and_then(|(_, number)| number.parse::<u64>().ok());
        let rank = rank.map(|rank| rank.to_string()).filter(|rank| !reports.contains_key(rank));
        // A file that shows no rank, or one that is taken, must not replace another.
        reports.insert(rank.unwrap_or_else(|| path.display().to_string()), path);
    }
    ensure!(
        !reports.is_empty(),
        "{} holds no report; name the {DEFAULT_DIRECTORY} directory of a run with --source_dir",
        args.source_dir.display()
    );
    Ok(reports)
}

fn read(path: &Path, sink: &mut dyn Sink) -> Result<()> {
    region_files::read(path, region_files::open(path)?.0, sink)
}

/// PAPI's formats have no place for what went wrong in a run.
fn warn_of_problems(head: &Head) {
    static ONCE: std::sync::Once = std::sync::Once::new();
    if let Some(problem) = head.problems.first() {
        ONCE.call_once(|| {
            crate::output::warn(format_args!(
                "the run had problems, which `papirus report` lists; the first is {}",
                problem.text()
            ));
        });
    }
}
