//! Trial runs. The kernel checks a new group against an empty PMU, so one that opens may still never
//! count: only running it tells.

use perf_event_open_sys::bindings::PERF_COUNT_HW_CPU_CYCLES;

use super::refusal::{counters_taken, watchdog_is_on};
use super::{Counter, Domain, Group, Mode, Site};
use crate::sync::lazy::unless_transient;
use crate::sys::perf_event::{Buffer, Unread};
use crate::sys::thread;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Ran,
    /// Its time passed, and it was not on the counters.
    Waited,
    Evicted,
}

/// Whether `counters` can run as one group at `site`, tried on copies. The error is a
/// [`ErrorKind::Conflict`] if they cannot. Without `run`, only the kernel's own check is made.
pub fn fits(site: Site, counters: &[Counter], run: bool) -> Result<()> {
    let copy = open_copy(site, counters, checked(run))?;
    if run { run_pinned(&copy) } else { Ok(()) }
}

/// How many copies of `counter` pass the kernel's own check as one group.
pub fn most_copies(site: Site, counter: Counter) -> Result<usize> {
    const MORE_THAN_ANY: usize = 32;
    let Ok(mut group) = unless_transient(open_copy(site, &[counter], checked(false)))? else {
        return Ok(0);
    };
    _ = unless_transient(group.extend(&[counter; MORE_THAN_ANY - 2]))?;
    Ok(group.counters().len())
}

/// Arm's check leaves out a leader that is off, unless it waits for an exec.
fn checked(is_run: bool) -> Mode {
    Mode { pinned: true, from_exec: !is_run, ..Mode::default() }
}

/// As [`fits`] for a group that is open and off, by running the group itself where that tells.
pub fn prove(group: &Group) -> Result<()> {
    let (site, mode) = (group.site(), group.mode());
    if mode.pinned && !mode.from_exec && site == stand_in(site) && group.overflows().is_empty() {
        run_pinned(group)
    } else {
        fits(site, group.counters(), true)
    }
}

/// Whether all of `groups` run beside those that the calling thread runs already. The copies are
/// the newest flexible groups, so they come last and cannot push another out.
pub fn run_together(groups: &[&Group]) -> Result<bool> {
    let copies =
        groups.iter().map(|group| open_copy(group.site(), group.counters(), Mode::default()));
    let copies = copies.collect::<Result<Vec<_>>>()?;
    let cpu = thread::cpu();
    let outcomes = run(&copies.iter().collect::<Vec<_>>())?;
    // On a hybrid machine, only the groups of the core type that we were on can be judged.
    let units = copies.iter().map(|copy| copy.site().unit);
    let seen = units.clone().zip(&outcomes).find(|(_, outcome)| **outcome == Outcome::Ran);
    let was_here = |unit| match seen {
        Some((seen, _)) => seen == unit,
        None => cpu.is_none_or(|cpu| unit.is_on(cpu)),
    };
    Ok(units.zip(&outcomes).all(|(unit, outcome)| *outcome == Outcome::Ran || !was_here(unit)))
}

/// Another task may be asleep, and then nothing is scheduled; the calling thread is not.
fn stand_in(site: Site) -> Site {
    if site.task.is_some() { Site::here(site.unit) } else { site }
}

fn open_copy(site: Site, counters: &[Counter], mode: Mode) -> Result<Group> {
    let silent: Vec<_> = counters.iter().map(|&counter| Counter { period: 0, ..counter }).collect();
    Group::open(stand_in(site), mode, &silent)
}

fn run_pinned(group: &Group) -> Result<()> {
    let site = group.site();
    match run(&[group])?[..] {
        [Outcome::Ran] => Ok(()),
        // We were on the other core type. All that can be checked is room for the watchdog.
        [Outcome::Waited] if site.is_partial() => {
            if !watchdog_is_on() {
                return Ok(());
            }
            let cycles = site.unit.generic(PERF_COUNT_HW_CPU_CYCLES);
            let watchdog = Counter::new(site.unit, cycles, Domain::USER);
            fits(site, &[group.counters(), &[watchdog]].concat(), false).map_err(|error| {
                if error.kind() == ErrorKind::Conflict { counters_taken() } else { error }
            })
        }
        _ => Err(counters_taken()),
    }
}

/// Turns all on, then all off.
fn run(groups: &[&Group]) -> Result<Vec<Outcome>> {
    let failed = || Error::new(ErrorKind::System, "the kernel failed a trial run of the counters");
    let times = |group: &Group| group.read(&mut Buffer::new()).map(|words| (words[0], words[1]));
    let before: Vec<_> = groups.iter().map(|group| times(group).unwrap_or_default()).collect();
    let started = groups.iter().try_for_each(|group| group.start());
    let left_on = groups.iter().rev().filter(|group| group.stop().is_err()).count();
    if started.is_err() || left_on > 0 {
        return Err(failed());
    }
    let outcome = |(group, (enabled, running)): (&&Group, (u64, u64))| match times(group) {
        Ok(after) if after.0 > enabled && after.1 == running => Ok(Outcome::Waited),
        Ok(_) => Ok(Outcome::Ran),
        Err(Unread::Evicted) => Ok(Outcome::Evicted),
        Err(Unread::Failed) => Err(failed()),
    };
    groups.iter().zip(before).map(outcome).collect()
}
