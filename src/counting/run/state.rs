//! Whether a set is counting, in one word that signal handlers and other threads read rightly.
//!
//! | From | Call | Through | To |
//! |---|---|---|---|
//! | `Stopped` | start | `Starting` | `Running`, or `Failed` |
//! | `Running` | stop | `Stopping` | `Stopped`, `Stale` or `Failed` |
//! | `Failed` | reset | | `Stale` |
//! | `Stale`, `Failed` | start | | new counters, which begin `Stopped` |
//!
//! A set that inherits keeps its counters in that last row, since new ones would miss its children.
//! In a forked child every set of the parent's is stopped, has no counts, and gets new counters.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Reads give the counts at the last stop.
    Stopped,
    /// As `Stopped`, but the groups cannot be trusted with another run.
    Stale,
    /// A start or a stop failed, so there are no counts.
    Failed,
    /// The baselines are being taken, and reads must wait.
    Starting,
    Running,
    /// Reads still go to the kernel.
    Stopping,
}

#[derive(Debug)]
pub struct AtomicState(AtomicU8);

impl AtomicState {
    pub fn new(state: State) -> Self {
        Self(AtomicU8::new(state as u8))
    }

    pub fn get(&self) -> State {
        use State::*;
        let all = [Stopped, Stale, Failed, Starting, Running, Stopping];
        let now = self.0.load(Acquire);
        all.into_iter().find(|&state| state as u8 == now).unwrap_or(Failed)
    }

    pub fn is(&self, state: State) -> bool {
        self.0.load(Acquire) == state as u8
    }

    pub fn set(&self, state: State) {
        self.0.store(state as u8, Release);
    }

    /// Goes to `to`, unless another call has left `from` first.
    pub fn step(&self, from: State, to: State) -> bool {
        self.0.compare_exchange(from as u8, to as u8, Acquire, Relaxed).is_ok()
    }
}
