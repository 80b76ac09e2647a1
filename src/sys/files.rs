//! What writing a report needs beyond `std::fs`.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::IntoRawFd;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, RenameFlags, linkat, renameat, renameat_with};
use rustix::io::Errno;

use super::checked;

/// Closes `file`. Network file systems report a full disk only now.
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor was the file's, and nothing else holds it.
    checked(unsafe { libc::close(file.into_raw_fd()) })
}

/// Gives the file at `from` the name `name` in `folder`, unless that name is taken. It may or may not
/// keep its old name too.
pub fn name_in(folder: &File, name: &str, from: &Path) -> io::Result<()> {
    Ok(match linkat(CWD, from, folder, name, AtFlags::empty()) {
        linked @ (Ok(()) | Err(Errno::EXIST)) => linked,
        // For file systems without hard links. It cannot come first, as NFS and Lustre lack it.
        Err(_) => renameat_with(CWD, from, folder, name, RenameFlags::NOREPLACE),
    }?)
}

/// Moves the file at `from` to `name` in `folder`, in place of any file there.
pub fn replace_in(folder: &File, name: &OsStr, from: &Path) -> io::Result<()> {
    Ok(renameat(CWD, from, folder, name)?)
}

/// `seconds` since 1970 in local time, as `20250131-235959`.
pub fn time_stamp(seconds: libc::time_t) -> String {
    // SAFETY: both pointers are to live locals, and all zeros is a valid `tm`.
    let libc::tm { tm_year, tm_mon, tm_mday, tm_hour, tm_min, tm_sec, .. } = unsafe {
        let mut time = std::mem::zeroed();
        libc::localtime_r(&seconds, &mut time);
        time
    };
    let (year, month) = (tm_year + 1900, tm_mon + 1);
    format!("{year}{month:02}{tm_mday:02}-{tm_hour:02}{tm_min:02}{tm_sec:02}")
}

/// Sends on what the host has printed through C's `stdout`, so that our text comes after it.
pub fn flush_host_output() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: glibc keeps this stream's memory valid even after `fclose`.
    unsafe { libc::fflush(stdout) };
}
