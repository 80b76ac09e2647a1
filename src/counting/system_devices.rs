//! Counts that are asked for like the kernel's software events, but come from other calls.

use std::sync::Arc;

use super::{Device, DeviceCounters, Kind, Options, Probe, errors};
use crate::machine::clock;
use crate::sync::identity::Identity;
use crate::sys::thread;
use crate::{Error, ErrorKind, Result, StaticResult};

/// Context switches from `getrusage`, for users whom the kernel will not let count them.
pub const SWITCHES: Probe = Probe { device: &Usage, code: 0, kind: Kind::Count };
/// The nanoseconds of CPU time in user mode and in the kernel, from `getrusage`.
pub const USER_TIME: Probe = Probe { code: 1, ..SWITCHES };
pub const SYSTEM_TIME: Probe = Probe { code: 2, ..SWITCHES };
/// The nanoseconds that pass.
pub const WALL_TIME: Probe = Probe { device: &WallClock, code: 0, kind: Kind::Count };

#[derive(Debug)]
struct Usage;

/// The thread that opened it, and the codes that were asked for.
#[derive(Debug)]
struct ThreadUsage(Arc<Identity>, Box<[u64]>);

impl Device for Usage {
    fn open(&self, codes: &[u64], options: &Options) -> Result<Box<dyn DeviceCounters>> {
        let has_times = codes.iter().any(|&code| code != SWITCHES.code);
        if has_times && (!options.is_one_own_thread() || options.cpu.is_some()) {
            let text = "user_time and system_time come from getrusage, which knows only the calling \
                        thread and a command that has ended; task-clock counts their sum for any task";
            return Err(Error::new(ErrorKind::Unavailable, text));
        }
        Ok(Box::new(ThreadUsage(Identity::current(), codes.into())))
    }
}

impl DeviceCounters for ThreadUsage {
    fn read(&self, values: &mut [u64]) -> StaticResult {
        if !self.0.is_current() && self.0.id != thread::id() {
            return Err(&errors::OTHER_THREAD);
        }
        let usage = thread::usage().ok_or(&errors::UNREADABLE)?;
        values.iter_mut().zip(&self.1).for_each(|(value, &code)| *value = usage[code as usize]);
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
