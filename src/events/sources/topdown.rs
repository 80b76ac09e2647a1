//! The `topdown` component: twelve shares of a core's issue slots, by its table's best method.

use crate::Result;
use crate::events::cores::on_each;
use crate::events::cores::roles::METRICS;
use crate::events::cores::{CoreType, core_types, generic_table};
use crate::events::meaning::{Meaning, Resolved};
use crate::events::names::modifiers::Modifiers;
use crate::events::names::syntax::Name;
use crate::events::{Component, Event, MetricRecipe, Part, Recipe, Variant};
use crate::formula::Formula;
use crate::machine::cpu_list;
use crate::perf::{self, Encoding, Role};
use crate::sync::lazy::unless_transient;
use crate::sys::text_files;
use crate::tables::{Counter, Method, Share};

/// PAPI's word for each share, and what it means, in the order of [`Share::ALL`].
const SHARES: [(&str, &str); 12] = [
    ("RETIRING", "did useful work"),
    ("BAD_SPEC", "went to work that was thrown away, or to recovering from it"),
    ("FE_BOUND", "the front end left empty"),
    ("BE_BOUND", "the back end could not take"),
    ("HEAVY_OPS", "retired instructions of several operations, or microcode"),
    ("BR_MISPREDICT", "were lost to mispredicted branches"),
    ("FETCH_LAT", "were lost while the front end delivered nothing"),
    ("MEM_BOUND", "were lost waiting for loads and stores"),
    ("LIGHT_OPS", "retired instructions of one operation"),
    ("MACHINE_CLEARS", "were lost to flushes other than for branches"),
    ("FETCH_BAND", "were lost while the front end delivered too little"),
    ("CORE_BOUND", "were lost waiting for execution units or results"),
];

/// The name of the event that gives `share`.
pub fn share_name(share: Share) -> String {
    format!("topdown:::TOPDOWN_{}_PERC", SHARES[share as usize].0)
}

pub fn share_named(event: &str) -> Option<Share> {
    let event = event.to_ascii_uppercase();
    let word = event.strip_prefix("TOPDOWN_")?.strip_suffix("_PERC")?;
    Share::ALL.into_iter().find(|&share| SHARES[share as usize].0 == word)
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
        Ok(self.choose_method()?.0)
    }

    fn choose_method(&self) -> Result<(&Method, Vec<Encoding>)> {
        for method in self.table()?.topdown.iter().chain(&generic_table().topdown) {
            if let Some(counters) = self.counters_for(method)? {
                return Ok((method, counters));
            }
        }
        let title = self.title()?;
        Err(self.lacks(format!(
            "{title} has no known events that tell where its issue slots go; PAPI_TOT_INS over \
             PAPI_TOT_CYC is the nearest measure"
        )))
    }

    /// The method's counters, if what it needs is there.
    fn counters_for(&self, method: &Method) -> Result<Option<Vec<Encoding>>> {
        let needs = method.needs;
        let metrics = if needs.metrics == 0 { 0 } else { 1 + 4 * usize::from(needs.metrics) };
        for &metric in METRICS.iter().take(metrics) {
            if !self.has_metric(metric)? {
                return Ok(None);
            }
        }
        if needs.smt.is_some() && needs.smt != Some(smt_is_on()?) {
            return Ok(None);
        }
        let encode = |counter: &Counter| {
            let encoding = self.counter(counter)?;
            // Some hypervisors let the kernel list slots, and then refuse them.
            if needs.any_thread || encoding.role == Role::Slots {
                perf::probe(self.unit, &encoding)?;
            }
            Ok(encoding)
        };
        Ok(unless_transient(method.counters.iter().map(encode).collect())?.ok())
    }
}

fn smt_is_on() -> Result<bool> {
    let read = |file| text_files::text(format!("/sys/devices/system/cpu/{file}").as_ref());
    if let Some(active) = read("smt/active")? {
        return Ok(active.trim() != "0");
    }
    let siblings = read("cpu0/topology/thread_siblings_list")?;
    Ok(siblings.and_then(|list| cpu_list(&list)).is_some_and(|cpus| cpus.len() > 1))
}

pub fn resolve(name: &Name<'_>, share: Share, cores: &[&CoreType]) -> Result<Resolved> {
    let modifiers = Modifiers::parse(&name.qualifiers)?;
    modifiers.expect_no_fields()?;
    let mut name = name.clone();
    name.component = Some(Component::Topdown);
    let methods = on_each(cores, &name, CoreType::choose_method)?;
    let mut recipe = MetricRecipe { is_share: true, ..MetricRecipe::default() };
    for (core, (method, counters)) in cores.iter().zip(&methods) {
        let fraction = method.share(share);
        let own = fraction.map(Formula::inputs).unwrap_or_default();
        let is_used = |index: &usize| *index < method.level_one || own.contains(index);
        let used: Vec<_> = (0..counters.len()).filter(is_used).collect();
        let start = recipe.inputs.len();
        for &at in &used {
            let terms = vec![(1, modifiers.place(counters[at])?)];
            recipe.inputs.push(vec![Part { unit: core.unit, terms }]);
        }
        let (middle, end) = (start + method.level_one, recipe.inputs.len());
        recipe
            .clusters
            .extend([start..middle, middle..end].into_iter().filter(|run| !run.is_empty()));
        let place = |input| used.partition_point(|&at| at < input);
        recipe.variants.push(Variant {
            inputs: start..end,
            value: fraction.map(|fraction| fraction.renumbered(place).times(100)),
            weight: Some(method.slots.clone()),
        });
    }
    let mut meaning = Meaning { units: "%".into(), ..Meaning::new(Recipe::Metric(recipe)) };
    for (method, _) in &methods {
        meaning.qualify(method.accuracy, method.note);
        if method.share(share).is_none() {
            meaning.qualify(method.accuracy, "A core here cannot tell this share; it reads NaN.");
        }
    }
    Ok(Resolved {
        name: name.in_capitals(),
        component: Component::Topdown,
        description: format!("The share of issue slots that {}", SHARES[share as usize].1).into(),
        meaning,
    })
}

/// The twelve shares, and on a hybrid those of each kind of core.
pub fn names() -> Result<Vec<String>> {
    let all = Share::ALL.map(share_name);
    let kinds = core_types()?.iter().filter(|core| core.is_hybrid);
    let aimed = kinds.flat_map(|core| all.iter().map(|name| core.aim(name)));
    Ok(all.iter().cloned().chain(aimed).collect())
}
