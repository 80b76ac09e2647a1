//! Which counters a profile samples, and how its events and metrics are made from them.

use perf_event_open_sys::bindings::*;

use super::periods;
use crate::events::{Part, Recipe, general_stand_in};
use crate::perf::{self, Counter, Domain, Encoding, Extras, Role, Site, Unit};
use crate::{Error, ErrorKind, Event, Result};

/// A counter that is sampled by itself.
#[derive(Clone, Debug)]
pub(super) struct Source {
    pub name: String,
    pub unit: Unit,
    pub counter: Counter,
    pub is_precise: bool,
}

/// An event or a metric.
#[derive(Clone, Debug)]
pub(super) struct Figure {
    pub event: Event,
    pub recipe: &'static Recipe,
    /// For each input of the recipe, the weights and places of the sources that add up to it.
    pub inputs: Vec<Vec<(i64, usize)>>,
}

/// What to sample, in user mode. The first counter, and the first figure, is the CPU time.
#[derive(Clone, Debug)]
pub struct Plan {
    frequency: u32,
    /// Whether its samples may come by the hundred thousand in a second.
    pub(super) is_busy: bool,
    pub(super) sources: Vec<Source>,
    pub(super) figures: Vec<Figure>,
}

impl Plan {
    /// The place of the time among the counters, and among the figures.
    pub const TIME: usize = 0;

    /// A plan that samples the time about `frequency` times in each second of a thread's.
    pub fn new(frequency: u32) -> Result<Self> {
        let frequency = frequency.max(1);
        let mut plan =
            Self { frequency, is_busy: frequency > 4000, sources: vec![], figures: vec![] };
        let clock = Encoding::new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK.into());
        let period = periods::random_prime_near(periods::NANOSECONDS / u64::from(frequency));
        plan.source("task-clock".into(), Unit::Software, clock, period)?;
        plan.add(Event::named("task-clock")?, None)?;
        Ok(plan)
    }

    /// Adds a figure, or else changes nothing. Its new counters get a prime near `period`, or one that
    /// suits them.
    ///
    /// In a rate, the time is the CPU time of the part of the program that it is for.
    pub fn add(&mut self, event: Event, period: Option<u64>) -> Result<()> {
        let (recipe, known) = (event.recipe()?, self.sources.len());
        if recipe.inputs().is_empty() {
            return Err(unsupported("it is read from a device").about(event));
        }
        let inputs = recipe.inputs().iter().map(|sum| self.terms(event, sum, period));
        let inputs = inputs.collect::<Result<_>>().map_err(|error| {
            self.sources.truncate(known);
            error.about(event)
        })?;
        let is_software = |source: &Source| source.unit == Unit::Software;
        self.is_busy |= period.is_some() || self.sources[known..].iter().any(is_software);
        self.figures.push(Figure { event, recipe, inputs });
        Ok(())
    }

    /// The weights and places of the sources that add up to one input of `event`.
    fn terms(
        &mut self,
        event: Event,
        sum: &[Part],
        period: Option<u64>,
    ) -> Result<Vec<(i64, usize)>> {
        let text = "only the metrics register counts it here, and that cannot be sampled";
        let mut terms = Vec::new();
        for part in sum {
            for &(weight, encoding) in &part.terms {
                for (factor, general) in
                    general_stand_in(part.unit, encoding)?.ok_or(unsupported(text))?
                {
                    terms.push((weight * factor, self.place(event, part.unit, general, period)?));
                }
            }
        }
        Ok(terms)
    }

    /// How many counters it samples.
    pub fn counters(&self) -> usize {
        self.sources.len()
    }

    fn place(
        &mut self,
        event: Event,
        unit: Unit,
        encoding: Encoding,
        period: Option<u64>,
    ) -> Result<usize> {
        let clocks = [PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK].map(u64::from);
        let is_clock = encoding.role == Role::WallClock
            || encoding.kind == PERF_TYPE_SOFTWARE && clocks.contains(&encoding.config[0]);
        match (unit, encoding.role) {
            _ if is_clock && period.is_some() => {
                let error = Error::new(ErrorKind::Unsupported, "the time takes no period from -c");
                return Err(error.with_cure("set how often it is sampled with -F"));
            }
            _ if is_clock => return Ok(Self::TIME),
            (Unit::Shared { .. }, _) => return Err(unsupported("it counts for the whole machine")),
            (Unit::Unfiltered { .. }, _) => return Err(unsupported("its PMU cannot sample")),
            (_, Role::InKernel | Role::ContextSwitches) => {
                return Err(unsupported("it happens inside the kernel"));
            }
            _ if encoding.cpu.is_some() => return Err(unsupported("it is tied to one CPU")),
            _ => {}
        }
        let wanted = Counter::new(unit, encoding, Domain::USER).encoding;
        let is_it = |source: &Source| (source.unit, source.counter.encoding) == (unit, wanted);
        if let Some(place) = self.sources.iter().position(is_it) {
            return Ok(place);
        }
        let name = match event.recipe()?.inputs() {
            [sum]
                if sum.iter().all(|part| part.terms.len() == 1)
                    && encoding.role != Role::Metric =>
            {
                event.name().into()
            }
            _ => format!("code {:#x} of {event}", encoding.as_opened().1),
        };
        let period = match period {
            Some(1) => 1,
            Some(wanted) => periods::random_prime_near(wanted),
            None => periods::period(event, unit, &encoding, self.frequency),
        };
        self.source(name, unit, encoding, period)
    }

    fn source(
        &mut self,
        name: String,
        unit: Unit,
        encoding: Encoding,
        period: u64,
    ) -> Result<usize> {
        let counter = Counter { period, ..Counter::new(unit, encoding, Domain::USER) };
        let open = |precise| {
            perf::open_sampled(Site::here(unit), &counter, Extras { precise, ..Extras::default() })
        };
        // Other architectures accept the request, and ignore it.
        let has_precise = cfg!(target_arch = "x86_64") && unit.is_core() && open(true).is_ok();
        if !has_precise {
            open(false)?;
        }
        self.sources.push(Source {
            name,
            unit,
            counter,
            is_precise: has_precise || !unit.is_core(),
        });
        Ok(self.sources.len() - 1)
    }
}

fn unsupported(cause: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{cause}, so it belongs to no function"))
        .with_cure("count it with `papirus stat`")
}
