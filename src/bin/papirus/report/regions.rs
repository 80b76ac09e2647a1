//! The summary of one run's regions, and its tables.

use papirus::tables::Accuracy;
use serde::Serialize;

use super::{inexact, plural};
use crate::output::{Cell, Page, Render, Table, Tone};
use crate::region_files::{Amount, Nature, Problem, TIME};
use crate::saved::Kind;
use crate::values;

#[derive(Debug, Serialize)]
pub struct Regions {
    /// One for each file.
    pub processes: u64,
    pub threads: u64,
    pub cpus: Vec<String>,
    pub regions: Vec<Region>,
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
}

/// All calls of one name. Its figures include those of the regions inside it.
#[derive(Debug, Serialize)]
pub struct Region {
    pub name: String,
    pub calls: u64,
    pub processes: u64,
    pub threads: u64,
    /// Added up over the threads.
    pub seconds: f64,
    pub seconds_per_thread: Spread,
    pub ipc: Option<f64>,
    pub events: Vec<EventSummary>,
}

#[derive(Debug, Serialize)]
pub struct EventSummary {
    pub name: String,
    pub nature: Nature,
    /// A count's sum, if every call has one; the weighted mean of a share; the mean of a level; a
    /// ratio, if there is only one.
    pub value: Option<Amount>,
    /// Whether several threads read one counter. A sum would multiply it, so there is none.
    pub shared: bool,
    pub unit: String,
    /// A count for each second that one thread spent in the calls that have it.
    pub per_second: Option<f64>,
    /// Of the threads that have a value.
    pub per_thread: Option<Spread>,
    pub measured_calls: u64,
    /// The part of the region's time, from 0 to 1, in which it was counted.
    pub coverage: Option<f64>,
    /// PAPI's reports do not say.
    pub accuracy: Option<Accuracy>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Spread {
    pub min: f64,
    pub max: f64,
}

fn count(count: u64) -> Cell {
    amount(Some(Amount::Whole(count.into())), 0)
}

fn amount(amount: Option<Amount>, decimals: usize) -> Cell {
    match amount {
        Some(Amount::Whole(whole)) if whole.abs() <= i64::MAX.into() => Cell::count(whole as i64),
        _ => Cell::number(amount.map(Amount::as_f64), decimals),
    }
}

impl Regions {
    pub fn extent(&self) -> String {
        let regions = plural(self.regions.len() as u64, "region", "regions");
        let threads = plural(self.threads, "thread", "threads");
        format!("{regions} in {threads} of {}", plural(self.processes, "process", "processes"))
    }

    /// One row for each of the first `most` regions.
    pub fn overview(&self, most: usize) -> Table {
        let has_ipc = self.regions.iter().any(|region| region.ipc.is_some());
        let header = [
            "Region",
            "Calls",
            "Processes",
            "Threads",
            "Total s",
            "Min s",
            "Mean s",
            "Max s",
            "IPC",
        ];
        let columns = header.len() - usize::from(!has_ipc);
        let mut table = Table::new(&header[..columns]);
        for region in self.regions.iter().take(most) {
            let Spread { min, max } = region.seconds_per_thread;
            let counts = [region.calls, region.processes, region.threads].map(count);
            let times = [region.seconds, min, region.mean_seconds(), max];
            let cells = [Cell::text(&region.name)].into_iter().chain(counts);
            let cells = cells.chain(times.map(|seconds| Cell::number(seconds, 6)));
            table.row(cells.chain([Cell::number(region.ipc, 2)]).take(columns));
        }
        table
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
    pub fn mean_seconds(&self) -> f64 {
        self.seconds / self.threads as f64
    }

    pub fn table(&self) -> Table {
        let header = ["Event", "Value", "Per second", "Thread min", "Thread max", "Coverage", ""];
        let mut table = Table::new(header);
        for event in &self.events {
            let decimals = usize::from(event.nature != Nature::Count);
            let unit = if event.nature == Nature::Share { "%" } else { "" };
            let number = |value: Option<f64>| Cell::number(value, decimals).unit(unit);
            let lacking = self.calls - event.measured_calls;
            let lacking =
                (lacking > 0).then(|| format!("no value in {}", plural(lacking, "call", "calls")));
            let shared = event.shared.then_some("shared by threads");
            let ratio = (event.nature == Nature::Ratio).then_some("does not add up");
            let remarks = [event.accuracy.and_then(inexact), shared, ratio, lacking.as_deref()];
            let remarks = Vec::from_iter(remarks.into_iter().flatten());
            table.row([
                Cell::text(match &*event.unit {
                    "" | "%" => event.name.clone(),
                    unit => format!("{} ({unit})", event.name),
                }),
                amount(event.value, decimals).unit(unit),
                if event.nature == Nature::Count { number(event.per_second) } else { "".into() },
                number(event.per_thread.map(|spread| spread.min)),
                number(event.per_thread.map(|spread| spread.max)),
                event.coverage.map_or(Cell::percent(None), values::coverage),
                Cell::text(remarks.join("; ")).tone(Tone::Warning),
            ]);
        }
        table
    }
}

impl Kind for Regions {
    const KIND: &'static str = "regions";
}

impl Render for Regions {
    fn text(&self, page: &mut Page) {
        page.note(format!("{}. Min, mean and max are those of a thread.", self.extent()));
        page.gap();
        page.table(&self.overview(usize::MAX));
        for region in self.regions.iter().filter(|region| !region.events.is_empty()) {
            page.gap();
            page.heading(&region.name);
            page.table(&region.table());
        }
        for warning in self.warnings() {
            page.gap();
            page.note(Cell::text(warning).tone(Tone::Warning));
        }
    }

    fn csv(&self) -> Table {
        let columns = "region calls processes threads event value unit per_second thread_min \
                       thread_max measured_calls coverage accuracy";
        let mut table = Table::new(columns.split(' '));
        for region in &self.regions {
            let nanoseconds = |seconds: f64| (seconds * 1e9).round();
            let Spread { min, max } = region.seconds_per_thread;
            let time = EventSummary {
                name: TIME.into(),
                nature: Nature::Count,
                value: Some(Amount::Real(nanoseconds(region.seconds))),
                shared: false,
                unit: "ns".into(),
                per_second: None,
                per_thread: Some(Spread { min: nanoseconds(min), max: nanoseconds(max) }),
                measured_calls: region.calls,
                coverage: Some(1.0),
                accuracy: Some(Accuracy::Exact),
            };
            for event in [&time].into_iter().chain(&region.events) {
                table.row([
                    Cell::text(&region.name),
                    count(region.calls),
                    count(region.processes),
                    count(region.threads),
                    Cell::text(&event.name),
                    amount(event.value, 0),
                    Cell::text(&event.unit),
                    Cell::number(event.per_second, 0),
                    Cell::number(event.per_thread.map(|spread| spread.min), 0),
                    Cell::number(event.per_thread.map(|spread| spread.max), 0),
                    count(event.measured_calls),
                    Cell::number(event.coverage, 0),
                    event.accuracy.map_or("", Accuracy::name).into(),
                ]);
            }
        }
        table
    }
}
