//! A roofline as text, as CSV and as the figures that `diff` compares.

use itertools::{Itertools, chain};
use papirus::metrics::Combine;
use papirus::tables::Precision;

use super::counts::PROGRAM;
use crate::flops::class_name;
use crate::output::{Cell, Page, Render, Table, Tone};
use crate::saved::{
    self, Bandwidth, Better, Bound, Ceilings, Measured, Point, Quantity, Roof, Roofline, Run,
};
use crate::values;

/// The most points of a roof that text and HTML list.
const LISTED: usize = 200;

impl Measured for Roofline {
    fn run(&self) -> &Run {
        &self.run
    }

    fn quantities(&self) -> Vec<Quantity> {
        let of = |point: &Point| {
            let prefix =
                if point.name == PROGRAM { String::new() } else { format!("{}: ", point.name) };
            let one = |name, unit, value, combine, weight| Quantity {
                weight: Some(weight),
                coverage: Some(point.coverage),
                accuracy: self.accuracy,
                ..Quantity::new(format!("{prefix}{name}"), unit, value, combine)
            };
            let gflops = one("gflops", "GFLOP/s", Some(point.gflops), Combine::Rate, point.seconds);
            let Point { gb_per_second, intensity, seconds, .. } = *point;
            [
                Quantity { better: Some(Better::Higher), ..gflops },
                one("memory_bandwidth", "GB/s", Some(gb_per_second), Combine::Rate, seconds),
                one("intensity", "FLOP/B", intensity, Combine::Mean, gb_per_second * seconds),
            ]
        };
        self.roofs.iter().flat_map(|roof| &roof.points).flat_map(of).collect()
    }
}

fn rate(value: impl Into<Option<f64>>) -> Cell {
    values::figure(value.into(), "/s")
}

impl Point {
    fn bound(&self) -> &'static str {
        match (self.limit.map(|limit| limit.bound), self.precision) {
            (None, _) => "",
            (Some(Bound::Memory), _) => "memory",
            (Some(Bound::Compute), Precision::Single) => "single peak",
            (Some(Bound::Compute), _) => "double peak",
        }
    }

    /// What its place means, if it has one.
    fn advice(&self) -> Option<String> {
        let limit = self.limit?;
        let advice = match limit.bound {
            _ if self.gflops == 0.0 => "It does no floating-point work.",
            _ if limit.percent > 110.0 => {
                "It is above its roof, so the ceilings are too low for it: give --threads, or --remeasure on a quiet machine."
            }
            // The ceiling is the best moment of the best loop, so plain streaming code gets little over half.
            Bound::Memory if limit.percent >= 50.0 => {
                "Memory holds it back: only moving fewer bytes will make it much faster."
            }
            Bound::Compute if limit.percent >= 60.0 => {
                "Arithmetic holds it back: only fewer or narrower operations will make it much faster."
            }
            Bound::Memory => {
                "Its roof is memory's bandwidth, but the traffic that was counted is under half of that. `papirus topdown` says what holds it back."
            }
            Bound::Compute => {
                "Memory's bandwidth is no limit. `papirus flops` shows if it is vectorised, and `papirus topdown` what it waits for."
            }
        };
        Some(format!("{}: {advice}", self.name))
    }
}

impl Ceilings {
    pub fn tables(&self) -> [Table; 2] {
        let mut compute = Table::new(["arithmetic", "GFLOP/s", "without FMA"]);
        for one in &self.compute {
            let name = class_name(one.precision, one.width);
            compute.row([name.into(), rate(one.gflops), rate(one.gflops_without_fma)]);
        }
        let mut bandwidth = Table::new(["level", "GB/s", "ridge, FLOP/B", "reached by"]);
        for Bandwidth { level, gb_per_second, pattern, .. } in &self.bandwidth {
            let ridge = self.peak(Precision::Double).map(|peak| peak.gflops / gb_per_second);
            bandwidth.row([level.into(), rate(*gb_per_second), rate(ridge), pattern.into()]);
        }
        [compute, bandwidth]
    }

    pub fn source(&self) -> Cell {
        if self.is_busy {
            let text = "The machine was busy, so its true ceilings may be much higher than these, and any whose loop never got the CPU is left out. They are not remembered.";
            return Tone::Warning.text(text);
        }
        let date = saved::date(self.measured_nsec);
        Tone::Faint.text(format!("Measured {date}; --remeasure measures them again."))
    }
}

impl Roof {
    pub fn title(&self) -> String {
        if let Some(program) = &self.functions_of {
            return format!("one thread's share, for the functions of {program}");
        }
        let threads = values::plural(self.threads.into(), "thread", "threads");
        match self.ceilings.as_ref().map_or(0, |all| all.cpus.len() as u64) {
            0 => threads,
            cpus if cpus > self.threads.into() => {
                format!("{threads}, as a share of {cpus} CPUs at work")
            }
            cpus => format!("{threads} on {}", values::plural(cpus, "CPU", "CPUs")),
        }
    }

    pub fn table(&self) -> Table {
        let mut table = Table::new([
            "name", "time", "FLOP/B", "GFLOP/s", "GB/s", "roof", "GFLOP/s", "reached", "coverage",
        ]);
        for point in self.points.iter().take(LISTED) {
            table.row([
                Cell::text(&point.name),
                values::duration_cell(Some(point.seconds)),
                rate(point.intensity),
                rate(point.gflops),
                rate(point.gb_per_second),
                Cell::text(point.bound()),
                rate(point.limit.map(|limit| limit.gflops)),
                Cell::percent(point.limit.map(|limit| limit.percent)).tone(Tone::Strong),
                values::coverage(point.coverage),
            ]);
        }
        table
    }

    /// Advice on the points that took longest.
    pub fn remarks(&self) -> Vec<String> {
        let more = (self.points.len() > LISTED)
            .then(|| format!("These are the first {LISTED}; JSON and CSV have all."));
        self.points.iter().take(3).filter_map(Point::advice).chain(more).collect()
    }
}

impl Roofline {
    pub fn has_run(&self) -> bool {
        self.run.runs > 0
    }

    /// The notes, after what the whole result is of and how far it can be trusted.
    pub fn remarks(&self) -> Vec<String> {
        let ranks = (self.ranks > 1)
            .then(|| format!("The work and the ceilings of {} ranks are added up.", self.ranks));
        let accuracy =
            self.accuracy.and_then(values::inexact).map(|word| format!("Accuracy: {word}."));
        chain!(ranks, accuracy, self.notes.clone()).collect()
    }
}

impl Render for Roofline {
    fn text(&self, page: &mut Page) {
        if self.has_run() {
            self.run.introduce("Roofline", page);
        }
        for roof in &self.roofs {
            if !roof.points.is_empty() {
                page.table(&roof.table());
                page.gap();
                page.notes(Tone::Plain, roof.remarks());
                page.gap();
            }
            let Some(ceilings) = &roof.ceilings else { continue };
            page.heading(format!("Ceilings of {}", roof.title()));
            page.note(ceilings.source());
            for table in ceilings.tables() {
                page.gap();
                page.table(&table);
            }
            page.gap();
        }
        page.notes(Tone::Warning, self.remarks());
        if self.has_run() {
            self.run.conclude(page);
        }
    }

    fn csv(&self) -> Table {
        let columns = "threads kind name gflops gb_per_second intensity seconds limit_gflops \
                       percent_of_limit coverage bound note";
        let mut table = Table::new(columns.split(' '));
        for Roof { threads, ceilings, points, .. } in &self.roofs {
            let busy = ceilings
                .iter()
                .filter(|all| all.is_busy)
                .map(|all| all.source().shown().to_owned());
            let note = busy.chain(self.remarks()).join(" ");
            for point @ Point {
                name, gflops, gb_per_second, intensity, seconds, coverage, ..
            } in points
            {
                let limit = point.limit.map(|limit| (limit.gflops, limit.percent)).unzip();
                let figures = (gflops, gb_per_second, intensity, seconds, limit, coverage);
                table.record((threads, "point", name, figures, point.bound(), &note));
            }
            let Some(ceilings) = ceilings else { continue };
            let mut ceiling = |kind, name: &str, rates: [Option<f64>; 2]| {
                table.record((threads, kind, name, rates, [None::<f64>; 5], "", &note))
            };
            for one in &ceilings.compute {
                let name = class_name(one.precision, one.width);
                ceiling("compute", &name, [Some(one.gflops), None]);
                ceiling("compute", &(name + " without FMA"), [Some(one.gflops_without_fma), None]);
            }
            for one in &ceilings.bandwidth {
                ceiling("bandwidth", &one.level, [None, Some(one.gb_per_second)]);
            }
        }
        table
    }
}
