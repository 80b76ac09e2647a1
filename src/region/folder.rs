//! Puts a report into `papi_hl_output`, which must hold one run's reports and nothing else, because
//! PAPI's script adds up whatever is there.
//!
//! The report is written whole in a private folder first. After that every step is a link or a rename
//! that fails rather than replaces, so any number of processes can take them at once without a lock.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::launch::Launch;
use super::report::Header;
use crate::sync::fork_guard;
use crate::sys::{environment, files};

const NAME: &str = "papi_hl_output";

/// PAPI's script keeps only one file for each number, so a rank's further processes add this to theirs.
const RANK_STRIDE: u64 = 1_000_000;

/// Each failed attempt means that another process got a step done.
const ATTEMPTS: usize = 1000;

fn file_name(number: u64) -> String {
    format!("rank_{number:06}.json")
}

/// The first number to try, and the step to the next. A forked child leaves its parent the first.
fn numbering(launch: &Launch) -> (u64, u64) {
    let (own, stride) = launch.rank.map_or((0, 1), |rank| (rank.into(), RANK_STRIDE));
    (if fork_guard::generation() == 0 { own } else { own + stride }, stride)
}

/// Has `write` make this process's report, and returns where it went.
pub fn publish(
    directory: &Path,
    launch: &Launch,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<PathBuf> {
    let mut private = DirBuilder::new();
    private.mode(0o700).recursive(true).create(directory)?;
    let stage = directory.join(format!(".{NAME}.{}.{}", launch.pid, launch.written_nsec));
    private.recursive(false).create(&stage)?;
    let name = file_name(numbering(launch).0);
    let draft = stage.join(&name);
    let written = File::options().write(true).create_new(true).mode(0o644).open(&draft);
    let placed = written.and_then(|mut file| {
        write(&mut file)?;
        let owner = file.metadata()?.uid();
        files::close(file)?;
        Ok(Draft { directory, stage: &stage, name: &name, launch, owner }.place())
    });
    if let Ok(Err(error)) = placed {
        environment::warn(format_args!("the report of regions stays at {draft:?}: {error}"));
        return Ok(draft);
    }
    // Either may be gone already.
    let _ = (fs::remove_file(&draft), fs::remove_dir(&stage));
    placed?
}

/// A report that is complete, but not yet in its place.
struct Draft<'a> {
    directory: &'a Path,
    stage: &'a Path,
    name: &'a str,
    launch: &'a Launch,
    /// Whom the file system takes us for.
    owner: u32,
}

/// What stands at a path.
enum Found {
    Nothing,
    /// A link, a file, or another user's folder.
    Foreign,
    Empty(File),
    ThisRun(File),
    /// With its job's label, if it has one.
    OtherRun(Metadata, Option<String>),
    /// It was moved while we looked.
    Moving,
}

impl Draft<'_> {
    fn place(&self) -> io::Result<PathBuf> {
        if let Some(path) = self.place_in(NAME)? {
            return Ok(path);
        }
        let obstacle = format!("{NAME} is a link, a file or another user's");
        let path = self.place_in(&format!("{NAME}-user{}", self.owner))?;
        let path = path.ok_or_else(|| io::Error::other(&*obstacle))?;
        environment::warn(format_args!("{obstacle}, so the report of regions is {path:?}"));
        Ok(path)
    }

    /// `None` if the folder with this name is not ours to use or move.
    fn place_in(&self, name: &str) -> io::Result<Option<PathBuf>> {
        let path = self.directory.join(name);
        let mut last_error = io::Error::other("other processes keep moving the folder");
        for _ in 0..ATTEMPTS {
            let found = self.inspect(&path)?;
            if let Found::ThisRun(folder) = &found {
                return self.join(folder, &path).map(Some);
            }
            // Another job may have set this run's folder aside while we were still at work.
            let labelled = self.launch.job_label().into_iter();
            for aside in labelled.flat_map(|label| self.names_aside(name, label)) {
                match self.inspect(&aside)? {
                    Found::ThisRun(folder) => return self.join(&folder, &aside).map(Some),
                    Found::Nothing => break,
                    _ => (),
                }
            }
            let step = match found {
                Found::Foreign => return Ok(None),
                Found::Empty(folder) => return self.join(&folder, &path).map(Some),
                Found::Nothing => match fs::rename(self.stage, &path) {
                    Ok(()) => return Ok(Some(path.join(self.name))),
                    failed => failed,
                },
                Found::OtherRun(seen, label) => self.set_aside(name, &seen, label),
                Found::ThisRun(_) | Found::Moving => Ok(()),
            };
            last_error = step.err().unwrap_or(last_error);
        }
        Err(last_error)
    }

    fn inspect(&self, path: &Path) -> io::Result<Found> {
        let open = |path: &Path, flags| {
            File::options().read(true).custom_flags(libc::O_NOFOLLOW | flags).open(path)
        };
        let folder = match open(path, libc::O_DIRECTORY) {
            Ok(folder) => folder,
            Err(error) => match error.raw_os_error() {
                Some(libc::ENOENT) => return Ok(Found::Nothing),
                Some(libc::ELOOP | libc::ENOTDIR | libc::EACCES) => return Ok(Found::Foreign),
                _ => return Err(error),
            },
        };
        let seen = folder.metadata()?;
        if seen.uid() != self.owner {
            return Ok(Found::Foreign);
        }
        // Our own rank's report shows best whether this is an earlier run of the same job.
        let own = path.join(file_name(self.launch.rank.unwrap_or(0).into()));
        let own = own.symlink_metadata().is_ok().then_some(own);
        let sample = own.or_else(|| Some(fs::read_dir(path).ok()?.next()?.ok()?.path()));
        let header = sample.as_ref().map(|one| Header::read(open(one, libc::O_NONBLOCK).ok()?));
        Ok(match header {
            _ if !is_still_at(path, &seen) => Found::Moving,
            None => Found::Empty(folder),
            Some(Some(header)) if self.launch.is_run_of(&header.launch) => Found::ThisRun(folder),
            Some(header) => Found::OtherRun(seen, header.and_then(|one| one.launch.job_label())),
        })
    }

    fn names_aside(&self, name: &str, label: String) -> impl Iterator<Item = PathBuf> {
        (1..).map(move |copy| match copy {
            1 => self.directory.join(format!("{name}-{label}")),
            _ => self.directory.join(format!("{name}-{label}_{copy}")),
        })
    }

    /// All who saw this folder pick the same free name before they check that it is still in place.
    /// So whoever comes second fails, and cannot move the new folder that the first has made.
    fn set_aside(&self, name: &str, seen: &Metadata, label: Option<String>) -> io::Result<()> {
        let label = label.unwrap_or_else(|| files::time_stamp(seen.mtime()));
        let path = self.directory.join(name);
        match self.names_aside(name, label).find(|aside| aside.symlink_metadata().is_err()) {
            Some(free) if is_still_at(&path, seen) => fs::rename(path, free),
            _ => Ok(()),
        }
    }

    fn join(&self, folder: &File, path: &Path) -> io::Result<PathBuf> {
        let (mut number, stride) = numbering(self.launch);
        loop {
            let name = file_name(number);
            match files::name_in(folder, &name, &self.stage.join(self.name)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => (),
                named => return named.map(|()| path.join(name)),
            }
            // Processes without a rank skip the numbers that the others must have taken.
            let taken = (stride == 1).then(|| fs::read_dir(path).map_or(0, Iterator::count));
            number = (number + stride).max(taken.unwrap_or(0) as u64);
        }
    }
}

fn is_still_at(path: &Path, seen: &Metadata) -> bool {
    path.symlink_metadata().is_ok_and(|now| (now.dev(), now.ino()) == (seen.dev(), seen.ino()))
}
