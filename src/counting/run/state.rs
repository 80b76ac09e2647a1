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
//! In a forked child every set of the parent's is `Inherited`, and a start gives it new counters.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::sync::fork_guard::generation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    /// Reads give the counts at the last stop.
    Stopped,
    /// As `Stopped`, but the groups cannot be trusted with another run.
    Stale,
    /// A start or a stop failed, so there are no counts.
    Failed,
    /// The baselines are being taken, and reads must wait.
    Starting,
    /// Reads still go to the kernel.
    Stopping,
    /// This is a forked child, in which the set is stopped and has no counts.
    Inherited,
}

impl State {
    /// The state in the upper half, and in the lower the generation of the process that it holds in.
    #[inline]
    fn word(self, generation: u32) -> u64 {
        (self as u64) << 32 | u64::from(generation)
    }
}

#[derive(Debug)]
pub struct AtomicState(AtomicU64);

impl AtomicState {
    pub fn new(state: State) -> Self {
        Self(AtomicU64::new(state.word(generation())))
    }

    #[inline]
    pub fn get(&self) -> State {
        use State::*;
        let word = self.0.load(Acquire);
        match [Running, Stopped, Stale, Failed, Starting, Stopping].get((word >> 32) as usize) {
            Some(&state) if word as u32 == generation() => state,
            _ => Inherited,
        }
    }

    #[inline]
    pub fn is(&self, state: State) -> bool {
        self.0.load(Acquire) == state.word(generation())
    }

    /// One that is `Inherited` stays so.
    pub fn set(&self, state: State) {
        self.0.store(state.word(self.0.load(Relaxed) as u32), Release);
    }

    /// Goes to `to`, unless another call has left `from` first.
    #[inline]
    pub fn step(&self, from: State, to: State) -> bool {
        let here = generation();
        self.0.compare_exchange(from.word(here), to.word(here), Acquire, Relaxed).is_ok()
    }
}
