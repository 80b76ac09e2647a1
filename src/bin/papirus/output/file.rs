//! Files that are written whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{Builder, NamedTempFile};

/// A file that is untouched until all of its new content is at hand.
pub struct WholeFile {
    path: PathBuf,
    /// A device or a pipe, which cannot be replaced.
    stream: Option<File>,
}

/// Text that takes a file's place once the work has begun, so that an earlier result cannot pass for
/// that of a run which was killed. Unless it is posted, the file is untouched.
pub struct Notice {
    draft: Option<NamedTempFile>,
    path: PathBuf,
    /// While it is open, replacing it takes no time from the run to free its blocks.
    _old: Option<File>,
}

impl Notice {
    pub fn post(&mut self) {
        // Whatever stops this also stops the result, which then says so.
        let _ = self.draft.take().map(|draft| draft.persist(&self.path));
    }
}

impl WholeFile {
    /// Fails now if it could not be written later.
    pub fn new(path: &Path) -> Result<Self> {
        Self::check(path).with_context(|| failure(path))
    }

    fn check(path: &Path) -> io::Result<Self> {
        let path = match File::options().append(true).open(path) {
            Ok(file) if names_descriptor(path) || !file.metadata()?.is_file() => {
                return Ok(Self { path: path.into(), stream: Some(file) });
            }
            Ok(_) => path.canonicalize()?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => std::path::absolute(path)?,
            Err(error) => return Err(error),
        };
        let file = Self { path, stream: None };
        file.draft()?.close()?;
        Ok(file)
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        let is_file = !self.path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let folder = self.path.parent().filter(|_| is_file).ok_or(io::ErrorKind::IsADirectory)?;
        // The crate's own ways to make and write the file would put its passing name into errors.
        Builder::new().prefix(".papirus-").make_in(folder, |path| File::create_new(path))
    }

    pub fn write(&self, content: &[u8]) -> Result<()> {
        match self.stream.as_ref() {
            Some(mut stream) => stream.write_all(content),
            None => {
                self.draft_of(content).and_then(|draft| Ok(draft.persist(&self.path).map(drop)?))
            }
        }
        .with_context(|| failure(&self.path))
    }

    /// Readies `content` to stand in the file until its result comes. A stream gets none, and if
    /// there is no room for it, the writing of the result will say so.
    pub fn notice(&self, content: &[u8]) -> Option<Notice> {
        let draft = Some(self.stream.is_none().then(|| self.draft_of(content).ok())??);
        Some(Notice { draft, path: self.path.clone(), _old: File::open(&self.path).ok() })
    }

    fn draft_of(&self, content: &[u8]) -> io::Result<NamedTempFile> {
        let draft = self.draft()?;
        if let Ok(old) = fs::metadata(&self.path) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file().write_all(content)?;
        draft.as_file().sync_data()?;
        Ok(draft)
    }

    /// Empties the file and opens it, for rows that others read as they come.
    pub(super) fn in_place(&self) -> Result<File> {
        let file = self.stream.as_ref().map_or_else(|| File::create(&self.path), File::try_clone);
        file.with_context(|| failure(&self.path))
    }
}

/// `/dev/stdout` leads to a regular file when it is redirected, which must not be replaced.
pub fn names_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|place| path.starts_with(place))
}

fn failure(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
