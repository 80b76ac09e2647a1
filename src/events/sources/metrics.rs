//! The `metric` component: the catalogue's metrics as events of this machine.

use super::presets::takes_estimates;
use crate::events::cores::roles::METRICS;
use crate::events::cores::topdown_method::smt_is_on;
use crate::events::cores::{CoreType, answering_to, on_each};
use crate::events::meaning::{Meaning, Resolved};
use crate::events::names::modifiers::Modifiers;
use crate::events::names::syntax::Name;
use crate::events::{Component, Event, LookUp, MetricRecipe, Part, Recipe, Sum, Variant};
use crate::formula::Formula;
use crate::metrics::{Combine, Definition, Host, Metric, Rating, Term};
use crate::perf::{self, Unit};
use crate::sync::lazy::unless_transient;
use crate::tables::{Accuracy, Code, Counter, Method, Model, Share, name_key};
use crate::{Error, ErrorKind, Result};

/// Some of this machine's kinds of core, and how they are to count.
struct Here<'a> {
    cores: &'a [&'a CoreType],
    modifiers: &'a Modifiers,
    /// Whether counters that see other programs' work are ruled out.
    only_own: bool,
    look_up: LookUp,
}

impl Here<'_> {
    fn named(&self, name: &str) -> Result<Event> {
        let plain = || (self.look_up)(name)?.or_estimate(self.look_up);
        match self.cores {
            [core] if core.is_hybrid => {
                unless_transient((self.look_up)(&core.aim(name)))?.or_else(|error| {
                    let is_no_cores =
                        |event: &Event| !event.counting_units().iter().any(|unit| unit.is_core());
                    plain().ok().filter(is_no_cores).ok_or(error)
                })
            }
            _ => plain(),
        }
    }

    /// The sums that a term needs, and its value as a formula over them.
    fn sums(&self, term: &Term) -> Result<(Vec<Sum>, Formula)> {
        let (mut sums, formula) = match &term.counter {
            Some(counter) => {
                let terms = vec![(1, self.cores[0].counter(counter)?)];
                (vec![vec![Part { unit: self.cores[0].unit, terms }]], Formula::input(0))
            }
            None => {
                let recipe = self.named(term.name())?.recipe()?;
                let text = || {
                    format!("{} is no count of the kernel's, so it cannot be a term", term.name())
                };
                let formula =
                    recipe.as_term().ok_or_else(|| Error::new(ErrorKind::Unsupported, text()))?;
                (recipe.inputs().to_vec(), formula)
            }
        };
        let is_cores = |part: &&mut Part| part.unit.is_core();
        for (_, encoding) in
            sums.iter_mut().flatten().filter(is_cores).flat_map(|part| &mut part.terms)
        {
            if encoding.domain.is_none() {
                *encoding = self.modifiers.place(*encoding)?;
            }
        }
        Ok((sums, formula))
    }

    /// Adds a definition to `recipe`, as one more variant.
    fn add(
        &self,
        definition: &Definition,
        has_value: bool,
        recipe: &mut MetricRecipe,
    ) -> Result<()> {
        let (first, mut values) = (recipe.inputs.len(), Vec::new());
        for cluster in definition.terms.chunk_by(|a, b| a.cluster == b.cluster) {
            let start = recipe.inputs.len();
            for term in cluster {
                let (sums, formula) = self.sums(term)?;
                values.push(formula.renumbered(|input| recipe.inputs.len() - first + input));
                recipe.inputs.extend(sums);
            }
            recipe.clusters.push(start..recipe.inputs.len());
        }
        let bind = |formula: &Formula| {
            let too_long = || Error::new(ErrorKind::BadFile, "its formula is too long");
            formula.substituted(|term| values[term].clone()).ok_or_else(too_long)
        };
        recipe.combine = definition.combine;
        recipe.variants.push(Variant {
            inputs: first..recipe.inputs.len(),
            value: has_value.then(|| bind(&definition.formula)).transpose()?,
            weight: definition.weight.as_ref().map(bind).transpose()?,
        });
        Ok(())
    }
}

impl Host for Here<'_> {
    fn is(&self, cpu: &str) -> bool {
        self.cores.iter().all(|core| is_called(core, cpu))
    }

    fn has_smt(&self) -> Result<bool> {
        smt_is_on()
    }

    fn method(&self) -> Result<&Method> {
        match self.cores {
            [core] => core.topdown_method(),
            cores => Err(cores[0].lacks(format!(
                "each kind of core has its own top-down events; put one, such as {}::, before the name",
                cores[0].name()
            ))),
        }
    }

    fn event(&self, name: &str) -> Result<Rating> {
        let event = self.named(name)?;
        if self.only_own && event.is_node_wide() {
            return Err(self.lacks());
        }
        // A formula that needs privilege may have another that does not, so this is found out now.
        if let Some(Part { unit, terms }) = event.recipe()?.inputs().iter().flatten().next()
            && let Some((_, encoding)) = terms.first()
            && (matches!(unit, Unit::Shared { .. }) || encoding.domain.is_some())
        {
            perf::probe(*unit, encoding).map_err(|error| error.about(name))?;
        }
        let mut rating = event.meaning()?.rating.clone();
        rating.include(Accuracy::Exact, if event.is_node_wide() { Rating::NODE_WIDE } else { "" });
        Ok(rating)
    }

    fn lacks(&self) -> Error {
        lacks(self.cores[0], self.only_own)
    }
}

/// The error for a metric that has no formula for `core`.
pub fn lacks(core: &CoreType, only_own: bool) -> Error {
    let for_whom = if only_own { " for one program alone" } else { "" };
    match core.title() {
        Ok(title) => core.lacks(format!("no events are known to give it on {title}{for_whom}")),
        Err(error) => error,
    }
}

/// Whether `cpu` is a name of the core's table, model or maker.
pub fn is_called(core: &CoreType, cpu: &str) -> bool {
    let (Ok(table), Ok(model), Ok(vendor)) = (core.table(), core.model(), core.vendor()) else {
        return false;
    };
    let names =
        [table.name, table.title, vendor.into()].into_iter().chain(table.aliases.iter().copied());
    let cpu = name_key(cpu);
    names.chain(model.into_iter().flat_map(Model::names)).any(|own| name_key(own) == cpu)
}

/// What `metric` is on one of this machine's kinds of core, with or without `:own`.
pub fn definition(
    metric: &Metric,
    core: &CoreType,
    only_own: bool,
    look_up: LookUp,
) -> Result<Definition> {
    metric.on(&Here { cores: &[core], modifiers: &Modifiers::default(), only_own, look_up })
}

/// What `metric` means on `cores`, with the modifiers of `name`. With `in_one_turn`, a share has all
/// its counters in one cluster on each core that has room for them. One turn then measures it, where
/// otherwise an interval must hold a turn of level 1 as well.
pub fn meaning(
    metric: &Metric,
    name: &Name<'_>,
    cores: &[&CoreType],
    in_one_turn: bool,
    look_up: LookUp,
) -> Result<Meaning> {
    let (own, others): (Vec<&str>, Vec<&str>) =
        name.qualifiers.iter().partition(|word| word.eq_ignore_ascii_case("own"));
    let (modifiers, allows_estimates) = Modifiers::of_formula(&others)?;
    let only_own = !own.is_empty();
    let here = |cores| Here { cores, modifiers: &modifiers, only_own, look_up };
    let mut recipe = MetricRecipe {
        is_share: metric.level > 0,
        is_whole: metric.is_whole,
        ..MetricRecipe::default()
    };
    let mut rating = Rating::default();
    match metric.name.parse() {
        // Each kind of core has its own formulas for these twelve, and may lack some.
        Ok(share) => {
            let methods = on_each(cores, name, CoreType::topdown_method)?;
            let in_one_turn =
                in_one_turn && methods.iter().all(|method| method.share(share).is_some());
            for (core, method) in cores.chunks(1).zip(methods) {
                let has_share = method.share(share).is_some();
                let stand_in = (!has_share).then(|| Metric::of_share(Share::Retiring));
                let mut definition = stand_in.unwrap_or(metric).on(&here(core))?;
                if in_one_turn {
                    definition = joined_if_it_fits(definition, core[0])?;
                }
                here(core).add(&definition, has_share, &mut recipe)?;
                rating.include(definition.rating.accuracy, &definition.rating.note);
                if !has_share {
                    rating.include(
                        method.accuracy,
                        "A core here cannot tell this share; it reads NaN.",
                    );
                }
            }
            recipe.combine = Combine::Mean;
        }
        Err(_) => {
            let definition = metric.on(&here(cores))?;
            here(cores).add(&definition, true, &mut recipe)?;
            rating = definition.rating;
        }
    }
    if rating.accuracy == Accuracy::Estimate && !allows_estimates && !takes_estimates() {
        let note = rating.note;
        return Err(cores[0].lacks(format!(
            "it is only an estimate. {note} Put :estimate after its name, or set \
             PAPIRUS_ALLOW_ESTIMATES=1, to count it all the same"
        )));
    }
    let units = if metric.level > 0 { "%" } else { metric.unit }.into();
    Ok(Meaning { rating, units, ..Meaning::new(Recipe::Metric(recipe)) })
}

fn joined_if_it_fits(definition: Definition, core: &CoreType) -> Result<Definition> {
    let joined = definition.clone().in_one_cluster();
    // Slots and the metrics register need no general counter, and level 2 takes nothing else from sysfs.
    let is_general = |counter: &&Counter| match counter.code {
        Code::Raw { config, .. } => METRICS.iter().all(|row| row.0 != config),
        _ => false,
    };
    let general = joined.terms.iter().flat_map(|term| &term.counter).filter(is_general).count();
    let counters = core.table()?.counters;
    let room = match counters.general_without_smt {
        Some(more) if !smt_is_on()? => more,
        _ => counters.general,
    };
    Ok(if general <= room.into() { joined } else { definition })
}

/// The event that `text` stands for after `metric:::`.
pub fn resolve(text: &str, look_up: LookUp) -> Result<Resolved> {
    let name = Name::parse(text)?.of(Component::Metric);
    let unknown = |what: String| Error::new(ErrorKind::UnknownEvent, what);
    let metric = Metric::named(name.event)?.ok_or_else(|| {
        unknown(format!("no metric is called {:?}; `papirus metrics` lists them", name.event))
    })?;
    let cores = answering_to(name.pmu)?;
    if cores.is_empty() {
        return Err(unknown(format!("{:?} is no kind of core here", name.pmu.unwrap_or_default())));
    }
    let meaning = meaning(metric, &name, &cores, false, look_up)?;
    Ok(Resolved::new(name.in_lower_case(), Component::Metric, metric.about, meaning))
}
