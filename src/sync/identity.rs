//! Telling one thread from all others, also from those that come after it.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use super::fork_guard;
use super::per_thread::{EndsWithThread, PerThread};
use crate::sys::thread;

/// One thread of one process. Unlike a `pthread_t` or a thread id, it is never reused.
#[derive(Debug)]
pub struct Identity {
    /// Its [`thread::handle`], or 0 once the thread has ended.
    handle: AtomicUsize,
    generation: u32,
    /// The kernel's thread id.
    pub id: c_int,
    /// How many running sets hold hardware counters on this thread.
    pub hardware_sets: AtomicU32,
}

impl EndsWithThread for Identity {
    fn thread_ended(&self) {
        self.handle.store(0, Ordering::Relaxed);
    }
}

impl Identity {
    /// The calling thread's.
    pub fn current() -> Arc<Self> {
        static CURRENT: PerThread<Identity> = PerThread::new();
        CURRENT.get().filter(|known| known.is_current()).unwrap_or_else(|| {
            // Entering a section is what makes forks visible.
            let _no_fork = fork_guard::enter();
            let new = Arc::new(Self {
                handle: AtomicUsize::new(0),
                generation: fork_guard::generation(),
                id: thread::id(),
                hardware_sets: AtomicU32::new(0),
            });
            // If the thread's end cannot be seen, the identity never passes for current, and each
            // start opens its counters again: slow, but right.
            if CURRENT.set(Arc::clone(&new)) {
                new.handle.store(thread::handle(), Ordering::Relaxed);
            }
            new
        })
    }

    /// Whether this is the calling thread. Safe in a signal handler.
    pub fn is_current(&self) -> bool {
        self.has_this_handle() && self.generation == fork_guard::generation()
    }

    /// As [`Self::is_current`], but also true in a child that this thread forked.
    pub fn has_this_handle(&self) -> bool {
        self.handle.load(Ordering::Relaxed) == thread::handle()
    }

    #[cfg(feature = "capi")]
    pub fn has_ended(&self) -> bool {
        self.handle.load(Ordering::Relaxed) == 0
    }
}
