//! How every subcommand prints: as text, JSON or CSV, to a terminal, a pipe or a file.

mod cell;
mod file;
mod page;
mod table;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use console::Term;

pub use cell::{Cell, Tone, is_unprintable, printable};
pub use file::WholeFile;
pub use page::Page;
pub use table::Table;

use crate::saved::{self, Kind};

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
    /// Write to FILE, or to standard output if it is `-`. A name ending in .json or .csv sets the form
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
        let extension = self.output.as_ref().and_then(|path| path.extension());
        let ends_in = |wanted| extension.is_some_and(|own| own.eq_ignore_ascii_case(wanted));
        let form = match (self.json, self.csv) {
            (true, _) => Form::Json,
            (_, true) => Form::Csv,
            _ if ends_in("json") => Form::Json,
            _ if ends_in("csv") => Form::Csv,
            _ => Form::Text,
        };
        Ok(match &self.output {
            Some(path) if path.as_os_str() == "-" => {
                Output { form, stream: Stream::Stdout, file: None }
            }
            path => Output { form, stream, file: path.as_deref().map(WholeFile::new).transpose()? },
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
        let text = match self.form {
            Form::Json => saved::document(result)?,
            Form::Csv => result.csv().csv()?,
            Form::Text => {
                let mut page = self.page();
                result.text(&mut page);
                page.into_text()
            }
        };
        self.write(&text)
    }

    /// Writes text that is ready, such as HTML. A file gets all of it or stays as it was.
    pub fn write(self, text: &str) -> Result<()> {
        match self.file {
            Some(file) => file.write(text.as_bytes()),
            None => Ok(self.rows()?.write_all(text.as_bytes())?),
        }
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
