//! The columns of `monitor`, and what each needs counted where.

use anyhow::{Result, anyhow, bail, ensure};
use papirus::events::{CoreType, core_types};
use papirus::metrics::Combine;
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
    /// An event's value, times a factor. An amount is shown for each second.
    Event(Event, f64),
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
    pub fn event(self) -> Option<Event> {
        if let Self::Event(event, _) = self { Some(event) } else { None }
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
            let mut places = self.cpus.iter().zip(&column.sources);
            if let Some((cpu, event)) = places.find_map(|(&cpu, one)| Some((cpu, one.event()?))) {
                subject::open(&[event], options(Some(cpu), args.domain.domain()))?;
            }
        }
        Ok(columns)
    }

    fn columns_of(&self, metric: Metric) -> papirus::Result<Vec<Planned>> {
        let column = |name: &str, unit: &str| {
            self.by_core_type(name, unit, |core| {
                Ok(Source::Event(Event::metric(&core.aim(name))?, 1.0))
            })
        };
        Ok(match metric {
            Metric::Busy => vec![self.by_core_type("busy", "%", |_| Ok(Source::Busy))?],
            Metric::Gflops => vec![column("gflops", "GFLOP/s")?],
            Metric::Ipc => vec![column("ipc", "")?],
            Metric::Topdown => {
                let shares = Share::ALL[..4].iter().map(|share| column(share.name(), "%"));
                shares.collect::<papirus::Result<_>>()?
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
            event.combine() != Combine::Never,
            "{name} is not a sum of counts, so it has no rate and no total; monitor its terms"
        );
        let (factor, unit) = values::familiar_unit(event);
        let unit = if event.adds_up() { format!("{unit}/s") } else { unit.into() };
        let units = event.counting_units();
        let shared = units.iter().filter(|unit| matches!(unit, Unit::Shared { .. })).count();
        if shared > 0 {
            ensure!(
                shared == units.len(),
                "{name} mixes a core's events with shared ones; monitor its terms"
            );
            let mut sources = vec![Source::Elsewhere; self.cpus.len()];
            sources.push(Source::Event(event, factor));
            let note =
                "CPUs share its counter, so it has only a total, which is the whole machine's.";
            return Ok(Planned::new(&name, &unit, sources, note)?);
        }
        let on =
            |&cpu: &u32| match event.is_on(cpu) && named_cpu(event).is_none_or(|own| own == cpu) {
                true => Source::Event(event, factor),
                false => Source::Elsewhere,
            };
        let mut sources: Vec<_> = self.cpus.iter().map(on).collect();
        if sources.iter().all(|source| source.event().is_none()) {
            return Err(anyhow!(
                "none of the chosen CPUs counts {name}; choose others with --cpus"
            ));
        }
        sources.push(Source::Elsewhere);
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
        for event in sources.iter().filter_map(|source| source.event()) {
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
