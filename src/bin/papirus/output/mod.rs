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
use papirus::launch::Launch;

pub use cell::{Cell, Tone};
pub use file::{Notice, WholeFile};
pub use naming::{Owner, could_expand_to, without_rank};
pub use page::Page;
pub use table::Table;

pub use crate::printable::printable;
use crate::saved::{self, Kind, Origin};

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

/// Where a result goes when no file is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    /// For subcommands that leave standard output to the program that they run.
    Stderr,
}

/// A result that can be printed in every form.
pub trait Render: Kind {
    fn text(&self, page: &mut Page);
    fn csv(&self) -> Table;
}

/// A form and a destination that is known to be writable.
pub struct Output {
    pub form: Form,
    stream: Stream,
    file: Option<WholeFile>,
}

impl OutputArgs {
    /// Call this before the work, so that a file that cannot be written wastes none.
    pub fn open(&self, stream: Stream) -> Result<Output> {
        self.open_for(if stream == Stream::Stderr { Owner::Rank } else { Owner::Job }, stream)
    }

    /// As [`Self::open`], for a result of which each `owner` must have its own file.
    pub fn open_for(&self, owner: Owner, stream: Stream) -> Result<Output> {
        Origin::start_clock();
        let extension = self.output.as_ref().and_then(|path| path.extension());
        let ends_in = |wanted| extension.is_some_and(|own| own.eq_ignore_ascii_case(wanted));
        let form = match (self.json, self.csv) {
            (true, _) => Form::Json,
            (_, true) => Form::Csv,
            _ if ends_in("json") || ends_in("jsonl") => Form::Json,
            _ if ends_in("csv") => Form::Csv,
            _ => Form::Text,
        };
        Ok(match &self.output {
            Some(path) if path.as_os_str() == "-" => {
                Output { form, stream: Stream::Stdout, file: None }
            }
            Some(path) => {
                Output { form, stream, file: Some(WholeFile::new(&naming::expand(path, owner))?) }
            }
            None => Output { form, stream, file: None },
        })
    }
}

impl Output {
    /// The terminal that it goes to, if it does.
    pub fn terminal(&self) -> Option<Term> {
        let term = if self.stream == Stream::Stdout { Term::stdout() } else { Term::stderr() };
        (self.file.is_none() && term.is_term()).then_some(term)
    }

    /// An empty page with the destination's width, in colour if that suits it.
    pub fn page(&self) -> Page {
        let colour = match self.stream {
            Stream::Stdout => console::colors_enabled(),
            Stream::Stderr => console::colors_enabled_stderr(),
        };
        let size = self.terminal().and_then(|term| term.size_checked());
        Page::new(
            colour && self.file.is_none(),
            size.map(|(_, columns)| usize::from(columns).saturating_sub(1)),
        )
    }

    /// Prints `result` in the chosen form.
    pub fn print(self, result: &impl Render) -> Result<()> {
        self.print_with(result, None)
    }

    /// As [`Self::print`], with another table for CSV if there is one.
    pub fn print_with(self, result: &impl Render, csv: Option<Table>) -> Result<()> {
        self.write(&self.text(result, csv)?)
    }

    /// Readies `result` to stand in the file, if there is one, while the work goes on.
    pub fn notice(&self, result: &impl Render) -> Result<Option<Notice>> {
        let Some(file) = &self.file else { return Ok(None) };
        Ok(file.notice(self.text(result, None)?.as_bytes()))
    }

    fn text(&self, result: &impl Render, csv: Option<Table>) -> Result<String> {
        Ok(match self.form {
            Form::Json => saved::document(result)?,
            Form::Csv => csv.unwrap_or_else(|| result.csv()).csv()?,
            Form::Text => {
                let mut page = self.page();
                if Launch::is_among_ranks() {
                    page.line([Cell::text(Origin::here().in_words()).tone(Tone::Accent)]);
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
            Some(file) if self.stream == Stream::Stderr => file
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
        Ok(match (&self.file, self.stream) {
            (Some(file), _) => Box::new(file.in_place()?),
            (None, Stream::Stdout) => Box::new(io::stdout()),
            (None, Stream::Stderr) => Box::new(io::stderr()),
        })
    }
}

/// One message on standard error.
pub fn warn(message: impl std::fmt::Display) {
    let lines: Vec<_> =
        message.to_string().lines().map(|line| printable(line).into_owned()).collect();
    // There is nowhere to report that this failed.
    let _ = io::stderr().write_all(format!("papirus: {}\n", lines.join("\n")).as_bytes());
}

/// Whether `error` only means that the reader has seen enough.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// For an exit status that matters whether or not the result was read.
pub fn unless_closed_pipe(error: anyhow::Error) -> Result<()> {
    if is_closed_pipe(&error) { Ok(()) } else { Err(error) }
}

/// The exit status for an outcome, after saying what went wrong.
pub fn conclude(outcome: Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        warn(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
