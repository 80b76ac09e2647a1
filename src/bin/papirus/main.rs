//! The `papirus` command, and PAPI's tools under their own names.

#![forbid(unsafe_code)]
#![allow(dead_code, unused_imports, unreachable_code)]

mod output;
mod papi;
mod saved;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Performance counters for programs that you cannot change: a right number or a clear error.
#[derive(Parser)]
#[command(name = "papirus", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

fn main() -> ExitCode {
    output::conclude(papi::dispatch().unwrap_or_else(|| run(Cli::parse().command)))
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {}
}
