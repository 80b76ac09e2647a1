//! Changes to a set: each plans anew, opens what the plan needs, and takes effect whole or not at all.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use super::plan::{self, Setting, Verdicts};
use super::run::{Counters, OpenDevice, Sources, State};
use super::{Input, Layout, Options, Probe, Quantity, Target, opening, tasks};
use crate::perf::{self, Group, Role, Trial};
use crate::sync::fork_guard;
use crate::sync::identity::Identity;
use crate::{Error, ErrorKind, Result};

/// The counters of a list of inputs, and what is remembered from one change of the list to the next.
#[derive(Debug, Default)]
pub struct CounterSet {
    /// `None` while there are no inputs.
    pub open: Option<Counters>,
    verdicts: Verdicts,
}

impl CounterSet {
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
            tasks: tasks.into(),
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
        let devices = self.open_devices(&plan.probes, &setting.options)?;
        // Another task's groups are checked against each other's times, and an inherited group counts
        // the children made since it was opened. All of those must be of one age.
        let may_keep = setting.options.is_one_own_thread() || !setting.options.follows_tasks();
        let groups = match self.open.as_mut().filter(|old| may_keep && old.is_usable()) {
            Some(old) => opening::open(&plan.groups, &mut old.sources.groups, setting.tries),
            None => opening::open(&plan.groups, &mut Box::default(), setting.tries),
        };
        let (sources, layout) = (Sources::new(groups?, devices), Layout::new(inputs, plan));
        self.open.insert(Counters::new(sources, layout, setting)).doubt_teams();
        Ok(())
    }

    fn open_devices(&self, probes: &[Probe], options: &Options) -> Result<Box<[OpenDevice]>> {
        let old = self.open.as_ref().filter(|old| !old.is_inherited());
        let old = old.map_or(&[][..], |old| &old.sources.devices);
        let mut words = 0..0;
        let devices = probes.chunk_by(Probe::shares_device_with).map(|probes| {
            let probe @ Probe { device, .. } = probes[0];
            let codes: Vec<_> = probes.iter().map(|probe| probe.code).collect();
            let earlier = old.iter().find(|one| one.probe.shares_device_with(&probe));
            let counters = fork_guard::outside(|| {
                let extended = earlier.and_then(|one| one.counters.extended(&codes, options));
                extended.unwrap_or_else(|| device.open(&codes, options))
            })?;
            words = words.end..words.end + codes.len();
            let zeroes_itself = device.zeroes_itself();
            Ok(OpenDevice { probe, counters, zeroes_itself, words: words.clone() })
        });
        devices.collect()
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
                let trial = Trial::for_rotating(team.site, team.counters());
                is_fit = is_fit && perf::fits(team.site, team.counters(), trial)?;
            }
        }
        if !is_fit {
            self.verdicts = Verdicts::default();
        }
        Ok(!is_fit)
    }
}

impl Counters {
    /// Whether the calling thread can start them as they are.
    pub fn is_ready(&self) -> bool {
        self.is_usable() && !self.has_rival() && !self.doubts_teams.load(Relaxed)
    }

    /// Ends the preparations for a start. It fails unless the set fits beside those that run on the
    /// calling thread, and the counts are then lost if the counters `are_new`.
    pub fn check_room(&self, are_new: bool) -> Result<()> {
        let own: Vec<_> = self.sources.groups().filter(|group| group.site.is_own_core()).collect();
        let has_room = if self.has_rival() { perf::run_together(&own) } else { Ok(true) };
        if has_room == Ok(true) {
            self.doubts_teams.store(false, Relaxed);
            // What is left by now was opened untried, or failed and is kept for its children.
            let state = self.state.get();
            if state != State::Stopped && self.keeps_children() {
                self.sources.revive_groups()?;
            }
            self.state.step(state, State::Stopped);
            return Ok(());
        }
        if are_new {
            self.state.set(State::Failed);
        }
        has_room?;
        Err(Error::new(
            ErrorKind::Running,
            "another event set is counting on this thread, and the hardware counters cannot hold \
             both. Stop that set first, or put all the events into one multiplexed set",
        ))
    }

    /// Switches off what a failed stop may have left on, which would keep other groups off the counters.
    pub fn stop_strays(&self) {
        if !matches!(self.state.get(), State::Stopped | State::Inherited) {
            _ = self.sources.stop_groups();
        }
    }

    /// Has the next start see whether the teams still fit beside the other users of the PMU.
    pub fn doubt_teams(&self) {
        self.doubts_teams.store(self.teams().next().is_some(), Relaxed);
    }

    /// In a forked child, closes the descriptors of the parent's counters.
    pub fn close_inherited(&mut self) {
        if self.is_inherited() {
            self.sources.groups = Box::default();
        }
    }

    /// Whether the groups count what the calling thread would mean by starting the set.
    fn is_callers(&self) -> bool {
        let follows_starter = self.setting.options.target == Target::ThisThread;
        if follows_starter { self.sources.owner.is_current() } else { !self.is_inherited() }
    }

    fn is_usable(&self) -> bool {
        self.is_callers() && self.state.is(State::Stopped)
    }

    /// Whether a start must do with these groups, because new ones would silently leave out the threads
    /// and children that have inherited them.
    fn keeps_children(&self) -> bool {
        self.setting.options.inherits() && !self.setting.options.from_exec && self.is_callers()
    }

    /// Whether another set of this thread holds hardware counters that this one may need.
    fn has_rival(&self) -> bool {
        self.compete && self.sources.owner.hardware_sets.load(Relaxed) != 0
    }

    fn teams(&self) -> impl Iterator<Item = &Group> {
        let rotating = self.sources.groups.iter().filter(|one| one.duty.rotates());
        rotating.map(|one| &one.group).filter(|group| group.counters().len() > 1)
    }
}

fn counts_switches(input: &Input) -> bool {
    let Quantity::Sum(parts) = &input.quantity else { return false };
    parts.iter().flat_map(|part| &part.terms).any(|term| term.1.role == Role::ContextSwitches)
}
