//! Floating-point operations by precision and vector width.

use std::collections::BTreeMap;

use super::{Analysis, reading_of};
use crate::events::{CoreType, core_types};
use crate::tables::{Accuracy, Precision, Width};
use crate::{Error, ErrorKind, Event, EventSet, Options, Reading, Result};

/// The floating-point operations of an interval. An FMA is two.
///
/// Some CPUs can give only an estimate, which may be several times off: look at
/// [`accuracy`](Self::accuracy) and [`notes`](Self::notes) before relying on a figure.
///
/// ```
/// use papirus::analysis::{FlopCount, Flops};
/// use papirus::tables::{Accuracy, Precision, Width};
///
/// let class = |width, operations| FlopCount {
///     precision: Precision::Double,
///     width,
///     operations,
///     coverage: 1.0,
///     accuracy: Accuracy::Exact,
/// };
/// let classes = vec![class(Width::Scalar, Some(100)), class(Width::Bits256, Some(300))];
/// let mut flops = Flops { classes, ..Flops::default() };
/// assert_eq!((flops.total(), flops.vectorised()), (Some(400), Some(0.75)));
///
/// // A sum with a part that was not measured is not known.
/// flops.classes.push(class(Width::Bits512, None));
/// assert_eq!(flops.total(), None);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flops {
    /// The classes that this CPU tells apart, by precision and then width. They do not overlap.
    pub classes: Vec<FlopCount>,
    /// The operations of all but half precision, if they were counted all the time while the
    /// classes took turns. Those classes then have their shares of this.
    pub whole: Option<i64>,
    /// Work that `classes` leave out. With any, there are no totals.
    pub uncounted: Vec<Uncounted>,
    /// What a user should know. For an estimate, this has its known error.
    pub notes: Vec<&'static str>,
}

/// The operations of one precision and width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlopCount {
    /// The operands' format.
    pub precision: Precision,
    /// The instructions' width.
    pub width: Width,
    /// `None` if they had no turn on the counters.
    pub operations: Option<i64>,
    /// The part of the interval, from 0 to 1, in which they were counted.
    pub coverage: f64,
    /// How far the count can be trusted.
    pub accuracy: Accuracy,
}

/// Work on a kind of core that cannot count its operations, such as Alder Lake's efficiency cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uncounted {
    /// The kernel's name for the kind.
    pub core_type: &'static str,
    /// The instructions that ran there, if they were measured.
    pub instructions: Option<i64>,
}

impl Flops {
    /// As [`Analysis::events`] for some precisions only, which need fewer turns on the counters.
    pub fn events_of(is_wanted: impl Fn(Precision) -> bool) -> Result<Vec<Event>> {
        let (mut events, mut witnesses, mut refusal) = (Vec::new(), Vec::new(), None);
        for core in core_types()? {
            let classes = core.flop_events().and_then(|classes| {
                let is_mixed = classes.iter().any(|class| class.precision == Precision::Any);
                if is_mixed && !is_wanted(Precision::Any) {
                    let text = "this CPU does not tell the precisions apart; count them all";
                    return Err(Error::new(ErrorKind::Unavailable, text));
                }
                Ok(classes.into_iter().filter(|class| is_wanted(class.precision)))
            });
            match classes {
                Ok(classes) => events.extend(classes.map(|class| class.event)),
                Err(error) => {
                    refusal.get_or_insert(error);
                    witnesses.push(witness(core));
                }
            }
        }
        if events.is_empty() {
            let text = "this CPU has no counter for that precision; count them all";
            return Err(refusal.unwrap_or(Error::new(ErrorKind::Unavailable, text)));
        }
        let fits = |events: &[Event]| EventSet::fit_together(events, Options::default()).is_ok();
        let total = whole_total().filter(|&total| {
            is_wanted(Precision::Any) && !fits(&events) && fits(&[total, events[0]])
        });
        events.into_iter().chain(total).map(Ok).chain(witnesses).collect()
    }

    /// All operations; `None` if any were not counted.
    pub fn total(&self) -> Option<i64> {
        match self.whole {
            Some(whole) => Some(whole + self.sum(|class| !class.is_in_whole())?),
            None => self.sum(|_| true),
        }
    }

    /// The operations of one precision; `None` also if the CPU does not tell it apart.
    pub fn of(&self, precision: Precision) -> Option<i64> {
        self.classes.iter().find(|class| class.precision == precision)?;
        self.sum(|class| class.precision == precision)
    }

    /// The part of all operations, from 0 to 1, that vector instructions did; `None` if there were
    /// none, or the CPU does not tell.
    pub fn vectorised(&self) -> Option<f64> {
        let unknown = self.sum(|class| matches!(class.width, Width::Fixed | Width::Any))?;
        let total = self.total().filter(|&total| total > 0 && unknown == 0)?;
        Some(self.sum(|class| class.width != Width::Scalar)? as f64 / total as f64)
    }

    /// The accuracy of the total: the worst of the classes that it rests on.
    pub fn accuracy(&self) -> Accuracy {
        self.basis().map(|class| class.accuracy).max().unwrap_or_default()
    }

    /// The coverage of the total: the lowest of the classes that it rests on.
    pub fn coverage(&self) -> f64 {
        let without_any = if self.whole.is_some() { 1.0 } else { 0.0 };
        self.basis().map(|class| class.coverage).reduce(f64::min).unwrap_or(without_any)
    }

    /// Beside a whole count, the total rests only on other precisions, and only if any were seen.
    fn basis(&self) -> impl Iterator<Item = &FlopCount> {
        let adds = |class: &&FlopCount| !class.is_in_whole() && class.operations != Some(0);
        self.classes.iter().filter(move |class| self.whole.is_none() || adds(class))
    }

    /// Scales the classes that took turns so that they add up to `whole`.
    fn share_out(&mut self, whole: i64) {
        let seen = self.sum(|class| class.is_in_whole());
        for class in self.classes.iter_mut().filter(|class| class.is_in_whole()) {
            class.operations = match (class.operations, seen) {
                _ if whole == 0 => Some(0),
                (Some(own), Some(seen @ 1..)) => {
                    Some((own as f64 / seen as f64 * whole as f64).round() as i64)
                }
                (_, Some(_)) => None,
                (own, None) => own,
            };
        }
        self.whole = Some(whole);
    }

    fn sum(&self, is_wanted: impl Fn(&&FlopCount) -> bool) -> Option<i64> {
        let classes = self.classes.iter().filter(is_wanted);
        self.uncounted.is_empty().then(|| classes.map(|class| class.operations).sum())?
    }
}

impl FlopCount {
    /// Whether `PAPI_FP_OPS` takes it in, on a CPU that tells the precisions apart.
    fn is_in_whole(&self) -> bool {
        !matches!(self.precision, Precision::Half | Precision::X87)
    }
}

/// What counts most classes together on fewer counters than they take, if that is exact.
fn whole_total() -> Option<Event> {
    let tells_apart = |core: &CoreType| {
        core.flop_events().is_ok_and(|all| all.iter().all(|one| one.precision != Precision::Any))
    };
    let total = Event::metric("flop_count").ok()?;
    let is_exact = total.accuracy() == Ok(Accuracy::Exact);
    (is_exact && core_types().ok()?.iter().all(tells_apart)).then_some(total)
}

/// Shows whether anything ran on a kind of core.
fn witness(core: &CoreType) -> Result<Event> {
    Event::named(&core.aim("perf::INSTRUCTIONS"))
}

impl Analysis for Flops {
    fn events() -> Result<Vec<Event>> {
        Self::events_of(|_| true)
    }

    fn from_readings(readings: &[Reading]) -> Result<Self> {
        let mut flops = Self::default();
        let mut merged = BTreeMap::new();
        for core in core_types()? {
            let Ok(classes) = core.flop_events() else {
                let instructions = reading_of(readings, witness(core)?).map(Reading::count);
                if let Some(instructions) = instructions.filter(|&count| count != Some(0)) {
                    flops.uncounted.push(Uncounted { core_type: core.name(), instructions });
                }
                continue;
            };
            for class in classes {
                let Some(reading) = reading_of(readings, class.event) else { continue };
                let (precision, width) = (class.precision, class.width);
                let sum = merged.entry((precision, width)).or_insert(FlopCount {
                    precision,
                    width,
                    operations: Some(0),
                    coverage: 1.0,
                    accuracy: Accuracy::Exact,
                });
                sum.operations = sum.operations.zip(reading.count()).map(|(a, b)| a + b);
                sum.coverage = sum.coverage.min(reading.coverage);
                sum.accuracy = sum.accuracy.max(class.event.accuracy()?.at(reading.coverage));
                let note = class.event.note();
                if !note.is_empty() && !flops.notes.contains(&note) {
                    flops.notes.push(note);
                }
            }
        }
        flops.classes = merged.into_values().collect();
        let whole = whole_total().and_then(|total| reading_of(readings, total));
        let counted_all_along = whole.filter(|whole| whole.coverage == 1.0);
        if let Some(value) = counted_all_along.and_then(|whole| whole.value) {
            flops.share_out(value.as_f64().round() as i64);
        }
        Ok(flops)
    }
}
