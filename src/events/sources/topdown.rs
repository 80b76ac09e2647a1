//! The `topdown` component: twelve shares of a core's issue slots, by its table's best method.

use super::metrics;
use crate::Result;
use crate::events::cores::{CoreType, core_types};
use crate::events::meaning::Resolved;
use crate::events::names::syntax::Name;
use crate::events::{Component, LookUp};
use crate::metrics::Metric;
use crate::tables::Share;

/// PAPI's word for each share, in the order of [`Share::ALL`].
pub(super) const WORDS: [&str; 12] = [
    "RETIRING",
    "BAD_SPEC",
    "FE_BOUND",
    "BE_BOUND",
    "HEAVY_OPS",
    "BR_MISPREDICT",
    "FETCH_LAT",
    "MEM_BOUND",
    "LIGHT_OPS",
    "MACHINE_CLEARS",
    "FETCH_BAND",
    "CORE_BOUND",
];

/// The name of the event that gives `share`.
pub fn share_name(share: Share) -> String {
    format!("topdown:::TOPDOWN_{}_PERC", WORDS[share as usize])
}

pub fn share_named(event: &str) -> Option<Share> {
    let event = event.to_ascii_uppercase();
    let word = event.strip_prefix("TOPDOWN_")?.strip_suffix("_PERC")?;
    Share::ALL.into_iter().find(|&share| WORDS[share as usize] == word)
}

pub fn resolve(
    name: &Name<'_>,
    share: Share,
    cores: &[&CoreType],
    look_up: LookUp,
) -> Result<Resolved> {
    let metric = Metric::of_share(share);
    let mut name = name.clone();
    name.component = Some(Component::Topdown);
    Ok(Resolved {
        name: name.in_capitals(),
        component: Component::Topdown,
        description: metric.about.into(),
        meaning: metrics::meaning(metric, &name, cores, look_up)?,
    })
}

/// The twelve shares, and on a hybrid those of each kind of core.
pub fn names() -> Result<Vec<String>> {
    let all = Share::ALL.map(share_name);
    let kinds = core_types()?.iter().filter(|core| core.is_hybrid);
    let aimed = kinds.flat_map(|core| all.iter().map(|name| core.aim(name)));
    Ok(all.iter().cloned().chain(aimed).collect())
}
