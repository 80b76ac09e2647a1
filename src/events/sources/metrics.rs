//! The `metric` component: the catalogue's metrics as events of this machine.

use crate::events::cores::topdown_method::smt_is_on;
use crate::events::cores::{CoreType, core_types, on_each};
use crate::events::meaning::{Meaning, Resolved};
use crate::events::names::modifiers::Modifiers;
use crate::events::names::syntax::Name;
use crate::events::{Component, Event, LookUp, MetricRecipe, Part, Recipe, Sum, Variant};
use crate::formula::Formula;
use crate::metrics::{Combine, Definition, Host, Metric, Rating, Term};
use crate::perf::{self, Unit};
use crate::sync::lazy::unless_transient;
use crate::sys::environment;
use crate::tables::{Accuracy, Method, Model, Share, Vendor};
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
        let (mut sums, formula) = match term {
            Term::Counter(counter) => {
                let terms = vec![(1, self.cores[0].counter(counter)?)];
                (vec![vec![Part { unit: self.cores[0].unit, terms }]], Formula::input(0))
            }
            Term::Event(name) => match self.named(name)?.recipe()? {
                Recipe::Count(sum) => (vec![sum.clone()], Formula::input(0)),
                Recipe::Computed { inputs, formula } | Recipe::Ratio { inputs, formula } => {
                    (inputs.clone(), formula.clone())
                }
                _ => {
                    let text =
                        format!("{name} is no count of the kernel's, so it cannot be a term");
                    return Err(Error::new(ErrorKind::Unsupported, text));
                }
            },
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
        for cluster in &definition.clusters {
            let start = recipe.inputs.len();
            for term in &definition.terms[cluster.clone()] {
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
        let mut rating = Rating { accuracy: event.accuracy()?, note: event.note().into() };
        rating.include(Accuracy::Exact, if event.is_node_wide() { Rating::NODE_WIDE } else { "" });
        Ok(rating)
    }

    fn lacks(&self) -> Error {
        lacks(self.cores[0], if self.only_own { " for one program alone" } else { "" })
    }
}

/// The error for a metric that has no formula for `core`.
pub fn lacks(core: &CoreType, for_whom: &str) -> Error {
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
    let letters = |name: &'_ str| name.to_ascii_lowercase().replace([' ', '-', '_'], "");
    let maker = match vendor {
        Vendor::Intel => "intel",
        Vendor::Amd => "amd",
        Vendor::Arm => "arm",
        Vendor::Generic => "generic",
    };
    let names = [table.name, table.title, maker].into_iter().chain(table.aliases.iter().copied());
    let cpu = letters(cpu);
    names.chain(model.into_iter().flat_map(Model::names)).any(|own| letters(own) == cpu)
}

/// What `metric` is on one of this machine's kinds of core.
pub fn definition(metric: &Metric, core: &CoreType, look_up: LookUp) -> Result<Definition> {
    metric.on(&Here { cores: &[core], modifiers: &Modifiers::default(), only_own: false, look_up })
}

/// What `metric` means on `cores`, with the modifiers of `name`.
pub fn meaning(
    metric: &Metric,
    name: &Name<'_>,
    cores: &[&CoreType],
    look_up: LookUp,
) -> Result<Meaning> {
    let (own, others): (Vec<&str>, Vec<&str>) =
        name.qualifiers.iter().partition(|word| word.eq_ignore_ascii_case("own"));
    let mut modifiers = Modifiers::parse(&others)?;
    let allows_estimates = modifiers.remove("estimate").is_some_and(|value| value != 0);
    let only_own = !own.is_empty();
    modifiers.expect_no_fields()?;
    let here = |cores| Here { cores, modifiers: &modifiers, only_own, look_up };
    let mut recipe = MetricRecipe {
        is_share: metric.level > 0,
        is_whole: metric.is_whole,
        ..MetricRecipe::default()
    };
    let mut rating = Rating::default();
    match Share::ALL.into_iter().find(|share| share.name() == metric.name) {
        // Each kind of core has its own formulas for these twelve, and may lack some.
        Some(share) => {
            let methods = on_each(cores, name, CoreType::topdown_method)?;
            for (core, method) in cores.chunks(1).zip(methods) {
                let has_share = method.share(share).is_some();
                let stand_in = (!has_share).then(|| Metric::of_share(Share::Retiring));
                let definition = stand_in.unwrap_or(metric).on(&here(core))?;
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
        None => {
            let definition = metric.on(&here(cores))?;
            here(cores).add(&definition, true, &mut recipe)?;
            rating = definition.rating;
        }
    }
    let Rating { accuracy, note } = rating;
    if accuracy == Accuracy::Estimate
        && !allows_estimates
        && !environment::flag("PAPIRUS_ALLOW_ESTIMATES")
    {
        return Err(cores[0].lacks(format!(
            "it is only an estimate. {note} Put :estimate after its name, or set \
             PAPIRUS_ALLOW_ESTIMATES=1, to count it all the same"
        )));
    }
    let units = if metric.level > 0 { "%" } else { metric.unit }.into();
    Ok(Meaning { accuracy, note: note.into(), units, ..Meaning::new(Recipe::Metric(recipe)) })
}

/// The event that `text` stands for after `metric:::`.
pub fn resolve(text: &str, look_up: LookUp) -> Result<Resolved> {
    let mut name = Name::parse(text)?;
    name.component = Some(Component::Metric);
    let unknown = |what: String| Error::new(ErrorKind::UnknownEvent, what);
    let metric = Metric::named(name.event)?.ok_or_else(|| {
        unknown(format!("no metric is called {:?}; `papirus metrics` lists them", name.event))
    })?;
    let mut cores = Vec::new();
    for core in core_types()? {
        if name.pmu.map_or(Ok(true), |prefix| core.answers_to(prefix))? {
            cores.push(core);
        }
    }
    if cores.is_empty() {
        return Err(unknown(format!("{:?} is no kind of core here", name.pmu.unwrap_or_default())));
    }
    Ok(Resolved {
        name: name.in_lower_case(),
        component: Component::Metric,
        description: metric.about.into(),
        meaning: meaning(metric, &name, &cores, look_up)?,
    })
}
