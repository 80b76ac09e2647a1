//! Changes to a set: each plans anew, opens what the plan needs, and takes effect whole or not at all.

use std::sync::atomic::Ordering::Relaxed;

use super::counting::Counting;
use super::demand::{self, Member};
use super::phase::SPOILED;
use super::plan::{Plan, Setting, Verdicts};
use super::source::{Source, Sources};
use super::wiring::Wiring;
use super::{EventSet, Options, faults, opening, switching};
use crate::events::Recipe;
use crate::perf::{self, Counter, Encoding, Group, Mode, Role, Site, Unit};
use crate::sync::fork_guard;
use crate::sync::identity::Identity;
use crate::{Error, ErrorKind, Result};
use perf_event_open_sys::bindings::{PERF_COUNT_SW_DUMMY, PERF_TYPE_SOFTWARE};

/// What is remembered from one change to the next.
#[derive(Debug)]
pub struct Planning {
    plan: Plan,
    verdicts: Verdicts,
}

impl EventSet {
    /// Makes the set hold `members` under `options`.
    pub(super) fn arrange(&mut self, members: Vec<Member>, options: Options) -> Result<()> {
        /// A process's threads may come and go while their counters are opened.
        const ATTEMPTS: usize = 20;
        if self.is_running() {
            return Err(faults::RUNNING.clone());
        }
        let _no_fork = fork_guard::enter();
        self.counting.iter().for_each(|counting| counting.stop_strays());
        if members.is_empty() {
            if !is_same_target(&options, &self.options) {
                check_target(&options)?;
            }
            (self.counting, self.planning) = (None, None);
        } else {
            let (mut tasks, mut outcome) = (demand::tasks(&options)?, None);
            for _ in 0..ATTEMPTS {
                let latest = self.arrange_for_living(&members, options, &tasks);
                // An attempt that succeeded has replaced the counters, and stands if later ones fail.
                outcome = outcome.filter(Result::is_ok).or(Some(latest));
                match options.is_whole_process().then(|| demand::tasks(&options)) {
                    Some(Ok(now)) if now != tasks => tasks = now,
                    _ => break,
                }
            }
            outcome.transpose()?;
        }
        (self.members, self.options) = (members, options);
        Ok(())
    }

    fn arrange_for_living(
        &mut self,
        members: &[Member],
        options: Options,
        tasks: &[Option<i32>],
    ) -> Result<()> {
        self.arrange_for(members, options, tasks.to_vec()).or_else(|error| {
            match (error.kind() == ErrorKind::System).then(|| living(&options, tasks)) {
                Some(living) if living != tasks => self.arrange_for(members, options, living),
                _ => Err(error),
            }
        })
    }

    fn arrange_for(
        &mut self,
        members: &[Member],
        options: Options,
        tasks: Vec<Option<i32>>,
    ) -> Result<()> {
        let is_share = |member: &Member| member.event.recipe().is_ok_and(Recipe::may_take_turns);
        let earlier = self.planning.as_ref().map(|planning| &planning.plan.setting);
        let mut setting = Setting {
            options,
            tasks,
            rotates: options.multiplex || members.iter().any(is_share),
            switches_from_usage: earlier
                .is_some_and(|was| was.switches_from_usage && was.options == options),
            tries: Identity::current().hardware_sets.load(Relaxed) == 0,
        };
        match self.open(members, setting.clone()) {
            Err(error)
                if error.kind() == ErrorKind::Permission
                    && options.is_one_own_thread()
                    && !setting.switches_from_usage
                    && members.iter().any(counts_switches)
                    && perf::paranoid_level().is_none_or(|level| level <= 2) =>
            {
                setting.switches_from_usage = true;
                self.open(members, setting)
            }
            outcome => outcome,
        }
    }

    fn open(&mut self, members: &[Member], setting: Setting) -> Result<()> {
        // An inherited group counts the children made since it was opened, so all must be of one age.
        let keeps = !setting.options.inherits()
            && self.counting.as_deref().is_some_and(Counting::suits_caller);
        let mut forgotten = Verdicts::default();
        let (earlier, verdicts) = match &mut self.planning {
            Some(Planning { plan, verdicts })
                if plan.setting == setting && (keeps || setting.options.inherits()) =>
            {
                (Some(&*plan), verdicts)
            }
            _ => (None, &mut forgotten),
        };
        let plan = Plan::new(members, setting, earlier, verdicts)?;
        let planned = plan.groups();
        let wiring = Wiring::new(&plan.demands, &planned);

        let old = self.counting.iter_mut().filter(|_| keeps).inspect(|old| old.disturb());
        let mut old: Vec<_> =
            old.flat_map(|old| &mut old.sources.all).map(|one| &mut one.group).collect();
        let groups = opening::open(&planned, &mut old, plan.setting.tries)?;

        let sources = groups.into_iter().zip(&planned).zip(&wiring.spans);
        let sources = sources.map(|((group, planned), span)| {
            Source::new(group, planned, span, &plan.setting.options)
        });
        let sources = Sources::new(sources.collect(), Identity::current());
        self.counting = Some(Box::new(Counting::new(sources, wiring, &plan.setting, self.echo)));
        let verdicts = std::mem::take(verdicts);
        self.planning = Some(Planning { plan, verdicts });
        Ok(())
    }

    /// Does what must be done before the calling thread can start the set.
    pub(crate) fn make_ready(&mut self) -> Result<()> {
        let _no_fork = fork_guard::enter();
        if self.counting.as_ref().is_some_and(|counting| !counting.suits_caller()) {
            self.arrange(self.members.clone(), self.options)?;
            // The last run's counts went with the old counters, and zeros must not pass for them.
            let spoil = |_: &Error| self.counting.iter().for_each(|new| new.phase.settle(SPOILED));
            return self.check_room().inspect_err(spoil);
        }
        self.check_room()
    }

    /// Whether the set fits beside those that run on the calling thread.
    fn check_room(&self) -> Result<()> {
        let Some(counting) = self.counting.as_ref().filter(|counting| counting.has_rival()) else {
            return Ok(());
        };
        let groups: Vec<_> =
            counting.sources.groups().filter(|group| switching::competes(group)).collect();
        if perf::run_together(&groups)? {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Running,
            "another event set is counting on this thread, and the hardware counters cannot hold \
             both. Stop that set first, or put all the events into one multiplexed set",
        ))
    }
}

fn is_same_target(a: &Options, b: &Options) -> bool {
    let reach = |o: &Options| (o.target, o.cpu, o.domain, o.inherit);
    reach(a) == reach(b)
}

fn counts_switches(member: &Member) -> bool {
    let sums = member.event.recipe().map_or(&[][..], Recipe::sums);
    let mut terms = sums.iter().flatten().flat_map(|part| &part.terms);
    terms.any(|(_, encoding)| encoding.role == Role::ContextSwitches)
}

/// A process still lists a thread that is ending, and its first thread until the last has ended, but the
/// kernel opens no counter on either.
fn living(options: &Options, listed: &[Option<i32>]) -> Vec<Option<i32>> {
    if !options.is_whole_process() {
        return listed.to_vec();
    }
    let has_ended =
        |task| check_task(options, task).is_err_and(|why| why.kind() == ErrorKind::System);
    let living: Vec<_> = listed.iter().copied().filter(|&task| !has_ended(task)).collect();
    // With none left, opening the counters gives the error.
    if living.is_empty() { listed.to_vec() } else { living }
}

fn check_target(options: &Options) -> Result<()> {
    check_task(options, living(options, &demand::tasks(options)?).first().copied().flatten())
}

/// With no event to try, an event that counts nothing shows whether `task` may be counted.
fn check_task(options: &Options, task: Option<i32>) -> Result<()> {
    let dummy = Encoding::new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY.into());
    let dummy = Counter::new(Unit::Software, dummy, options.domain);
    let site = Site { unit: Unit::Software, task, cpu: options.cpu };
    Group::open(site, Mode::default(), &[dummy]).map(drop)
}
