//! Changes to a set: each plans anew, opens what the plan needs, and takes effect whole or not at all.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::plan::{self, Duty, Setting, Verdicts};
use super::run::{Counters, OpenDevice, Reader, Sources, State};
use super::{Input, Layout, Options, Probe, Quantity, Target, errors, opening, tasks};
use crate::perf::{self, Group, Role, Trial};
use crate::sync::fork_guard;
use crate::sync::identity::Identity;
use crate::{Error, ErrorKind, Result, StaticResult};

/// The counters of a list of inputs, and what is remembered from one change of the list to the next.
#[derive(Debug, Default)]
pub struct CounterSet {
    /// `None` while there are no inputs.
    open: Option<Box<Open>>,
    verdicts: Verdicts,
}

#[derive(Debug)]
struct Open {
    counters: Counters,
    setting: Setting,
    /// Whether the groups of several counters that take turns should be tried again before a start.
    doubts_teams: AtomicBool,
}

impl CounterSet {
    pub fn counters(&self) -> StaticResult<&Counters> {
        self.open.as_ref().map(|open| &open.counters).ok_or(&errors::EMPTY)
    }

    /// Makes the set, which must be stopped, count `inputs` under `options`.
    pub fn arrange(&mut self, inputs: &[Input], options: Options) -> Result<()> {
        /// A process's threads may come and go while their counters are opened.
        const ATTEMPTS: usize = 20;
        let (mut tasks, mut outcome) = (tasks::of(&options)?, None);
        for _ in 0..ATTEMPTS {
            let latest = self.arrange_for(inputs, options, tasks.clone()).or_else(|error| {
                match (error.kind() == ErrorKind::System).then(|| tasks::living(&options, &tasks)) {
                    Some(living) if living != tasks => self.arrange_for(inputs, options, living),
                    _ => Err(error),
                }
            });
            // An attempt that succeeded has replaced the counters, and stands if later ones fail.
            outcome = outcome.filter(Result::is_ok).or(Some(latest));
            match options.is_whole_process().then(|| tasks::of(&options)) {
                Some(Ok(now)) if now != tasks => tasks = now,
                _ => break,
            }
        }
        outcome.unwrap_or(Ok(()))
    }

    fn arrange_for(
        &mut self,
        inputs: &[Input],
        options: Options,
        tasks: Vec<Option<c_int>>,
    ) -> Result<()> {
        let earlier = self.open.as_ref().map(|open| &open.setting);
        let setting = Setting {
            options,
            tasks,
            switches_from_usage: earlier
                .is_some_and(|was| was.switches_from_usage && was.options == options),
            tries: Identity::current().hardware_sets.load(Relaxed) == 0,
        };
        match self.open(inputs, setting.clone()) {
            Err(error)
                if error.kind() == ErrorKind::Permission
                    && options.is_one_own_thread()
                    && inputs.iter().any(counts_switches)
                    && perf::paranoid_level().is_none_or(|level| level <= 2) =>
            {
                self.open(inputs, Setting { switches_from_usage: true, ..setting })
            }
            outcome => outcome,
        }
    }

    fn open(&mut self, inputs: &[Input], setting: Setting) -> Result<()> {
        let plan = plan::make(inputs, &setting, &mut self.verdicts)?;
        let layout = Layout::new(inputs, &plan);
        let old = self.open.as_ref().filter(|old| old.counters.owner.is_in_this_process());
        let old = old.map_or(&[][..], |old| &old.counters.sources.devices);
        let devices = plan.devices.iter().zip(&layout.devices).map(|(probes, words)| {
            let probe @ Probe { device, .. } = probes[0];
            let codes: Vec<_> = probes.iter().map(|probe| probe.code).collect();
            let earlier = old.iter().find(|one| one.probe.shares_device_with(&probe));
            let counters = fork_guard::outside(|| {
                let extended =
                    earlier.and_then(|one| one.counters.extended(&codes, &setting.options));
                extended.unwrap_or_else(|| device.open(&codes, &setting.options))
            })?;
            let zeroes_itself = device.zeroes_itself();
            Ok(OpenDevice { probe, counters, zeroes_itself, words: words.clone() })
        });
        let devices = devices.collect::<Result<_>>()?;

        // Another task's groups are checked against each other's times, and an inherited group counts
        // the children made since it was opened. All of those must be of one age.
        let may_keep = setting.options.is_one_own_thread() || !setting.options.follows_tasks();
        let kept = self.open.as_mut().filter(|old| may_keep && old.is_usable());
        let mut none = vec![];
        let kept = kept.map_or(&mut none, |old| &mut old.counters.sources.groups);
        let groups = opening::open(&plan.groups, kept, setting.tries)?;

        let readers = plan.groups.iter().zip(&layout.groups);
        let readers =
            readers.map(|(group, words)| Reader::new(group, words.clone(), &setting.options));
        let counters = Counters::new(Sources::new(groups, readers.collect(), devices), layout);
        if counters.compete && !setting.tries {
            counters.state.set(State::Stale);
        }
        let open = Open { counters, setting, doubts_teams: AtomicBool::new(false) };
        self.open = Some(Box::new(open));
        self.doubt_teams();
        Ok(())
    }

    /// Switches off what a failed stop may have left on, which would keep other groups off the counters.
    pub fn stop_strays(&self) {
        let failed = self.counters().ok().filter(|one| one.state.get() != State::Stopped);
        let ours = failed.filter(|counters| counters.owner.is_in_this_process());
        ours.into_iter().for_each(|counters| _ = counters.sources.stop_groups());
    }

    /// Has the next start see whether the teams still fit beside the other users of the PMU.
    pub fn doubt_teams(&self) {
        self.open
            .iter()
            .for_each(|open| open.doubts_teams.store(open.teams().next().is_some(), Relaxed));
    }

    /// Whether the calling thread can start the counters as they are.
    pub fn is_ready(&self) -> bool {
        let is_ready =
            |open: &Open| open.is_usable() && !open.has_rival() && !open.doubts_teams.load(Relaxed);
        self.open.as_deref().is_some_and(is_ready)
    }

    /// Whether the set must be arranged again before the calling thread starts it: for another thread,
    /// after a fork or a failure, or because a team no longer gets its turns.
    pub fn needs_new_counters(&mut self) -> Result<bool> {
        let Some(open) = &self.open else { return Ok(false) };
        if open.keeps_children() {
            return Ok(false);
        }
        let mut is_fit = open.is_usable();
        if is_fit && open.doubts_teams.load(Relaxed) && !open.has_rival() {
            for team in open.teams() {
                let trial = Trial::for_rotating(team.site(), team.counters());
                is_fit = is_fit && perf::fits(team.site(), team.counters(), trial)?;
            }
        }
        if !is_fit {
            self.verdicts = Verdicts::default();
        }
        Ok(!is_fit)
    }

    /// Ends the preparations for a start. It fails unless the set fits beside those that run on the
    /// calling thread, and the counts are then lost if the counters `are_new`.
    pub fn check_room(&self, are_new: bool) -> Result<()> {
        let Some(open) = &self.open else { return Ok(()) };
        let groups = open.counters.sources.groups.iter();
        let own: Vec<_> = groups.filter(|group| group.site().is_own_core()).collect();
        let has_room = if open.has_rival() { perf::run_together(&own) } else { Ok(true) };
        if has_room == Ok(true) {
            open.doubts_teams.store(false, Relaxed);
            // What is left by now was opened untried, or failed and is kept for its children.
            let state = open.counters.state.get();
            if state != State::Stopped && open.keeps_children() {
                open.counters.sources.revive_groups()?;
            }
            open.counters.state.step(state, State::Stopped);
            return Ok(());
        }
        if are_new {
            open.counters.state.set(State::Failed);
        }
        has_room?;
        Err(Error::new(
            ErrorKind::Running,
            "another event set is counting on this thread, and the hardware counters cannot hold \
             both. Stop that set first, or put all the events into one multiplexed set",
        ))
    }

    /// In a forked child, closes the descriptors of the parent's counters.
    pub fn close_inherited(&mut self) {
        let inherited =
            self.open.iter_mut().filter(|open| !open.counters.owner.is_in_this_process());
        inherited.for_each(|open| open.counters.sources.groups.clear());
    }

    /// The open groups.
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.open.iter().flat_map(|open| &open.counters.sources.groups)
    }
}

impl Open {
    /// Whether the groups count what the calling thread would mean by starting the set.
    fn is_callers(&self) -> bool {
        let owner = &self.counters.owner;
        let follows_starter = self.setting.options.target == Target::ThisThread;
        if follows_starter { owner.is_current() } else { owner.is_in_this_process() }
    }

    fn is_usable(&self) -> bool {
        self.is_callers() && self.counters.state.is(State::Stopped)
    }

    /// Whether a start must do with these groups, because new ones would silently leave out the threads
    /// and children that have inherited them.
    fn keeps_children(&self) -> bool {
        self.setting.options.inherits() && !self.setting.options.from_exec && self.is_callers()
    }

    /// Whether another set of this thread holds hardware counters that this one may need.
    fn has_rival(&self) -> bool {
        self.counters.compete && self.counters.owner.hardware_sets.load(Relaxed) != 0
    }

    fn teams(&self) -> impl Iterator<Item = &Group> {
        let Sources { groups, readers, .. } = &self.counters.sources;
        let rotating =
            groups.iter().zip(readers).filter(|(_, reader)| reader.duty == Duty::Rotates);
        rotating.map(|(group, _)| group).filter(|group| group.counters().len() > 1)
    }
}

fn counts_switches(input: &Input) -> bool {
    let Quantity::Sum(parts) = &input.quantity else { return false };
    parts.iter().flat_map(|part| &part.terms).any(|term| term.1.role == Role::ContextSwitches)
}
