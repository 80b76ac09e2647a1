//! The kernel's small text files.

use std::path::Path;
use std::str::FromStr;

use crate::text_files;
use crate::{Error, ErrorKind, Result};

/// Where sysfs describes CPUs and memory nodes.
pub const SYSTEM: &str = "/sys/devices/system";

/// Above the kernel's own limit of 8,192 CPUs.
const CPU_LIMIT: u32 = 1 << 16;

/// The one value in a file; `None` if the kernel has no such file or value.
pub fn value<T: FromStr>(path: impl AsRef<Path>) -> Result<Option<T>> {
    Ok(text_files::text(path.as_ref())?.and_then(|text| text.trim().parse().ok()))
}

/// The [`cpu_list`] in a file; empty if the kernel has no such file.
pub fn list(path: impl AsRef<Path>) -> Result<Vec<u32>> {
    Ok(value::<String>(path)?.and_then(|text| cpu_list(&text)).unwrap_or_default())
}

/// The CPUs that are online, without the cost of finding their topology.
pub fn online_cpus() -> Result<Vec<u32>> {
    let cpus = list(format!("{SYSTEM}/cpu/online"))?;
    let absent = || unreadable(SYSTEM, std::io::ErrorKind::NotFound.into());
    Some(cpus).filter(|cpus| !cpus.is_empty()).ok_or_else(absent)
}

/// The failure to read a file that every Linux has.
pub fn unreadable(path: &str, error: std::io::Error) -> Error {
    Error::new(ErrorKind::System, format!("cannot read {path}: {error}"))
}

/// The value of the first `key: value` line.
pub fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
}

/// The value of a `key: 123 kB` line, in KiB.
pub fn kibibytes(text: &str, key: &str) -> Option<u64> {
    field(text, key)?.strip_suffix(" kB")?.parse().ok()
}

/// The numbers in a list such as `0-3,8`, ascending and each once; `None` if it is malformed.
pub fn cpu_list(text: &str) -> Option<Vec<u32>> {
    let number = |text: &str| text.trim().parse().ok().filter(|&n: &u32| n < CPU_LIMIT);
    let mut ranges = Vec::new();
    for item in text.split(',').filter(|item| !item.trim().is_empty()) {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        ranges.push((number(first)?, number(last)?));
    }
    ranges.sort_unstable();
    let mut cpus = Vec::new();
    for (first, last) in ranges {
        if first > last {
            return None;
        }
        cpus.extend(cpus.last().map_or(first, |&taken: &u32| first.max(taken + 1))..=last);
    }
    Some(cpus)
}

/// A directory holding these files, as a stand-in for sysfs.
#[cfg(test)]
pub fn tree(files: impl IntoIterator<Item = (String, String)>) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text + "\n").unwrap();
    }
    dir
}

#[test]
fn cpu_lists() {
    assert_eq!(cpu_list("8, 0-2,1-3\n"), Some(vec![0, 1, 2, 3, 8]));
    assert_eq!(cpu_list("\n"), Some(vec![]));
    for bad in ["3-1", "a", "1-", "-1", "0-4000000000"] {
        assert_eq!(cpu_list(bad), None, "{bad}");
    }
}
