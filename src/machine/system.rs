//! The names of the running system.

use super::files;
use crate::Result;

/// The host's name.
pub fn host_name() -> Result<Option<String>> {
    files::value("/proc/sys/kernel/hostname")
}

/// The kernel's release, such as `6.12.0`.
pub fn kernel_release() -> Result<Option<String>> {
    files::value("/proc/sys/kernel/osrelease")
}

/// A random text that all processes under this kernel share, until it boots again.
pub fn boot_id() -> Result<Option<String>> {
    files::value("/proc/sys/kernel/random/boot_id")
}
