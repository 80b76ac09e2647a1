//! One side of a comparison: the runs of one kind under a path.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::statistics::Runs;
use crate::report::{self, Compared, Section};
use crate::saved::{Figure, Quantity};

#[derive(Default)]
pub struct Side {
    results: Vec<Compared>,
    pub described: Described,
    pub cpus: BTreeSet<String>,
}

#[derive(Clone, Default, serde::Serialize)]
pub struct Described {
    pub title: String,
    /// When and where the first result was measured.
    pub place: String,
    pub runs: u32,
}

/// The sides under `path`, by their kind.
pub fn load(path: &Path, destination: Option<&Path>) -> Result<IndexMap<String, Side>> {
    let mut sides = IndexMap::<_, Side>::new();
    for section in report::sections(&report::files(&[path.into()], true)?, false, destination)? {
        let Some(mut result) = section.content.compared() else { continue };
        // Whoever names one rank's file wants only that rank.
        if Path::new(&section.source) != path {
            result.flaw = result.flaw.or(section.missing_ranks());
        }
        sides.entry(result.kind.clone()).or_default().add(&section, result)?;
    }
    ensure!(
        !sides.is_empty(),
        "{} holds nothing to compare; name region reports, or the saved results of measuring a program",
        path.display()
    );
    Ok(sides)
}

impl Side {
    fn add(&mut self, section: &Section, result: Compared) -> Result<()> {
        let source = &section.source;
        if let Some(flaw) = &result.flaw {
            anyhow::bail!(
                "{source} is not of a whole run, and could pass for a faster one. {flaw} Measure it again, or leave it out"
            );
        }
        ensure!(
            self.results.iter().all(|known| {
                (&known.title, &known.domain, known.processes)
                    == (&result.title, &result.domain, result.processes)
            }),
            "{source} is of another command, mode or number of processes than the results beside it, \
             so it is no repeat of them; name one file, or keep each in a directory of its own"
        );
        if self.results.is_empty() {
            (self.described.title, self.described.place) = (result.title.clone(), section.place());
        }
        self.described.runs += result.runs;
        self.cpus.extend(section.cpus().into_iter().map(String::from));
        self.results.push(result);
        Ok(())
    }

    /// What all its results have in common.
    pub fn first(&self) -> &Compared {
        &self.results[0]
    }

    /// Each quantity with its runs, if any measured it.
    ///
    /// Runs in one result follow each other closely and share their noise. So where there are several
    /// results, each counts as one run.
    pub fn quantities(&self) -> IndexMap<&str, (&Quantity, Option<Runs>)> {
        let mut all = IndexMap::<&str, Vec<&Quantity>>::new();
        for quantity in self.results.iter().flat_map(|result| &result.quantities) {
            all.entry(&quantity.name).or_default().push(quantity);
        }
        let runs = |each: &[&Quantity]| match (each, &self.results[..]) {
            ([only], [result]) => {
                Some(Runs { mean: only.value?, deviation: only.deviation, count: result.runs })
            }
            _ => {
                let Figure { value, deviation } = Figure::of(each.iter().map(|one| one.value));
                let count = each.iter().filter(|one| one.value.is_some()).count() as u32;
                Some(Runs { mean: value?, deviation, count })
            }
        };
        all.into_iter().map(|(name, each)| (name, (each[0], runs(&each)))).collect()
    }
}
