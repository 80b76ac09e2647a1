//! From a list of events to the groups that will count them.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Arc;

use perf_event_open_sys::bindings::PERF_COUNT_HW_INSTRUCTIONS;

use super::Options;
use super::demand::{Demand, Member};
use super::packing::Packing;
use crate::perf::{self, Counter, Domain, Mode, Role, Site, Unit};
use crate::{Error, ErrorKind, Result};

/// Everything but the events that a plan depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub options: Options,
    pub tasks: Vec<Option<c_int>>,
    /// Groups may take turns: the user allows it, or top-down needs it.
    pub rotates: bool,
    /// Context switches come from `getrusage`, as the kernel will not let us count them.
    pub switches_from_usage: bool,
    /// Trial runs can be made. They would tell nothing while this thread counts with another set.
    pub tries: bool,
}

/// What a group is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    /// Counts all the time.
    Counts,
    /// Counts in turns with the other groups of its site.
    Rotates,
    /// Always on, to time how long the task is where the site's rotating groups can run.
    Anchors,
    /// Signals a software event's overflows. The kernel pauses it when they come too fast, so the
    /// count is taken from another counter.
    Signals,
    /// Not a kernel group: see [`Setting::switches_from_usage`].
    AsksUsage,
}

/// A group to open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Planned {
    pub site: Site,
    pub mode: Mode,
    pub duty: Duty,
    pub counters: Vec<Counter>,
}

/// The events of a set, and the groups that hold their counters.
#[derive(Clone, Debug)]
pub struct Plan {
    pub setting: Setting,
    pub demands: Vec<Arc<Demand>>,
    packings: BTreeMap<Site, Packing>,
    /// The hardware counters that overflow, each with its period.
    sampled: Vec<(Site, Counter)>,
    /// Groups that stand alone.
    apart: Vec<Planned>,
}

/// What the kernel has said of which counters fit together.
#[derive(Debug, Default)]
pub struct Verdicts(BTreeMap<(Unit, Vec<Counter>), bool>);

impl Setting {
    fn rotates_at(&self, site: Site) -> bool {
        self.rotates && site.unit != Unit::Software
    }

    fn fits(&self, site: Site, counters: &[Counter], known: &mut Verdicts) -> Result<bool> {
        // Groups that count all the time are judged when they are opened.
        if !self.rotates_at(site) {
            return Ok(true);
        }
        let key = (site.unit, counters.iter().copied().chain(anchor(site)).collect::<Vec<_>>());
        if let Some(&verdict) = known.0.get(&key) {
            return Ok(verdict);
        }
        let verdict = match perf::fits(site, &key.1, self.tries) {
            Err(error) if error.kind() == ErrorKind::Conflict => false,
            other => other.map(|()| true)?,
        };
        if self.tries {
            known.0.insert(key, verdict);
        }
        Ok(verdict)
    }
}

impl Plan {
    /// Plans `members`, building on `earlier` if they only add to it or lack one of its own.
    pub fn new(
        members: &[Member],
        setting: Setting,
        earlier: Option<&Self>,
        verdicts: &mut Verdicts,
    ) -> Result<Self> {
        if let Some(earlier) = earlier.filter(|earlier| earlier.setting == setting)
            && let Some(removed) = earlier.one_removed_for(members)
        {
            return earlier.without(removed, verdicts);
        }
        let builds_on = |earlier: &&Self| {
            let (old, new) = members.split_at(earlier.demands.len().min(members.len()));
            earlier.setting == setting
                && earlier.demands.iter().map(|demand| &demand.member).eq(old)
                && new.iter().all(|member| member.period == 0)
        };
        let mut plan = earlier.filter(builds_on).cloned().unwrap_or_else(|| Self {
            setting,
            demands: vec![],
            packings: BTreeMap::new(),
            sampled: vec![],
            apart: vec![],
        });
        let Setting { options, tasks, .. } = &plan.setting;
        let new =
            members[plan.demands.len()..].iter().map(|&each| Demand::new(each, options, tasks));
        let new = new.collect::<Result<Vec<_>>>()?;
        for demand in new.iter().filter(|demand| demand.member.period != 0) {
            plan.sample(demand)?;
        }
        for demand in new {
            plan.place(demand, verdicts)?;
        }
        Ok(plan)
    }

    /// The place of the only demand that `members` lack, if all that it needs is in the bins.
    fn one_removed_for(&self, members: &[Member]) -> Option<usize> {
        let own = || self.demands.iter().map(|demand| &demand.member);
        let at = own().zip(members).take_while(|(own, member)| own == member).count();
        let is_simple = self.sampled.is_empty() && self.apart.is_empty();
        (is_simple && at < self.demands.len() && own().skip(at + 1).eq(&members[at..]))
            .then_some(at)
    }

    fn without(&self, removed: usize, verdicts: &mut Verdicts) -> Result<Self> {
        let mut plan = self.clone();
        let owner = plan.demands.remove(removed).member.event.code();
        for (&site, packing) in &mut plan.packings {
            packing.release(owner, &mut |group| self.setting.fits(site, group, verdicts))?;
        }
        plan.packings.retain(|_, packing| !packing.bins().is_empty());
        Ok(plan)
    }

    fn sample(&mut self, demand: &Demand) -> Result<()> {
        if !self.setting.options.is_one_own_thread() {
            return Err(Error::new(
                ErrorKind::Invalid,
                "only a set that counts its own thread can overflow, as the signal must interrupt \
                 the code that was counted; make a set in each thread",
            ));
        }
        let is_silent = |(site, counter): (Site, Counter)| {
            let role = counter.encoding.role;
            let is_asked = role == Role::ContextSwitches && self.setting.switches_from_usage;
            role == Role::Metric || is_asked || site.task.is_none()
        };
        if !demand.is_native() || demand.samplers().any(is_silent) {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "the kernel cannot signal overflows of a derived, top-down or shared event; sample \
                 one of its terms, or use a timer (PAPI_OVERFLOW_FORCE_SW)",
            ));
        }
        for (site, counter) in demand.samplers() {
            if site.unit == Unit::Software {
                self.set_apart(site, Duty::Signals, counter);
            } else if [0, counter.period].contains(&self.as_opened(site, counter).period) {
                self.sampled.push((site, counter));
            } else {
                return Err(Error::new(
                    ErrorKind::Conflict,
                    "another name for this event overflows in this set at a different threshold; \
                     give both the same one",
                ));
            }
        }
        Ok(())
    }

    /// `counter` with the period at which any event of the set samples it.
    fn as_opened(&self, site: Site, counter: Counter) -> Counter {
        let same =
            |(at, other): &&(Site, Counter)| *at == site && other.encoding == counter.encoding;
        self.sampled.iter().find(same).map_or(Counter { period: 0, ..counter }, |found| found.1)
    }

    fn set_apart(&mut self, site: Site, duty: Duty, counter: Counter) {
        let planned = self.group(site, duty, vec![counter]);
        if !self.apart.contains(&planned) {
            self.apart.push(planned);
        }
    }

    fn place(&mut self, mut demand: Demand, verdicts: &mut Verdicts) -> Result<()> {
        let owner = demand.member.event.code();
        for piece in &mut demand.pieces {
            let site = piece.site;
            for counter in &mut piece.counters {
                *counter = self.as_opened(site, *counter);
            }
        }
        for (site, pieces) in demand.clusters() {
            let mut cluster = demand.counters(&pieces);
            let mut seen = std::collections::BTreeSet::new();
            cluster.retain(|counter| seen.insert(*counter));
            let (asked, counted): (Vec<_>, Vec<_>) = cluster.iter().partition(|counter| {
                self.setting.switches_from_usage
                    && counter.encoding.role == Role::ContextSwitches
                    && site == Site::here(Unit::Software)
            });
            for counter in asked {
                self.set_apart(site, Duty::AsksUsage, counter);
            }
            if !counted.is_empty() {
                self.place_cluster(owner, site, &counted, verdicts)?;
            }
        }
        self.demands.push(Arc::new(demand));
        Ok(())
    }

    fn place_cluster(
        &mut self,
        owner: u32,
        site: Site,
        cluster: &[Counter],
        known: &mut Verdicts,
    ) -> Result<()> {
        let mut fits = |counters: &[Counter]| self.setting.fits(site, counters, known);
        if self.packings.entry(site).or_default().place(owner, cluster, &mut fits)? {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Conflict,
            "the hardware counters are full: other users of the PMU hold every counter that this \
             event can use, so not even multiplexing gives it a turn. Stop the other profiler, or \
             turn the NMI watchdog off (`sysctl kernel.nmi_watchdog=0`)",
        ))
    }

    fn group(&self, site: Site, duty: Duty, counters: Vec<Counter>) -> Planned {
        let options = &self.setting.options;
        let follows_task = site.task.is_some();
        let inherit = follows_task && options.inherits();
        // A child's pinned copy would fail unseen, whereas a flexible one shows in the times.
        let shows_in_times = inherit && !site.is_partial();
        let pinned = duty == Duty::Anchors || (duty == Duty::Counts && !shows_in_times);
        let mode = Mode {
            pinned: pinned && site.unit != Unit::Software,
            inherit,
            from_exec: follows_task && options.from_exec,
            // The metrics register is no count, and on a hybrid machine the instruction faults if
            // the thread has just moved to a core with fewer counters. A group that overflows has its
            // pages mapped for another purpose.
            direct: options.direct
                && options.is_one_own_thread()
                && duty == Duty::Counts
                && site == Site::here(Unit::Core)
                && counters.iter().all(|one| one.encoding.role != Role::Slots && one.period == 0),
        };
        Planned { site, mode, duty, counters }
    }

    /// The groups in the order in which they are started: hardware last, so that it sees least of us.
    /// An anchor comes just before the groups that it times.
    pub fn groups(&self) -> Vec<Planned> {
        let mut groups = self.apart.clone();
        for (&site, packing) in &self.packings {
            let bins = packing.bins();
            // An anchor's time is a little off, which would spoil a count that could be exact.
            let is_exact = site.is_partial() && bins.len() == 1 && !self.setting.options.inherits();
            let duty = if self.setting.rotates_at(site) && !is_exact {
                Duty::Rotates
            } else {
                Duty::Counts
            };
            if duty == Duty::Rotates {
                groups.extend(anchor(site).map(|one| self.group(site, Duty::Anchors, vec![one])));
            }
            groups.extend(bins.iter().map(|bin| self.group(site, duty, bin.counters().to_vec())));
        }
        groups
    }
}

/// Instructions, since Intel has a fixed counter for them that the watchdog does not want.
fn anchor(site: Site) -> Option<Counter> {
    let instructions = site.unit.generic(PERF_COUNT_HW_INSTRUCTIONS);
    (site.is_partial() && site.unit.is_core())
        .then(|| Counter::new(site.unit, instructions, Domain::USER))
}
