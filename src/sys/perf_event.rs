//! The system calls of perf_event.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

use std::ffi::{c_int, c_long};
use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use perf_event_open_sys::bindings::{self, perf_event_attr};

use super::descriptors;

/// The most counters in one group, so that a reading fits a buffer on the stack.
pub const GROUP_LIMIT: usize = 112;

/// How long a group has been switched on, and how much of that it was on the counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    pub enabled: u64,
    pub running: u64,
}

/// Why a group gave no reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unread {
    /// The group is pinned, and lost its counters.
    Evicted,
    /// The read is worth repeating. It was interrupted, or the group is inherited and a child's copy is
    /// being built or torn down.
    Busy,
    /// The call failed, or gave something other than this group's counts.
    Failed,
}

/// An open kernel event. It is closed on `exec`.
#[derive(Debug)]
pub struct Descriptor {
    file: ManuallyDrop<OwnedFd>,
    /// The kernel's id for the event, by which we know that the number is still ours.
    id: u64,
}

impl Descriptor {
    /// `target` is a task, -1 for all, or with `PERF_FLAG_PID_CGROUP` in `flags` a descriptor.
    pub fn open(
        attr: &mut perf_event_attr,
        target: c_int,
        cpu: c_int,
        leader: Option<&Self>,
        flags: u32,
    ) -> io::Result<Self> {
        let leader = leader.map_or(-1, Self::number);
        let flags = (flags | bindings::PERF_FLAG_FD_CLOEXEC).into();
        // SAFETY: `attr` is a whole structure, and states a size no larger than its own.
        let opened = retry(|| unsafe {
            perf_event_open_sys::perf_event_open(attr, target, cpu, leader, flags)
        })?;
        // SAFETY: the kernel has just given us this descriptor, and nobody else has it.
        let file = unsafe { OwnedFd::from_raw_fd(opened) };
        let id = event_id(opened)?;
        Ok(Self { file: ManuallyDrop::new(descriptors::move_up(file)?), id })
    }

    pub fn number(&self) -> c_int {
        self.file.as_raw_fd()
    }

    /// Switches this event on, and then each of its siblings if `whole_group`.
    #[inline]
    pub fn enable(&self, whole_group: bool) -> io::Result<()> {
        let all = if whole_group { bindings::PERF_IOC_FLAG_GROUP } else { 0 };
        let request = bindings::ENABLE.into();
        // SAFETY: the request takes an integer.
        retry(|| unsafe { libc::ioctl(self.number(), request, all) }).map(drop)
    }

    /// Switches off the group that this leads.
    #[inline]
    pub fn disable(&self) -> io::Result<()> {
        // SAFETY: the request takes an integer.
        retry(|| unsafe { libc::ioctl(self.number(), bindings::DISABLE.into(), 0) }).map(drop)
    }

    /// Reads the group of `size` events that this leads, and writes as many counts as there is room for,
    /// each less its baseline.
    #[inline(always)]
    pub fn read_group(
        &self,
        size: usize,
        baselines: impl Iterator<Item = u64>,
        counts: &mut [u64],
    ) -> Result<Times, Unread> {
        // Its size, two times, the counts, and that of the metrics register's timer.
        let mut buffer = [MaybeUninit::uninit(); 3 + GROUP_LIMIT + 1];
        match *self.read(&mut buffer, 3 + size)? {
            [events, enabled, running, ref all @ ..] if events == size as u64 => {
                let counts = counts.iter_mut().zip(all).zip(baselines);
                counts.for_each(|((to, from), baseline)| *to = from.saturating_sub(baseline));
                Ok(Times { enabled, running })
            }
            _ => Err(Unread::Failed),
        }
    }

    /// Reads an event that was opened with `PERF_FORMAT_ID` in place of `PERF_FORMAT_GROUP`.
    #[inline]
    pub fn read_alone(&self, counts: &mut [u64]) -> Result<Times, Unread> {
        match *self.read(&mut [MaybeUninit::uninit(); 4], 4)? {
            [count, enabled, running, id] if id == self.id => {
                counts.first_mut().into_iter().for_each(|to| *to = count);
                Ok(Times { enabled, running })
            }
            _ => Err(Unread::Failed),
        }
    }

    /// Reads exactly `length` words into `buffer`.
    #[inline(always)]
    fn read<'a>(
        &self,
        buffer: &'a mut [MaybeUninit<u64>],
        length: usize,
    ) -> Result<&'a [u64], Unread> {
        let (number, room) = (c_long::from(self.number()), size_of_val(buffer));
        // SAFETY: the pointer and the length describe `buffer`. It is through `syscall`, since
        // `read` would act on a pending `pthread_cancel` and unwind through us.
        let got = unsafe { libc::syscall(libc::SYS_read, number, buffer.as_mut_ptr(), room) };
        if got != 8 * length as c_long {
            return Err(why_unread(got));
        }
        // SAFETY: the kernel wrote so many words, which it can do only within the buffer.
        Ok(unsafe { std::slice::from_raw_parts(buffer.as_ptr().cast(), length) })
    }

    /// The kernel's id for the event, which its records carry.
    #[cfg(feature = "cli")]
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Sends its records to the ring buffer of `other`, which is on the same CPU.
    #[cfg(feature = "cli")]
    pub fn share_ring_of(&self, other: &Self) -> io::Result<()> {
        let request = bindings::SET_OUTPUT.into();
        // SAFETY: the request takes an integer.
        retry(|| unsafe { libc::ioctl(self.number(), request, other.number()) }).map(drop)
    }

    /// Sets the sampling period, which also discards what was left of the current one.
    pub fn set_period(&self, period: u64) -> io::Result<()> {
        // SAFETY: the request reads one u64 through the pointer.
        retry(|| unsafe { libc::ioctl(self.number(), bindings::PERIOD.into(), &raw const period) })
            .map(drop)
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        descriptors::release(self.number());
        // The host may have closed it, and have a file of its own under this number.
        let is_ours = match event_id(self.number()) {
            Ok(id) => id == self.id,
            Err(error) => matches!(error.raw_os_error(), Some(libc::ENOMEM | libc::EACCES)),
        };
        if is_ours {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}

/// Explains a read that has just returned `got`, which is not the number of bytes that were expected.
#[cold]
#[inline(never)]
fn why_unread(got: c_long) -> Unread {
    match (got, io::Error::last_os_error().raw_os_error()) {
        (0, _) => Unread::Evicted,
        (-1, Some(libc::EINTR | libc::ECHILD)) => Unread::Busy,
        _ => Unread::Failed,
    }
}

fn event_id(number: c_int) -> io::Result<u64> {
    let mut id = 0u64;
    // SAFETY: the request writes one u64 through the pointer.
    retry(|| unsafe { libc::ioctl(number, bindings::ID.into(), &raw mut id) }).map(|_| id)
}

fn retry(mut call: impl FnMut() -> c_int) -> io::Result<c_int> {
    loop {
        let result = call();
        if result >= 0 {
            return Ok(result);
        }
        let error = io::Error::last_os_error();
        if error.raw_os_error() != Some(libc::EINTR) {
            return Err(error);
        }
    }
}
