//! What a name stands for on this machine.

use std::borrow::Cow;

use super::cores::sysfs::Scale;
use super::{Component, Recipe};
use crate::formula::Formula;
use crate::tables::Accuracy;

/// How a preset or a user's event is made from its terms, in PAPI's classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derivation {
    /// It is its one term.
    Single,
    /// It is its first term; the others only have to be counted with it.
    Compound,
    /// The sum of its terms.
    Add,
    /// The first term less the others.
    Subtract,
    /// The second term per second, where the first is cycles.
    PerSecond,
    /// The sum of the later terms per second, where the first is cycles.
    AddPerSecond,
    /// Any other formula.
    Formula,
}

impl Derivation {
    pub(super) const ALL: [Self; 7] = [
        Self::Single,
        Self::Compound,
        Self::Add,
        Self::Subtract,
        Self::PerSecond,
        Self::AddPerSecond,
        Self::Formula,
    ];

    /// PAPI's word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Single => "NOT_DERIVED",
            Self::Compound => "DERIVED_CMPD",
            Self::Add => "DERIVED_ADD",
            Self::Subtract => "DERIVED_SUB",
            Self::PerSecond => "DERIVED_PS",
            Self::AddPerSecond => "DERIVED_ADD_PS",
            Self::Formula => "DERIVED_POSTFIX",
        }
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
    pub accuracy: Accuracy,
    pub note: Cow<'static, str>,
    pub units: Cow<'static, str>,
    pub scale: Option<Scale>,
    pub derived: Option<Derived>,
}

impl Meaning {
    pub fn new(recipe: Recipe) -> Self {
        Self {
            recipe,
            accuracy: Accuracy::Exact,
            note: "".into(),
            units: "".into(),
            scale: None,
            derived: None,
        }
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

    /// Adds what one more kind of core has to say.
    pub fn qualify(&mut self, accuracy: Accuracy, note: &'static str) {
        self.accuracy = self.accuracy.max(accuracy);
        if self.note.is_empty() {
            self.note = note.into();
        } else if !self.note.contains(note) {
            self.note = format!("{} {note}", self.note).into();
        }
    }
}

/// A native event that has no code yet.
pub(crate) struct Resolved {
    pub name: String,
    pub component: Component,
    pub description: Cow<'static, str>,
    pub meaning: Meaning,
}
