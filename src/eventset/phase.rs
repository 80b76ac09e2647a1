//! Whether a set is counting, in one word that signal handlers and forked children read rightly.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::faults;
use crate::error::StaticResult;
use crate::sync::fork_guard;

pub const STOPPED: u32 = u32::MAX;
/// Stopped with no counts, by a start or a stop that failed.
pub const SPOILED: u32 = u32::MAX - 1;
const STARTING: u32 = u32::MAX - 2;
const STOPPING: u32 = u32::MAX - 3;

/// One of the constants above, or while running the fork generation of the process that started it.
#[derive(Debug)]
pub struct Phase(AtomicU32, Option<Echo>);

/// A copy of a set's phase, for those who may not touch the set. It is inverted, so that 0 is stopped.
#[derive(Clone, Copy, Debug)]
pub struct Echo(pub &'static AtomicU32);

impl Echo {
    #[cfg(feature = "capi")]
    #[inline(always)]
    pub fn is_running(self) -> bool {
        !self.0.load(Acquire) == fork_guard::generation()
    }
}

impl Phase {
    pub fn new(echo: Option<Echo>) -> Self {
        Self(AtomicU32::new(STOPPED), echo)
    }

    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.word() == fork_guard::generation()
    }

    #[inline(always)]
    pub fn word(&self) -> u32 {
        self.0.load(Acquire)
    }

    /// Whether a read goes to the kernel, rather than to the words frozen at the stop.
    #[inline(always)]
    pub fn is_live(&self) -> StaticResult<bool> {
        match self.0.load(Acquire) {
            STOPPED => Ok(false),
            // The frozen words and the baselines are being replaced, one after the other.
            STARTING => Err(&faults::BUSY),
            SPOILED => Err(&faults::NO_COUNTS),
            _ => Ok(true),
        }
    }

    #[inline(always)]
    pub fn begin_start(&self) -> StaticResult {
        let if_stopped = |phase| matches!(phase, STOPPED | SPOILED).then_some(STARTING);
        self.0.fetch_update(Acquire, Relaxed, if_stopped).map(drop).map_err(|_| &faults::RUNNING)
    }

    #[inline(always)]
    pub fn run(&self) {
        self.settle(fork_guard::generation());
    }

    #[inline(always)]
    pub fn begin_stop(&self) -> StaticResult {
        let begun = self.0.compare_exchange(fork_guard::generation(), STOPPING, Acquire, Relaxed);
        begun.map(drop).map_err(|_| &faults::NOT_RUNNING)
    }

    #[inline(always)]
    pub fn settle(&self, phase: u32) {
        // First, since the next start or stop can begin as soon as the phase itself is stored.
        self.1.iter().for_each(|echo| echo.0.store(!phase, Release));
        self.0.store(phase, Release);
    }

    /// Lets a spoiled set be read again.
    pub fn forgive(&self) {
        let _ = self.0.compare_exchange(SPOILED, STOPPED, Relaxed, Relaxed);
    }
}
