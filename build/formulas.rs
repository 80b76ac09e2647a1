//! Formulas in which names stand for events and for other formulas.

use super::schema::{Accuracy, Count, Counter, Event, Term, Vendor};
use super::source::{FormulaEntry, Map, Short};
use super::{Checked, events, keep};
use crate::formula::{Binding, Formula};

/// The SVE vector length over 128 bits.
const SVE_QUADWORDS: &str = "sve_quadwords";

/// Compiles formulas over one growing list of counters.
#[derive(Clone)]
pub struct Scope<'a> {
    events: &'a [Event],
    vendor: Vendor,
    /// Searched in order.
    definitions: Vec<&'a Map<Short<String, FormulaEntry>>>,
    sve_quadwords: u64,
    /// The names being expanded.
    open: Vec<String>,
    pub counters: Vec<Counter>,
    /// The worst of any formula used.
    pub accuracy: Accuracy,
    notes: Vec<&'a str>,
}

impl<'a> Scope<'a> {
    pub fn new(events: &'a [Event], vendor: Vendor) -> Self {
        Self {
            events,
            vendor,
            definitions: Vec::new(),
            sve_quadwords: 1,
            open: Vec::new(),
            counters: Vec::new(),
            accuracy: Accuracy::Exact,
            notes: Vec::new(),
        }
    }

    /// A scope in which `definitions` come before those known so far.
    pub fn with(&self, definitions: &'a Map<Short<String, FormulaEntry>>) -> Self {
        let mut scope = self.clone();
        scope.definitions.insert(0, definitions);
        scope
    }

    pub fn definition(&self, name: &str) -> Option<&'a FormulaEntry> {
        self.definitions.iter().find_map(|definitions| Some(&definitions.get(name)?.0))
    }

    /// The notes of every formula used, each once.
    pub fn note(&self) -> &'static str {
        keep(&self.notes.join(" "))
    }

    pub fn parse(&mut self, text: &str) -> Checked<Formula> {
        Formula::parse(text, |name| self.bind(name)).map_err(|error| error.to_string())
    }

    fn bind(&mut self, name: &str) -> Checked<Binding> {
        if name == SVE_QUADWORDS {
            return Ok(Binding::Formula(Formula::constant(self.sve_quadwords)));
        }
        if let Some(entry) = self.definition(name) {
            if self.open.iter().any(|open| open == name) {
                return Err("it is defined by itself".into());
            }
            self.open.push(name.into());
            let formula = self.expand(entry)?;
            self.open.pop();
            return Ok(Binding::Formula(formula));
        }
        let counter = events::counter(self.events, self.vendor, name)?;
        let known = self.counters.iter().position(|known| known.code == counter.code);
        Ok(Binding::Input(known.unwrap_or_else(|| {
            self.counters.push(counter);
            self.counters.len() - 1
        })))
    }

    fn expand(&mut self, entry: &'a FormulaEntry) -> Checked<Formula> {
        let (Some(text), None, None) = (&entry.is, &entry.refused, &entry.alternative) else {
            return Err("a formula needs `is`, and cannot be refused".into());
        };
        if entry.accuracy >= Accuracy::Approximate && entry.note.is_none() {
            return Err(format!("a note must say why it is {}", entry.accuracy.name()));
        }
        self.accuracy = self.accuracy.max(entry.accuracy);
        if let Some(note) = entry.note.as_deref().filter(|note| !self.notes.contains(note)) {
            self.notes.push(note);
        }
        self.parse(text)
    }

    /// The count that `entry` stands for: a weighted sum, unless it is only approximate.
    pub fn count(&self, entry: &'a FormulaEntry) -> Checked<Count> {
        let mut scope = self.clone();
        let formula = scope.expand(entry)?;
        scope.sve_quadwords = 2;
        let longer = scope.expand(entry)?;
        let (accuracy, note) = (scope.accuracy, scope.note());

        let Some((weights, longer)) = formula.linear().zip(longer.linear()) else {
            if accuracy < Accuracy::Approximate || formula != longer {
                return Err("it is not a sum of whole multiples of events".into());
            }
            formula.exact(|_| 0).ok_or("it divides by zero when nothing was counted")?;
            let term = |counter| Term { counter, weight: 1, scalable: false };
            let terms = scope.counters.into_iter().map(term).collect();
            return Ok(Count { terms, formula: Some(formula), accuracy, note });
        };
        if weights.is_empty() {
            return Err("it counts nothing".into());
        }
        let term = |(input, weight): (usize, i64)| {
            let counter = scope.counters[input];
            let scalable = longer.contains(&(input, 2 * weight));
            if longer.len() == weights.len() && (scalable || longer.contains(&(input, weight))) {
                Ok(Term { counter, weight, scalable })
            } else {
                Err(format!("each event must be multiplied by {SVE_QUADWORDS} once or never"))
            }
        };
        let terms = weights.iter().copied().map(term).collect::<Checked<_>>()?;
        Ok(Count { terms, formula: None, accuracy, note })
    }
}
