//! `papirus report`: summarises high-level reports and saved results.

mod html;
mod load;
mod mean;
mod regions;
mod tally;
mod timeline;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use papirus::tables::Accuracy;
use serde::Serialize;

use crate::output::{Cell, Form, OutputArgs, Page, Render, Stream, Table, Tone};
use crate::region_files::DEFAULT_DIRECTORY;
use crate::saved::{Flops, Kind, Machine, Stat, TopDown, Validation};
use regions::Regions;
use timeline::Timeline;

const AFTER_HELP: &str = "\
Examples:
  papirus report                              Summarise ./papi_hl_output over threads and ranks
  papirus report before/ after/               Two runs, one after the other
  papirus report --merge node*/papi_hl_output One run whose ranks wrote to several directories
  papirus report td.json mon.json -o out.html One page with plots, for any browser";

/// Summarise high-level API reports and saved results, as tables or as a web page
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// Reports of Papirus or PAPI, results saved with --json, or directories of either
    #[arg(value_name = "PATH", default_value = DEFAULT_DIRECTORY)]
    paths: Vec<PathBuf>,
    /// Take reports from different directories as one run
    #[arg(long)]
    merge: bool,
    #[command(flatten)]
    output: OutputArgs,
    /// Print one self-contained web page with plots, as a FILE ending in .html also asks for
    #[arg(long, conflicts_with_all = ["json", "csv"])]
    html: bool,
}

#[derive(Serialize)]
struct Report {
    results: Vec<Section>,
}

#[derive(Serialize)]
struct Section {
    /// The file, or the directory of a run's reports.
    source: String,
    machine: Option<Machine>,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Content {
    Regions(Regions),
    Stat(Stat),
    Topdown(TopDown),
    Flops(Flops),
    Monitor(Timeline),
    Validate(Validation),
}

/// Evaluates `$body` with `$result` as whichever kind `$content` holds.
macro_rules! whichever {
    ($content:expr, $result:ident => $body:expr) => {
        match $content {
            Content::Regions($result) => $body,
            Content::Stat($result) => $body,
            Content::Topdown($result) => $body,
            Content::Flops($result) => $body,
            Content::Monitor($result) => $body,
            Content::Validate($result) => $body,
        }
    };
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let output = args.output.open(Stream::Stdout)?;
    let destination = args.output.output.as_deref();
    let real = destination.and_then(|path| path.canonicalize().ok());
    let report = Report { results: load::sections(&args.paths, args.merge, real.as_deref())? };
    let extension = destination.and_then(|path| path.extension()).unwrap_or_default();
    let names_page = ["html", "htm"].iter().any(|html| extension.eq_ignore_ascii_case(html));
    if args.html || names_page && output.form == Form::Text {
        return output.write(&html::page(&report.results)).map(|()| ExitCode::SUCCESS);
    }
    if output.form == Form::Csv {
        let mut kinds = report.results.iter().map(|section| section.content.title());
        let first = kinds.next();
        ensure!(
            kinds.all(|kind| Some(kind) == first),
            "these results are of different kinds, which have different columns; make one CSV file \
             of each kind, or use --json"
        );
    }
    output.print(&report).map(|()| ExitCode::SUCCESS)
}

impl Content {
    fn title(&self) -> &'static str {
        match self {
            Self::Regions(_) => "Regions",
            Self::Stat(_) => "Counts",
            Self::Topdown(_) => "Top-down",
            Self::Flops(_) => "FLOPs",
            Self::Monitor(_) => "Monitor",
            Self::Validate(_) => "Validation",
        }
    }
}

impl Section {
    /// Where it was measured.
    fn place(&self) -> String {
        match (&self.machine, &self.content) {
            (Some(Machine { host, cpu, kernel, .. }), _) => {
                format!("{cpu} on {host}, Linux {kernel}")
            }
            (None, Content::Regions(regions)) => regions.cpus.join("; "),
            (None, _) => String::new(),
        }
    }
}

impl Kind for Report {
    const KIND: &'static str = "report";
}

impl Render for Report {
    fn text(&self, page: &mut Page) {
        for (index, section) in self.results.iter().enumerate() {
            if index > 0 {
                page.gap();
            }
            page.line([
                Cell::text(format!("{}: {}", section.content.title(), section.source))
                    .tone(Tone::Accent),
                Cell::text(format!("  {}", section.place())).tone(Tone::Faint),
            ]);
            whichever!(&section.content, result => result.text(page));
        }
    }

    fn csv(&self) -> Table {
        let mut all = Table::default();
        for section in &self.results {
            let table = whichever!(&section.content, result => result.csv());
            let after = |first: &str, cells: Vec<Cell>| [vec![Cell::text(first)], cells].concat();
            all.header = after("source", table.header);
            all.rows.extend(table.rows.into_iter().map(|row| after(&section.source, row)));
        }
        all
    }
}

fn plural(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", Cell::number(count as f64, 0).shown(), if count == 1 { one } else { many })
}

/// The word for an accuracy that needs one.
fn inexact(accuracy: Accuracy) -> Option<&'static str> {
    (accuracy != Accuracy::Exact).then(|| accuracy.name())
}
