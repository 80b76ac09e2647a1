//! The signals by which overflows arrive, and the descriptors that send them.

use std::ffi::c_int;
use std::io;

use super::{checked, thread};

const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;

/// Only `O_ASYNC` means anything to a counter. The others tell our descriptors from the host's.
const OUR_FLAGS: c_int = libc::O_ASYNC | libc::O_APPEND | libc::O_NONBLOCK;

/// The one that PAPI uses, which profilers know to leave alone.
pub fn usual() -> c_int {
    libc::SIGRTMIN() + 2
}

/// The one for counters that count in the kernel. They can overflow during `exec`, whose new program
/// gets the signal without our handler. This signal is then ignored, where the usual one would kill.
pub fn harmless() -> c_int {
    libc::SIGURG
}

/// Has each overflow of the counter with this descriptor send `signal` to the calling thread.
pub fn send_overflows_here(descriptor: c_int, signal: c_int) -> io::Result<()> {
    let owner = [F_OWNER_TID, thread::id()];
    // SAFETY: `owner` has the layout of `struct f_owner_ex`, and the other commands take an integer.
    unsafe {
        checked(libc::fcntl(descriptor, libc::F_SETFL, OUR_FLAGS))?;
        checked(libc::fcntl(descriptor, F_SETSIG, signal))?;
        checked(libc::fcntl(descriptor, F_SETOWN_EX, &raw const owner))
    }
}

/// Whether the host has this descriptor open, and set up to send `signal`.
pub fn is_sent_by_host(descriptor: c_int, signal: c_int) -> bool {
    const F_GETSIG: c_int = 11;
    // SAFETY: neither command takes an argument.
    unsafe {
        libc::fcntl(descriptor, libc::F_GETFL) & OUR_FLAGS != OUR_FLAGS
            && libc::fcntl(descriptor, F_GETSIG) == signal
    }
}
