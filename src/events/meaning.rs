//! What a name stands for on this machine.

use std::borrow::Cow;

use strum::{EnumString, IntoStaticStr, VariantNames};

use super::cores::sysfs::Scale;
use super::{Component, Recipe};
use crate::formula::Formula;
use crate::metrics::Rating;

/// How a preset or a user's event is made from its terms, in PAPI's classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(ascii_case_insensitive)]
pub enum Derivation {
    /// It is its one term.
    #[strum(to_string = "NOT_DERIVED")]
    Single,
    /// It is its first term; the others only have to be counted with it.
    #[strum(to_string = "DERIVED_CMPD")]
    Compound,
    /// The sum of its terms.
    #[strum(to_string = "DERIVED_ADD")]
    Add,
    /// The first term less the others.
    #[strum(to_string = "DERIVED_SUB")]
    Subtract,
    /// The second term per second, where the first is cycles.
    #[strum(to_string = "DERIVED_PS")]
    PerSecond,
    /// The sum of the later terms per second, where the first is cycles.
    #[strum(to_string = "DERIVED_ADD_PS")]
    AddPerSecond,
    /// Any other formula.
    #[strum(to_string = "DERIVED_POSTFIX")]
    Formula,
}

impl Derivation {
    /// PAPI's word for it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The makings of a preset or a user's event.
#[derive(Clone, Debug)]
pub struct Derived {
    /// The class of `formula`.
    pub derivation: Derivation,
    /// The names of the formula's inputs, each of which [`Event::named`](super::Event::named) takes.
    pub terms: Vec<String>,
    /// Its value.
    pub formula: Formula,
}

impl Derived {
    /// The formula in PAPI's postfix notation; empty where `derivation` says it all.
    pub fn postfix(&self) -> String {
        match self.derivation {
            Derivation::Formula => self.formula.postfix(),
            _ => String::new(),
        }
    }

    pub(super) fn sum(terms: Vec<(i64, String)>) -> Self {
        let (weights, terms): (Vec<i64>, _) = terms.into_iter().unzip();
        let derivation = match &weights[..] {
            [1] => Derivation::Single,
            [1, rest @ ..] if rest.iter().all(|&weight| weight == 1) => Derivation::Add,
            [1, rest @ ..] if rest.iter().all(|&weight| weight == -1) => Derivation::Subtract,
            _ => Derivation::Formula,
        };
        Self { derivation, terms, formula: Formula::weighted_sum(weights) }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Meaning {
    pub recipe: Recipe,
    pub rating: Rating,
    pub units: Cow<'static, str>,
    pub scale: Option<Scale>,
    pub derived: Option<Derived>,
}

impl Meaning {
    pub fn new(recipe: Recipe) -> Self {
        Self { recipe, rating: Rating::default(), units: "".into(), scale: None, derived: None }
    }

    /// Values stay whole counts, so the scale becomes part of their unit.
    pub fn scaled(self, scale: Option<Scale>) -> Self {
        let units = match &scale {
            Some(Scale { factor: 1.0, unit }) => unit.clone(),
            Some(Scale { factor, unit }) => format!("{factor:e} {unit}").trim_end().into(),
            None => return self,
        };
        Self { units: units.into(), scale, ..self }
    }
}

/// A native event that has no code yet.
pub(crate) struct Resolved {
    pub name: String,
    pub component: Component,
    pub description: Cow<'static, str>,
    pub meaning: Meaning,
}

impl Resolved {
    pub fn new(
        name: String,
        component: Component,
        description: impl Into<Cow<'static, str>>,
        meaning: Meaning,
    ) -> Self {
        Self { name, component, description: description.into(), meaning }
    }
}
