//! Files that are written whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A file that is untouched until all of its new content is at hand.
pub struct WholeFile {
    path: PathBuf,
    /// A device or a pipe, which cannot be replaced.
    stream: Option<File>,
}

impl WholeFile {
    /// Fails now if it could not be written later.
    pub fn new(path: &Path) -> Result<Self> {
        Self::check(path).with_context(|| failure(path))
    }

    fn check(path: &Path) -> io::Result<Self> {
        // /dev/stdout leads to a regular file when it is redirected, which must not be replaced.
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
            .iter()
            .any(|place| path.starts_with(place));
        let path = match File::options().append(true).open(path) {
            Ok(file) if is_descriptor || !file.metadata()?.is_file() => {
                return Ok(Self { path: path.into(), stream: Some(file) });
            }
            Ok(_) => path.canonicalize()?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => std::path::absolute(path)?,
            Err(error) => return Err(error),
        };
        let file = Self { path, stream: None };
        fs::remove_file(file.draft()?.0)?;
        Ok(file)
    }

    fn draft(&self) -> io::Result<(PathBuf, File)> {
        if self.path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // Ranks on several hosts may share a directory and a process id.
        let unique = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), &self.path);
        let path = self.path.with_file_name(format!(".papirus-{unique:x}"));
        File::create_new(&path).map(|file| (path, file))
    }

    pub fn write(self, content: &[u8]) -> Result<()> {
        match self.stream.as_ref() {
            Some(mut stream) => stream.write_all(content),
            None => self.replace(content),
        }
        .with_context(|| failure(&self.path))
    }

    fn replace(&self, content: &[u8]) -> io::Result<()> {
        let (draft, mut file) = self.draft()?;
        let old = fs::metadata(&self.path);
        old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))
            .and_then(|()| file.write_all(content))
            .and_then(|()| file.sync_data())
            .and_then(|()| fs::rename(&draft, &self.path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    /// Empties the file and opens it, for rows that others read as they come.
    pub(super) fn in_place(&self) -> Result<File> {
        let file = self.stream.as_ref().map_or_else(|| File::create(&self.path), File::try_clone);
        file.with_context(|| failure(&self.path))
    }
}

fn failure(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
