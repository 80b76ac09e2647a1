//! Reading text files. A file that can't be read is never taken to be absent.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::sync::fork_guard;
use crate::{Error, ErrorKind, Result};

/// The size limit of a file, ten times that of Intel's largest event list.
const MAX_BYTES: u64 = 32 << 20;

/// A file's text without a byte-order mark; `None` if there is no such file.
pub fn text(path: &Path) -> Result<Option<String>> {
    let _no_fork = fork_guard::enter();
    let mut bytes = Vec::with_capacity(128);
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    // The kernel pads some files of a hybrid CPU's PMUs with NUL bytes.
    bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
    match found(path, read)? {
        None => Ok(None),
        Some(size) if size as u64 > MAX_BYTES => {
            Err(bad(path, format_args!("it is larger than {} MiB", MAX_BYTES >> 20)))
        }
        Some(_) if bytes.contains(&0) => Err(bad(path, "it is not text: save it as UTF-8")),
        Some(_) => Ok(Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())),
    }
}

/// As [`text`], for a file that the user named.
pub fn required(path: &Path) -> Result<String> {
    text(path)?.ok_or_else(|| bad(path, "there is no such file"))
}

/// The names in a directory, with numbers in their order; none if there is no such directory.
pub fn names(path: &Path) -> Result<Vec<String>> {
    let _no_fork = fork_guard::enter();
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
    let read = fs::read_dir(path).and_then(|entries| entries.map(name).collect());
    let mut names: Vec<String> = found(path, read)?.unwrap_or_default();
    names.sort_by(|a, b| numbered(a).cmp(&numbered(b)));
    Ok(names)
}

/// A name's stem, and the digits at its end with their count.
fn numbered(name: &str) -> (&str, usize, &str) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem, name.len(), &name[stem.len()..])
}

pub fn bad(path: &Path, cause: impl Display) -> Error {
    Error::new(ErrorKind::BadFile, format!("{}: {cause}", path.display()))
}

fn found<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    let error = match result {
        Ok(value) => return Ok(Some(value)),
        Err(error) => error,
    };
    let (kind, cure) = match error.raw_os_error() {
        Some(libc::ENOENT | libc::ENOTDIR) => return Ok(None),
        Some(libc::EMFILE | libc::ENFILE) => {
            (ErrorKind::DescriptorLimit, "; raise the limit with `ulimit -n`")
        }
        Some(libc::ENOMEM) => (ErrorKind::OutOfMemory, ""),
        Some(libc::EACCES | libc::EPERM) => (ErrorKind::Permission, ""),
        Some(libc::EISDIR | libc::ELOOP | libc::ENAMETOOLONG) => (ErrorKind::BadFile, ""),
        _ => (ErrorKind::System, ""),
    };
    Err(Error::new(kind, format!("cannot read {}: {error}{cure}", path.display())))
}

#[test]
fn padding_is_dropped_but_other_nul_bytes_are_not_text() {
    let file = tempfile::NamedTempFile::new().unwrap();
    // What `events_hybrid_sysfs_show` gives for `cpu_atom/events/topdown-retiring`.
    fs::write(&file, [&b"event=0xc2,umask=0x0"[..], &[0; 22]].concat()).unwrap();
    assert_eq!(text(file.path()), Ok(Some("event=0xc2,umask=0x0".into())));
    fs::write(&file, b"a\0b\0").unwrap();
    assert!(text(file.path()).unwrap_err().text().contains("not text"));
}
