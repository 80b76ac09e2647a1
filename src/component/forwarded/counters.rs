//! Counting through a set of the other PAPI. Its values pass through unchanged.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use super::{Forwarded, papi};
use crate::component::catalogue::{self, Catalogue};
use crate::counting::{Device, DeviceCounters, Options};
use crate::{Error, ErrorKind, Result, StaticResult};

/// The other PAPI's set. Counters that were made by adding events share it with those that they
/// replace, because a GPU component takes each event's context from the moment of its add.
struct Shared {
    set: papi::Set,
    codes: Vec<u64>,
    /// How many counters have been made from it.
    latest: usize,
}

struct Counters {
    component: &'static Forwarded,
    shared: Arc<Mutex<Shared>>,
    serial: usize,
    /// How many events the set had before these counters were made.
    inherited: usize,
    is_running: AtomicBool,
}

/// The device must lend itself to its counters for good, which `Device::open` alone does not allow.
#[derive(Debug)]
pub struct Source(pub &'static Forwarded);

impl Device for Source {
    fn open(&self, codes: &[u64], options: &Options) -> Result<Box<dyn DeviceCounters>> {
        self.0.started()?;
        let shared = Shared { set: self.0.papi.new_set()?, codes: Vec::new(), latest: 0 };
        Counters::adding(self.0, Arc::new(Mutex::new(shared)), codes, options)
    }

    /// PAPI's components do not say reliably which of their values are gauges.
    fn zeroes_itself(&self) -> bool {
        true
    }
}

/// Waiting could hang a signal handler, and PAPI does not let two threads use a set at once either.
fn hold(shared: &Mutex<Shared>) -> StaticResult<MutexGuard<'_, Shared>> {
    static BUSY: Error = Error::fixed(
        ErrorKind::Running,
        "another call is using this set's component; use a set from one thread at a time",
    );
    shared.try_lock().or_else(|error| match error {
        TryLockError::Poisoned(poisoned) => Ok(poisoned.into_inner()),
        TryLockError::WouldBlock => Err(&BUSY),
    })
}

impl Counters {
    fn adding(
        component: &'static Forwarded,
        shared: Arc<Mutex<Shared>>,
        codes: &[u64],
        options: &Options,
    ) -> Result<Box<dyn DeviceCounters>> {
        component.handle().check_target(options)?;
        let (serial, inherited) = hold(&shared).map(|mut shared| {
            shared.latest += 1;
            (shared.latest, shared.codes.len())
        })?;
        let counters = Self { component, shared, serial, inherited, is_running: false.into() };
        for &code in &codes[inherited..] {
            let mut shared = hold(&counters.shared)?;
            shared.set.add(catalogue::name_of(code)?)?;
            shared.codes.push(code);
        }
        Ok(Box::new(counters))
    }
}

impl DeviceCounters for Counters {
    fn extended(
        &self,
        codes: &[u64],
        options: &Options,
    ) -> Option<Result<Box<dyn DeviceCounters>>> {
        let only_adds = hold(&self.shared).is_ok_and(|shared| codes.starts_with(&shared.codes));
        only_adds.then(|| Self::adding(self.component, self.shared.clone(), codes, options))
    }

    fn start(&self) -> StaticResult {
        hold(&self.shared)?.set.start().inspect(|()| self.is_running.store(true, Relaxed))
    }

    fn stop(&self) -> StaticResult {
        if !self.is_running.load(Relaxed) {
            return Ok(());
        }
        hold(&self.shared)?.set.stop().inspect(|()| self.is_running.store(false, Relaxed))
    }

    fn read(&self, values: &mut [u64]) -> StaticResult {
        hold(&self.shared)?.set.read(values)
    }

    fn reset(&self) -> StaticResult {
        hold(&self.shared)?.set.reset()
    }

    fn write(&self, values: &[u64]) -> StaticResult {
        let counters = self.component.status().map_or(0, |status| status.counters);
        hold(&self.shared)?.set.write(values, counters)
    }
}

impl Drop for Counters {
    /// Counters that never came to replace the earlier ones take their events out again.
    fn drop(&mut self) {
        let _ = self.stop();
        let Ok(mut shared) = hold(&self.shared) else { return };
        if shared.latest == self.serial && Arc::strong_count(&self.shared) > 1 {
            for code in shared.codes.split_off(self.inherited).into_iter().rev() {
                // If that fails, reads find too many events in the set and fail too.
                let _ = catalogue::name_of(code).map(|name| shared.set.remove(name));
            }
        }
    }
}

impl fmt::Debug for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Counters").field("component", &self.component).finish_non_exhaustive()
    }
}
