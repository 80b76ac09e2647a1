//! The `papirus` command, and PAPI's tools under their own names.

mod caliper;
mod choice;
mod diff;
mod doctor;
mod event;
mod exec;
mod flops;
mod generate;
mod installed;
mod kernels;
mod metrics;
mod monitor;
mod output;
mod papi;
mod printable;
mod process;
mod profile;
mod region_files;
mod report;
mod roofline;
mod saved;
mod stat;
mod subject;
mod summary;
mod topdown;
mod validate;
mod values;
mod words;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Performance counters for programs that you cannot change: a right number or a clear error.
#[derive(Parser)]
#[command(name = "papirus", version, max_term_width = 100)]
#[command(after_help = "\
Examples:
  papirus doctor                    what can be counted here
  papirus summary -- ./solver       time, top-down, FLOP/s and bandwidth on one screen
  papirus stat -- ./solver          time, cycles and instructions of a program
  papirus topdown -- ./solver       what holds it back
  papirus flops -- ./solver         its GFLOP/s, and how much is vectorised
  papirus profile -- ./solver       the same for each of its functions

`papirus COMMAND --help` has more. The manual starts at share/doc/papirus/README.md, under the
prefix that `make install` was given.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Summary(summary::Args),
    Stat(stat::Args),
    Topdown(topdown::Args),
    Flops(flops::Args),
    Profile(profile::Args),
    Roofline(roofline::Args),
    Monitor(monitor::Args),
    Metrics(metrics::Args),
    Event(event::Args),
    Doctor(doctor::Args),
    Validate(validate::Args),
    Exec(exec::Args),
    Report(report::Args),
    Diff(diff::Args),
    Generate(generate::Args),
}

fn main() -> ExitCode {
    output::conclude(papi::dispatch().unwrap_or_else(|| run(Cli::parse().command)), 1)
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Summary(args) => Ok(subject::conclude(summary::run(args))),
        Command::Stat(args) => Ok(subject::conclude(stat::run(args))),
        Command::Topdown(args) => Ok(subject::conclude(topdown::run(args))),
        Command::Flops(args) => Ok(subject::conclude(flops::run(args))),
        Command::Profile(args) => Ok(subject::conclude(profile::run(args))),
        Command::Roofline(args) => Ok(subject::conclude(roofline::run(args))),
        Command::Monitor(args) => monitor::run(args),
        Command::Metrics(args) => metrics::run(&args),
        Command::Event(args) => event::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Exec(args) => Ok(subject::conclude(exec::run(args))),
        Command::Validate(args) => validate::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Diff(args) => Ok(output::conclude(diff::run(&args), diff::TROUBLE)),
        Command::Generate(args) => generate::run(args, Cli::command()),
    }
}
