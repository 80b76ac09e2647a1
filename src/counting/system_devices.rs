//! Two counts that are asked for like the kernel's software events, but come from other calls.

use std::sync::Arc;

use super::{Device, DeviceCounters, Kind, Options, Probe, errors};
use crate::machine::clock;
use crate::sync::identity::Identity;
use crate::sys::thread;
use crate::{Result, StaticResult};

/// Context switches from `getrusage`, for users whom the kernel will not let count them.
pub const SWITCHES: Probe = Probe { device: &Usage, code: 0, kind: Kind::Count };
/// The nanoseconds that pass.
pub const WALL_TIME: Probe = Probe { device: &WallClock, code: 0, kind: Kind::Count };

#[derive(Debug)]
struct Usage;

/// The switches of the thread that opened it.
#[derive(Debug)]
struct ThreadUsage(Arc<Identity>);

impl Device for Usage {
    fn open(&self, _: &[u64], _: &Options) -> Result<Box<dyn DeviceCounters>> {
        Ok(Box::new(ThreadUsage(Identity::current())))
    }
}

impl DeviceCounters for ThreadUsage {
    fn read(&self, values: &mut [u64]) -> StaticResult {
        if !self.0.is_current() && self.0.id != thread::id() {
            return Err(&errors::OTHER_THREAD);
        }
        values.fill(thread::context_switches().ok_or(&errors::UNREADABLE)?);
        Ok(())
    }
}

#[derive(Debug)]
struct WallClock;

impl Device for WallClock {
    fn open(&self, _: &[u64], _: &Options) -> Result<Box<dyn DeviceCounters>> {
        Ok(Box::new(Self))
    }
}

impl DeviceCounters for WallClock {
    fn read(&self, values: &mut [u64]) -> StaticResult {
        values.fill(clock::real_nsec());
        Ok(())
    }
}
