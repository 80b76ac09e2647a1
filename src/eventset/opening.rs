//! Opens the groups of a plan, keeping what it can of those that are open. It is all or nothing.

use super::plan::{Duty, Planned};
use crate::Result;
use crate::perf::{self, Group, Role, Unit};

/// Where a planned group's counters come from.
enum Origin {
    /// The open group at this index, which had so many counters before any were added to it.
    Kept {
        index: usize,
        size: usize,
    },
    Opened(Group),
    NotNeeded,
}

/// Returns a group for each of `planned` that needs one, taking from `open` those that can be kept.
/// On failure `open` has the counters that it had. With `tries`, each new or grown hardware group is
/// seen to run.
pub fn open(
    planned: &[Planned],
    open: &mut [&mut Option<Group>],
    tries: bool,
) -> Result<Vec<Option<Group>>> {
    let mut origins = Vec::with_capacity(planned.len());
    let mut is_taken = vec![false; open.len()];
    let outcome = planned.iter().try_for_each(|wanted| {
        if wanted.duty == Duty::AsksUsage {
            origins.push(Origin::NotNeeded);
            return Ok(());
        }
        let groups = open.iter_mut().enumerate().filter_map(|(at, one)| Some((at, one.as_mut()?)));
        let kept =
            groups.into_iter().find(|(at, group)| !is_taken[*at] && can_become(group, wanted));
        let Some((index, group)) = kept else {
            let group = Group::open(wanted.site, wanted.mode, &wanted.counters)?;
            prove(&group, wanted, tries)?;
            origins.push(Origin::Opened(group));
            return Ok(());
        };
        let size = group.counters().len();
        is_taken[index] = true;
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
                open[index].iter_mut().for_each(|group| group.shrink_back(size));
            }
        }
        return Err(error);
    }
    let settle = |(origin, wanted): (Origin, &Planned)| match origin {
        Origin::Kept { index, .. } => open[index].take().map(|mut group| {
            group.retain(&wanted.counters);
            group
        }),
        Origin::Opened(group) => Some(group),
        Origin::NotNeeded => None,
    };
    Ok(origins.into_iter().zip(planned).map(settle).collect())
}

/// Whether adding siblings at the end, or closing some, turns `group` into `wanted`.
fn can_become(group: &Group, wanted: &Planned) -> bool {
    let (has, wants) = (group.counters(), &wanted.counters[..]);
    if (group.site(), group.mode(), has.first()) != (wanted.site, wanted.mode, wants.first()) {
        return false;
    }
    // Slots that has run before a metrics event joined it gives totals that are too low.
    if has[0].encoding.role == Role::Slots {
        return has == wants;
    }
    wants.starts_with(has) || has.iter().filter(|counter| wants.contains(counter)).eq(wants)
}

/// Rotating groups were tried while they were planned.
fn prove(group: &Group, wanted: &Planned, tries: bool) -> Result<()> {
    if tries && wanted.duty == Duty::Counts && wanted.site.unit != Unit::Software {
        perf::prove(group)?;
    }
    Ok(())
}
