//! What a metric is on one CPU: a formula over events.

use super::Combine;
use super::catalogue::{Catalogue, Metric};
use super::file::Entry;
use super::users;
use crate::formula::{Binding, Formula};
use crate::sync::lazy::unless_transient;
use crate::tables::{Accuracy, Counter, Method, Share};
use crate::{Error, ErrorKind, Result};

/// The event that counts the nanoseconds of real time.
const WALL_CLOCK: &str = "duration_time";
/// The name of the cluster that level 1 of top-down analysis is counted in.
const LEVEL_ONE: &str = "level 1";
/// How deep names may be built on each other, and how many one metric may come to use.
const MAX_NESTING: usize = 32;
const MAX_USES: usize = 10_000;

/// What a definition has to ask about a CPU. The answers that are given are for no CPU in particular.
pub trait Host {
    /// Whether it is the CPU of this name.
    fn is(&self, _cpu: &str) -> bool {
        false
    }
    /// Whether its cores run two threads.
    fn has_smt(&self) -> Result<bool> {
        Err(self.lacks())
    }
    /// How it does top-down analysis.
    fn method(&self) -> Result<&Method> {
        Err(self.lacks())
    }
    /// How far the event of this name can be trusted, or why it cannot be counted.
    fn event(&self, name: &str) -> Result<Rating>;
    /// The error for a name that has no formula for it.
    fn lacks(&self) -> Error;
}

/// How far a value can be trusted, and what a user should know of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rating {
    /// The worst of all that it is made from.
    pub accuracy: Accuracy,
    /// Whole sentences; often empty.
    pub note: String,
}

/// An input of a metric's formula.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    name: String,
    /// For a counter of the CPU's top-down method; any other term is the event of its name.
    pub(crate) counter: Option<Counter>,
    /// The terms of one cluster should be counted at the same moments.
    pub(crate) cluster: &'static str,
}

/// A metric on one CPU.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The inputs of its formulas, cluster by cluster.
    pub terms: Vec<Term>,
    /// Its value, in its unit.
    pub formula: Formula,
    /// The value's weight, if it combines as a mean or a rate.
    pub weight: Option<Formula>,
    /// How its values combine.
    pub combine: Combine,
    /// How far they can be trusted.
    pub rating: Rating,
}

impl Rating {
    /// The note of the top-down nodes below level 2.
    pub const DEEP_NODES: &str = "Below level 2, nodes are modelled costs: they may overlap, and need \
                                  not add up to their parent.";
    /// The note of whatever a unit that cores share has a part in.
    pub const NODE_WIDE: &str = "Counted for the whole machine, not for this program alone.";

    /// Takes in the rating of one more part.
    pub fn include(&mut self, accuracy: Accuracy, note: &str) {
        self.accuracy = self.accuracy.max(accuracy);
        if !self.note.contains(note) {
            self.note = format!("{} {note}", self.note).trim_start().into();
        }
    }
}

impl Term {
    /// The name of its event.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn is_wall_clock(&self) -> bool {
        self.name.eq_ignore_ascii_case(WALL_CLOCK)
    }
}

impl Definition {
    /// The same with only the terms that its formulas use, all in one cluster.
    pub(crate) fn in_one_cluster(mut self) -> Self {
        self.terms.iter_mut().for_each(|term| term.cluster = "");
        self.tidied()
    }

    /// Drops the terms that no formula uses, and puts those of each cluster side by side.
    fn tidied(self) -> Self {
        let Self { terms, formula, weight, .. } = self;
        let used: Vec<_> = weight.iter().chain([&formula]).flat_map(Formula::inputs).collect();
        // Level 1 stays whole, so that all nodes share one group for it.
        let is_kept = |at: &usize| used.contains(at) || terms[*at].cluster == LEVEL_ONE;
        let mut order: Vec<_> = (0..terms.len()).filter(is_kept).collect();
        order.sort_by_key(|&at| (terms[at].cluster != LEVEL_ONE, terms[at].cluster));
        let place = |input| order.iter().position(|&at| at == input).unwrap_or_default();
        Self {
            terms: order.iter().map(|&at| terms[at].clone()).collect(),
            formula: formula.renumbered(place),
            weight: weight.map(|weight| weight.renumbered(place)),
            ..self
        }
    }
}

/// Replaces names by their formulas, until only events are left.
pub(super) struct Expansion<'a> {
    host: &'a dyn Host,
    /// The formulas' inputs so far.
    terms: Vec<Term>,
    rating: Rating,
    /// The entries that are being expanded, the innermost last.
    open: Vec<&'static Entry<'static>>,
    uses: usize,
}

fn bad(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::BadFile, cause.into())
}

impl<'a> Expansion<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        Self { host, terms: Vec::new(), rating: Rating::default(), open: Vec::new(), uses: 0 }
    }

    pub fn define(mut self, metric: &Metric, catalogue: &'a Catalogue) -> Result<Definition> {
        let mut formula = self.name(metric.name, metric.name, catalogue)?;
        let whole = metric.unit.strip_prefix("% of ").filter(|_| metric.level > 0);
        let weight = match metric.weight.or(whole) {
            Some(text) => Some(self.parse(text, metric.name, catalogue)?),
            None => formula.denominator(),
        };
        let is_time = |at: &usize| self.terms[*at].is_wall_clock();
        let combine = match &weight {
            Some(weight) if weight.inputs().iter().all(is_time) => Combine::Rate,
            Some(_) => Combine::Mean,
            None if formula.adds_up() => Combine::Sum,
            None => Combine::Never,
        };
        if metric.level > 2 {
            self.rating.include(Accuracy::Approximate, Rating::DEEP_NODES);
            // Counters that are read at different times can give a share out of range.
            let bound =
                Formula::parse("max(0, min(x, 1))", |_| Ok(Binding::Formula(formula.clone())));
            formula = bound.map_err(|error| bad(error.cause))?;
        }
        if metric.unit.starts_with('%') {
            formula = formula.times(100);
        }

        if weight.iter().chain([&formula]).all(|formula| formula.inputs().is_empty()) {
            return Err(bad("its formula counts no event"));
        }
        Ok(Definition { terms: self.terms, formula, weight, combine, rating: self.rating }.tidied())
    }

    fn parse(
        &mut self,
        text: &str,
        cluster: &'static str,
        scope: &'a Catalogue,
    ) -> Result<Formula> {
        let mut refusal = None;
        let parsed = Formula::parse(text, |name| {
            self.name(name, cluster, scope).map(Binding::Formula).map_err(|error| {
                refusal = Some(error);
                String::new()
            })
        });
        let formula = parsed.map_err(|error| refusal.unwrap_or_else(|| bad(error.to_string())))?;
        formula.substituted(Formula::input).ok_or_else(|| bad("its formula is too long"))
    }

    fn name(&mut self, name: &str, cluster: &'static str, scope: &'a Catalogue) -> Result<Formula> {
        self.uses += 1;
        if self.uses > MAX_USES || self.open.len() > MAX_NESTING {
            return Err(bad(format!(
                "names can be built on each other at most {MAX_NESTING} deep"
            )));
        }
        let key = name.to_ascii_lowercase();
        let Some(entries) = scope.entries.get(key.as_str()) else {
            return match key.as_str() {
                "smt" => Ok(Formula::constant(self.host.has_smt()?.into())),
                "slots" => self.of_method(|method| Some(&method.slots), cluster),
                _ => {
                    let Rating { accuracy, note } = self.host.event(name)?;
                    self.rating.include(accuracy, &note);
                    Ok(Formula::input(self.place(Term {
                        name: name.into(),
                        counter: None,
                        cluster,
                    })))
                }
            };
        };
        for described in entries.iter().filter(|entry| !entry.has_formula()) {
            self.rating.include(described.ways[0].accuracy, described.ways[0].note);
        }
        let is_here = |cpus: &str| cpus.is_empty() || cpus.split(',').any(|cpu| self.host.is(cpu));
        let Some(&entry) = entries.iter().rfind(|entry| entry.has_formula() && is_here(entry.cpus))
        else {
            let share: Share = key.parse().map_err(|_| self.host.lacks())?;
            return self.of_method(|method| method.share(share), share.name());
        };
        if self.open.iter().any(|open| std::ptr::eq(*open, entry)) {
            return Err(bad(format!("{key} is defined by itself")));
        }
        self.open.push(entry);
        // Another metric keeps its own cluster, so that a set that has both counts it once.
        let cluster = if entry.is_helper { cluster } else { &entry.name };
        // A user's name never changes what a built-in formula means.
        let scope = if entry.is_users { scope } else { Catalogue::built_in() };
        let formula = self.first_way(entry, cluster, scope);
        self.open.pop();
        formula
    }

    /// The first formula that can be counted. If none can, the error gives each one's reason.
    fn first_way(
        &mut self,
        entry: &Entry,
        cluster: &'static str,
        scope: &'a Catalogue,
    ) -> Result<Formula> {
        let (terms, rating) = (self.terms.len(), self.rating.clone());
        let mut refusals: Vec<Error> = Vec::new();
        let lack = (entry.ways.len() > 1).then(|| self.host.lacks());
        for way in &entry.ways {
            self.rating.include(way.accuracy, way.note);
            let parsed =
                self.parse(way.formula, cluster, scope).map_err(|error| match error.kind() {
                    ErrorKind::UnknownEvent | ErrorKind::BadModifier | ErrorKind::BadFile
                        if entry.is_users =>
                    {
                        users::at_line(way.line, error)
                    }
                    // A formula for any CPU may name what only some have.
                    ErrorKind::UnknownEvent if entry.cpus.is_empty() => self.host.lacks(),
                    _ => error,
                });
            match unless_transient(parsed)? {
                Ok(formula) => return Ok(formula),
                Err(error) if error.kind() == ErrorKind::BadFile => return Err(error),
                Err(error) if Some(&error) == lack.as_ref() || refusals.contains(&error) => {}
                Err(error) => refusals.push(error),
            }
            self.terms.truncate(terms);
            self.rating = rating.clone();
        }
        let both = |first: Error, next: Error| {
            Error::new(first.kind(), format!("{}; nor {next}", first.text().trim_end_matches('.')))
        };
        Err(refusals.into_iter().reduce(both).unwrap_or_else(|| self.host.lacks()))
    }

    /// One of the top-down method's formulas. Its counters beyond level 1 go to `cluster`.
    fn of_method(
        &mut self,
        choose: impl Fn(&Method) -> Option<&Formula>,
        cluster: &'static str,
    ) -> Result<Formula> {
        let method = self.host.method()?;
        let formula = choose(method).ok_or_else(|| self.host.lacks())?;
        self.rating.include(method.accuracy, method.note);
        let place = |(at, &counter): (usize, &Counter)| {
            let cluster = if at < method.level_one { LEVEL_ONE } else { cluster };
            self.place(Term { name: counter.name.into(), counter: Some(counter), cluster })
        };
        let places: Vec<_> = method.counters.iter().enumerate().map(place).collect();
        Ok(formula.renumbered(|input| places[input]))
    }

    fn place(&mut self, term: Term) -> usize {
        self.terms.iter().position(|known| *known == term).unwrap_or_else(|| {
            self.terms.push(term);
            self.terms.len() - 1
        })
    }
}
