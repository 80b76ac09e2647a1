//! Counting through a set of the other PAPI. Its values pass through unchanged.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use super::Forwarded;
use super::papi::Set;
use crate::component::Component;
use crate::counting::{Device, DeviceCounters, Options};
use crate::{Error, ErrorKind, Result, StaticResult};

#[derive(Debug)]
struct Counters {
    component: Component,
    /// Counters that were made by adding events share the set with those that they replace, because a
    /// GPU component takes each event's context from the moment of its add.
    set: Arc<Mutex<Set>>,
    /// The set's `users` once these counters were made from it.
    serial: usize,
    /// How many events the set had before that.
    inherited: usize,
    is_running: AtomicBool,
}

impl Device for Forwarded {
    fn open(&self, codes: &[u64], options: &Options) -> Result<Box<dyn DeviceCounters>> {
        self.started()?;
        Counters::adding(self.handle, Arc::new(Mutex::new(self.papi.new_set()?)), codes, options)
    }

    /// PAPI's components do not say reliably which of their values are gauges.
    fn zeroes_itself(&self) -> bool {
        true
    }
}

/// Waiting could hang a signal handler, and PAPI does not let two threads use a set at once either.
fn hold(set: &Mutex<Set>) -> StaticResult<MutexGuard<'_, Set>> {
    static BUSY: Error = Error::fixed(
        ErrorKind::Running,
        "another call is using this set's component; use a set from one thread at a time",
    );
    set.try_lock().or_else(|error| match error {
        TryLockError::Poisoned(poisoned) => Ok(poisoned.into_inner()),
        TryLockError::WouldBlock => Err(&BUSY),
    })
}

impl Counters {
    fn adding(
        component: Component,
        set: Arc<Mutex<Set>>,
        codes: &[u64],
        options: &Options,
    ) -> Result<Box<dyn DeviceCounters>> {
        component.check_target(options)?;
        let (serial, inherited) = hold(&set).map(|mut set| {
            set.users += 1;
            (set.users, set.codes.len())
        })?;
        let counters = Self { component, set, serial, inherited, is_running: false.into() };
        for &code in &codes[inherited..] {
            hold(&counters.set)?.add(code)?;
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
        let only_adds = hold(&self.set).is_ok_and(|set| codes.starts_with(&set.codes));
        only_adds.then(|| Self::adding(self.component, self.set.clone(), codes, options))
    }

    fn start(&self) -> StaticResult {
        hold(&self.set)?.start().inspect(|()| self.is_running.store(true, Relaxed))
    }

    fn stop(&self) -> StaticResult {
        if !self.is_running.load(Relaxed) {
            return Ok(());
        }
        hold(&self.set)?.stop().inspect(|()| self.is_running.store(false, Relaxed))
    }

    fn read(&self, values: &mut [u64]) -> StaticResult {
        hold(&self.set)?.read(values)
    }

    fn reset(&self) -> StaticResult {
        hold(&self.set)?.reset()
    }

    fn write(&self, values: &[u64]) -> StaticResult {
        let status = self.component.catalogue().and_then(|one| one.status_awake().ok());
        hold(&self.set)?.write(values, status.map_or(0, |status| status.counters))
    }
}

impl Drop for Counters {
    /// Counters that never came to replace the earlier ones take their events out again.
    fn drop(&mut self) {
        let _ = self.stop();
        let Ok(mut set) = hold(&self.set) else { return };
        if set.users == self.serial && Arc::strong_count(&self.set) > 1 {
            set.truncate(self.inherited);
        }
    }
}
