//! The environment, as a library in someone else's process may use it.

use std::io::{IoSlice, Write};
use std::path::PathBuf;

/// A variable's value without surrounding spaces; `None` if it is unset or blank.
pub fn text(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

/// Whether a variable is set to anything but `0`, `no`, `off` or `false`.
pub fn flag(name: &str) -> bool {
    text(name).is_some_and(|value| {
        !["0", "no", "off", "false"].iter().any(|no| value.eq_ignore_ascii_case(no))
    })
}

/// Whether the host is setuid or capability-raised: whoever set its variables has fewer rights.
pub fn is_untrusted() -> bool {
    // SAFETY: getauxval takes no pointers.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// A variable that names a file, directory or library, unless variables are [untrusted](is_untrusted).
pub fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !is_untrusted() && !value.is_empty()).map(PathBuf::from)
}

/// Writes one line to stderr, for cases where data would otherwise be lost or wrong unnoticed.
pub fn warn(message: impl std::fmt::Display) {
    // A closed stderr is the host's business.
    let _ = std::io::stderr().write_all(format!("papirus: {message}\n").as_bytes());
}

/// As [`warn`] for a whole line, with no allocation and no cancellation point.
pub fn warn_in_signal_handler(line: &str) {
    print([line.as_bytes()]);
}

/// One write to stderr, with no allocation and no cancellation point.
pub fn print<const N: usize>(parts: [&[u8]; N]) {
    let parts = parts.map(IoSlice::new);
    // SAFETY: `IoSlice` has the layout of `iovec`, and the count is the array's.
    unsafe { libc::syscall(libc::SYS_writev, libc::STDERR_FILENO, parts.as_ptr(), N) };
}
