//! This process's tallies of calls, and the fault that is to strike one of them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicUsize};

use crate::kernel::Errno;

#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Open,
    Read,
    Ioctl,
    Mmap,
    Close,
    Rdpmc,
}

/// The calls in their order, then the tally of faults.
const NAMES: [&str; 7] = ["open", "read", "ioctl", "mmap", "close", "rdpmc", "faults"];
const FAULTS: usize = 6;
const ANY_CALL: usize = usize::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    Errno(Errno),
    ShortRead,
    Evict,
    TaskGone,
    Preempt,
}

/// What `PMU_MODEL_FAIL` can name, with the numbers of the header.
const FAULT_NAMES: &[(&str, i32)] = &[
    ("short", -1),
    ("evict", -2),
    ("gone", -3),
    ("preempt", -4),
    ("EPERM", libc::EPERM),
    ("ENOENT", libc::ENOENT),
    ("ESRCH", libc::ESRCH),
    ("EINTR", libc::EINTR),
    ("EIO", libc::EIO),
    ("EBADF", libc::EBADF),
    ("ECHILD", libc::ECHILD),
    ("EAGAIN", libc::EAGAIN),
    ("ENOMEM", libc::ENOMEM),
    ("EACCES", libc::EACCES),
    ("EBUSY", libc::EBUSY),
    ("ENODEV", libc::ENODEV),
    ("EINVAL", libc::EINVAL),
    ("ENFILE", libc::ENFILE),
    ("EMFILE", libc::EMFILE),
    ("ENOSPC", libc::ENOSPC),
    ("ENOSYS", libc::ENOSYS),
    ("EOPNOTSUPP", libc::EOPNOTSUPP),
];

// All are changed under the kernel's lock.
static TALLIES: [AtomicI64; 7] = [const { AtomicI64::new(0) }; 7];
static TARGET: AtomicUsize = AtomicUsize::new(0);
static COUNTDOWN: AtomicI64 = AtomicI64::new(0);
static FAULT: AtomicI32 = AtomicI32::new(0);

pub fn tally(name: &str) -> Option<i64> {
    Some(TALLIES[NAMES.iter().position(|&own| own == name)?].load(Relaxed))
}

pub fn arm(call: &str, nth: i64, fault: i32) -> Option<()> {
    let target = NAMES[..FAULTS].iter().position(|&own| own == call && own != "close");
    TARGET.store(if call == "any" { ANY_CALL } else { target? }, Relaxed);
    FAULT.store(fault, Relaxed);
    COUNTDOWN.store(nth, Relaxed);
    Some(())
}

/// Arms a fault such as `read:3:EINTR`.
pub fn arm_from_text(text: &str) -> Option<()> {
    let (call, rest) = text.split_once(':')?;
    let (nth, fault) = rest.split_once(':')?;
    let named = FAULT_NAMES.iter().find(|(name, _)| *name == fault).map(|&(_, number)| number);
    arm(call, nth.parse().ok()?, named.or(fault.parse().ok())?)
}

/// Counts a call, and says what goes wrong with it.
pub fn strike(call: Call) -> Option<Fault> {
    TALLIES[call as usize].fetch_add(1, Relaxed);
    let aimed = match TARGET.load(Relaxed) {
        ANY_CALL => !matches!(call, Call::Close | Call::Rdpmc),
        target => target == call as usize,
    };
    let countdown = COUNTDOWN.load(Relaxed);
    if aimed && countdown != -1 {
        COUNTDOWN.store(countdown - countdown.signum(), Relaxed);
    }
    if !aimed || countdown.abs() != 1 {
        return None;
    }
    TALLIES[FAULTS].fetch_add(1, Relaxed);
    Some(match FAULT.load(Relaxed) {
        -1 => Fault::ShortRead,
        -2 => Fault::Evict,
        -3 => Fault::TaskGone,
        -4 => Fault::Preempt,
        errno => Fault::Errno(errno),
    })
}
