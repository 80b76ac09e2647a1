//! `papirus report`: summarises high-level reports and saved results.

mod html;
mod job;
mod kinds;
mod load;
mod mean;
mod paths;
mod profiles;
mod ranks;
mod regions;
mod runs;
mod section;
mod timeline;

use std::mem::discriminant;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::Serialize;

pub use kinds::{Compared, Content};
pub use load::sections;
pub use paths::files;
pub use regions::Region;
pub use section::Section;

use crate::output::{Cell, Form, OutputArgs, Owner, Page, Render, Table, Tone};
use crate::region_files::DEFAULT_DIRECTORY;

const AFTER_HELP: &str = "\
Examples:
  papirus report                              Summarise ./papi_hl_output over threads and ranks
  papirus report r.json                       The ranks of `mpirun papirus stat -o r.json`, added up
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
    /// Take all results of one kind as one run, wherever they are from
    #[arg(long)]
    merge: bool,
    #[command(flatten)]
    output: OutputArgs,
    /// Print one self-contained web page with plots, as a FILE ending in .html also asks for
    #[arg(long, conflicts_with_all = ["json", "csv"])]
    html: bool,
    /// Print the rows of the CSV as an array of JSON objects, for a data frame
    #[arg(long, conflicts_with_all = ["json", "csv", "html"])]
    rows: bool,
}

#[derive(Serialize)]
struct Report {
    results: Vec<Section>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let output = args.output.open("report", Owner::Job)?;
    let destination = args.output.output.as_deref();
    let mut results = sections(&files(&args.paths, false)?, args.merge, destination)?;
    crate::roofline::place_functions(&mut results);
    let report = Report { results };
    let names_page = args.output.ends_in(&["html", "htm"]);
    if args.html || names_page && output.form == Form::Text {
        return output.write(&html::page(&report.results)).map(|()| ExitCode::SUCCESS);
    }
    if output.form == Form::Csv || args.rows {
        ensure!(
            report.results.iter().map(|section| discriminant(&section.content)).all_equal(),
            "these results are of different kinds, which have different columns; take one kind at a \
             time, or use --json"
        );
    }
    if args.rows {
        return output.write(&report.csv().json()?).map(|()| ExitCode::SUCCESS);
    }
    output.print(&report).map(|()| ExitCode::SUCCESS)
}

impl Render for Report {
    fn text(&self, page: &mut Page) {
        for (index, section) in self.results.iter().enumerate() {
            if index > 0 {
                page.gap();
            }
            page.line([Tone::Accent.text(format!(
                "{}: {}",
                section.content.title(),
                section.source
            ))]);
            page.note(Tone::Faint.text(section.place()));
            page.notes(Tone::Warning, section.missing_ranks());
            section.content.view().text(page);
        }
    }

    fn csv(&self) -> Table {
        let mut all = Table::default();
        for section in &self.results {
            let table = section.content.view().csv();
            let after = |first: &str, cells: Vec<Cell>| [vec![Cell::text(first)], cells].concat();
            all.header = after("source", table.header);
            all.rows.extend(table.rows.into_iter().map(|row| after(&section.source, row)));
        }
        all
    }
}
