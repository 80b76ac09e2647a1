//! The `topdown` component: twelve shares of a core's issue slots, by its table's best method. They
//! come as percentages, and as counts of slots for profilers that add up what they read.

use super::metrics;
use crate::Result;
use crate::events::cores::{CoreType, core_types};
use crate::events::meaning::Resolved;
use crate::events::names::syntax::Name;
use crate::events::{Component, LookUp, Recipe, SlotCount};
use crate::metrics::{Combine, Metric};
use crate::tables::Share;

/// PAPI's word for each share, in the order of [`Share::ALL`].
const WORDS: [&str; 12] = [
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

/// The last word of the name of each count that is made of a share.
const ENDINGS: [(&str, SlotCount); 3] =
    [("SLOTS", SlotCount::Share), ("PART", SlotCount::Part), ("WHOLE", SlotCount::Whole)];

const LACKING: &str = "A core here cannot tell this share, so its part and its whole are both 0.";

/// The name of the event that gives `share`.
pub fn share_name(share: Share) -> String {
    format!("topdown:::TOPDOWN_{}_PERC", WORDS[share as usize])
}

/// The share that a name is for, and which count of it, unless it is the percentage.
fn parse(name: &Name<'_>) -> Option<(Share, Option<SlotCount>)> {
    let event = name.event.to_ascii_uppercase();
    let rest = event.strip_prefix("TOPDOWN_")?;
    let share = |word| Share::ALL.into_iter().find(|&share| WORDS[share as usize] == word);
    match rest.rsplit_once('_') {
        Some((word, "PERC")) => Some((share(word)?, None)),
        // The counts are known only after their component's name.
        _ if name.component.is_none() => None,
        Some((word, ending)) => {
            Some((share(word)?, Some(ENDINGS.iter().find(|row| row.0 == ending)?.1)))
        }
        // Any share of level 1 knows the total.
        None => (rest == "SLOTS").then_some((Share::Retiring, Some(SlotCount::Total))),
    }
}

pub fn resolve(name: &Name<'_>, cores: &[&CoreType], look_up: LookUp) -> Result<Option<Resolved>> {
    let Some((share, count)) = parse(name) else { return Ok(None) };
    let (metric, name) = (Metric::of_share(share), name.of(Component::Topdown));
    let in_one_turn =
        share.parent().is_some() && matches!(count, Some(SlotCount::Part | SlotCount::Whole));
    let mut meaning = metrics::meaning(metric, &name, cores, in_one_turn, look_up)?;
    let what = share.name().replace('_', " ");
    if let (Some(count), Recipe::Metric(recipe)) = (count, &mut meaning.recipe) {
        if let Some(at) = recipe.variants.iter().position(|variant| variant.value.is_none()) {
            if count == SlotCount::Share {
                let title = cores[at].title()?;
                return Err(cores[at].lacks(format!("{title} has no events that tell {what}")));
            }
            // One list of pairs must serve every CPU. Sums from only some kinds of core would pass for
            // the share of all the work, so no kind gives it.
            recipe.variants.iter_mut().for_each(|variant| variant.value = None);
            meaning.rating.note = LACKING.into();
        }
        (recipe.slots, recipe.combine, meaning.units) = (Some(count), Combine::Sum, "".into());
    }
    let description = match count {
        None => metric.about.to_owned(),
        Some(SlotCount::Total) => "Issue slots".to_owned(),
        Some(SlotCount::Share) => format!("Issue slots that went to {what}"),
        Some(SlotCount::Part) => {
            format!("Issue slots that went to {what}, while that was measured")
        }
        Some(SlotCount::Whole) => format!("Issue slots, while {what} was measured"),
    };
    Ok(Some(Resolved::new(name.in_capitals(), Component::Topdown, description, meaning)))
}

/// The twelve shares, on a hybrid those of each kind of core, and then the counts.
pub fn names() -> Result<Vec<String>> {
    let shares = Share::ALL.map(share_name);
    let kinds = core_types()?.iter().filter(|core| core.is_hybrid);
    let aimed = kinds.flat_map(|core| shares.iter().map(|name| core.aim(name)));
    let counts =
        WORDS.iter().flat_map(|word| ENDINGS.map(|(ending, _)| format!("{word}_{ending}")));
    let counts =
        ["SLOTS".into()].into_iter().chain(counts).map(|end| format!("topdown:::TOPDOWN_{end}"));
    Ok(shares.iter().cloned().chain(aimed).chain(counts).collect())
}
