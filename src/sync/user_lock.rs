//! The two locks that programs take and release in separate calls.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::sys::thread;

/// A lock that a forked child finds open, unless the thread that forked held it.
#[repr(align(64))]
pub struct UserLock {
    holder: AtomicUsize,
}

const NOBODY: usize = 0;
/// How often to look again before giving up the CPU. Most locks are held only for moments.
const SPINS: u32 = 200;

pub static LOCKS: [UserLock; 2] = [const { UserLock { holder: AtomicUsize::new(NOBODY) } }; 2];
static WATCHING_FORKS: AtomicBool = AtomicBool::new(false);

impl UserLock {
    /// Waits for the lock and takes it. Returns false at once if this thread holds it already.
    pub fn acquire(&self) -> bool {
        if !WATCHING_FORKS.load(Acquire) {
            // SAFETY: the handler is a function of this library, which is never unloaded. Racing
            // threads may register it twice, which does no harm.
            unsafe { libc::pthread_atfork(None, None, Some(open_in_child)) };
            WATCHING_FORKS.store(true, Release);
        }
        while self.holder.compare_exchange(NOBODY, thread::handle(), Acquire, Relaxed).is_err() {
            if self.holder.load(Relaxed) == thread::handle() {
                return false;
            }
            self.wait_until_open();
        }
        true
    }

    #[cold]
    fn wait_until_open(&self) {
        for attempt in (0..u32::MAX).take_while(|_| self.holder.load(Relaxed) != NOBODY) {
            attempt.checked_sub(SPINS).map_or_else(std::hint::spin_loop, thread::pause);
        }
    }

    /// Releases the lock if this thread holds it. Returns false if another thread does.
    pub fn release(&self) -> bool {
        let holder = self.holder.load(Relaxed);
        if holder != thread::handle() {
            return holder == NOBODY;
        }
        self.holder.store(NOBODY, Release);
        true
    }
}

extern "C" fn open_in_child() {
    for lock in LOCKS.iter().filter(|lock| lock.holder.load(Relaxed) != thread::handle()) {
        lock.holder.store(NOBODY, Relaxed);
    }
}
