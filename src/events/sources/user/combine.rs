//! Makes one recipe of a user's formula and the recipes of its terms.

use super::file::Body;
use crate::events::meaning::{Derivation, Derived, Meaning};
use crate::events::{Recipe, Sum};
use crate::formula::Formula;
use crate::machine::clock;
use crate::{Error, ErrorKind, Result};

/// `formula` with each input replaced.
fn substitute(formula: &Formula, input: impl Fn(usize) -> Formula) -> Result<Formula> {
    formula.substituted(input).ok_or(Error::new(ErrorKind::BadFile, "its formula is too long"))
}

pub fn terms(body: &Body, terms: &[Meaning]) -> Result<Meaning> {
    let mut inputs: Vec<Sum> = Vec::new();
    let mut place = |sum: &Sum| {
        let known = inputs.iter().position(|known| known == sum);
        known.unwrap_or_else(|| {
            inputs.push(sum.clone());
            inputs.len() - 1
        })
    };
    let mut values = Vec::new();
    for term in terms {
        let formula = term.recipe.as_term().ok_or_else(|| no_term(&term.recipe))?;
        let places: Vec<_> = term.recipe.inputs().iter().map(&mut place).collect();
        values.push(formula.renumbered(|index| places[index]));
    }
    let hertz = if body.formula.inputs().contains(&terms.len()) { clock_rate()? } else { 0 };
    let or_rate = |term: Option<Formula>| term.unwrap_or(Formula::constant(hertz));
    let formula = substitute(&body.formula, |index| or_rate(values.get(index).cloned()))?;
    let shown =
        substitute(&body.formula, |n| or_rate((n < terms.len()).then(|| Formula::input(n))))?;
    let is_ratio = |term: &Meaning| matches!(term.recipe, Recipe::Ratio { .. });
    let mut meaning = match (body.derivation, terms) {
        (Derivation::Single | Derivation::Compound, [only]) => only.clone(),
        _ if shown.is_ratio() || terms.iter().any(is_ratio) => {
            Meaning::new(Recipe::Ratio { inputs, formula })
        }
        _ => Meaning::new(Recipe::Computed { inputs, formula }),
    };
    meaning.rating.accuracy =
        terms.iter().map(|term| term.rating.accuracy).max().unwrap_or_default();
    if !body.note.is_empty() {
        meaning.rating.note = body.note.clone();
    }
    let derived =
        Derived { derivation: body.derivation, terms: body.terms.clone(), formula: shown };
    Ok(Meaning { derived: Some(derived), ..meaning })
}

fn no_term(recipe: &Recipe) -> Error {
    match recipe {
        Recipe::Device(_) => Error::new(
            ErrorKind::Unsupported,
            "only events that the kernel counts can be terms of a formula",
        ),
        _ => Error::new(
            ErrorKind::BadFile,
            "a metric or a top-down share is no count, so it cannot be a term",
        ),
    }
}

fn clock_rate() -> Result<u64> {
    let text = "it needs the core's clock rate, which the kernel does not give here; write the rate \
                into a DERIVED_INFIX formula";
    let mhz = clock::core_mhz().ok_or(Error::new(ErrorKind::Unavailable, text))?;
    Ok(u64::from(mhz) * 1_000_000)
}
