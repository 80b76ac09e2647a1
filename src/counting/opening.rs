//! Opens the groups of a plan, keeping what it can of those that are open. It is all or nothing.

use rustc_hash::FxHashMap;

use super::plan::PlannedGroup;
use super::run::OpenGroup;
use crate::perf::{self, Group};
use crate::{ErrorKind, Result};

/// Where a planned group's counters come from.
enum Origin {
    /// The open group at this index.
    Kept(usize),
    Opened(Group),
}

/// Returns a group for each of `planned`, taking from `open` those that can be kept. On failure
/// `open` has the counters that it had. With `tries`, each new or grown pinned group is seen to run.
pub fn open(
    planned: &[PlannedGroup],
    open: &mut Box<[OpenGroup]>,
    tries: bool,
) -> Result<Box<[OpenGroup]>> {
    let sizes: Vec<_> = open.iter().map(|one| one.group.counters().len()).collect();
    let leaders = open.iter().map(|one| (one.group.site, one.group.counters()[0]));
    let mut by_leader: FxHashMap<_, _> = leaders.zip(0..).collect();
    let origins = planned.iter().map(|wanted| {
        let leader = (wanted.site, wanted.counters[0]);
        let kept = by_leader.get(&leader).copied();
        let Some(index) = kept.filter(|&index: &usize| can_become(&open[index].group, wanted))
        else {
            let mut group = open_complete(wanted)?;
            #[cfg(not(planted = "register_untended"))]
            group.tend_metrics_register()?;
            return prove(&group, wanted, tries).map(|()| Origin::Opened(group));
        };
        by_leader.remove(&leader);
        if wanted.counters.len() > sizes[index] {
            open[index].group.extend(&wanted.counters[sizes[index]..])?;
            prove(&open[index].group, wanted, tries)?;
        }
        Ok(Origin::Kept(index))
    });
    let origins = origins.collect::<Result<Vec<_>>>().inspect_err(|_| {
        #[cfg(not(planted = "failed_add_stays"))]
        open.iter_mut().zip(sizes).for_each(|(one, size)| one.group.shrink_back(size));
    })?;
    let mut old: Vec<_> = std::mem::take(open).into_iter().map(|one| Some(one.group)).collect();
    let groups = origins.into_iter().filter_map(|origin| match origin {
        Origin::Kept(index) => old[index].take(),
        Origin::Opened(group) => Some(group),
    });
    Ok(groups.zip(planned).map(|(group, planned)| OpenGroup::new(group, planned)).collect())
}

/// Whether adding siblings at the end turns `group` into `wanted`.
fn can_become(group: &Group, wanted: &PlannedGroup) -> bool {
    let has = group.counters();
    // Slots that has run before a metrics event joined it gives totals that are too low.
    let can_grow = !has[0].encoding.is_top_down();
    group.mode == wanted.mode
        && if can_grow { wanted.counters.starts_with(has) } else { wanted.counters == has }
}

/// A task that forks while its group is being opened leaves the child a part of the group. The kernel
/// then refuses the next sibling, or every read, so the group is opened again.
fn open_complete(wanted: &PlannedGroup) -> Result<Group> {
    const ATTEMPTS: usize = 20;
    let open = || Group::open(wanted.site, wanted.mode, &wanted.counters);
    let may_fork = wanted.mode.inherit && wanted.site.task != Some(0) && wanted.counters.len() > 1;
    for _ in (1..ATTEMPTS).take_while(|_| may_fork) {
        match open() {
            Ok(group) if !group.is_unlike_its_children() => return Ok(group),
            Err(error) if error.kind() != ErrorKind::Conflict => return Err(error),
            _ => {}
        }
    }
    open()
}

/// Rotating groups were tried while they were planned.
fn prove(group: &Group, wanted: &PlannedGroup, tries: bool) -> Result<()> {
    if tries && wanted.duty.is_whole() && wanted.mode.pinned {
        #[cfg(not(planted = "no_trial"))]
        perf::prove(group)?;
    }
    Ok(())
}
