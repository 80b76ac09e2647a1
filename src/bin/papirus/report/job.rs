//! The saved results of a job's ranks as one, whatever their kind.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use itertools::{Itertools, chain};
use papirus::metrics::{Combine, Combined};
use papirus::tables::Accuracy;
use serde::{Deserialize, Serialize};

use super::ranks::{self, Imbalance, Process, Roll};
use crate::output::{Cell, Page, Render, Table, Tone};
use crate::saved::{Advice, Figure, Measured, Origin, Quantity, Run};
use crate::values;

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    /// The kind of the ranks' results.
    pub of: String,
    /// What the first rank measured.
    pub title: String,
    pub domain: String,
    /// How many runs each rank made, or the fewest that any did.
    pub runs: u32,
    pub ranks: Vec<Process>,
    pub figures: Vec<JobFigure>,
    /// Why the figures are not those of a whole run; empty if they are.
    pub flaws: Vec<String>,
    pub notes: Vec<String>,
    /// If the ranks' results are those of `summary`.
    #[serde(flatten)]
    pub advice: Option<Advice>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct JobFigure {
    /// That of the whole job.
    #[serde(flatten)]
    pub quantity: Quantity,
    /// A count over the job's elapsed time.
    pub per_second: Option<f64>,
    /// One for each of [`Job::ranks`].
    pub by_rank: Vec<Option<f64>>,
    pub highest: Option<Imbalance>,
}

/// One rank's figures.
struct Rank<'a> {
    run: &'a Run,
    node: Option<&'a str>,
    quantities: IndexMap<String, Quantity>,
    repeats: IndexMap<&'a str, &'a [Option<f64>]>,
}

/// What a node's ranks have in common is taken from the one that saw the most of it.
fn one_of_each_node<'a>(all: &'a [Rank<'a>]) -> Vec<&'a Rank<'a>> {
    let mut longest = IndexMap::new();
    for rank in all {
        let known = longest.entry(rank.node).or_insert(rank);
        if rank.run.elapsed_seconds.value > known.run.elapsed_seconds.value {
            *known = rank;
        }
    }
    longest.into_values().collect()
}

/// One run's `value` of a quantity on each rank, as that of the job.
fn combine(like: &Quantity, ranks: &[&Rank], value: impl Fn(&Rank) -> Option<f64>) -> Option<f64> {
    if like.name == Run::ELAPSED {
        return ranks.iter().map(|rank| value(rank)).reduce(|one, other| Some(one?.max(other?)))?;
    }
    let weight = |rank: &Rank| rank.quantities.get(&like.name)?.weight;
    let each = ranks.iter().map(|rank| Combined::of(like.combine, value(rank), weight(rank)));
    each.reduce(Combined::beside)?.value()
}

impl Job {
    /// The ranks must be in `roll`, in the same order.
    pub fn of(kind: &str, results: &[(&Origin, &dyn Measured)], roll: &Roll) -> Result<Self> {
        let order = roll.order();
        let rank = |&place: &usize| {
            let (Origin { launch, .. }, result) = results[place];
            let run = result.run();
            let quantities = run.times().into_iter().chain(result.quantities());
            Rank {
                run,
                node: launch.node.as_deref().or(launch.host.as_deref()),
                quantities: quantities.map(|one| (one.name.clone(), one)).collect(),
                repeats: run.repeats.iter().map(|one| (&*one.name, &*one.values)).collect(),
            }
        };
        let all: Vec<_> = order.iter().map(rank).collect();
        let first = all[0].run;
        ensure!(
            all.iter().all(|rank| rank.run.domain == first.domain),
            "some of these results count user mode and others do not, or also the kernel, so they do \
             not add up; summarise them apart, or measure all with one --domain"
        );
        let (every, one_a_node) = (Vec::from_iter(&all), one_of_each_node(&all));
        let processes: Vec<_> = order.iter().map(|&place| roll.process(place).clone()).collect();
        let runs = all.iter().map(|rank| rank.run.runs).min().unwrap_or(1).max(1);
        let gap =
            |(process, rank): (_, &Rank)| Some(format!("In {process}: {}", rank.run.gaps.first()?));
        let flaws: Vec<_> =
            chain!(roll.flaws(), processes.iter().zip(&all).find_map(gap)).collect();
        let is_mixed = |one: &Quantity| one.mixes_scopes && one_a_node.len() < every.len();
        let names = all.iter().flat_map(|rank| rank.quantities.keys()).unique();
        let figure = |name: &String| {
            let having = || all.iter().filter_map(|rank| rank.quantities.get(name));
            let like = having().next()?;
            let is_known = !is_mixed(like);
            let counted = if like.is_node_wide { &one_a_node } else { &every };
            let mean = |rank: &Rank| rank.quantities.get(name)?.value.filter(|_| is_known);
            let of_run =
                |run| combine(like, counted, |rank| *rank.repeats.get(&**name)?.get(run)?);
            // The longest rank may be another in each run, so the runs are combined one by one.
            let repeated = Figure::of((0..runs as usize).filter(|_| is_known).map(of_run));
            let best = if flaws.is_empty() { Accuracy::Exact } else { Accuracy::Approximate };
            let quantity = Quantity {
                value: repeated.value.or_else(|| combine(like, counted, mean)),
                deviation: repeated.deviation,
                coverage: having().filter_map(|one| one.coverage).reduce(f64::min),
                accuracy: having().filter_map(|one| one.accuracy).max().map(|own| own.max(best)),
                weight: None,
                ..like.clone()
            };
            let by_rank: Vec<_> = all.iter().map(mean).collect();
            let highest = Imbalance::among(processes.iter().zip(by_rank.iter().copied()));
            let highest = highest.filter(|_| !like.is_node_wide);
            Some(JobFigure { quantity, per_second: None, by_rank, highest })
        };
        let mut figures: Vec<_> = names.filter_map(figure).collect();
        let elapsed = figures[0].quantity.value.filter(|&seconds| seconds > 0.0);
        for JobFigure { quantity, per_second, .. } in &mut figures {
            let is_amount =
                quantity.combine == Combine::Sum && !["s", "ns"].contains(&&*quantity.unit);
            let amount = quantity.value.filter(|_| is_amount);
            *per_second = amount.zip(elapsed).map(|(amount, seconds)| amount / seconds);
        }

        let mut notes = [flaws.clone(), roll.notes()].concat();
        for mixed in figures.iter().filter(|one| is_mixed(&one.quantity)) {
            notes.push(format!(
                "{} is n/a: it sets one rank's counts against its whole node's, and ranks shared a \
                 node. Work it out from the job's totals, or put papirus before the launcher.",
                mixed.quantity.name
            ));
        }
        if all.iter().any(|rank| rank.run.command != first.command) {
            notes.push("The ranks ran different commands.".into());
        }
        if all.iter().any(|rank| !rank.run.timeline.is_empty() || !rank.run.threads.is_empty()) {
            notes.push("For a rank's threads and timeline, name its file alone.".into());
        }
        let (of, title, domain) = (kind.into(), first.title(), first.domain.clone());
        Ok(Self { of, title, domain, runs, ranks: processes, figures, flaws, notes, advice: None })
    }

    /// Judges the whole job as `summary` judges one run.
    pub fn with_advice(self) -> Self {
        let elapsed = self.figures[0].by_rank.iter().copied().sum();
        Self { advice: Some(Advice::of(&self.quantities(), elapsed)), ..self }
    }

    pub fn quantities(&self) -> Vec<Quantity> {
        self.figures.iter().map(|figure| figure.quantity.clone()).collect()
    }

    pub fn extent(&self) -> String {
        let processes = ranks::extent(self.ranks.len() as u64, &self.ranks);
        let (mode, runs) = (values::mode(&self.domain), values::mean_of(self.runs));
        let command = if self.advice.is_some() { "summary" } else { &self.of };
        format!("papirus {command} of {}: {processes}, {mode}{runs}", self.title)
    }

    /// The elapsed time, and the rates by which a job is known.
    pub fn headline(&self) -> Vec<(&str, Cell)> {
        let find = |name: &str| {
            self.figures.iter().find(|one| one.quantity.name.eq_ignore_ascii_case(name))
        };
        let elapsed = find(Run::ELAPSED).and_then(|one| one.quantity.value);
        let mut all = vec![("elapsed", elapsed, "s")];
        for Quantity { name, value, unit, .. } in self.figures.iter().map(|one| &one.quantity) {
            if unit == "GFLOP/s" || unit == "GB/s" {
                all.push((name, *value, unit));
            }
        }
        let counted = ranks::gflops(|name| find(name).map(|one| one.per_second));
        if counted.is_some() && all.iter().all(|one| one.2 != "GFLOP/s") {
            all.push(("gflops", counted, "GFLOP/s"));
        }
        let cell = |value, unit| values::figure(value, unit).unit(&format!(" {unit}"));
        all.into_iter().map(|(name, value, unit)| (name, cell(value, unit))).collect()
    }

    pub fn totals(&self) -> Table {
        let spread = if self.runs > 1 { "spread" } else { "" };
        let mut table =
            Table::new(["Whole job", "Value", "", spread, "Per second", "Coverage", ""]);
        for JobFigure { quantity, per_second, .. } in &self.figures {
            let accuracy = quantity.accuracy.and_then(values::inexact);
            let is_shared = quantity.is_node_wide && !quantity.mixes_scopes;
            let remarks = chain!(accuracy, is_shared.then_some("once for each node")).join("; ");
            table.row([
                Cell::text(&quantity.name),
                values::figure(quantity.value, &quantity.unit).tone(Tone::Strong),
                values::unit_cell(&quantity.unit),
                Figure { value: quantity.value, deviation: quantity.deviation }.spread(),
                per_second.map(|rate| values::figure(Some(rate), "")).unwrap_or_default(),
                quantity.coverage.map(values::coverage).unwrap_or_default(),
                Tone::Warning.text(remarks),
            ]);
        }
        table
    }

    pub fn spread(&self) -> Table {
        let mut table = Table::new(["A rank", "Min", "Mean", "Max", "Above mean", "Highest"]);
        for figure in self.figures.iter().filter(|figure| figure.highest.is_some()) {
            let cells = figure.extremes().map(|value| values::figure(value, &figure.quantity.unit));
            let name = Cell::text(&figure.quantity.name);
            table.row(chain!([name], cells, Imbalance::cells(figure.highest.as_ref())));
        }
        table
    }
}

impl JobFigure {
    /// The least, the mean and the greatest of the ranks' values.
    fn extremes(&self) -> [Option<f64>; 3] {
        let values = || self.by_rank.iter().copied();
        let [least, most] = [f64::min, f64::max].map(|pick| values().flatten().reduce(pick));
        [least, Figure::of(values()).value, most]
    }
}

impl Render for Job {
    fn text(&self, page: &mut Page) {
        page.note(self.extent());
        page.notes(Tone::Warning, &self.notes);
        page.gap();
        let figure = |(name, cell): (_, Cell)| format!("{name} {}", cell.shown());
        page.note(Tone::Strong.text(self.headline().into_iter().map(figure).join(", ")));
        self.advice.iter().for_each(|advice| advice.text(&self.quantities(), page));
        page.tables([self.totals(), self.spread()]);
    }

    fn csv(&self) -> Table {
        let columns = "name value deviation unit per_second coverage accuracy rank_min rank_mean rank_max highest_rank run_is_whole";
        let rows = self.figures.iter().map(|figure| {
            let Quantity { name, value, deviation, unit, coverage, accuracy, .. } =
                &figure.quantity;
            let whole = (name, value, deviation, unit, figure.per_second, coverage);
            let highest = figure.highest.as_ref().and_then(|highest| highest.process.rank);
            (
                whole,
                accuracy.map_or("", Accuracy::name),
                figure.extremes(),
                highest,
                self.flaws.is_empty(),
            )
        });
        Table::of_records(columns, rows)
    }
}
