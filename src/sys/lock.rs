//! The two locks that programs take and release in separate calls.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A mutex that a forked child finds open, unless the thread that forked held it.
pub struct UserLock {
    mutex: UnsafeCell<libc::pthread_mutex_t>,
    holder: AtomicU64,
}

// SAFETY: a pthread mutex is made to be shared.
unsafe impl Sync for UserLock {}

const NOBODY: u64 = 0;

static LOCKS: [UserLock; 2] = [const {
    UserLock {
        mutex: UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER),
        holder: AtomicU64::new(NOBODY),
    }
}; 2];

impl UserLock {
    /// The lock with this number, if there is one.
    pub fn numbered(number: usize) -> Option<&'static Self> {
        LOCKS.get(number)
    }

    /// Waits for the lock and takes it. Returns false at once if this thread holds it already.
    pub fn acquire(&self) -> bool {
        extern "C" fn watch_forks() {
            // SAFETY: the handler is a function of this library, which is never unloaded.
            unsafe { libc::pthread_atfork(None, None, Some(open_in_child)) };
        }
        static mut ONCE: libc::pthread_once_t = libc::PTHREAD_ONCE_INIT;
        let me = this_thread();
        if self.holder.load(Relaxed) == me {
            return false;
        }
        // SAFETY: only pthread_once touches `ONCE`, and the mutex is an initialised static.
        unsafe {
            libc::pthread_once(&raw mut ONCE, watch_forks);
            libc::pthread_mutex_lock(self.mutex.get());
        }
        self.holder.store(me, Relaxed);
        true
    }

    /// Releases the lock if this thread holds it. Returns false if another thread does.
    pub fn release(&self) -> bool {
        let holder = self.holder.load(Relaxed);
        if holder != this_thread() {
            return holder == NOBODY;
        }
        self.holder.store(NOBODY, Relaxed);
        // SAFETY: this thread holds the mutex.
        unsafe { libc::pthread_mutex_unlock(self.mutex.get()) };
        true
    }
}

fn this_thread() -> u64 {
    // SAFETY: pthread_self takes no pointers.
    unsafe { libc::pthread_self() }
}

extern "C" fn open_in_child() {
    for lock in LOCKS.iter().filter(|lock| lock.holder.load(Relaxed) != this_thread()) {
        lock.holder.store(NOBODY, Relaxed);
        // SAFETY: the child has no other thread that could be using the mutex.
        unsafe { lock.mutex.get().write(libc::PTHREAD_MUTEX_INITIALIZER) };
    }
}
