//! Keeps our descriptors out of the host's way, by giving them high numbers.
//!
//! A host that closes descriptors that it did not open gets the lowest free numbers for its next
//! files. If those had been ours, a read of the counters would consume its data. Checking before each
//! read would cost a second system call.

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};

use super::thread;

/// The kernel's table grows to the highest number in use, and each fork copies it.
const HIGHEST_FLOOR: u64 = 1536;
/// How many numbers are left to the host, when no high ones can be had.
const RESERVE: u64 = 64;

/// A bit for each number that we believe to be ours. The host may have closed it since.
static CLAIMED: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];

fn claim_bit(number: c_int) -> Option<(&'static AtomicU64, u64)> {
    Some((CLAIMED.get(number as usize / 64)?, 1 << (number % 64)))
}

/// False if the number is claimed already, and so would be mistaken for an older descriptor's.
fn claim(number: c_int) -> bool {
    claim_bit(number).is_none_or(|(word, bit)| word.fetch_or(bit, Relaxed) & bit == 0)
}

/// Ends the claim on a number from [`move_up`]. Do this before closing it.
pub fn release(number: c_int) {
    claim_bit(number).into_iter().for_each(|(word, bit)| _ = word.fetch_and(!bit, Relaxed));
}

/// The same open file under a high number: in the top quarter of the limit, or else above the limit.
pub fn move_up(low: OwnedFd) -> io::Result<OwnedFd> {
    let floor = (getrlimit(Nofile).current.unwrap_or(u64::MAX) / 4 * 3).min(HIGHEST_FLOOR);
    copy_from(&low, floor).or_else(|_| copy_above_limit(&low)).or_else(|_| {
        let is_plentiful = low.as_raw_fd() as u64 + RESERVE < floor && claim(low.as_raw_fd());
        if is_plentiful { Ok(low) } else { Err(io::Error::from_raw_os_error(libc::EMFILE)) }
    })
}

fn copy_from(original: &OwnedFd, floor: u64) -> io::Result<OwnedFd> {
    let mut least = c_int::try_from(floor).unwrap_or(c_int::MAX);
    loop {
        let copy = rustix::io::fcntl_dupfd_cloexec(original, least)?;
        if claim(copy.as_raw_fd()) {
            return Ok(copy);
        }
        least = copy.as_raw_fd() + 1;
    }
}

/// The soft limit is raised only for the moment, since the host may rely on it for `select`.
fn copy_above_limit(original: &OwnedFd) -> io::Result<OwnedFd> {
    static IS_RAISED: AtomicBool = AtomicBool::new(false);
    (0..).take_while(|_| IS_RAISED.swap(true, Acquire)).for_each(thread::pause);
    let usual = getrlimit(Nofile);
    // If the limit cannot be raised, the copy fails.
    let _ = setrlimit(Nofile, Rlimit { current: usual.maximum, ..usual });
    let copy = copy_from(original, usual.current.unwrap_or(u64::MAX));
    let _ = setrlimit(Nofile, usual);
    IS_RAISED.store(false, Release);
    copy
}
