//! Typed answers on top of [`EventSet`]: where a core's slots went, and how much arithmetic was done.
//!
//! A [`Meter`] does the counting. To count other events in the same set, add [`Analysis::events`] to
//! a multiplexed set of your own and give its readings to [`Analysis::from_readings`].

mod flops;
mod topdown;
mod tree;

use std::marker::PhantomData;

pub use flops::{FlopCount, Flops, Uncounted};
pub use topdown::{CoreShares, Shares, TopDown};

use crate::{Event, EventSet, Options, Reading, Result};

/// A result that is made from the readings of several events.
pub trait Analysis: Sized {
    /// The events that it needs on this machine, or why this machine cannot give it.
    fn events() -> Result<Vec<Event>>;

    /// The result for these readings, in any order. Those of other events are passed over.
    fn from_readings(readings: &[Reading]) -> Result<Self>;
}

/// Measures a [`TopDown`].
pub type TopDownMeter = Meter<TopDown>;
/// Measures [`Flops`].
pub type FlopMeter = Meter<Flops>;

/// A set of the events of one [`Analysis`]. They take turns on the counters if they must.
///
/// ```
/// use papirus::analysis::FlopMeter;
///
/// let sum = || (0..1000).map(|n| std::hint::black_box(f64::from(n))).sum::<f64>();
/// match FlopMeter::new() {
///     Ok(mut meter) => {
///         let (sum, flops) = meter.measure(sum)?;
///         println!("{sum} took {:?} operations ({})", flops.total(), flops.accuracy().name());
///     }
///     Err(why) => println!("no FLOPs here: {why}"),
/// }
/// # Ok::<(), papirus::Error>(())
/// ```
#[derive(Debug)]
pub struct Meter<A> {
    set: EventSet,
    analysis: PhantomData<fn() -> A>,
}

impl<A: Analysis> Meter<A> {
    /// A meter for the thread that starts it, in user mode.
    pub fn new() -> Result<Self> {
        Self::with_options(Options::default())
    }

    /// A meter for any target. [`Options::multiplex`] is always on.
    pub fn with_options(options: Options) -> Result<Self> {
        let whole_shares = options.follows_tasks();
        let mut set = EventSet::with_options(Options { multiplex: true, whole_shares, ..options })?;
        let mut events = A::events()?;
        if let Some(cpu) = options.cpu {
            events.retain(|event| event.is_on(cpu));
        }
        set.add_all(&events)?;
        Ok(Self { set, analysis: PhantomData })
    }

    /// Zeroes the counts and starts counting.
    pub fn start(&mut self) -> Result<()> {
        self.set.start()
    }

    /// The result so far.
    pub fn read(&self) -> Result<A> {
        A::from_readings(&self.set.readings()?)
    }

    /// The result so far. The next one begins where this one ends.
    pub fn take(&self) -> Result<A> {
        A::from_readings(&self.set.take_readings()?)
    }

    /// Stops counting, and gives the result.
    pub fn stop(&mut self) -> Result<A> {
        self.set.stop()?;
        self.read()
    }

    /// Runs `work` between a start and a stop.
    pub fn measure<T>(&mut self, work: impl FnOnce() -> T) -> Result<(T, A)> {
        self.start()?;
        let outcome = work();
        Ok((outcome, self.stop()?))
    }
}

fn reading_of(readings: &[Reading], event: Event) -> Option<&Reading> {
    readings.iter().find(|reading| reading.event == event)
}
