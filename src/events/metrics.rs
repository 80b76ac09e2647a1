//! Metrics by the names that users type, and on CPUs that are not at hand.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::meaning::{Meaning, Resolved};
use super::names::syntax::Name;
use super::resolve::suggest::offer;
use super::sources::topdown::share_name;
use super::sources::{generic, metrics, presets};
use super::{Component, CoreType, Event, Recipe, Sum};
use crate::metrics::{Definition, Host, Metric, Rating};
use crate::sync::lazy::unless_transient;
use crate::tables::{Method, Share};
use crate::{Error, ErrorKind, Result};

/// One of the metrics that a name stands for.
#[derive(Clone, Debug)]
pub struct Chosen {
    /// Its name, with any kind of core and modifiers that were typed.
    pub name: String,
    /// What counts it, or why nothing here does.
    pub event: Result<Event>,
}

impl Event {
    /// The metric with this name, which may have a kind of core before it and modifiers after it.
    /// It may be an estimate: see [`accuracy`](Self::accuracy) and [`note`](Self::note).
    pub fn metric(name: &str) -> Result<Self> {
        Self::named(&format!("metric:::{name}:estimate"))
    }

    /// A top-down share, over all kinds of core or on one.
    pub fn share(share: Share, core: Option<&CoreType>) -> Result<Self> {
        let name = share_name(share);
        Self::named(&core.map_or(name.clone(), |core| core.aim(&name)))
    }

    /// The metrics of a group such as `memory`, or the one of a name such as `ipc:u`. They may be
    /// estimates. It is an error if this machine can give none of them.
    pub fn metrics(text: &str) -> Result<Vec<Chosen>> {
        let mut name = Name::parse(text)?;
        name.component = None;
        let metrics = Metric::select(name.event)?;
        if metrics.is_empty() {
            let known = Metric::all()?.iter().flat_map(|one| one.groups.iter().chain([&one.name]));
            let near = offer(name.event, known.map(ToString::to_string));
            let cure = if near.is_empty() { "; `papirus metrics` lists them".into() } else { near };
            let text = format!("no metric or group is called {:?}{cure}", name.event);
            return Err(Error::new(ErrorKind::UnknownEvent, text));
        }
        let choose = |metric: &'static Metric| {
            let name = name.tidy(metric.name, str::to_ascii_lowercase);
            Ok(Chosen { event: unless_transient(Self::metric(&name))?, name })
        };
        let chosen = metrics.into_iter().map(choose).collect::<Result<Vec<_>>>()?;
        if chosen.iter().all(|one| one.event.is_err()) {
            chosen[0].event.clone()?;
        }
        Ok(chosen)
    }

    /// The event with this name, or else the [metrics](Self::metrics) that it stands for.
    pub fn selected(name: &str) -> Result<Vec<Chosen>> {
        let is_metric = || {
            let bare = name.rsplit("::").next().and_then(|rest| rest.split(':').next());
            // A malformed file of metrics may have been meant to define it.
            Metric::select(bare.unwrap_or_default()).map_or(true, |metrics| !metrics.is_empty())
        };
        match Self::named(name) {
            Err(_) if is_metric() => Self::metrics(name),
            event => Ok(vec![Chosen { name: name.into(), event: Ok(event?) }]),
        }
    }

    /// An event for each of its recipe's inputs, or just itself if it has no formula. They can be
    /// counted in different runs, and given to [`Reading::of`](crate::Reading::of).
    pub fn inputs(self) -> Result<Vec<Self>> {
        let input = |sum: &Sum| {
            // Equal sums get one name, and so are one event.
            let mut hasher = DefaultHasher::new();
            sum.iter().for_each(|part| (part.unit, &part.terms).hash(&mut hasher));
            let name = format!("input-{:016x}", hasher.finish());
            let meaning = Meaning::new(Recipe::Count(sum.clone()));
            Self::native(Resolved::new(
                name,
                Component::PerfEvent,
                "An input of a formula",
                meaning,
            ))
        };
        match self.recipe()? {
            Recipe::Count(_) | Recipe::Device(_) => Ok(vec![self]),
            recipe => recipe.inputs().iter().map(input).collect(),
        }
    }

    /// The same event, fit to be counted for a program, a thread or a CPU. A metric that sets what tasks did
    /// against what the whole machine did then takes all its counts from the cores.
    pub fn with_own_counts(self) -> Result<Self> {
        match self.component() == Component::Metric && self.mixes_scopes() {
            true => Self::named(&format!("{self}:own")),
            false => Ok(self),
        }
    }
}

/// What is taken for granted about a machine that is not at hand.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assumed {
    /// Its cores run two threads.
    pub smt: bool,
    /// The kernel, and the counters that cores share, may be counted.
    pub privilege: bool,
}

impl CoreType {
    /// What `metric` is for a program on it, as by [`Event::with_own_counts`], or why it lacks that.
    /// `assumed` is for another machine's core.
    pub fn metric(&self, metric: &Metric, assumed: Assumed) -> Result<Definition> {
        if self.is_here {
            let is_mixed = Event::metric(&self.aim(metric.name)).is_ok_and(Event::mixes_scopes);
            return metrics::definition(metric, self, is_mixed, Event::named);
        }
        let host = Elsewhere { core: self, assumed, only_own: false };
        let definition = metric.on(&host)?;
        let counted = definition.terms.iter().filter(|term| !term.is_wall_clock());
        let (shared, own): (Vec<_>, Vec<_>) = counted
            .partition(|term| host.event(term.name()).is_ok_and(|it| it.note == Rating::NODE_WIDE));
        match shared.is_empty() || own.is_empty() {
            true => Ok(definition),
            false => metric.on(&Elsewhere { only_own: true, ..host }),
        }
    }
}

struct Elsewhere<'a> {
    core: &'a CoreType,
    assumed: Assumed,
    /// Whether counters that see other programs' work are ruled out.
    only_own: bool,
}

impl Host for Elsewhere<'_> {
    fn is(&self, cpu: &str) -> bool {
        metrics::is_called(self.core, cpu)
    }

    fn has_smt(&self) -> Result<bool> {
        Ok(self.assumed.smt)
    }

    fn method(&self) -> Result<&Method> {
        let suits = |method: &&Method| {
            method.needs.smt.is_none_or(|smt| smt == self.assumed.smt)
                && (self.assumed.privilege || !method.needs.any_thread)
        };
        self.core.table()?.topdown.iter().find(suits).ok_or_else(|| self.lacks())
    }

    fn event(&self, text: &str) -> Result<Rating> {
        let name = Name::parse(text)?;
        if presets::looks_like(name.event) || name.event.starts_with("FLOPS_") {
            let count = self.core.count(name.event, true)?;
            return Ok(Rating { accuracy: count.accuracy, note: count.note.into() });
        }
        // Only that machine's kernel could say whether it has a PMU that is named.
        let is_shared = name.component.is_some()
            || name.pmu.is_some_and(|pmu| pmu != "cpu")
            || generic::find(name.event, &mut Vec::new()).is_none()
                && self.core.entry(text)?.shared_pmu.is_some();
        if is_shared && self.only_own {
            return Err(self.lacks());
        }
        if (is_shared || name.qualifiers.contains(&"k")) && !self.assumed.privilege {
            let text = "it needs root, CAP_PERFMON or kernel.perf_event_paranoid at 0";
            return Err(Error::new(ErrorKind::Permission, text));
        }
        Ok(Rating {
            note: if is_shared { Rating::NODE_WIDE } else { "" }.into(),
            ..Rating::default()
        })
    }

    fn lacks(&self) -> Error {
        metrics::lacks(self.core, self.only_own)
    }
}
