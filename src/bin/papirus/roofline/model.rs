//! The arithmetic of the roofline model: a rate cannot pass the peak, nor the bandwidth times the intensity.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use papirus::tables::Precision;

use super::team::MEMORY;
use crate::saved::{Bound, Ceilings, Compute, Limit, Point, Roof, Roofline};

impl Ceilings {
    /// The highest of a precision. Operations of unknown precision are taken for double.
    pub fn peak(&self, precision: Precision) -> Option<&Compute> {
        let precision = if precision == Precision::Single { precision } else { Precision::Double };
        let of_it =
            self.compute.iter().filter(|one| one.precision == precision && one.gflops > 0.0);
        of_it.max_by(|one, other| one.gflops.total_cmp(&other.gflops))
    }

    pub fn memory(&self) -> Option<f64> {
        let memory = self.bandwidth.iter().find(|one| one.level == MEMORY);
        memory.map(|one| one.gb_per_second).filter(|&rate| rate > 0.0)
    }

    pub fn is_whole(&self) -> bool {
        self.peak(Precision::Double).is_some() && self.memory().is_some()
    }

    pub fn scaled(&self, share: f64) -> Self {
        let mut part = self.clone();
        for one in &mut part.compute {
            one.gflops *= share;
            one.gflops_without_fma *= share;
        }
        part.bandwidth.iter_mut().for_each(|one| one.gb_per_second *= share);
        part
    }

    /// Those of two ranks together, in what both have.
    fn beside(mut self, other: &Self) -> Self {
        self.compute.retain_mut(|own| {
            let is_same = |one: &&Compute| (one.precision, one.width) == (own.precision, own.width);
            let Some(same) = other.compute.iter().find(is_same) else { return false };
            own.gflops += same.gflops;
            own.gflops_without_fma += same.gflops_without_fma;
            true
        });
        self.bandwidth.retain_mut(|own| {
            let same = other.bandwidth.iter().find(|one| one.level == own.level);
            same.inspect(|one| own.gb_per_second += one.gb_per_second).is_some()
        });
        Self { cpus: Vec::new(), file: None, is_busy: self.is_busy || other.is_busy, ..self }
    }

    fn limit(&self, point: &Point) -> Option<Limit> {
        let (peak, memory) = (self.peak(point.precision)?.gflops, self.memory()?);
        let (bound, gflops, part) = match point.intensity.map(|intensity| intensity * memory) {
            Some(fed) if fed < peak => (Bound::Memory, fed, point.gb_per_second / memory),
            _ => (Bound::Compute, peak, point.gflops / peak),
        };
        Some(Limit { bound, gflops, percent: 100.0 * part })
    }
}

impl Point {
    /// From its operations and its traffic, both in billions.
    pub fn new(name: &str, seconds: f64, operations: f64, gigabytes: f64) -> Self {
        Self {
            name: name.into(),
            seconds,
            gflops: operations / seconds,
            gb_per_second: gigabytes / seconds,
            intensity: (gigabytes > 0.0).then(|| operations / gigabytes),
            precision: Precision::Any,
            coverage: 1.0,
            limit: None,
        }
    }

    /// The same work of two ranks, which ends when the slower does.
    fn beside(self, other: &Self) -> Self {
        let sum = |rate: fn(&Self) -> f64| rate(&self) * self.seconds + rate(other) * other.seconds;
        let (seconds, operations) = (self.seconds.max(other.seconds), sum(|one| one.gflops));
        Self {
            precision: if other.gflops > self.gflops { other.precision } else { self.precision },
            coverage: self.coverage.min(other.coverage),
            ..Self::new(&self.name, seconds, operations, sum(|one| one.gb_per_second))
        }
    }
}

impl Roof {
    pub fn new(threads: u32, ceilings: Option<Ceilings>, mut points: Vec<Point>) -> Self {
        points
            .iter_mut()
            .for_each(|point| point.limit = ceilings.as_ref().and_then(|all| all.limit(point)));
        Self { threads, functions_of: None, ceilings, points }
    }
}

impl Roofline {
    /// A job's ranks as one. Each point lies under the sum of the roofs that it has in the ranks.
    pub fn of_ranks(ranks: &[&Self], flaws: Vec<String>) -> Result<Self> {
        let time = |rank: &Self| rank.run.elapsed_seconds.value.unwrap_or(0.0);
        let slower = |one, &other| if time(other) > time(one) { other } else { one };
        let mut all = ranks.iter().fold(ranks[0], slower).clone();
        ensure!(
            ranks.iter().all(|rank| rank.run.domain == all.run.domain),
            "these rooflines count different domains; summarise them apart"
        );
        // Each point with its places, as the rank and the roof there.
        let mut points = IndexMap::<&str, (Point, Vec<(usize, usize)>)>::new();
        for (rank, one) in ranks.iter().enumerate() {
            for (at, roof) in one.roofs.iter().enumerate() {
                for point in &roof.points {
                    let known = points
                        .entry(&point.name)
                        .and_modify(|known| known.0 = known.0.clone().beside(point));
                    known.or_insert_with(|| (point.clone(), Vec::new())).1.push((rank, at));
                }
            }
        }
        let firsts =
            (0..ranks.len()).filter(|&rank| !ranks[rank].roofs.is_empty()).map(|rank| (rank, 0));
        let mut roofs = IndexMap::<Vec<_>, Vec<_>>::from([(firsts.collect(), Vec::new())]);
        points
            .into_values()
            .for_each(|(point, places)| roofs.entry(places).or_default().push(point));
        let roof = |(places, points): (Vec<(usize, usize)>, _)| {
            let parts = || places.iter().map(|&(rank, at)| &ranks[rank].roofs[at]);
            let ceilings = parts().map(|part| part.ceilings.clone());
            let ceilings = ceilings.reduce(|sum, more| Some(sum?.beside(&more?))).flatten();
            Roof::new(
                parts().map(|part| part.threads).fold(0, u32::saturating_add),
                ceilings,
                points,
            )
        };
        all.roofs = roofs.into_iter().map(roof).collect();
        let gaps = flaws.into_iter().chain(ranks.iter().flat_map(|rank| rank.run.gaps.clone()));
        all.run.gaps = gaps.unique().collect();
        all.notes = ranks.iter().flat_map(|rank| rank.notes.clone()).unique().collect();
        all.accuracy = ranks.iter().filter_map(|rank| rank.accuracy).max();
        all.ranks = ranks.iter().fold(0, |sum, rank| rank.ranks.saturating_add(sum));
        (all.run.user_seconds, all.run.system_seconds, all.run.threads, all.run.timeline) =
            Default::default();
        all.run.repeats.clear();
        Ok(all)
    }
}
