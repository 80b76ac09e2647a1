//! A file that a process mapped, and whether what we can read is still that file.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use object::{Object, ReadCache};
use papirus::profile::{FileId, Mapping, Task};
use procfs_core::FromBufRead;
use procfs_core::process::{MMPermissions, MMapPath, MemoryMaps};

/// The kernel's name for code that is in no file.
const ANONYMOUS: &str = "//anon";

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

/// The code that a task has mapped now; none if it has ended.
pub fn present_mappings(Task { process, thread }: Task) -> Vec<Mapping> {
    let text = std::fs::read(format!("/proc/{process}/task/{thread}/maps")).unwrap_or_default();
    let maps = MemoryMaps::from_buf_read(String::from_utf8_lossy(&text).as_bytes());
    let code = maps.into_iter().flatten().filter(|map| map.perms.contains(MMPermissions::EXECUTE));
    code.map(|map| Mapping {
        range: map.address.0..map.address.1,
        offset: map.offset,
        id: FileId::Inode(map.inode),
        path: match map.pathname {
            MMapPath::Path(path) => path,
            MMapPath::Vdso => "[vdso]".into(),
            _ => ANONYMOUS.into(),
        },
    })
    .collect()
}

/// The path that a file had, if the kernel marks it as deleted.
pub fn before_deletion(path: &Path) -> Option<&Path> {
    path.to_str()?.strip_suffix(" (deleted)").map(Path::new)
}

impl MappedFile {
    pub fn new(path: PathBuf, id: FileId) -> Self {
        Self { path, id, heard_of: SystemTime::now(), held: None }
    }

    /// False for `[vdso]` and its kin, and for code that was made as the program ran.
    pub fn is_a_file(&self) -> bool {
        self.path.is_absolute() && self.path.as_os_str() != ANONYMOUS
    }

    /// Its name, with as many of its directories as tell it from the `others`.
    pub fn name<'a>(&self, others: impl Iterator<Item = &'a Self>) -> String {
        if self.path.as_os_str() == ANONYMOUS {
            return "[generated code]".into();
        }
        let in_common = |other: &Self| {
            let pairs = self.path.iter().rev().zip(other.path.iter().rev());
            pairs.take_while(|(own, other)| own == other).count()
        };
        let shared = others.filter(|other| other.path != self.path).map(in_common).max();
        let skipped = self.path.iter().count().saturating_sub(1 + shared.unwrap_or(0));
        PathBuf::from_iter(self.path.iter().skip(skipped)).to_string_lossy().into()
    }

    /// Keeps it open from now on, so that its names outlast its being deleted or built again.
    pub fn hold(&mut self, user: Task) {
        if self.held.is_none() && self.is_a_file() {
            // The process may be in a container, or may have ended.
            let mut within = PathBuf::from(format!("/proc/{}/root", user.thread)).into_os_string();
            within.push(&self.path);
            // A program that has been deleted can still be read through its process.
            let program = PathBuf::from(format!("/proc/{}/exe", user.thread));
            let is_program =
                program.read_link().is_ok_and(|path| before_deletion(&path) == Some(&self.path));
            let path = if is_program { program } else { within.into() };
            self.held = Some(open(&path).or_else(|| open(&self.path)));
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
