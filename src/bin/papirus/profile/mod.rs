//! `papirus profile`: where a program spends its time, and why.
//!
//! [`watching`] runs or attaches to the program. [`tally`] follows what it maps, and counts the
//! samples of each address. Afterwards [`symbols`] names those addresses, and [`rows`] adds them up.

mod demangle;
mod elf;
mod lines;
mod mapped_file;
mod namesakes;
mod rows;
mod symbols;
mod tally;
mod view;
mod watching;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use papirus::Event;
use papirus::profile::Plan;

pub use rows::ranked;

use crate::choice::{Choice, names, on_pmu};
use crate::output::{OutputArgs, Owner};
use crate::saved::{By, Profile, Run};
use crate::subject::{self, Pids};
use crate::values::{self, Levels};

const DEFAULT_METRICS: [&str; 5] =
    ["retiring", "bad_speculation", "frontend_bound", "backend_bound", "gflops"];

/// Find the functions that a program spends its time in, and what holds each of them back
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus profile -- ./solver input.dat            time, top-down and GFLOP/s of each function
  papirus profile -e page-faults -m ipc -- ./app   other events and metrics
  papirus profile --by line,thread -- ./solver     source lines, and threads
  papirus profile -p 4242 -d 5                     five seconds of a running process
  mpirun -np 4 papirus profile -o p.json -- ./app  a file for each rank, for `papirus report`

The report goes to standard error. The exit status is the command's, or 125 if papirus fails.")]
pub struct Args {
    /// Events to sample beside the time, separated by commas
    #[arg(short, long, visible_alias = "event", value_name = "LIST")]
    events: Vec<String>,
    /// Metrics or groups of them [default without --events: top-down level 1 and GFLOP/s, where the CPU has them]
    #[arg(short, long, visible_alias = "metric", value_name = "LIST")]
    metrics: Vec<String>,
    /// What the rows are, separated by commas
    #[arg(
        long,
        value_name = "ROWS",
        value_delimiter = ',',
        ignore_case = true,
        default_value = "function"
    )]
    by: Vec<By>,
    /// How many rows to show as text
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// About how many samples of the time to take in a second; hardware events follow it
    #[arg(short = 'F', long, value_name = "HZ", default_value_t = 2000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=50_000))]
    frequency: u32,
    /// Sample the --events after about each N of them: a prime near N, so that no loop keeps in step
    #[arg(short = 'c', long, value_name = "N", requires = "events")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..1 << 47))]
    period: Option<u64>,
    /// Sample running processes, with their threads and children, until they end or Ctrl-C
    #[arg(short, long, value_name = "PIDS", conflicts_with = "command", value_parser = subject::pids)]
    pid: Vec<Pids>,
    /// With --pid, stop after this long, such as 10, 500ms or 2m
    #[arg(short, long, conflicts_with = "command", value_parser = values::duration)]
    duration: Option<Duration>,
    /// The command to run, with its arguments
    #[arg(required_unless_present = "pid", trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(
        !args.output.ends_in(&["html", "htm"]),
        "a web page is made from a saved profile; give -o p.json, then run `papirus report p.json -o p.html`"
    );
    let output = args.output.open("profile", Owner::Rank)?;
    let (plan, Choice { events: columns, omitted, .. }) = plan(&args)?;

    let pids: Vec<u32> = args.pid.iter().flat_map(|list| &list.0).copied().collect();
    let run = Run::of(&args.command, pids.clone(), Levels::User);
    let mut notice = output.notice(&run)?;
    crate::process::raise_descriptor_limit();
    let (measured, tally, totals) = match pids.is_empty() {
        true => watching::launch(&plan, &args.command, &mut notice)?,
        false => watching::attach(&plan, &pids, args.duration, &mut notice)?,
    };
    let run = run.over(std::slice::from_ref(&measured)).ended_as(measured.ending);

    let mut profile = rows::profile(run, &columns, &tally, &totals, args.by)?;
    (profile.top, profile.omitted) = (args.top, omitted);
    profile.warnings.extend(unsampled_time(&profile));
    subject::finish(output, &profile)
}

/// The only total that the time in user mode can be checked against is the kernel's rough one.
fn unsampled_time(profile: &Profile) -> Option<String> {
    let (sampled, all) = (profile.total.seconds.guess()?, profile.run.user_seconds.value?);
    (all > 1.25 * sampled + 0.05).then(|| {
        format!(
            "The samples stand for only {sampled:.2} of {all:.2} s in user mode. Threads that end \
             within one period have none; raise --frequency."
        )
    })
}

/// What to sample, and the figures after the time under the names that they were asked for by.
fn plan(args: &Args) -> Result<(Plan, Choice)> {
    let _reserved = papirus::keep_pmu_reserved();
    let (mut plan, mut columns) =
        (Plan::new(args.frequency)?, Choice::of_events(&names(&args.events)?)?);
    for event in columns.bare() {
        plan.add(event, args.period)?;
    }
    let mut metrics = Choice::default();
    metrics.add_metrics(&args.metrics)?;
    if args.events.is_empty() && args.metrics.is_empty() {
        DEFAULT_METRICS
            .into_iter()
            .for_each(|name| metrics.add(name, on_pmu(|| Event::metric(name))));
    }
    columns.omitted = metrics.omitted;
    for (name, event) in metrics.events {
        match plan.add(event, None) {
            Ok(()) => columns.events.push((name, event)),
            Err(error) => columns.add(&name, Err(error)),
        }
    }
    if let Some(refusal) = columns.omitted.first()
        && columns.events.is_empty()
        && !args.metrics.is_empty()
    {
        bail!("no {}: {}", refusal.names.join(", "), refusal.reason);
    }
    Ok((plan, columns))
}
