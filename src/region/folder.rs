//! Puts a report into `papi_hl_output`, which must hold one run's reports and nothing else, because
//! PAPI's script adds up whatever is there.
//!
//! A process's first report is written whole in a private folder. After that every step is a link or a
//! rename that fails rather than replaces, so any number of processes can take them at once without a
//! lock. Each later report replaces the process's own, wherever its folder has been moved.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::header::Header;
use super::report::Report;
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
fn numbering(header: &Header) -> (u64, u64) {
    let (own, stride) = header.launch.rank.map_or((0, 1), |rank| (rank.into(), RANK_STRIDE));
    (if fork_guard::generation() == 0 { own } else { own + stride }, stride)
}

/// `error` without the name of the hidden draft, which means nothing to a user.
fn unnamed(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), error.to_string().split(" at path ").next().unwrap_or_default())
}

/// Writes this process's report in place of its `earlier` one, and returns where it went.
pub fn publish(directory: &Path, report: &Report, earlier: Option<&Path>) -> io::Result<PathBuf> {
    let header = &report.header;
    // Ranks on several hosts share the directory, and forked workers their random numbers.
    let prefix = format!(".{NAME}.{}.", header.pid);
    let mut hidden = tempfile::Builder::new();
    hidden.prefix(&prefix);
    if let Some((folder, path)) = earlier.and_then(|path| find_own(directory, path, header)) {
        let (mut file, mut draft) = hidden
            .permissions(Permissions::from_mode(0o644))
            .tempfile_in(directory)
            .map_err(unnamed)?
            .into_parts();
        report.write(&mut file)?;
        files::close(file)?;
        files::replace_in(&folder, path.file_name().unwrap_or_default(), &draft)?;
        draft.disable_cleanup(true);
        return Ok(path);
    }
    let _guard = fork_guard::enter();
    DirBuilder::new().mode(0o700).recursive(true).create(directory)?;
    let stage =
        hidden.permissions(Permissions::from_mode(0o700)).tempdir_in(directory).map_err(unnamed)?;
    let name = file_name(numbering(header).0);
    let mut file =
        File::options().write(true).create_new(true).mode(0o644).open(stage.path().join(&name))?;
    report.write(&mut file)?;
    let owner = file.metadata()?.uid();
    files::close(file)?;
    let placed = Draft { directory, stage: stage.path(), name: &name, header, owner }.place();
    placed.or_else(|error| {
        let draft = stage.keep().join(name);
        environment::warn(format_args!("the report of regions stays at {draft:?}: {error}"));
        Ok(draft)
    })
}

fn open(path: &Path, flags: i32) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | flags).open(path)
}

fn header_at(path: &Path) -> Option<Header> {
    Header::read(open(path, libc::O_NONBLOCK).ok()?)
}

/// The folder that holds the report which this process put at `earlier`, and its path there. Another
/// run may have set it aside since.
fn find_own(directory: &Path, earlier: &Path, header: &Header) -> Option<(File, PathBuf)> {
    let name = earlier.file_name()?;
    let look_in = |place: &Path| {
        let (folder, path) = (open(place, libc::O_DIRECTORY).ok()?, place.join(name));
        let is_own = header_at(&path).is_some_and(|found| header.is_process_of(&found));
        (is_own && is_still_at(place, &folder.metadata().ok()?)).then_some((folder, path))
    };
    look_in(earlier.parent()?).or_else(|| {
        let entries = fs::read_dir(directory).ok()?.flatten();
        let mut ours = entries.filter(|one| one.file_name().to_string_lossy().starts_with(NAME));
        ours.find_map(|one| look_in(&one.path()))
    })
}

/// A report that is complete, but not yet in its place.
struct Draft<'a> {
    directory: &'a Path,
    stage: &'a Path,
    name: &'a str,
    header: &'a Header,
    /// Whom the file system takes us for.
    owner: u32,
}

/// What stands at a path.
enum Found {
    Nothing,
    /// A link, a file, or another user's folder.
    Foreign,
    Empty(File),
    /// With whether the report that showed it is of this program too.
    ThisRun(File, bool),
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
            // Another job may have set this run's folder aside while we were still at work. So may a
            // quicker rank that has gone on to its next run, so the oldest folder that fits is ours.
            let is_at_path = matches!(found, Found::ThisRun(..));
            let labelled = self.header.job_label().into_iter();
            for aside in labelled.flat_map(|label| self.names_aside(name, label)) {
                match self.inspect(&aside)? {
                    Found::ThisRun(folder, is_same_program) if is_same_program || !is_at_path => {
                        return self.join(&folder, &aside).map(Some);
                    }
                    Found::Nothing => break,
                    _ => (),
                }
            }
            let step = match found {
                Found::Foreign => return Ok(None),
                Found::Empty(folder) | Found::ThisRun(folder, _) => {
                    return self.join(&folder, &path).map(Some);
                }
                Found::Nothing => match fs::rename(self.stage, &path) {
                    Ok(()) => return Ok(Some(path.join(self.name))),
                    failed => failed,
                },
                Found::OtherRun(seen, label) => self.set_aside(name, &seen, label),
                Found::Moving => Ok(()),
            };
            last_error = step.err().unwrap_or(last_error);
        }
        Err(last_error)
    }

    fn inspect(&self, path: &Path) -> io::Result<Found> {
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
        let own = path.join(file_name(self.header.launch.rank.unwrap_or(0).into()));
        let own = own.symlink_metadata().is_ok().then_some(own);
        let sample = own.or_else(|| Some(fs::read_dir(path).ok()?.next()?.ok()?.path()));
        let header = sample.as_ref().map(|one| header_at(one));
        Ok(match header {
            _ if !is_still_at(path, &seen) => Found::Moving,
            None => Found::Empty(folder),
            Some(Some(header)) if self.header.is_run_of(&header) => {
                Found::ThisRun(folder, self.header.has_program_of(&header))
            }
            Some(header) => Found::OtherRun(seen, header.and_then(|one| one.job_label())),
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
        let (first, stride) = numbering(self.header);
        let name = |place: u64| file_name(first + place * stride);
        let mut place = 0;
        loop {
            match files::name_in(folder, &name(place), &self.stage.join(self.name)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => (),
                named => return named.map(|()| path.join(name(place))),
            }
            place = next_free(place, |place| path.join(name(place)).symlink_metadata().is_ok());
        }
    }
}

/// The end of the taken places that follow `taken`. It is found by doubling and halving, so that
/// thousands of workers do not each look at all the others' files.
fn next_free(mut taken: u64, is_taken: impl Fn(u64) -> bool) -> u64 {
    let mut step = 1;
    while is_taken(taken + step) {
        (taken, step) = (taken + step, step * 2);
    }
    while step > 1 {
        step /= 2;
        if is_taken(taken + step) {
            taken += step;
        }
    }
    taken + 1
}

fn is_still_at(path: &Path, seen: &Metadata) -> bool {
    path.symlink_metadata().is_ok_and(|now| (now.dev(), now.ino()) == (seen.dev(), seen.ino()))
}

#[test]
fn an_error_does_not_name_the_draft() {
    let absent = tempfile::tempdir().unwrap().path().join("absent");
    let error = unnamed(tempfile::tempdir_in(absent).unwrap_err());
    assert_eq!(error.to_string(), io::Error::from_raw_os_error(libc::ENOENT).to_string());
}
