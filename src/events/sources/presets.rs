//! PAPI's presets and our FLOP classes: sums that a core's table defines.

use std::sync::OnceLock;

use perf_event_open_sys::bindings::*;

use super::generic;
use crate::events::cores::{CoreType, generic_table, on_each};
use crate::events::meaning::{Derivation, Derived, Meaning, Resolved};
use crate::events::names::modifiers::Modifiers;
use crate::events::names::syntax::Name;
use crate::events::{Component, Part, Recipe};
use crate::sync::lazy::remembered;
use crate::sys::{environment, vector};
use crate::tables::{
    self, Accuracy, Code, Count, Counter, Definition, FlopClass, PresetInfo, Table,
};
use crate::{ErrorKind, Result};

/// Every preset, by its index.
pub fn infos() -> &'static [PresetInfo] {
    static INFOS: OnceLock<Vec<PresetInfo>> = OnceLock::new();
    remembered(&INFOS, tables::presets).as_slice()
}

fn has_prefix(name: &str, prefix: &str) -> bool {
    name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

pub fn looks_like(name: &str) -> bool {
    has_prefix(name, "PAPI_")
}

pub fn index(name: &str) -> Option<usize> {
    let find = || infos().iter().position(|info| info.name.eq_ignore_ascii_case(name));
    looks_like(name).then(find)?
}

/// The name of a class of floating-point operations as an event, such as `FLOPS_DOUBLE_256`.
pub fn class_name(class: &FlopClass) -> String {
    let name = format!("FLOPS_{:?}_{:?}", class.precision, class.width);
    name.replace("Bits", "").to_ascii_uppercase()
}

fn flop_class<'a>(core: &'a CoreType, name: &str) -> Result<Option<&'a FlopClass>> {
    if !has_prefix(name, "FLOPS_") {
        return Ok(None);
    }
    Ok(core.table()?.flops.iter().find(|class| class_name(class).eq_ignore_ascii_case(name)))
}

/// What a table says of a preset, or else what holds on any CPU.
pub fn definition<'a>(table: &'a Table, name: &str) -> Option<&'a Definition> {
    table.preset(name).or_else(|| generic_table().preset(name))
}

/// Whether estimates are counted though no name asks for them.
pub fn takes_estimates() -> bool {
    environment::flag("PAPIRUS_ALLOW_ESTIMATES")
}

/// How `core` counts a preset or a FLOP class, or why it does not.
pub fn count<'a>(core: &'a CoreType, name: &str, allow_estimates: bool) -> Result<&'a Count> {
    let refuse = |reason: &str, cure: Option<&str>| {
        let error = core.lacks(format!("not on {}: {reason}", core.title()?));
        Err(match cure {
            Some(cure) if error.kind() == ErrorKind::Unavailable => error.with_cure(cure),
            _ => error,
        })
    };
    let count = match (definition(core.table()?, name), flop_class(core, name)?) {
        (Some(Definition::Counted(count)), _) => count,
        (Some(Definition::Refused { reason, alternative }), _) => {
            let cure = alternative.map(|name| format!("the nearest is {}", core.aim(name)));
            return refuse(reason, cure.as_deref());
        }
        (None, Some(class)) => &class.operations,
        (None, None) => {
            let cure = "papi_avail -a lists the presets here, and PAPI_USER_EVENTS_FILE can \
                            define more";
            return refuse("no event is known to count it", Some(cure));
        }
    };
    if count.accuracy == Accuracy::Estimate && !allow_estimates && !takes_estimates() {
        let cure = "set PAPIRUS_ALLOW_ESTIMATES=1 to count it all the same";
        let reason = format!("it is only an estimate. {}", count.note.trim_end_matches('.'));
        return refuse(&reason, Some(cure));
    }
    Ok(count)
}

/// A preset with a prefix or modifiers, or a FLOP class.
pub fn resolve(name: &Name<'_>, cores: &[&CoreType]) -> Result<Option<Resolved>> {
    let mut description = index(name.event).map(|index| infos()[index].long);
    for core in cores {
        if flop_class(core, name.event)?.is_some() {
            description =
                Some("Floating-point operations of one precision and width; an FMA is two");
        }
    }
    let Some(description) = description else { return Ok(None) };
    Ok(Some(Resolved::new(
        name.in_capitals(),
        Component::PerfEvent,
        description,
        meaning(name, cores)?,
    )))
}

pub fn meaning(name: &Name<'_>, cores: &[&CoreType]) -> Result<Meaning> {
    let (modifiers, allow_estimates) = Modifiers::of_formula(&name.qualifiers)?;
    let counts = on_each(cores, name, |core| count(core, name.event, allow_estimates))?;
    let (mut sum, mut names) = (Vec::new(), Vec::new());
    for (core, count) in cores.iter().zip(&counts) {
        let is_scalable = count.terms.iter().any(|term| term.scalable);
        let sve_bits = if is_scalable { vector::sve_bits() } else { 0 };
        let (mut terms, mut named) = (Vec::new(), Vec::new());
        for term in &count.terms {
            let weight = term.weight_at(sve_bits);
            if weight != 0 {
                terms.push((weight, modifiers.place(core.counter(&term.counter)?)?));
                named.push((weight, term_name(&term.counter)));
            }
        }
        if terms.is_empty() {
            return Err(core.lacks("it counts SVE operations, and SVE is off here".into()));
        }
        sum.push(Part { unit: core.unit, terms });
        names.push(named);
    }
    let mut derived = Derived::sum(term_names(cores, names));
    let recipe = match (counts.iter().find_map(|count| count.formula.clone()), &sum[..]) {
        (None, _) => Recipe::Count(sum),
        (Some(formula), [Part { unit, terms }]) => {
            (derived.derivation, derived.formula) = (Derivation::Formula, formula.clone());
            let input = |&term| vec![Part { unit: *unit, terms: vec![term] }];
            Recipe::Computed { inputs: terms.iter().map(input).collect(), formula }
        }
        _ => {
            let aimed = name.aimed_at(cores[0].name());
            return Err(cores[0].lacks(format!("it is no sum, so name one kind of core: {aimed}")));
        }
    };
    let mut meaning = Meaning::new(recipe);
    counts.iter().for_each(|count| meaning.rating.include(count.accuracy, count.note));
    Ok(Meaning { derived: Some(derived), ..meaning })
}

/// A name for a table's counter that means the same on a CPU with another table.
fn term_name(counter: &Counter) -> String {
    let by_kernel = match counter.code {
        Code::Raw { .. } => None,
        Code::Hardware(config) => generic::name_of(PERF_TYPE_HARDWARE, config),
        Code::Cache(config) => generic::name_of(PERF_TYPE_HW_CACHE, config),
        Code::Sysfs(name) => Some(name.into()),
    };
    by_kernel.map_or_else(|| counter.name.replacen('.', ":", 1), |name| format!("perf::{name}"))
}

/// Terms that every kind of core has under one name are given once, and the others for each kind.
fn term_names(cores: &[&CoreType], mut names: Vec<Vec<(i64, String)>>) -> Vec<(i64, String)> {
    if cores.len() > 1 && names.windows(2).all(|pair| pair[0] == pair[1]) {
        return names.remove(0);
    }
    let each = cores.iter().zip(names);
    each.flat_map(|(core, terms)| terms.into_iter().map(|(weight, name)| (weight, core.aim(&name))))
        .collect()
}
