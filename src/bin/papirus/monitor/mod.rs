//! `papirus monitor`: the whole machine at an interval, CPU by CPU.

mod busy;
mod export;
mod keys;
mod plan;
mod sampler;
mod view;

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use papirus::machine::{cpu_list, topology};

use crate::output::{Form, OutputArgs, Owner, Stream};
use crate::values::{self, Levels};
use export::Export;
use keys::Keys;
use sampler::Sampler;
use view::View;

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
    metrics: Vec<String>,
    /// Events to show per second, separated by commas
    #[arg(short, long, visible_alias = "event", value_name = "LIST")]
    events: Vec<String>,
    /// The time between rows, such as 2, 100ms or 1m
    #[arg(short, long, default_value = "1s", value_parser = values::duration)]
    interval: Duration,
    /// Stop after N intervals [default: run until q or Ctrl-C]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Only these CPUs, such as 0-3,8
    #[arg(short = 'C', long, value_name = "LIST")]
    cpus: Option<String>,
    /// Show only the total
    #[arg(short, long)]
    total: bool,
    /// Whose work to count
    #[arg(long, ignore_case = true, default_value = "all")]
    domain: Levels,
    #[command(flatten)]
    output: OutputArgs,
    /// Print Prometheus's text format, as a FILE ending in .prom also asks for. A file is replaced at each interval
    #[arg(long, conflicts_with_all = ["json", "csv", "influx"])]
    prometheus: bool,
    /// Print InfluxDB's line protocol
    #[arg(long, conflicts_with_all = ["json", "csv"])]
    influx: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let output = args.output.open_for(Owner::Host, Stream::Stdout)?;
    crate::process::raise_descriptor_limit();
    let plan = plan::Plan::new(&args, chosen_cpus(args.cpus.as_deref())?)?;
    let mut sampler = Sampler::start(&plan, args.domain.domain())?;
    let extension = args.output.output.as_ref().and_then(|path| path.extension());
    let export = match extension.is_some_and(|own| own.eq_ignore_ascii_case("prom")) {
        _ if args.influx => Some(Export::Influx),
        is_named if args.prometheus || is_named && output.form == Form::Text => {
            Some(Export::Prometheus)
        }
        _ => None,
    };
    let mut view = View::new(&output, export, plan.describe(&args), args.total)?;
    let keys = view.is_live().then(Keys::new).flatten();
    let mut due = Instant::now();
    for _ in 0..args.count.unwrap_or(u64::MAX) {
        due += args.interval;
        // After a stall, such as a full pipe, the rows that were missed are not made up.
        if due < Instant::now() {
            due = Instant::now() + args.interval;
        }
        match &keys {
            Some(keys) if !keys.wait(due) => break,
            _ => std::thread::sleep(due.saturating_duration_since(Instant::now())),
        }
        view.show(sampler.sample()?)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn chosen_cpus(list: Option<&str>) -> Result<Vec<u32>> {
    let online: BTreeSet<_> = topology()?.cpus.iter().map(|cpu| cpu.id).collect();
    let Some(list) = list else { return Ok(online.into_iter().collect()) };
    let chosen = cpu_list(&list.replace(' ', "")).filter(|cpus| !cpus.is_empty());
    let chosen = chosen.with_context(|| format!("{list:?} is not a list of CPUs such as 0-3,8"))?;
    let chosen = BTreeSet::from_iter(chosen);
    if let Some(cpu) = chosen.difference(&online).next() {
        bail!("CPU {cpu} does not exist or is offline; `lscpu` lists those that are online");
    }
    Ok(chosen.into_iter().collect())
}
