//! The top-down shares as counts of slots, for profilers that add up what they read.

use super::topdown::{self, WORDS};
use crate::Result;
use crate::events::cores::CoreType;
use crate::events::cores::topdown_method::smt_is_on;
use crate::events::meaning::Resolved;
use crate::events::names::syntax::Name;
use crate::events::{LookUp, MetricRecipe, Recipe, SlotCount, Variant};
use crate::formula::Formula;
use crate::metrics::Combine;
use crate::perf::Role;
use crate::tables::Share;

const LACKING: &str = "A core here cannot tell this share, so its part and its whole are both 0.";

/// Each count with its event's name, less the component. Any share of level 1 knows the total.
fn all() -> impl Iterator<Item = (String, Share, SlotCount)> {
    let of_share = |share: Share| {
        [("SLOTS", SlotCount::Share), ("PART", SlotCount::Part), ("WHOLE", SlotCount::Whole)]
            .map(|(end, count)| (format!("TOPDOWN_{}_{end}", WORDS[share as usize]), share, count))
    };
    let total = ("TOPDOWN_SLOTS".to_owned(), Share::Retiring, SlotCount::Total);
    [total].into_iter().chain(Share::ALL.into_iter().flat_map(of_share))
}

/// Every name of the `topdown` component: the shares, and then these counts.
pub fn all_topdown_names() -> Result<Vec<String>> {
    let counts = all().map(|(name, ..)| format!("topdown:::{name}"));
    Ok(topdown::names()?.into_iter().chain(counts).collect())
}

pub fn resolve(name: &Name<'_>, cores: &[&CoreType], look_up: LookUp) -> Result<Option<Resolved>> {
    let Some((_, share, count)) = all().find(|(own, ..)| own.eq_ignore_ascii_case(name.event))
    else {
        return Ok(None);
    };
    let mut resolved = topdown::resolve(name, share, cores, look_up)?;
    let Recipe::Metric(recipe) = &mut resolved.meaning.recipe else { return Ok(None) };
    let what = share.name().replace('_', " ");
    if let Some(at) = recipe.variants.iter().position(|variant| variant.value.is_none()) {
        if count == SlotCount::Share {
            let title = cores[at].title()?;
            return Err(cores[at].lacks(format!("{title} has no events that tell {what}")));
        }
        // One list of pairs must serve every CPU. Sums from only some kinds of core would pass for
        // the share of all the work, so no kind gives it.
        recipe.variants.iter_mut().for_each(|variant| variant.value = None);
        resolved.meaning.note = LACKING.into();
    } else if share.parent().is_some() && count != SlotCount::Share {
        *recipe = self_contained(recipe, cores)?;
    }
    (recipe.slots, recipe.combine) = (Some(count), Combine::Sum);
    resolved.meaning.units = "".into();
    resolved.description = match count {
        SlotCount::Total => "Issue slots".to_owned(),
        SlotCount::Share => format!("Issue slots that went to {what}"),
        SlotCount::Part => format!("Issue slots that went to {what}, while that was measured"),
        SlotCount::Whole => format!("Issue slots, while {what} was measured"),
    }
    .into();
    Ok(Some(resolved))
}

/// The same share with all its counters in one cluster, on each core that has room for them. One turn
/// then measures it, where otherwise an interval must hold a turn of level 1 as well.
fn self_contained(recipe: &MetricRecipe, cores: &[&CoreType]) -> Result<MetricRecipe> {
    let mut new = MetricRecipe { inputs: vec![], clusters: vec![], variants: vec![], ..*recipe };
    for (Variant { inputs, value, weight }, core) in recipe.variants.iter().zip(cores) {
        let own = recipe.clusters.iter().filter(|cluster| inputs.contains(&cluster.start));
        let mut clusters: Vec<Vec<usize>> =
            own.map(|cluster| cluster.clone().map(|at| at - inputs.start).collect()).collect();
        let mut used: Vec<_> = value.iter().chain(weight).flat_map(Formula::inputs).collect();
        used.sort_unstable();
        used.dedup();
        let parts = used.iter().flat_map(|at| &recipe.inputs[inputs.start + at]);
        let roles = parts.flat_map(|part| &part.terms).map(|term| term.1.role);
        let general = roles.filter(|role| !matches!(role, Role::Slots | Role::Metric));
        if general.count() <= general_counters(core)? {
            clusters = vec![used];
        }
        let (first, kept) = (new.inputs.len(), clusters.concat());
        for cluster in clusters {
            new.clusters.push(new.inputs.len()..new.inputs.len() + cluster.len());
            new.inputs.extend(cluster.iter().map(|at| recipe.inputs[inputs.start + at].clone()));
        }
        let place = |input| kept.iter().position(|&at| at == input).unwrap_or_default();
        let [value, weight] = [value, weight].map(|it| it.as_ref().map(|it| it.renumbered(place)));
        new.variants.push(Variant { inputs: first..new.inputs.len(), value, weight });
    }
    Ok(new)
}

fn general_counters(core: &CoreType) -> Result<usize> {
    let counters = core.table()?.counters;
    Ok(match counters.general_without_smt {
        Some(more) if !smt_is_on()? => more.into(),
        _ => counters.general.into(),
    })
}
