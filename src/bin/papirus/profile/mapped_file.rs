//! A file that a process mapped, and whether what we can read is still that file.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use object::{Object, ReadCache};
use papirus::profile::{FileId, Task};

/// The kernel's name for code that is in no file.
pub const ANONYMOUS: &str = "//anon";

/// How far a file server's clock may be ahead of ours.
const SKEW: Duration = Duration::from_millis(100);

pub struct MappedFile {
    pub path: PathBuf,
    id: FileId,
    heard_of: SystemTime,
    /// `None` until its first sample.
    held: Option<Option<File>>,
}

/// Opens a regular file, and never waits for a pipe that has taken its name.
pub fn open(path: &Path) -> Option<File> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    file.metadata().ok()?.is_file().then_some(file)
}

impl MappedFile {
    pub fn new(path: PathBuf, id: FileId) -> Self {
        Self { path, id, heard_of: SystemTime::now(), held: None }
    }

    /// False for `[vdso]` and its kin, and for code that was made as the program ran.
    pub fn is_a_file(&self) -> bool {
        self.path.is_absolute() && self.path.as_os_str() != ANONYMOUS
    }

    /// Its name without its directory.
    pub fn name(&self) -> String {
        match self.path.file_name() {
            _ if self.path.as_os_str() == ANONYMOUS => "[generated code]".into(),
            name => name.unwrap_or_default().to_string_lossy().into(),
        }
    }

    /// Keeps it open from now on, so that its names outlast its being deleted or built again.
    pub fn hold(&mut self, user: Task) {
        if self.held.is_none() && self.is_a_file() {
            // The process may be in a container, or may have ended.
            let mut within = PathBuf::from(format!("/proc/{}/root", user.thread)).into_os_string();
            within.push(&self.path);
            self.held = Some(open(within.as_ref()).or_else(|| open(&self.path)));
        }
    }

    /// The file, or why it cannot be trusted.
    pub fn trusted(&self) -> Result<&File, &'static str> {
        let file =
            self.held.as_ref().and_then(Option::as_ref).ok_or("is gone or cannot be read")?;
        let is_same = match &self.id {
            FileId::BuildId(id) => object::File::parse(&ReadCache::new(file))
                .is_ok_and(|object| object.build_id().is_ok_and(|own| own == Some(id))),
            // An overlay file system may put a layer's number in the upper bits.
            FileId::Inode(inode) => file.metadata().is_ok_and(|now| {
                let since_mapped = self.heard_of..=SystemTime::now() + SKEW;
                now.ino() as u32 == *inode as u32
                    && now.modified().is_ok_and(|time| !since_mapped.contains(&time))
            }),
        };
        is_same.then_some(file).ok_or("has changed since it was mapped")
    }
}
