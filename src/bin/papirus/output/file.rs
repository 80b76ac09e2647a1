//! Files that are written whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{Builder, NamedTempFile};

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
        // The umask takes away from these, as for any new file.
        Builder::new()
            .prefix(".papirus-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)
    }

    pub fn write(&self, content: &[u8]) -> Result<()> {
        match self.stream.as_ref() {
            Some(mut stream) => stream.write_all(content),
            None => self.replace(content),
        }
        .with_context(|| failure(&self.path))
    }

    fn replace(&self, content: &[u8]) -> io::Result<()> {
        let mut draft = self.draft()?;
        if let Ok(old) = fs::metadata(&self.path) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(content)?;
        draft.as_file().sync_data()?;
        Ok(draft.persist(&self.path).map(drop)?)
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
