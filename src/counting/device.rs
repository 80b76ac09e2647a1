//! Values that do not come from perf_event: a GPU's, a library's own, or the kernel's by another call.

use std::any::Any;
use std::fmt::Debug;

use super::{Options, errors};
use crate::missing::Missing;
use crate::{Result, StaticResult};

/// Something that can be asked for values by their codes.
pub trait Device: Any + Sync + Debug {
    /// Prepares to read the values with these codes. It may be slow: `fork` does not wait for it.
    fn open(&self, codes: &[u64], options: &Options) -> Result<Box<dyn DeviceCounters>>;

    /// Whether its counters zero their own counts at a start and a reset. The set then keeps no
    /// baselines for them, and reads them only when its caller does, also after a stop.
    fn zeroes_itself(&self) -> bool {
        false
    }

    /// Why the words that were read for this code make no value. A signal handler may ask.
    fn missing(&self, _code: u64) -> Option<Missing> {
        None
    }
}

/// The values that one set reads from one [`Device`].
pub trait DeviceCounters: Send + Sync + Debug {
    /// Lets a device carry its state over when a set changes. `None` leaves that to
    /// [`Device::open`]. These counters must work as before if the new ones are dropped first.
    fn extended(&self, _: &[u64], _: &Options) -> Option<Result<Box<dyn DeviceCounters>>> {
        None
    }

    /// Called at each start, before the first read.
    fn start(&self) -> StaticResult {
        Ok(())
    }

    /// Called at each stop, after the last read.
    fn stop(&self) -> StaticResult {
        Ok(())
    }

    /// Writes each value as it is now, in the order of the codes. A count may begin anywhere.
    fn read(&self, values: &mut [u64]) -> StaticResult;

    /// Called at each reset, if the device [zeroes itself](Device::zeroes_itself).
    fn reset(&self) -> StaticResult {
        Ok(())
    }

    /// Sets each value, in the order of the codes.
    fn write(&self, _values: &[u64]) -> StaticResult {
        Err(&errors::UNWRITABLE)
    }
}

/// How a value behaves over time, and how its 64 bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An integer that adds up, so that an interval's value is the difference of its ends.
    Count,
    /// As `Count`, in the bits of an `f64`.
    RealCount,
    /// An integer that stands for a moment, such as a temperature. An interval's is that at its end.
    Gauge,
    /// As `Gauge`, in the bits of an `f64`.
    RealGauge,
}

impl Kind {
    pub(crate) fn of(is_gauge: bool, is_real: bool) -> Self {
        match (is_gauge, is_real) {
            (false, false) => Self::Count,
            (false, true) => Self::RealCount,
            (true, false) => Self::Gauge,
            (true, true) => Self::RealGauge,
        }
    }

    /// The value of the interval between two readings.
    pub fn difference(self, now: u64, earlier: u64) -> u64 {
        match self {
            Self::Count => now.wrapping_sub(earlier),
            Self::RealCount => (f64::from_bits(now) - f64::from_bits(earlier)).to_bits(),
            Self::Gauge | Self::RealGauge => now,
        }
    }

    /// The value of two intervals together.
    pub fn sum(self, earlier: u64, later: u64) -> u64 {
        match self {
            Self::Count => earlier.wrapping_add(later),
            Self::RealCount => (f64::from_bits(earlier) + f64::from_bits(later)).to_bits(),
            Self::Gauge | Self::RealGauge => later,
        }
    }
}

/// One value of a [`Device`].
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// What gives it.
    pub device: &'static dyn Device,
    /// The device's own number for it.
    pub code: u64,
    /// How it behaves.
    pub kind: Kind,
}

impl Probe {
    /// See [`Device::missing`].
    pub(crate) fn missing(self) -> Option<Missing> {
        self.device.missing(self.code)
    }

    /// Whether both are read from one device. Devices of no size may share an address.
    pub(super) fn shares_device_with(&self, other: &Self) -> bool {
        let type_of = |device: &dyn Any| device.type_id();
        std::ptr::addr_eq(self.device, other.device)
            && type_of(self.device) == type_of(other.device)
    }
}
