//! The tables of a run's regions.

use papirus::metrics::Combine;
use papirus::tables::Accuracy;

use super::summary::{Branch, EventSummary, Region, Regions, Spread};
use crate::output::{Cell, Page, Render, Table, Tone};
use crate::region_files::{Amount, Nature, TIME};
use crate::report::ranks::{self, Imbalance};
use crate::saved::{Better, Quantity, Run};
use crate::values::{self, duration_cell, inexact, plural};

/// Deeper branches are indented no further.
const DEEPEST: usize = 16;

fn count(count: u64) -> Cell {
    amount(Some(Amount::Whole(count.into())))
}

fn amount(amount: Option<Amount>) -> Cell {
    match amount {
        Some(Amount::Whole(whole)) if whole.abs() <= i64::MAX.into() => Cell::count(whole as i64),
        _ => Cell::number(amount.map(Amount::as_f64), 0),
    }
}

impl Regions {
    pub const LEGEND: &str = "Inclusive, own, min, mean and max are the times of one thread. A call's \
        figures include the overhead of measuring, which is what an empty region has. Counts are those \
        of the threads that marked the region, but one marked \"whole node\" includes all other \
        threads and programs there. Rates are over the time of the slowest thread; \
        threads that followed one another count as one.";

    pub fn extent(&self) -> String {
        let regions = plural(self.regions.len() as u64, "region", "regions");
        let threads = plural(self.threads, "thread", "threads");
        let length =
            self.seconds.map(|seconds| format!(", over {}", duration_cell(Some(seconds)).shown()));
        format!(
            "{regions} in {threads} of {}{}",
            ranks::extent(self.processes, &self.ranks),
            length.unwrap_or_default()
        )
    }

    /// One row for each of the first `most` branches.
    pub fn tree_table(&self, most: usize) -> Table {
        let mut table =
            Table::new(["Tree", "Calls", "Threads", "Inclusive", "Own", "Of the run", ""]);
        let is_cut_short = self.ranks.iter().any(|process| !process.is_complete);
        let unended = if is_cut_short { "none ended by the last save" } else { "never ended" };
        for Branch { name, depth, calls, threads, seconds, own_seconds } in
            self.tree.iter().take(most)
        {
            let mean = |seconds: &f64| (*threads > 0).then(|| seconds / *threads as f64);
            table.row([
                Cell::text("  ".repeat(DEEPEST.min(*depth)) + name),
                count(*calls),
                count(*threads),
                duration_cell(mean(seconds)),
                duration_cell(mean(own_seconds)),
                Cell::percent(
                    mean(seconds).zip(self.seconds).map(|(mean, run)| 100.0 * mean / run),
                ),
                Cell::text(if *calls == 0 { unended } else { "" }).tone(Tone::Warning),
            ]);
        }
        table
    }

    /// One row for each of the first `most` regions.
    pub fn overview(&self, most: usize) -> Table {
        let title = |title, figure: fn(&Region) -> Option<f64>| {
            self.regions.iter().any(|one| figure(one).is_some()).then_some((title, figure))
        };
        let optional =
            [title("IPC", |region| region.ipc), title("GFLOP/s", |region| region.gflops)];
        let optional: Vec<_> = optional.into_iter().flatten().collect();
        let has_parts = self.regions.iter().any(|region| region.uncounted_seconds().is_some());
        let titles = ["Region", "Calls", "Min", "Mean", "Max", "Per call", "Overhead"];
        let mut table = Table::new(
            titles
                .into_iter()
                .chain(optional.iter().map(|one| one.0))
                .chain(has_parts.then_some("")),
        );
        for region in self.regions.iter().take(most) {
            let Spread { min, max } = region.seconds_per_thread;
            let times =
                [min, region.mean_seconds(), max, region.seconds / region.calls as f64].map(Some);
            let times = times.into_iter().chain([region.overhead_seconds]).map(duration_cell);
            let figures =
                optional.iter().map(|(title, figure)| values::figure(figure(region), title));
            let part =
                Cell::text(region.uncounted_seconds().map_or("", |_| "part")).tone(Tone::Warning);
            table.row(
                [Cell::text(&region.name), count(region.calls)]
                    .into_iter()
                    .chain(times)
                    .chain(figures)
                    .chain(has_parts.then_some(part)),
            );
        }
        table
    }

    /// The slowest rank and thread of each of the first `most` regions that has several.
    pub fn imbalances(&self, most: usize) -> Table {
        let regions = || self.regions.iter().take(most);
        type Slowest = fn(&Region) -> Option<&Imbalance>;
        let kinds: [(_, Slowest); 2] = [
            ("Slowest rank", |one| one.slowest_rank.as_ref()),
            ("Slowest thread", |one| one.slowest_thread.as_ref()),
        ];
        let kinds: Vec<_> =
            kinds.into_iter().filter(|(_, of)| regions().any(|one| of(one).is_some())).collect();
        let mut table = Table::new(
            ["Who is slow"].into_iter().chain(kinds.iter().flat_map(|kind| ["Above mean", kind.0])),
        );
        for region in regions().filter(|one| kinds.iter().any(|(_, of)| of(one).is_some())) {
            let cells = kinds.iter().flat_map(|(_, of)| Imbalance::cells(of(region)));
            table.row([Cell::text(&region.name)].into_iter().chain(cells));
        }
        table
    }

    /// For `diff`: each region's time on its slowest thread, its calls and its events.
    pub fn quantities(&self) -> Vec<Quantity> {
        let elapsed = Quantity::new(Run::ELAPSED, "s", self.seconds, Combine::Never);
        let mut all = vec![Quantity { better: Some(Better::Lower), ..elapsed }];
        for region in &self.regions {
            let quantity = |name: &str, unit: &str, value, better| Quantity {
                better,
                ..Quantity::new(format!("{}: {name}", region.name), unit, value, Combine::Never)
            };
            let slowest = Some(region.seconds_per_thread.max);
            all.push(quantity("seconds", "s", slowest, Some(Better::Lower)));
            all.push(quantity("calls", "", Some(region.calls as f64), None));
            all.extend(region.events.iter().map(|event| {
                let better = Better::for_event(&event.name, Combine::Sum)
                    .filter(|_| event.nature == Nature::Count);
                quantity(&event.name, &event.unit, event.value.map(Amount::as_f64), better)
            }));
        }
        all
    }

    /// What a reader must know before trusting the figures.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let problems = self.problems.iter().map(|problem| {
            let times = plural(problem.times, "time", "times");
            format!("{} ({times}): {}", values::in_words(&problem.kind), problem.text())
        });
        self.notes.iter().cloned().chain(problems)
    }
}

impl Region {
    /// What follows its name where its counts are shown.
    pub fn caveat(&self) -> String {
        self.uncounted_seconds().map_or(String::new(), |seconds| {
            let threads = plural(self.threads, "thread", "threads");
            let others = duration_cell(Some(seconds));
            format!(" (part: only the {threads} that marked it; others ran for {})", others.shown())
        })
    }

    pub fn table(&self) -> Table {
        let header = [
            "Event",
            "Value",
            "Per call",
            "Overhead",
            "Per second",
            "Thread min",
            "Thread max",
            "Coverage",
            "",
        ];
        let mut table = Table::new(header);
        for event in &self.events {
            let is_count = event.nature == Nature::Count;
            // Nanoseconds stay as they are, since the row's title names them.
            let unit = if event.unit == "ns" { "" } else { &event.unit };
            let number = |value| values::figure(value, unit);
            let of_count =
                |value| if is_count { values::figure(value, "") } else { Cell::default() };
            let own_value = event.value.filter(|_| !event.shared);
            let lacking = self.calls.saturating_sub(event.measured_calls);
            let lacking =
                (lacking > 0).then(|| format!("no value in {}", plural(lacking, "call", "calls")));
            let shared = event.shared.then_some("shared by threads");
            let ratio = (event.nature == Nature::Ratio).then_some("does not add up");
            let node = event.is_node_wide.then_some("whole node");
            let remarks =
                [event.accuracy.and_then(inexact), node, shared, ratio, lacking.as_deref()];
            let remarks = Vec::from_iter(remarks.into_iter().flatten());
            table.row([
                Cell::text(match &*event.unit {
                    "" | "%" => event.name.clone(),
                    unit => format!("{} ({unit})", event.name),
                }),
                match event.value {
                    Some(Amount::Real(real)) => number(Some(real)),
                    whole => amount(whole),
                },
                of_count(own_value.map(|all| all.as_f64() / self.calls as f64)),
                of_count(event.overhead),
                of_count(event.job_per_second),
                number(event.per_thread.map(|spread| spread.min)),
                number(event.per_thread.map(|spread| spread.max)),
                event.coverage.map_or(Cell::percent(None), values::coverage),
                Cell::text(remarks.join("; ")).tone(Tone::Warning),
            ]);
        }
        table
    }
}

impl Render for Regions {
    fn text(&self, page: &mut Page) {
        page.note(self.extent());
        self.warnings().for_each(|warning| page.note(Cell::text(warning).tone(Tone::Warning)));
        let tables =
            [self.tree_table(usize::MAX), self.overview(usize::MAX), self.imbalances(usize::MAX)];
        for table in tables.iter().filter(|table| !table.is_empty()) {
            page.gap();
            page.table(table);
        }
        for region in self.regions.iter().filter(|region| !region.events.is_empty()) {
            page.gap();
            page.line([
                Cell::text(&region.name).tone(Tone::Strong),
                Cell::text(region.caveat()).tone(Tone::Warning),
            ]);
            page.table(&region.table());
        }
        page.gap();
        page.note(Cell::text(Self::LEGEND).tone(Tone::Faint));
    }

    fn csv(&self) -> Table {
        let columns = "region calls processes threads event value unit per_second thread_min \
                       thread_max measured_calls coverage accuracy job_per_second overhead other_threads_seconds \
                       slowest_rank run_is_whole is_node_wide";
        let mut table = Table::new(columns.split(' '));
        for region in &self.regions {
            let nanoseconds = |seconds: f64| (seconds * 1e9).round();
            let Spread { min, max } = region.seconds_per_thread;
            let time = EventSummary {
                name: TIME.into(),
                value: Some(Amount::Real(nanoseconds(region.seconds))),
                unit: "ns".into(),
                overhead: region.overhead_seconds.map(nanoseconds),
                per_thread: Some(Spread { min: nanoseconds(min), max: nanoseconds(max) }),
                measured_calls: region.calls,
                coverage: Some(1.0),
                accuracy: Some(Accuracy::Exact),
                ..EventSummary::default()
            };
            let slowest_rank = region.slowest_rank.as_ref().and_then(|one| one.process.rank);
            for event in [&time].into_iter().chain(&region.events) {
                table.row([
                    Cell::text(&region.name),
                    count(region.calls),
                    count(region.processes),
                    count(region.threads),
                    Cell::text(&event.name),
                    amount(event.value),
                    Cell::text(&event.unit),
                    Cell::number(event.per_second, 0),
                    Cell::number(event.per_thread.map(|spread| spread.min), 0),
                    Cell::number(event.per_thread.map(|spread| spread.max), 0),
                    count(event.measured_calls),
                    Cell::number(event.coverage, 0),
                    event.accuracy.map_or("", Accuracy::name).into(),
                    Cell::number(event.job_per_second, 0),
                    Cell::number(event.overhead, 0),
                    Cell::number(region.other_threads_seconds, 0),
                    Cell::count(slowest_rank.map(i64::from)),
                    Cell::flag(self.flaws.is_empty()),
                    Cell::flag(event.is_node_wide),
                ]);
            }
        }
        table
    }
}
