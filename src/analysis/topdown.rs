//! Top-down analysis: what became of each chance that a core had to issue an operation.

use super::{Analysis, reading_of};
use crate::events::{CoreType, core_types};
use crate::tables::{Accuracy, Share, Vendor};
use crate::{Event, Reading, Result, Value};

/// Code that retires in this many percent of its slots has little left to gain from the pipeline.
const BUSY_RETIRING: f64 = 70.0;

/// The top-down tree of an interval.
///
/// ```
/// use papirus::analysis::TopDownMeter;
/// use papirus::tables::Share;
///
/// match TopDownMeter::new() {
///     Ok(mut meter) => {
///         let (_, tree) = meter.measure(|| std::hint::black_box(vec![1u8; 64 << 20]))?;
///         println!("memory bound: {:?} percent", tree.overall.percent(Share::MemoryBound));
///         println!("look first at {:?}", tree.overall.bottleneck());
///     }
///     Err(why) => println!("no top-down here: {why}"),
/// }
/// # Ok::<(), papirus::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct TopDown {
    /// Over all kinds of core, each weighted by its slots.
    pub overall: Shares,
    /// Each kind of core by itself. Only a hybrid has more than one.
    pub cores: Vec<CoreShares>,
}

/// The tree on one kind of core.
#[derive(Clone, Debug, PartialEq)]
pub struct CoreShares {
    /// The kernel's name for the kind, such as `cpu` or `cpu_atom`.
    pub core_type: &'static str,
    /// The slots that its shares are parts of: 0 if the work never ran there.
    pub slots: Option<i64>,
    /// Its shares.
    pub shares: Shares,
    /// AMD's fifth category: the percent of slots that went to the core's other thread, by which
    /// level 1 falls short of 100. Other makers leave those slots out of the whole.
    pub smt_contention: Option<f64>,
    /// How far they can be trusted.
    pub accuracy: Accuracy,
    /// What a user should know; often empty.
    pub note: &'static str,
}

/// The twelve shares of levels 1 and 2.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shares {
    percent: [Option<f64>; 12],
    coverage: [f64; 12],
}

impl Shares {
    /// The shares over all kinds of core, or on one, among a set's readings.
    pub fn among(readings: &[Reading], core: Option<&CoreType>) -> Result<Self> {
        let mut shares = Self { percent: [None; 12], coverage: [0.0; 12] };
        for share in Share::ALL {
            if let Some(reading) = reading_of(readings, Event::share(share, core)?) {
                shares.percent[share as usize] = reading.value.map(Value::as_f64);
                shares.coverage[share as usize] = reading.coverage;
            }
        }
        Ok(shares)
    }

    /// A share of all slots, from 0 to 100; `None` if the CPU lacks it or it was not measured.
    pub fn percent(&self, share: Share) -> Option<f64> {
        self.percent[share as usize]
    }

    /// The part of the interval, from 0 to 1, in which a share was measured.
    pub fn coverage(&self, share: Share) -> f64 {
        self.coverage[share as usize]
    }

    /// The share to look at first; `None` unless all of level 1 is known.
    ///
    /// It is the greatest loss at level 1, or retiring if that is at least 70%. Where one part at
    /// level 2 is known to be more than half of it, it is that part.
    pub fn bottleneck(&self) -> Option<Share> {
        let known = |share| Some((share, self.percent(share)?));
        let greater = |a: &(Share, f64), b: &(Share, f64)| a.1.total_cmp(&b.1);
        let losses = [Share::BadSpeculation, Share::FrontendBound, Share::BackendBound].map(known);
        let worst = losses.into_iter().collect::<Option<Vec<_>>>()?.into_iter().max_by(greater)?;
        let retiring = known(Share::Retiring)?;
        let (top, whole) = if retiring.1 >= BUSY_RETIRING { retiring } else { worst };
        let parts = Share::ALL.into_iter().filter(|share| share.parent() == Some(top));
        let most = parts.filter_map(known).max_by(greater).filter(|part| part.1 > whole / 2.0);
        Some(most.map_or(top, |part| part.0))
    }

    /// Shares that were measured in another way.
    pub fn of(percent: impl Fn(Share) -> Option<f64>) -> Self {
        Self { percent: Share::ALL.map(percent), coverage: [1.0; 12] }
    }
}

impl Analysis for TopDown {
    fn events() -> Result<Vec<Event>> {
        let cores = core_types()?;
        let apart = cores.iter().filter(|_| cores.len() > 1).map(Some);
        let shares = [None].into_iter().chain(apart);
        shares.flat_map(|core| Share::ALL.map(|share| Event::share(share, core))).collect()
    }

    fn from_readings(readings: &[Reading]) -> Result<Self> {
        let on_one = |core: &CoreType| {
            let method = core.topdown_method()?;
            let shares = Shares::among(readings, Some(core))?;
            let level_one: Option<f64> = shares.percent[..4].iter().copied().sum();
            let retiring = reading_of(readings, Event::share(Share::Retiring, Some(core))?);
            let has_fifth = core.vendor()? == Vendor::Amd;
            Ok(CoreShares {
                core_type: core.name(),
                slots: retiring.and_then(|reading| Some(reading.weight?.round() as i64)),
                shares,
                smt_contention: level_one.filter(|_| has_fifth).map(|sum| (100.0 - sum).max(0.0)),
                accuracy: shares.coverage.into_iter().fold(method.accuracy, Accuracy::at),
                note: method.note,
            })
        };
        let cores = core_types()?.iter().map(on_one).collect::<Result<_>>()?;
        Ok(Self { overall: Shares::among(readings, None)?, cores })
    }
}

#[cfg(test)]
mod tests {
    use Share::*;

    use super::*;

    fn bottleneck(level_one: [f64; 4], parts: &[(Share, f64)]) -> Option<Share> {
        let mut shares = Shares { percent: [None; 12], coverage: [1.0; 12] };
        for (share, percent) in Share::ALL.into_iter().zip(level_one).chain(parts.iter().copied()) {
            shares.percent[share as usize] = Some(percent).filter(|percent| !percent.is_nan());
        }
        shares.bottleneck()
    }

    #[test]
    fn the_bottleneck_is_the_greatest_loss_or_most_of_it() {
        let stalled = [45.0, 5.0, 10.0, 40.0];
        assert_eq!(bottleneck(stalled, &[]), Some(BackendBound));
        assert_eq!(
            bottleneck(stalled, &[(MemoryBound, 30.0), (CoreBound, 10.0)]),
            Some(MemoryBound)
        );
        assert_eq!(bottleneck(stalled, &[(CoreBound, 10.0)]), Some(BackendBound));
        assert_eq!(bottleneck([80.0, 5.0, 5.0, 10.0], &[]), Some(Retiring));
        assert_eq!(bottleneck([45.0, f64::NAN, 10.0, 40.0], &[]), None);
    }
}
