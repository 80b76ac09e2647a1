//! The calls whose cost papi_cost and papi_multiplex_cost measure.

use std::hint::black_box;

use anyhow::Result;
use papirus::EventSet;
use papirus::machine::clock::real_cycles;

use super::samples::Samples;

/// The most timings of one call. Each takes 8 bytes.
pub const MOST_TIMINGS: i64 = 100_000_000;

#[derive(Clone, Copy)]
pub enum Call {
    StartStop,
    Read,
    ReadWithTime,
    Accumulate,
    Reset,
}

impl Call {
    pub const ALL: [Self; 5] =
        [Self::StartStop, Self::Read, Self::ReadWithTime, Self::Accumulate, Self::Reset];

    /// The C function that does it.
    pub fn name(self) -> &'static str {
        ["PAPI_start/stop", "PAPI_read", "PAPI_read_ts", "PAPI_accum", "PAPI_reset"][self as usize]
    }

    /// Makes the call `count` times on a stopped set.
    pub fn time(self, set: &mut EventSet, count: u32) -> Result<Samples> {
        let values = &mut vec![0; set.len()];
        // The first start may have to open counters.
        set.start()?;
        let samples = match self {
            Self::StartStop => {
                set.stop()?;
                return time(count, || {
                    set.start()?;
                    set.stop()?;
                    Ok(set.read(values)?)
                });
            }
            Self::Read => time(count, || Ok(set.read(values)?)),
            Self::ReadWithTime => time(count, || {
                set.read(values)?;
                black_box(real_cycles());
                Ok(())
            }),
            Self::Accumulate => time(count, || Ok(set.accumulate(values)?)),
            Self::Reset => time(count, || Ok(set.reset()?)),
        };
        set.stop()?;
        samples
    }
}

/// The cycles that each of `count` calls takes.
pub fn time(count: u32, mut call: impl FnMut() -> Result<()>) -> Result<Samples> {
    Samples::take(count, || {
        let before = real_cycles();
        call()?;
        Ok(real_cycles().saturating_sub(before))
    })
}
