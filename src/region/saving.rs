//! Where a process's reports go, and how often.

use std::path::PathBuf;
use std::time::Duration;

use super::folder;
use super::header::Header;
use super::report::Report;
use super::shared::setting;
use crate::sys::environment;
use crate::{Error, ErrorKind, Result};

/// The report's place.
pub struct Destination {
    /// The directory that holds `papi_hl_output`, and then those to use if it cannot be written.
    directories: Vec<PathBuf>,
    /// The latest report.
    path: Option<PathBuf>,
    /// Whether that has an ended call.
    pub has_calls: bool,
}

impl Destination {
    pub fn new() -> Self {
        let temporary = environment::path("TMPDIR").unwrap_or_else(|| "/tmp".into());
        let wanted =
            environment::path("PAPI_OUTPUT_DIRECTORY").into_iter().chain([".".into(), temporary]);
        // The program may change its working directory before it ends.
        let mut directories: Vec<_> =
            wanted.map(|path| std::path::absolute(&path).unwrap_or(path)).collect();
        directories.dedup();
        Self { directories, path: None, has_calls: false }
    }

    /// Replaces the latest report.
    pub fn write(&mut self, report: &Report) -> Result<PathBuf> {
        let directory = &self.directories[0];
        let path = folder::publish(directory, report, self.path.as_deref()).map_err(|error| {
            let text = format!(
                "the report of regions could not be written in {}: {error}. Set \
                 PAPI_OUTPUT_DIRECTORY to a writable directory with room for it",
                directory.display()
            );
            Error::new(ErrorKind::System, text)
        })?;
        Ok(self.note_written(report, path))
    }

    /// As [`Self::write`], but rather than fail it moves to another directory for good, and says so.
    pub fn write_anywhere(&mut self, report: &Report) -> Result<PathBuf> {
        self.write(report).or_else(|error| {
            let publish =
                |at: usize| Some((at, folder::publish(&self.directories[at], report, None).ok()?));
            let Some((at, path)) = (1..self.directories.len()).find_map(publish) else {
                return Err(error);
            };
            environment::warn(format_args!("{error}. It goes to {} instead", path.display()));
            self.directories.drain(..at);
            Ok(self.note_written(report, path))
        })
    }

    fn note_written(&mut self, report: &Report, path: PathBuf) -> PathBuf {
        self.has_calls = report.threads.iter().any(|one| one.ledger.sums(None).next().is_some());
        self.path.insert(path).clone()
    }
}

/// When a running process saves its totals.
#[derive(Clone, Copy)]
pub struct Schedule {
    shortest: Duration,
    longest: Duration,
    rank: u32,
}

impl Schedule {
    /// `None` if the user wants no saving.
    pub fn new(header: &Header) -> Option<Self> {
        let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        // A whole job is to write at most a thousand files a second.
        let fair = Duration::from_millis(header.launch.ranks.unwrap_or(1).into());
        let (shortest, longest) =
            match setting("PAPIRUS_HL_SAVE_SECONDS", "a number of seconds", seconds) {
                Some(Duration::ZERO) => return None,
                Some(asked) => (asked, asked),
                None => (fair.max(Duration::from_millis(250)), fair.max(Duration::from_secs(2))),
            };
        Some(Self { shortest, longest, rank: header.launch.rank.unwrap_or(0) })
    }

    /// Ranks begin together, and are spread out so that they do not save together.
    pub fn first_wait(self) -> Duration {
        self.shortest.saturating_add(self.shortest / 64 * (self.rank % 64))
    }

    /// A young process saves more often, so that an early crash leaves something. Saving never takes
    /// more than a twentieth of the time, however slow the file system is.
    pub fn next_wait(self, age: Duration, last_save: Duration) -> Duration {
        age.clamp(self.shortest, self.longest).max(last_save * 20)
    }
}
