//! Trial runs. The kernel checks a new group against an empty PMU, so one that opens may still never
//! count: only running it tells.

use perf_event_open_sys::bindings::PERF_COUNT_HW_CPU_CYCLES;

use super::group::open_alone;
use super::refusal::{counters_taken, watchdog_is_on};
use super::{Counter, Domain, Encoding, Group, Mode, Site, Unit};
use crate::sync::identity::Identity;
use crate::sync::lazy::unless_transient;
use crate::sys::perf_event::{Times, Unread};
use crate::sys::thread;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Ran,
    /// Its time passed, and it was not on the counters.
    Waited,
    Evicted,
}

/// How hard a group is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trial {
    /// Only by the kernel's check at opening.
    OpenOnly,
    /// By running it beside all other users of the PMU.
    Unpinned,
    /// By running it beside those that are pinned.
    Pinned,
}

impl Trial {
    /// The trial for a group that will take turns. One of several counters must find them all free
    /// now, or it is better split. A single counter can wait for the gaps that unpinned users leave.
    pub fn for_rotating(site: Site, group: &[Counter]) -> Self {
        let can_be_split = group.len() > 1 && !group.iter().any(|one| one.encoding.is_top_down());
        match site.task {
            _ if can_be_split => Self::Unpinned,
            Some(_) => Self::Pinned,
            // Pinned to a CPU, even for a moment, it would evict the groups of the task that runs there.
            None => Self::OpenOnly,
        }
    }
}

/// Whether `counters` can run as one group at `site`, tried on copies.
pub fn fits(site: Site, counters: &[Counter], trial: Trial) -> Result<bool> {
    match try_copy(site, counters, trial) {
        Err(error) if error.kind() == ErrorKind::Conflict => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

fn try_copy(site: Site, counters: &[Counter], trial: Trial) -> Result<()> {
    let copy = open_copy(site, counters, mode_for(trial))?;
    if trial == Trial::OpenOnly { Ok(()) } else { require_run(&copy) }
}

/// Whether the kernel opens this event, in user mode on the calling thread where that applies.
pub fn probe(unit: Unit, encoding: &Encoding) -> Result<()> {
    open_alone(Site::here(unit), Counter::new(unit, *encoding, Domain::USER))
}

/// Whether this event runs over some loads and branches on the calling thread, and counts nothing.
pub fn stays_at_zero(unit: Unit, encoding: Encoding) -> Result<bool> {
    let counter = Counter::new(unit, encoding, Domain::USER);
    let group =
        Group::open(Site::here(unit), Mode { pinned: true, ..Mode::default() }, &[counter])?;
    let did_not_run = || Error::new(ErrorKind::System, "the trial had no turn on the counters");
    group.start().map_err(|_| did_not_run())?;
    (0..100).for_each(|round| _ = std::hint::black_box(round));
    group.stop().map_err(|_| did_not_run())?;
    let mut count = [0];
    match group.read(&Identity::current(), &mut count) {
        Ok(times) if times.running > 0 => Ok(count == [0]),
        _ => Err(did_not_run()),
    }
}

/// How many copies of `counter` pass the kernel's own check as one group.
pub fn most_copies(site: Site, counter: Counter) -> Result<usize> {
    const MORE_THAN_ANY: usize = 32;
    let Ok(mut group) = unless_transient(open_copy(site, &[counter], mode_for(Trial::OpenOnly)))?
    else {
        return Ok(0);
    };
    _ = unless_transient(group.extend(&[counter; MORE_THAN_ANY - 2]))?;
    Ok(group.counters().len())
}

/// Arm's check leaves out a leader that is off, unless it waits for an exec.
fn mode_for(trial: Trial) -> Mode {
    Mode { pinned: trial == Trial::Pinned, from_exec: trial == Trial::OpenOnly, ..Mode::default() }
}

/// Fails unless a pinned group that is open and off can run. The group itself is run where that tells.
pub fn prove(group: &Group) -> Result<()> {
    let (site, mode) = (group.site, group.mode);
    let is_plain = !mode.from_exec && !mode.inherit && mode.cgroup.is_none();
    if is_plain && site == stand_in(site) && group.overflows.is_empty() {
        require_run(group)
    } else {
        try_copy(site, group.counters(), Trial::Pinned)
    }
}

/// Whether all of `groups` run beside those that the calling thread runs already. The copies are
/// the newest flexible groups, so they come last and cannot push another out.
pub fn run_together(groups: &[&Group]) -> Result<bool> {
    let copies =
        groups.iter().map(|group| open_copy(group.site, group.counters(), Mode::default()));
    let copies = copies.collect::<Result<Vec<_>>>()?;
    let cpu = thread::cpu();
    let outcomes = run(&copies.iter().collect::<Vec<_>>())?;
    // On a hybrid machine, only the groups of the core type that we were on can be judged.
    let units = copies.iter().map(|copy| copy.site.unit);
    let seen = units.clone().zip(&outcomes).find(|(_, outcome)| **outcome == Outcome::Ran);
    let was_here = |unit| match seen {
        Some((seen, _)) => seen == unit,
        None => cpu.is_none_or(|cpu| unit.is_on(cpu)),
    };
    Ok(units.zip(&outcomes).all(|(unit, outcome)| *outcome == Outcome::Ran || !was_here(unit)))
}

/// Whether `group`, which is off, stays off the counters for all of `nanoseconds` when it is switched
/// on. It does not if its task is asleep. This is safe in a signal handler.
pub fn waits_for(group: &Group, nanoseconds: u64) -> bool {
    let Ok(before) = group.times() else { return false };
    let (mut last, mut has_waited) = (before, false);
    let is_on = group.start().is_ok();
    while let Some(now) = group.times().ok().filter(|_| is_on && !has_waited) {
        if now.running != before.running || now.enabled == last.enabled {
            break;
        }
        (last, has_waited) = (now, now.enabled.saturating_sub(before.enabled) > nanoseconds);
    }
    // A group that is left on changes no count, and the next stop switches it off.
    let _ = group.stop();
    has_waited
}

/// Another task may be asleep, and then nothing is scheduled; the calling thread is not.
fn stand_in(site: Site) -> Site {
    if site.task.is_some() { Site::here(site.unit) } else { site }
}

fn open_copy(site: Site, counters: &[Counter], mode: Mode) -> Result<Group> {
    let silent: Vec<_> = counters.iter().map(|&counter| Counter { period: 0, ..counter }).collect();
    Group::open(stand_in(site), mode, &silent)
}

fn require_run(group: &Group) -> Result<()> {
    let site = group.site;
    let is_elsewhere = || thread::cpu().is_some_and(|cpu| !site.unit.is_on(cpu));
    match run(&[group])?[..] {
        [Outcome::Ran] => Ok(()),
        // We were on the other core type. All that can be checked is room for the watchdog.
        [Outcome::Waited] if site.is_partial() && (group.mode.pinned || is_elsewhere()) => {
            if !watchdog_is_on() {
                return Ok(());
            }
            let cycles = site.unit.generic(PERF_COUNT_HW_CPU_CYCLES);
            let watchdog = Counter::new(site.unit, cycles, Domain::USER);
            let with_watchdog = [group.counters(), &[watchdog]].concat();
            fits(site, &with_watchdog, Trial::OpenOnly)?.then_some(()).ok_or_else(counters_taken)
        }
        _ => Err(counters_taken()),
    }
}

/// Turns all on, then all off.
fn run(groups: &[&Group]) -> Result<Vec<Outcome>> {
    let failed = || Error::new(ErrorKind::System, "the kernel failed a trial run of the counters");
    let before: Vec<_> = groups.iter().map(|group| group.times().unwrap_or_default()).collect();
    let started = groups.iter().try_for_each(|group| group.start());
    let left_on = groups.iter().rev().filter(|group| group.stop().is_err()).count();
    if started.is_err() || left_on > 0 {
        return Err(failed());
    }
    let outcome = |(group, before): (&&Group, Times)| match group.times() {
        Ok(now) if now.enabled > before.enabled && now.running == before.running => {
            Ok(Outcome::Waited)
        }
        Ok(_) => Ok(Outcome::Ran),
        Err(Unread::Evicted) => Ok(Outcome::Evicted),
        Err(_) => Err(failed()),
    };
    groups.iter().zip(before).map(outcome).collect()
}
