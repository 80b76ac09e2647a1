//! Opens the groups of a plan, keeping what it can of those that are open. It is all or nothing.

use rustc_hash::FxHashMap;

use super::plan::{Duty, PlannedGroup};
use crate::perf::{self, Group, Unit};
use crate::{ErrorKind, Result};

/// Where a planned group's counters come from.
enum Origin {
    /// The open group at this index, which had so many counters before any were added to it.
    Kept {
        index: usize,
        size: usize,
    },
    Opened(Group),
}

/// Returns a group for each of `planned`, taking from `open` those that can be kept. On failure
/// `open` has the counters that it had. With `tries`, each new or grown pinned group is seen to run.
pub fn open(planned: &[PlannedGroup], open: &mut Vec<Group>, tries: bool) -> Result<Vec<Group>> {
    let leaders = open.iter().map(|group| (group.site(), group.counters()[0]));
    let mut by_leader: FxHashMap<_, _> = leaders.zip(0..).collect();
    let mut origins = Vec::with_capacity(planned.len());
    let outcome = planned.iter().try_for_each(|wanted| {
        let key = (wanted.site, wanted.counters[0]);
        let kept = by_leader.get(&key).copied().filter(|&index| can_become(&open[index], wanted));
        let Some(index) = kept else {
            let mut group = open_complete(wanted)?;
            #[cfg(not(planted = "register_untended"))]
            group.tend_metrics_register()?;
            prove(&group, wanted, tries)?;
            origins.push(Origin::Opened(group));
            return Ok(());
        };
        by_leader.remove(&key);
        let (size, group) = (open[index].counters().len(), &mut open[index]);
        origins.push(Origin::Kept { index, size });
        if wanted.counters.len() > size {
            group.extend(&wanted.counters[size..])?;
            prove(group, wanted, tries)?;
        }
        Ok(())
    });
    if let Err(error) = outcome {
        for origin in origins {
            if let Origin::Kept { index, size } = origin {
                #[cfg(not(planted = "failed_add_stays"))]
                open[index].shrink_back(size);
            }
        }
        return Err(error);
    }
    let mut old: Vec<_> = open.drain(..).map(Some).collect();
    let group = |origin| match origin {
        Origin::Kept { index, .. } => old[index].take(),
        Origin::Opened(group) => Some(group),
    };
    Ok(origins.into_iter().filter_map(group).collect())
}

/// Whether adding siblings at the end turns `group` into `wanted`.
fn can_become(group: &Group, wanted: &PlannedGroup) -> bool {
    let has = group.counters();
    // Slots that has run before a metrics event joined it gives totals that are too low.
    let can_grow = !has[0].is_top_down();
    group.mode() == wanted.mode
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
    if tries && wanted.duty == Duty::Counts && wanted.site.unit != Unit::Software {
        #[cfg(not(planted = "no_trial"))]
        perf::prove(group)?;
    }
    Ok(())
}
