//! The PMUs that the kernel describes under `/sys/bus/event_source/devices`.

use std::path::PathBuf;

use crate::events::names::format::Format;
use crate::events::names::modifiers::Modifiers;
use crate::events::names::number;
use crate::machine::cpu_list;
use crate::sync::lazy::Lazy;
use crate::text_files;
use crate::{Error, ErrorKind, Result};

const DEVICES: &str = "/sys/bus/event_source/devices";

/// One PMU. Each of its files is read when it is first needed.
#[derive(Debug)]
pub struct Pmu {
    pub name: String,
    kind: Lazy<u32>,
    cpus: Lazy<Option<Vec<u32>>>,
    cpumask: Lazy<Option<Vec<u32>>>,
    format: Lazy<Format>,
    event_files: Lazy<EventFiles>,
}

/// The files in a PMU's `events`.
#[derive(Debug)]
struct EventFiles {
    /// Each event's name and text.
    events: Vec<(String, Lazy<String>)>,
    /// The names of those that only describe an event, such as `energy-pkg.scale`.
    details: Vec<String>,
}

/// What one count of an event stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct Scale {
    /// A count times this is an amount in `unit`.
    pub factor: f64,
    /// As the kernel spells it: `Joules`, `MiB`.
    pub unit: String,
}

/// Every PMU, in the order of their names.
pub fn all() -> Result<&'static [Pmu]> {
    static ALL: Lazy<Vec<Pmu>> = Lazy::new();
    let list = || Ok(text_files::names(DEVICES.as_ref())?.into_iter().map(Pmu::new).collect());
    ALL.get(list).map(Vec::as_slice)
}

/// The PMU of this name, or else all instances of it: `imc` finds `uncore_imc_0` and its kin.
pub fn named(name: &str) -> Result<Vec<&'static Pmu>> {
    let is = |known: &str| {
        known.eq_ignore_ascii_case(name)
            || known.strip_prefix("uncore_").is_some_and(|short| short.eq_ignore_ascii_case(name))
    };
    let all = all()?;
    Ok(match all.iter().find(|pmu| is(&pmu.name)) {
        Some(pmu) => vec![pmu],
        None => all.iter().filter(|pmu| is(pmu.family())).collect(),
    })
}

impl Pmu {
    pub fn new(name: String) -> Self {
        Self {
            name,
            kind: Lazy::new(),
            cpus: Lazy::new(),
            cpumask: Lazy::new(),
            format: Lazy::new(),
            event_files: Lazy::new(),
        }
    }

    /// Its name without the number of the instance.
    pub fn family(&self) -> &str {
        match self.name.rsplit_once('_') {
            Some((family, instance)) if number(instance).is_some() => family,
            _ => &self.name,
        }
    }

    fn path(&self, file: &str) -> PathBuf {
        [DEVICES, &self.name, file].iter().collect()
    }

    /// Its `perf_event_attr.type`. The error is [`ErrorKind::NoPmu`] if the kernel lacks it.
    pub fn kind(&self) -> Result<u32> {
        let read = || {
            let path = self.path("type");
            let absent = || Error::new(ErrorKind::NoPmu, format!("there is no PMU {}", self.name));
            let text = text_files::text(&path)?.ok_or_else(absent)?;
            text.trim().parse().map_err(|_| text_files::bad(&path, "it holds no number"))
        };
        self.kind.get(read).copied()
    }

    /// The CPUs that have it, if it is a core's own and not every CPU need have it.
    pub fn cpus(&self) -> Result<Option<&[u32]>> {
        self.cpus.get(|| self.cpu_list("cpus")).map(Option::as_deref)
    }

    /// One CPU for each package that has it, if cores share it.
    pub fn cpumask(&self) -> Result<Option<&[u32]>> {
        self.cpumask.get(|| self.cpu_list("cpumask")).map(Option::as_deref)
    }

    fn cpu_list(&self, file: &str) -> Result<Option<Vec<u32>>> {
        let path = self.path(file);
        let parse = |text: String| {
            cpu_list(&text).ok_or_else(|| text_files::bad(&path, "it holds no list of CPUs"))
        };
        text_files::text(&path)?.map(parse).transpose()
    }

    pub fn format(&self) -> Result<&Format> {
        self.format.get(|| {
            let directory = self.path("format");
            let names = text_files::names(&directory)?;
            let texts = names.iter().map(|name| text_files::required(&directory.join(name)));
            let texts = texts.collect::<Result<Vec<_>>>()?;
            Ok(Format::new(names.iter().zip(&texts).map(|(name, text)| (&**name, &**text))))
        })
    }

    fn event_files(&self) -> Result<&EventFiles> {
        self.event_files.get(|| {
            let names = text_files::names(&self.path("events"))?.into_iter();
            let (details, events): (_, Vec<_>) = names.partition(|name| name.contains('.'));
            let events = events.into_iter().map(|name| (name, Lazy::new())).collect();
            Ok(EventFiles { events, details })
        })
    }

    /// The names of its events.
    pub fn events(&self) -> Result<impl Iterator<Item = &str>> {
        Ok(self.event_files()?.events.iter().map(|(name, _)| name.as_str()))
    }

    /// The kernel's spelling of an event's name, if it has the event.
    pub fn find(&self, event: &str) -> Result<Option<&str>> {
        Ok(self.events()?.find(|known| known.eq_ignore_ascii_case(event)))
    }

    /// The `config` of one of its [`events`](Self::events). Values left open must be in `given`.
    pub fn config(&self, event: &str, given: &Modifiers) -> Result<[u64; 4]> {
        let path = || self.path("events").join(event);
        let file = self.event_files()?.events.iter().find(|(name, _)| name == event);
        let (_, text) = file.ok_or_else(|| text_files::bad(&path(), "there is no such file"))?;
        let text = text.get(|| text_files::required(&path()))?;
        let terms = terms(text, given).map_err(|error| match error.kind() {
            ErrorKind::BadFile => text_files::bad(&path(), error),
            _ => error,
        })?;
        self.format()?.encode(terms.into_iter().filter(|(term, _)| *term != "period"))
    }

    /// What a count of one of its [`events`](Self::events) stands for, if the kernel says.
    pub fn scale(&self, event: &str) -> Result<Option<Scale>> {
        let read = |ending| {
            let name = format!("{event}.{ending}");
            match self.event_files()?.details.contains(&name) {
                true => text_files::text(&self.path("events").join(name)),
                false => Ok(None),
            }
        };
        let (factor, unit) = (read("scale")?, read("unit")?);
        if factor.is_none() && unit.is_none() {
            return Ok(None);
        }
        let factor = factor.map_or(Ok(1.0), |text| text.trim().parse::<f64>());
        let factor = factor.ok().filter(|factor| factor.is_normal() && *factor > 0.0);
        let factor =
            factor.ok_or_else(|| text_files::bad(&self.path("events"), "a scale is no number"))?;
        Ok(Some(Scale { factor, unit: unit.unwrap_or_default().trim().into() }))
    }
}

/// The terms in the text of an event's file, such as `event=0x3c,edge,cmask=?`.
pub fn terms<'a>(text: &'a str, given: &Modifiers) -> Result<Vec<(&'a str, u64)>> {
    let term = |term: &'a str| {
        let (term, value) = term.split_once('=').unwrap_or((term, "1"));
        let value = match value {
            "?" => given.get(term).ok_or_else(|| {
                Error::new(ErrorKind::BadModifier, format!("it needs a value for {term}"))
            }),
            _ => {
                number(value).ok_or_else(|| Error::new(ErrorKind::BadFile, "a value is no number"))
            }
        };
        Ok((term, value?))
    };
    text.split(',').map(str::trim).filter(|term| !term.is_empty()).map(term).collect()
}
