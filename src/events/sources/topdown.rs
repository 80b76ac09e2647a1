//! The `topdown` component: twelve shares of a core's issue slots, by its table's best method.

use super::{metrics, slot_counts};
use crate::Result;
use crate::events::cores::roles::METRICS;
use crate::events::cores::{CoreType, core_types, generic_table};
use crate::events::meaning::Resolved;
use crate::events::names::syntax::Name;
use crate::events::{Component, Event};
use crate::machine::cpu_list;
use crate::metrics::Metric;
use crate::perf::{self, Role};
use crate::sync::lazy::unless_transient;
use crate::tables::{Counter, Method, Share};
use crate::text_files;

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

impl Event {
    /// A top-down share, over all kinds of core or on one.
    pub fn share(share: Share, core: Option<&CoreType>) -> Result<Self> {
        let name = share_name(share);
        Self::named(&core.map_or(name.clone(), |core| core.aim(&name)))
    }
}

impl CoreType {
    /// How top-down analysis is done on it here and now, or why it cannot be.
    pub fn topdown_method(&self) -> Result<&Method> {
        self.method.get(|| self.choose_method().cloned())
    }

    fn choose_method(&self) -> Result<&Method> {
        for method in self.table()?.topdown.iter().chain(&generic_table().topdown) {
            if self.suits(method)? {
                return Ok(method);
            }
        }
        let title = self.title()?;
        Err(self.lacks(format!(
            "{title} has no known events that tell where its issue slots go; PAPI_TOT_INS over \
             PAPI_TOT_CYC is the nearest measure"
        )))
    }

    /// Whether what the method needs is there.
    fn suits(&self, method: &Method) -> Result<bool> {
        let needs = method.needs;
        let metrics = if needs.metrics == 0 { 0 } else { 1 + 4 * usize::from(needs.metrics) };
        for &metric in METRICS.iter().take(metrics) {
            if !self.has_metric(metric)? {
                return Ok(false);
            }
        }
        if needs.smt.is_some() && needs.smt != Some(smt_is_on()?) {
            return Ok(false);
        }
        let open = |counter: &Counter| {
            let encoding = self.counter(counter)?;
            // Some hypervisors let the kernel list slots, and then refuse them.
            if needs.any_thread || encoding.role == Role::Slots {
                perf::probe(self.unit, &encoding)?;
            }
            Ok(())
        };
        Ok(unless_transient(method.counters.iter().try_for_each(open))?.is_ok())
    }
}

pub fn smt_is_on() -> Result<bool> {
    let read = |file| text_files::text(format!("/sys/devices/system/cpu/{file}").as_ref());
    if let Some(active) = read("smt/active")? {
        return Ok(active.trim() != "0");
    }
    let siblings = read("cpu0/topology/thread_siblings_list")?;
    Ok(siblings.and_then(|list| cpu_list(&list)).is_some_and(|cpus| cpus.len() > 1))
}

pub fn resolve(name: &Name<'_>, share: Share, cores: &[&CoreType]) -> Result<Resolved> {
    let metric = Metric::of_share(share);
    let mut name = name.clone();
    name.component = Some(Component::Topdown);
    Ok(Resolved {
        name: name.in_capitals(),
        component: Component::Topdown,
        description: metric.about.into(),
        meaning: metrics::meaning(metric, &name, cores)?,
    })
}

/// The twelve shares, on a hybrid those of each kind of core, and the counts of slots.
pub fn names() -> Result<Vec<String>> {
    let all = Share::ALL.map(share_name);
    let kinds = core_types()?.iter().filter(|core| core.is_hybrid);
    let aimed = kinds.flat_map(|core| all.iter().map(|name| core.aim(name)));
    Ok(all.iter().cloned().chain(aimed).chain(slot_counts::names()).collect())
}
