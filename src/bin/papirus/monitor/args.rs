//! The options of `papirus monitor`.

use std::time::Duration;

use crate::output::OutputArgs;
use crate::values::{self, Levels};

/// Watch the whole machine, CPU by CPU: GFLOP/s, IPC, top-down shares or any events
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus monitor                               load, GFLOP/s and IPC of each CPU, every second
  papirus monitor -m topdown -C 0-7             level 1 of top-down on eight CPUs
  papirus monitor -m memory,energy --total      bandwidth and power
  papirus monitor -e PAPI_L3_TCM -i 100ms       any events, per second
  papirus monitor --total -n 600 -o load.json   ten minutes for papirus report

Counting on every CPU needs root, CAP_PERFMON or kernel.perf_event_paranoid at 0. A terminal gets a
live view, and a pipe or file gets rows. With --json, each line is an object.")]
pub struct Args {
    /// busy, or any metrics and groups that `papirus metrics` lists [default: busy, gflops and ipc where they can be counted]
    #[arg(short, long, visible_alias = "metric", value_name = "LIST")]
    pub(super) metrics: Vec<String>,
    /// Events to show per second, separated by commas
    #[arg(short, long, visible_alias = "event", value_name = "LIST")]
    pub(super) events: Vec<String>,
    /// The time between rows, such as 2, 100ms or 1m
    #[arg(short, long, default_value = "1s", value_parser = values::duration)]
    pub(super) interval: Duration,
    /// Stop after N intervals [default: run until q or Ctrl-C]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub(super) count: Option<u64>,
    /// Only these CPUs, such as 0-3,8
    #[arg(short = 'C', long, value_name = "LIST")]
    pub(super) cpus: Option<String>,
    /// Show only the total
    #[arg(short, long)]
    pub(super) total: bool,
    /// Whose work to count
    #[arg(long, ignore_case = true, default_value = "all")]
    pub(super) domain: Levels,
    #[command(flatten)]
    pub(super) output: OutputArgs,
    /// Print Prometheus's text format, as a FILE ending in .prom also asks for. A file is replaced at each interval
    #[arg(long, conflicts_with_all = ["json", "csv", "influx"])]
    pub(super) prometheus: bool,
    /// Print InfluxDB's line protocol
    #[arg(long, conflicts_with_all = ["json", "csv"])]
    pub(super) influx: bool,
}
