//! The system calls of perf_event.

use std::ffi::{c_int, c_long};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use perf_event_open_sys::bindings::{self, perf_event_attr};

/// The most counters in one group, so that a reading fits a buffer on the stack.
pub const GROUP_LIMIT: usize = 112;

/// Room for one group's reading: its size, two times, and the counts.
pub struct Buffer {
    words: [MaybeUninit<u64>; 3 + GROUP_LIMIT],
    /// How many of them [`Self::fill`] wrote.
    filled: usize,
}

impl Buffer {
    #[inline(always)]
    pub fn new() -> Self {
        Self { words: [const { MaybeUninit::uninit() }; 3 + GROUP_LIMIT], filled: 0 }
    }

    /// The first `length` words, filled in order by `word`; `None` as soon as that gives up.
    #[inline(always)]
    pub fn fill(
        &mut self,
        length: usize,
        mut word: impl FnMut(usize) -> Option<u64>,
    ) -> Option<&mut [u64]> {
        for (index, slot) in self.words.get_mut(..length)?.iter_mut().enumerate() {
            slot.write(word(index)?);
        }
        self.filled = length;
        Some(self.filled())
    }

    /// What the last successful [`Self::fill`] returned.
    #[inline(always)]
    pub fn filled(&mut self) -> &mut [u64] {
        // SAFETY: `fill` wrote this many, and nothing makes a word uninitialised again.
        unsafe { self.words.get_unchecked_mut(..self.filled).assume_init_mut() }
    }
}

/// Why a group gave no reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unread {
    /// The group is pinned, and lost its counters.
    Evicted,
    /// The call failed, or gave the wrong number of bytes.
    Failed,
}

/// The kernel would not start or stop a group.
#[derive(Clone, Copy, Debug)]
pub struct Unswitched;

/// An open kernel event. It is closed on `exec`.
#[derive(Debug)]
pub struct Descriptor(OwnedFd);

impl Descriptor {
    pub fn open(
        attr: &mut perf_event_attr,
        pid: c_int,
        cpu: c_int,
        leader: Option<&Self>,
    ) -> io::Result<Self> {
        let leader = leader.map_or(-1, Self::number);
        let flags = bindings::PERF_FLAG_FD_CLOEXEC.into();
        // SAFETY: `attr` is a whole structure, and states a size no larger than its own.
        let opened = retry(|| unsafe {
            perf_event_open_sys::perf_event_open(attr, pid, cpu, leader, flags)
        })?;
        // SAFETY: the kernel has just given us this descriptor, and nobody else has it.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(opened) }))
    }

    #[inline(always)]
    pub fn number(&self) -> c_int {
        self.0.as_raw_fd()
    }

    #[inline(always)]
    pub fn as_leader(&self) -> Leader {
        Leader(self.number())
    }

    /// Sets the sampling period, which also discards what was left of the current one.
    pub fn set_period(&self, period: u64) -> io::Result<()> {
        // SAFETY: the request reads one u64 through the pointer.
        retry(|| unsafe { libc::ioctl(self.number(), bindings::PERIOD.into(), &raw const period) })
            .map(drop)
    }
}

/// The number of an open [`Descriptor`] that leads a group, to keep where it is quick to reach.
#[derive(Clone, Copy, Debug)]
pub struct Leader(c_int);

/// A [`Leader`] or none, in one word.
#[derive(Debug)]
pub struct Shortcut(AtomicI32);

impl Default for Shortcut {
    fn default() -> Self {
        Self(AtomicI32::new(-1))
    }
}

impl Shortcut {
    #[inline(always)]
    pub fn get(&self) -> Option<Leader> {
        Some(Leader(self.0.load(Relaxed))).filter(|leader| leader.0 >= 0)
    }

    #[inline(always)]
    pub fn set(&self, leader: Option<Leader>) {
        self.0.store(leader.map_or(-1, |leader| leader.0), Relaxed);
    }
}

impl Leader {
    /// Starts or stops the group.
    #[inline(always)]
    pub fn switch(self, on: bool) -> Result<(), Unswitched> {
        if self.switch_once(on) { Ok(()) } else { self.switch_again(on) }
    }

    /// As [`Self::switch`], but gives up if interrupted.
    #[inline(always)]
    pub fn switch_once(self, on: bool) -> bool {
        let request = if on { bindings::ENABLE } else { bindings::DISABLE };
        // SAFETY: both requests take an integer.
        unsafe { libc::ioctl(self.0, request.into(), 0) == 0 }
    }

    #[cold]
    fn switch_again(self, on: bool) -> Result<(), Unswitched> {
        while io::Error::last_os_error().kind() == io::ErrorKind::Interrupted {
            if self.switch_once(on) {
                return Ok(());
            }
        }
        Err(Unswitched)
    }

    /// Reads the group of `size` counters: time enabled, time running, counts.
    #[inline(always)]
    pub fn read(self, size: usize, buffer: &mut Buffer) -> Result<&mut [u64], Unread> {
        if size > GROUP_LIMIT {
            return Err(Unread::Failed);
        }
        let words = &mut buffer.words[..3 + size];
        let got = self.read_once(words);
        if got != size_of_val(words) as c_long {
            self.read_again(words, got)?;
        }
        // SAFETY: the kernel wrote all of `words`.
        unsafe { words.assume_init_mut() }.get_mut(1..).ok_or(Unread::Failed)
    }

    /// Through `syscall`, since `read` would act on a pending `pthread_cancel` and unwind through us.
    #[inline(always)]
    fn read_once(self, words: &mut [MaybeUninit<u64>]) -> c_long {
        let (number, bytes) = (c_long::from(self.0), size_of_val(words));
        // SAFETY: the pointer and the length describe `words`.
        unsafe { libc::syscall(libc::SYS_read, number, words.as_mut_ptr(), bytes) }
    }

    /// An inherited group answers ECHILD for a moment while a child's copy is built or torn down.
    #[cold]
    fn read_again(self, words: &mut [MaybeUninit<u64>], mut got: c_long) -> Result<(), Unread> {
        for attempt in 0..2000 {
            let errno = io::Error::last_os_error().raw_os_error();
            match got {
                0 => return Err(Unread::Evicted),
                _ if got == size_of_val(words) as c_long => return Ok(()),
                -1 if matches!(errno, Some(libc::EINTR | libc::ECHILD)) => {
                    super::thread::pause(attempt)
                }
                _ => break,
            }
            got = self.read_once(words);
        }
        Err(Unread::Failed)
    }
}

#[inline(always)]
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
