//! The columns of `monitor`, and what each needs counted where.

use anyhow::{Result, anyhow, bail, ensure};
use papirus::events::{Component, CoreType, core_types};
use papirus::tables::{Accuracy, Share};
use papirus::{Event, Options, Target, Unit};

use super::Args;
use crate::saved::{Column, Monitor, Omission};
use crate::{subject, values};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Metric {
    /// The share of the time in which the CPU was not idle; needs no counter and no privilege
    Busy,
    /// Billions of floating-point operations a second
    #[value(alias = "flops")]
    Gflops,
    /// Instructions per cycle
    Ipc,
    /// The four shares of level 1
    Topdown,
}

/// Where a column's value on one CPU comes from.
#[derive(Clone, Copy)]
pub enum Source {
    Busy,
    /// The event per second, times a factor. The total is their sum.
    Rate(Event, f64),
    /// One event over another. The total is the ratio of their sums.
    Ratio(Event, Event),
    /// A share and its slots, by which the total is weighted.
    Share(Event, Event),
    /// This CPU cannot count it, so there is no total either.
    Unknown,
    /// It is counted elsewhere, and the total is whole without this CPU.
    Elsewhere,
}

pub struct Planned {
    column: Column,
    /// One for each CPU, then one for the units that CPUs share.
    pub sources: Vec<Source>,
}

pub struct Plan {
    pub cpus: Vec<u32>,
    pub columns: Vec<Planned>,
    omitted: Vec<Omission>,
}

impl Source {
    pub fn events(self) -> Vec<Event> {
        match self {
            Self::Rate(event, _) => vec![event],
            Self::Ratio(a, b) | Self::Share(a, b) => vec![a, b],
            Self::Busy | Self::Unknown | Self::Elsewhere => Vec::new(),
        }
    }
}

/// How to count whatever runs on `cpu`; with none, how to count what CPUs share.
pub fn options(cpu: Option<u32>, domain: papirus::Domain) -> Options {
    let target = if cpu.is_some() { Target::Everything } else { Target::ThisThread };
    Options { target, cpu, domain, multiplex: true, ..Options::default() }
}

impl Plan {
    pub fn new(args: &Args, cpus: Vec<u32>) -> Result<Self> {
        let mut plan = Self { cpus, columns: Vec::new(), omitted: Vec::new() };
        let is_default = args.metrics.is_empty() && args.events.is_empty();
        let metrics = if is_default {
            &[Metric::Busy, Metric::Gflops, Metric::Ipc][..]
        } else {
            &args.metrics
        };
        for (place, &metric) in metrics.iter().enumerate() {
            let name = format!("{metric:?}").to_lowercase();
            match plan.columns_of(metric).and_then(|columns| plan.tried(columns, args)) {
                _ if metrics[..place].contains(&metric) => {}
                Ok(columns) => plan.columns.extend(columns),
                Err(error) if is_default => {
                    values::omit(&mut plan.omitted, &name, values::cause(&error))
                }
                Err(error) => bail!("no {name}: {}", values::cause(&error)),
            }
        }
        for (name, event) in values::events(&args.events)? {
            plan.columns.push(plan.column_of(name, event)?);
        }
        // Without hardware counters, the kernel's own still say what the CPUs are doing.
        if is_default && plan.columns.len() == 1 {
            for name in ["context-switches", "page-faults"] {
                match plan.tried(vec![plan.column_of(name.into(), Event::named(name)?)?], args) {
                    Ok(columns) => plan.columns.extend(columns),
                    Err(error) => values::omit(&mut plan.omitted, name, values::cause(&error)),
                }
            }
        }
        Ok(plan)
    }

    /// `columns`, if the kernel lets us count each on the first CPU that has it.
    fn tried(&self, columns: Vec<Planned>, args: &Args) -> papirus::Result<Vec<Planned>> {
        for column in &columns {
            let mut places =
                self.cpus.iter().zip(column.sources.iter().map(|source| source.events()));
            if let Some((&cpu, events)) = places.find(|(_, events)| !events.is_empty()) {
                subject::open(&events, options(Some(cpu), args.domain.domain()))?;
            }
        }
        Ok(columns)
    }

    fn columns_of(&self, metric: Metric) -> papirus::Result<Vec<Planned>> {
        let gflops = |core: &CoreType| {
            Ok(Source::Rate(Event::named(&core.aim("PAPI_FP_OPS:estimate"))?, 1e-9))
        };
        let ipc = |_: &CoreType| {
            Ok(Source::Ratio(Event::named("instructions")?, Event::named("cycles")?))
        };
        let share = |share: Share| {
            let source = |core: &CoreType| {
                Ok(Source::Share(Event::share(share, Some(core))?, core.slots_event()?))
            };
            self.by_core_type(share.name(), "%", source)
        };
        Ok(match metric {
            Metric::Busy => vec![self.by_core_type("busy", "%", |_| Ok(Source::Busy))?],
            Metric::Gflops => vec![self.by_core_type("gflops", "GFLOP/s", gflops)?],
            Metric::Ipc => vec![self.by_core_type("ipc", "", ipc)?],
            Metric::Topdown => {
                Share::ALL[..4].iter().copied().map(share).collect::<papirus::Result<_>>()?
            }
        })
    }

    /// A column that some kinds of core may lack. It is an error if all of the chosen CPUs do.
    fn by_core_type(
        &self,
        name: &str,
        unit: &str,
        source: impl Fn(&CoreType) -> papirus::Result<Source>,
    ) -> papirus::Result<Planned> {
        let mut sources = vec![Source::Unknown; self.cpus.len()];
        let mut refusal = None;
        for core in core_types()? {
            let is_its =
                |(cpu, _): &(&u32, &mut Source)| core.cpus().is_none_or(|cpus| cpus.contains(cpu));
            let mut own = self.cpus.iter().zip(&mut sources).filter(is_its).peekable();
            match source(core) {
                Ok(source) => own.for_each(|(_, place)| *place = source),
                Err(error) if own.peek().is_some() => refusal = Some(error),
                Err(_) => {}
            }
        }
        let is_unknown = sources.iter().all(|source| matches!(source, Source::Unknown));
        sources.push(Source::Elsewhere);
        match refusal {
            Some(error) if is_unknown => Err(error),
            Some(error) => {
                let cause = values::cause(&error);
                let note =
                    format!("Some CPUs lack it ({cause}); --cpus without them gives a total.");
                Planned::new(name, unit, sources, &note)
            }
            None => Planned::new(name, unit, sources, ""),
        }
    }

    fn column_of(&self, name: String, event: Event) -> Result<Planned> {
        ensure!(
            event.adds_up() || event.component() == Component::Topdown,
            "{name} is not a sum of counts, so it has no rate and no total; monitor its terms"
        );
        let (factor, unit) = values::familiar_unit(event);
        let units = event.counting_units();
        let shared = units.iter().filter(|unit| matches!(unit, Unit::Shared { .. })).count();
        if shared > 0 {
            ensure!(
                shared == units.len(),
                "{name} mixes a core's events with shared ones; monitor its terms"
            );
            let mut sources = vec![Source::Elsewhere; self.cpus.len()];
            sources.push(Source::Rate(event, factor));
            let note =
                "CPUs share its counter, so it has only a total, which is the whole machine's.";
            return Ok(Planned::new(&name, &format!("{unit}/s"), sources, note)?);
        }
        let on = |&cpu: &u32| {
            let is_its = |core: &&CoreType| core.cpus().is_none_or(|cpus| cpus.contains(&cpu));
            Ok(match event.component() {
                _ if !event.is_on(cpu) || named_cpu(event).is_some_and(|own| own != cpu) => {
                    Source::Elsewhere
                }
                Component::Topdown => match core_types()?.iter().find(is_its) {
                    Some(core) => Source::Share(event, core.slots_event()?),
                    None => Source::Unknown,
                },
                _ => Source::Rate(event, factor),
            })
        };
        let mut sources = self.cpus.iter().map(on).collect::<papirus::Result<Vec<_>>>()?;
        if sources.iter().all(|source| source.events().is_empty()) {
            return Err(anyhow!(
                "none of the chosen CPUs counts {name}; choose others with --cpus"
            ));
        }
        sources.push(Source::Elsewhere);
        let unit =
            if event.component() == Component::Topdown { "%".into() } else { format!("{unit}/s") };
        Ok(Planned::new(&name, &unit, sources, "")?)
    }

    pub fn describe(&self, args: &Args) -> Monitor {
        Monitor {
            interval_seconds: args.interval.as_secs_f64(),
            domain: args.domain.name().into(),
            cpus: self.cpus.clone(),
            columns: self.columns.iter().map(|planned| planned.column.clone()).collect(),
            omitted: self.omitted.clone(),
        }
    }
}

/// The CPU that a name such as `cycles:cpu=3` is tied to.
fn named_cpu(event: Event) -> Option<u32> {
    event.recipe().ok()?.inputs().first()?.first()?.terms.first()?.1.cpu
}

impl Planned {
    fn new(name: &str, unit: &str, sources: Vec<Source>, note: &str) -> papirus::Result<Self> {
        let (mut accuracy, mut notes) = (Accuracy::Exact, Vec::new());
        for event in sources.iter().flat_map(|source| source.events()) {
            accuracy = accuracy.max(event.accuracy()?);
            if !event.note().is_empty() && !notes.contains(&event.note()) {
                notes.push(event.note());
            }
        }
        notes.push(note);
        let note = notes.join(" ").trim().into();
        Ok(Self {
            column: Column { name: name.into(), unit: unit.into(), accuracy, note },
            sources,
        })
    }
}
