//! `papirus diff`: what has changed between two results, and whether that is more than noise.

mod comparison;
mod side;
mod statistics;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use itertools::Itertools;

use crate::output::{OutputArgs, Owner};
use comparison::Diff;
use side::Side;

/// As in `diff` and `cmp`, so that trouble is told from a regression.
pub const TROUBLE: u8 = 2;

/// Compare two saved results or region reports, and fail on a regression
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus diff old.json new.json                    each change, with its confidence interval
  papirus diff old.json new.json --fail-above 5%    for CI; save both with `papirus stat -r 10`
  papirus diff old/ new/ --only solve               one region, over all the runs in each directory

The exit status is 0, or 1 for a regression with --fail-above, or 2 if there is no answer.")]
pub struct Args {
    /// A saved result, the papi_hl_output of a run, or a directory of repeats of either
    before: PathBuf,
    /// The same after the change
    after: PathBuf,
    /// Exit with 1 if anything got worse by more than this, and by more than the noise
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// Only this figure, event or region. It can be given several times
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Compare results from different processors, modes or numbers of ranks
    #[arg(long)]
    allow_unlike: bool,
    #[command(flatten)]
    output: OutputArgs,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim().parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("give a percentage, as in 5%")
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let output = args.output.open("diff", Owner::Job)?;
    let destination = args.output.output.as_deref();
    let (before, after) =
        (side::load(&args.before, destination)?, side::load(&args.after, destination)?);
    let pairs: Vec<_> =
        before.iter().filter_map(|(kind, side)| Some((side, after.get(kind)?))).collect();
    ensure!(
        !pairs.is_empty(),
        "the two are results of different kinds; measure both in the same way"
    );
    if !args.allow_unlike {
        pairs.iter().try_for_each(|(before, after)| check_alike(before, after))?;
    }

    // A region's quantities are named `REGION: EVENT`.
    let names = |name: &str, wanted: &str| {
        let parts = name.rsplit_once(": ").into_iter().flat_map(<[&str; 2]>::from);
        parts.chain([name]).any(|part| part.eq_ignore_ascii_case(wanted.trim()))
    };
    let is_chosen = |one: &crate::saved::Quantity| {
        args.only.is_empty() && !one.is_minor
            || args.only.iter().any(|wanted| names(&one.name, wanted))
    };
    let diff = Diff::of(&pairs, is_chosen, args.fail_above);
    for wanted in &args.only {
        let is_known = diff.changes().any(|change| names(&change.name, wanted));
        ensure!(is_known, "neither side has {wanted:?}; without --only, all names are listed");
    }
    if args.fail_above.is_some() {
        let judged = diff.changes().filter(|change| change.better.is_some());
        let mut judged =
            judged.filter(|change| change.before.and(change.after).is_some()).peekable();
        ensure!(
            judged.peek().is_some(),
            "both sides have no time, count or rate that could regress; compare others"
        );
        ensure!(
            judged.any(|change| change.interval.is_some()),
            "--fail-above needs repeats on both sides, to tell a regression from noise; measure with -r 5 or more"
        );
        if let Some(change) =
            diff.unanswered(!args.only.is_empty()).filter(|_| diff.regressions() == 0)
        {
            anyhow::bail!(
                "{:?} was not measured in repeats on both sides, so it may have regressed; measure both \
                 in the same way, or choose other figures with --only",
                change.name
            );
        }
    }
    output.print(&diff)?;
    Ok(u8::from(diff.regressions() > 0).into())
}

fn check_alike(before: &Side, after: &Side) -> Result<()> {
    let features = |side: &Side| {
        [
            ("processors", side.cpus.iter().join(" and ")),
            ("modes", side.first().domain.clone()),
            ("numbers of processes", side.first().processes.to_string()),
        ]
    };
    for ((what, one), (_, other)) in features(before).into_iter().zip(features(after)) {
        ensure!(
            one == other,
            "the two were measured with different {what}: {one}, and {other}. To compare them all the same, give --allow-unlike"
        );
    }
    Ok(())
}
