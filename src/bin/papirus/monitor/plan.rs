//! The columns of `monitor`, and what each needs counted where.

use anyhow::{Result, bail};
use itertools::{Itertools, chain};
use papirus::events::{CoreType, core_types};
use papirus::metrics::{Combine, Metric, Rating};
use papirus::tables::Accuracy;
use papirus::{Error, ErrorKind, Event, Options, Target, Unit};

use super::args::Args;
use crate::choice::{Choice, names};
use crate::saved::{Column, Monitor, Omission};
use crate::{subject, values};

/// The share of the time in which a CPU was not idle. It needs no counter and no privilege.
const BUSY: &str = "busy";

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
        let asked = if is_default {
            [BUSY, "gflops", "ipc"].map(String::from).into()
        } else {
            names(&args.metrics)?
        };
        for name in asked {
            match plan.add_metrics(&name.to_ascii_lowercase(), args) {
                Ok(()) => {}
                Err(error) if is_default => values::omit(&mut plan.omitted, &name, error.cause()),
                Err(error) => bail!("no {name}: {}", error.cause()),
            }
        }
        for (name, event) in Choice::of_events(&names(&args.events)?)?.events {
            plan.columns.push(plan.column_of(name, event)?);
        }
        // Without hardware counters, the kernel's own still say what the CPUs are doing.
        if is_default && plan.columns.len() == 1 {
            for name in ["context-switches", "page-faults"] {
                match plan.tried(plan.column_of(name.into(), Event::named(name)?)?, args) {
                    Ok(column) => plan.columns.push(column),
                    Err(error) => values::omit(&mut plan.omitted, name, error.cause()),
                }
            }
        }
        Ok(plan)
    }

    /// `column`, if the kernel lets us count it on the first CPU that has it.
    fn tried(&self, column: Planned, args: &Args) -> papirus::Result<Planned> {
        let mut places = self.cpus.iter().zip(&column.sources);
        if let Some((cpu, event)) = places.find_map(|(&cpu, one)| Some((cpu, one.event()?))) {
            subject::open(&[event], options(Some(cpu), args.domain.domain()))?;
        }
        Ok(column)
    }

    /// Adds the columns of a metric or a group. It is an error if none of them can be counted.
    fn add_metrics(&mut self, name: &str, args: &Args) -> papirus::Result<()> {
        // A screen has no room for all of these two groups.
        let metrics = Metric::select(match name {
            "flops" => "gflops",
            "topdown" => "topdown1",
            other => other,
        })?;
        let mut columns = Vec::new();
        for metric in &metrics {
            let column = self.metric_column(metric).and_then(|column| self.tried(column, args));
            // A group has the rate of each of its amounts already.
            let is_amount = |column: &Planned| {
                column.sources.iter().filter_map(|one| one.event()).any(Event::adds_up)
            };
            if metrics.len() == 1 || !column.as_ref().is_ok_and(is_amount) {
                columns.push((metric.name, column));
            }
        }
        if name == BUSY {
            columns.push((BUSY, self.by_core_type(BUSY, "%", |_| Ok(Source::Busy))));
        }
        if columns.iter().all(|(_, column)| column.is_err()) {
            Event::metrics(name)?;
            let text =
                "a column takes no prefix or modifier; give -e metric:::NAME:MODIFIER for that";
            let refusal = columns.into_iter().find_map(|(_, column)| column.err());
            return Err(refusal.unwrap_or(Error::new(ErrorKind::BadModifier, text)));
        }
        for (name, column) in columns {
            match column {
                _ if self.columns.iter().any(|known| known.column.name == name) => {}
                Ok(column) => self.columns.push(column),
                Err(error) => values::omit(&mut self.omitted, name, error.cause()),
            }
        }
        Ok(())
    }

    fn metric_column(&self, metric: &Metric) -> papirus::Result<Planned> {
        let event_on = |core: &CoreType| Event::metric(&core.aim(metric.name))?.with_own_counts();
        let first = event_on(&core_types()?[0]);
        if let Some(event) = first.ok().filter(|event| {
            event.is_node_wide() || matches!(event.combine(), Combine::Sum | Combine::Never)
        }) {
            return self.column_of(metric.name.into(), event);
        }
        let unit = if metric.unit.starts_with('%') { "%" } else { metric.unit };
        self.by_core_type(metric.name, unit, |core| Ok(Source::Event(event_on(core)?, 1.0)))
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
                let cause = error.cause();
                let note =
                    format!("Some CPUs lack it ({cause}); --cpus without them gives a total.");
                Planned::new(name, unit, sources, &note)
            }
            None => Planned::new(name, unit, sources, ""),
        }
    }

    fn column_of(&self, name: String, event: Event) -> papirus::Result<Planned> {
        let refuse = |why: &str| Err(Error::new(ErrorKind::Invalid, why.to_owned()).about(&name));
        if event.combine() == Combine::Never {
            return refuse(
                "it is not a sum of counts, so it has no rate and no total; monitor its terms",
            );
        }
        let (factor, unit) = values::familiar_unit(event);
        let unit = if event.adds_up() { format!("{unit}/s") } else { unit.into() };
        let units = event.counting_units();
        let shared = units.iter().filter(|unit| matches!(unit, Unit::Shared { .. })).count();
        if shared > 0 {
            if shared < units.len() {
                return refuse("it mixes a core's events with shared ones; monitor its terms");
            }
            let mut sources = vec![Source::Elsewhere; self.cpus.len()];
            sources.push(Source::Event(event, factor));
            let note =
                "CPUs share its counter, so it has only a total, which is the whole machine's.";
            return Planned::new(&name, &unit, sources, note);
        }
        let on =
            |&cpu: &u32| match event.is_on(cpu) && named_cpu(event).is_none_or(|own| own == cpu) {
                true => Source::Event(event, factor),
                false => Source::Elsewhere,
            };
        let mut sources: Vec<_> = self.cpus.iter().map(on).collect();
        if sources.iter().all(|source| source.event().is_none()) {
            return refuse("none of the chosen CPUs counts it; choose others with --cpus");
        }
        sources.push(Source::Elsewhere);
        Planned::new(&name, &unit, sources, "")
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
            let is_timed = event.combine() == Combine::Mean
                && event.counting_units().contains(&Unit::Software);
            let own =
                event.note().strip_suffix(Rating::NODE_WIDE).unwrap_or(event.note()).trim_end();
            notes.extend([
                own,
                if is_timed { "Its time includes that in which a CPU is idle." } else { "" },
            ]);
        }
        let note =
            chain!(notes.into_iter().unique(), [note]).filter(|note| !note.is_empty()).join(" ");
        let column = Column { name: name.into(), unit: unit.into(), accuracy, note };
        Ok(Self { column, sources })
    }
}
