//! What writing a report needs beyond `std::fs`.

use std::ffi::{CString, OsStr, c_int};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

fn checked(status: c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Closes `file`. Network file systems report a full disk only now.
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor was the file's, and nothing else holds it.
    checked(unsafe { libc::close(file.into_raw_fd()) })
}

/// Gives the file at `from` the name `name` in `folder`, unless that name is taken. It may or may not
/// keep its old name too.
pub fn name_in(folder: &File, name: &str, from: &Path) -> io::Result<()> {
    let (from, name) = (CString::new(from.as_os_str().as_bytes())?, CString::new(name)?);
    let (here, from, there, name) =
        (libc::AT_FDCWD, from.as_ptr(), folder.as_raw_fd(), name.as_ptr());
    // SAFETY: both paths are C strings, and the descriptor is open.
    match checked(unsafe { libc::linkat(here, from, there, name, 0) }) {
        // For file systems without hard links. It cannot come first, as NFS and Lustre lack it.
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            // SAFETY: as above.
            checked(unsafe { libc::renameat2(here, from, there, name, libc::RENAME_NOREPLACE) })
        }
        linked => linked,
    }
}

/// Moves the file at `from` to `name` in `folder`, in place of any file there.
pub fn replace_in(folder: &File, name: &OsStr, from: &Path) -> io::Result<()> {
    let (from, name) = (CString::new(from.as_os_str().as_bytes())?, CString::new(name.as_bytes())?);
    // SAFETY: both paths are C strings, and the descriptor is open.
    checked(unsafe {
        libc::renameat(libc::AT_FDCWD, from.as_ptr(), folder.as_raw_fd(), name.as_ptr())
    })
}

/// `seconds` since 1970 in local time, as `20250131-235959`.
pub fn time_stamp(seconds: libc::time_t) -> String {
    let mut time = MaybeUninit::<libc::tm>::zeroed();
    // SAFETY: both pointers are to live locals, and all zeros is a valid `tm`.
    let libc::tm { tm_year, tm_mon, tm_mday, tm_hour, tm_min, tm_sec, .. } = unsafe {
        libc::localtime_r(&seconds, time.as_mut_ptr());
        time.assume_init()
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
