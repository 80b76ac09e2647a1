//! How every subcommand prints: as text, JSON or CSV, to a terminal, a pipe or a file.

mod cell;
mod file;
mod naming;
mod page;
mod table;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use console::Term;
use itertools::Itertools;
use papirus::launch::Launch;
use serde::Serialize;

pub use cell::{Cell, Tone};
pub use file::{Notice, WholeFile};
pub use naming::{Owner, could_expand_to, without_rank};
pub use page::Page;
pub use table::Table;

pub use crate::printable::printable;
use crate::saved::{self, Origin, Run, Unfinished};

/// The options that choose a form and a destination.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print JSON, which `papirus report` reads back
    #[arg(long, conflicts_with = "csv")]
    pub json: bool,
    /// Print CSV
    #[arg(long)]
    pub csv: bool,
    /// Write to FILE, or to standard output if it is `-`. A name ending in .json or .csv sets the form. %r, %h and %p stand for the rank, host and process id
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Text,
    Json,
    Csv,
}

/// A result that can be printed as text and as CSV.
pub trait Render {
    fn text(&self, page: &mut Page);
    fn csv(&self) -> Table;
}

/// A form and a destination that is known to be writable.
pub struct Output {
    /// What the result is saved as: the subcommand that makes it.
    pub kind: &'static str,
    pub form: Form,
    /// Where it goes if there is no file.
    is_stderr: bool,
    file: Option<WholeFile>,
}

impl OutputArgs {
    /// Whether a file is named with one of these extensions.
    pub fn ends_in(&self, wanted: &[&str]) -> bool {
        let extension = self.output.as_ref().and_then(|path| path.extension()).unwrap_or_default();
        wanted.iter().any(|one| extension.eq_ignore_ascii_case(one))
    }

    /// Call this before the work, so that a file that cannot be written wastes none.
    pub fn open(&self, kind: &'static str, owner: Owner) -> Result<Output> {
        Origin::start_clock();
        let form = match (self.json, self.csv) {
            (true, _) => Form::Json,
            (_, true) => Form::Csv,
            _ if self.ends_in(&["json", "jsonl"]) => Form::Json,
            _ if self.ends_in(&["csv"]) => Form::Csv,
            _ => Form::Text,
        };
        let is_stdout = self.output.as_ref().is_some_and(|path| path.as_os_str() == "-");
        let path = self.output.as_ref().filter(|_| !is_stdout);
        let file = path.map(|path| WholeFile::new(&naming::expand(path, owner))).transpose()?;
        Ok(Output { kind, form, is_stderr: owner == Owner::Rank && !is_stdout, file })
    }
}

impl Output {
    /// The terminal that it goes to, if it does.
    pub fn terminal(&self) -> Option<Term> {
        let term = if self.is_stderr { Term::stderr() } else { Term::stdout() };
        (self.file.is_none() && term.is_term()).then_some(term)
    }

    /// An empty page with the destination's width, in colour if that suits it.
    pub fn page(&self) -> Page {
        let colour = if self.is_stderr {
            console::colors_enabled_stderr()
        } else {
            console::colors_enabled()
        };
        let size = self.terminal().and_then(|term| term.size_checked());
        let width = size.map(|(_, columns)| usize::from(columns).saturating_sub(1));
        Page::new(colour && self.file.is_none(), width)
    }

    /// Prints `result` in the chosen form.
    pub fn print(&self, result: &(impl Render + Serialize)) -> Result<()> {
        self.write(&self.text(self.kind, result)?).or_else(unless_closed_pipe)
    }

    /// Readies a notice that the result of `run` has not come, to stand in the file, if there is one,
    /// while the work goes on.
    pub fn notice(&self, run: &Run) -> Result<Option<Notice>> {
        let Some(file) = &self.file else { return Ok(None) };
        let run = Run { is_unfinished: true, ..run.clone() };
        let text = self.text("unfinished", &Unfinished { of: self.kind.into(), run })?;
        Ok(file.notice(text.as_bytes()))
    }

    fn text(&self, kind: &str, result: &(impl Render + Serialize)) -> Result<String> {
        Ok(match self.form {
            Form::Json => saved::document(kind, result)?,
            Form::Csv => result.csv().csv()?,
            Form::Text => {
                let mut page = self.page();
                if Launch::is_among_ranks() {
                    page.line([Tone::Accent.text(Origin::here().in_words())]);
                }
                result.text(&mut page);
                page.into_text()
            }
        })
    }

    /// Writes text that is ready, such as HTML. A file gets all of it or stays as it was.
    pub fn write(&self, text: &str) -> Result<()> {
        match &self.file {
            // The run cannot be had again, so its result goes where it would have without the file.
            Some(file) if self.is_stderr => file
                .write(text.as_bytes())
                .inspect_err(|_| drop(io::stderr().write_all(text.as_bytes()))),
            Some(file) => file.write(text.as_bytes()),
            None => Ok(self.rows()?.write_all(text.as_bytes())?),
        }
    }

    /// Where rows can be shown as they come, ahead of the result, if anywhere.
    pub fn live(&self) -> Result<Option<Box<dyn Write>>> {
        (self.form == Form::Text && self.file.is_none()).then(|| self.rows()).transpose()
    }

    /// For a result with no end, which is written as it grows. Write whole lines.
    pub fn rows(&self) -> Result<Box<dyn Write>> {
        Ok(match &self.file {
            Some(file) => Box::new(file.in_place()?),
            None if self.is_stderr => Box::new(io::stderr()),
            None => Box::new(io::stdout()),
        })
    }
}

impl Render for Unfinished {
    fn text(&self, page: &mut Page) {
        page.note(Tone::Warning.text(self.sentence()));
    }

    fn csv(&self) -> Table {
        Table::of_records("run_is_whole note", [(false, self.sentence())])
    }
}

/// One message on standard error.
pub fn warn(message: impl std::fmt::Display) {
    let text = message.to_string().lines().map(printable).join("\n");
    // There is nowhere to report that this failed.
    let _ = io::stderr().write_all(format!("papirus: {text}\n").as_bytes());
}

/// Tells what we are waiting for, if a person is there to read it.
pub fn announce(message: &str) {
    if console::user_attended_stderr() {
        warn(message);
    }
}

/// A reader that has seen enough is no failure, and must not change the exit status.
pub fn unless_closed_pipe(error: anyhow::Error) -> Result<()> {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe) { Ok(()) } else { Err(error) }
}

/// The exit status for an outcome, after saying what went wrong.
pub fn conclude(outcome: Result<ExitCode>, failure: u8) -> ExitCode {
    let outcome = outcome.or_else(|error| unless_closed_pipe(error).map(|()| ExitCode::SUCCESS));
    outcome.unwrap_or_else(|error| {
        warn(format_args!("{error:#}"));
        failure.into()
    })
}
