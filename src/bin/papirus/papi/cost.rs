//! papi_cost: how many cycles the counting calls take.

use anyhow::Result;
use clap::value_parser;
use papirus::events::{Component, Derivation};
use papirus::{Event, EventSet};

use super::Out;
use super::calls::{self, Call, MOST_TIMINGS};
use super::samples::Samples;

const LONGEST_BAR: usize = 100;

/// Measure the cycles that start, stop, read, accum and reset take
///
/// The set holds PAPI_TOT_CYC and PAPI_TOT_INS, or two software events where those are refused.
/// Cycles are those of PAPI_get_real_cyc.
#[derive(clap::Args)]
#[command(after_help = "Example: papi_cost -t 10000 -p")]
pub struct Args {
    /// The number of bins in the histogram
    #[arg(short, default_value_t = 100, value_parser = value_parser!(u16).range(1..))]
    bins: u16,
    /// Draw a histogram
    #[arg(short)]
    distribution: bool,
    /// Print the quartiles and the 99th percentile
    #[arg(short)]
    percentiles: bool,
    /// Print how many calls fell in each of the ten standard deviations above the mean
    #[arg(short)]
    spread: bool,
    /// How often to make each call
    #[arg(short, default_value_t = 1_000_000, value_parser = value_parser!(u32).range(1..=MOST_TIMINGS))]
    times: u32,
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    let mut set = EventSet::of(&["PAPI_TOT_CYC", "PAPI_TOT_INS"]).or_else(|cause| {
        writeln!(out, "Timing software events, which cost less than hardware ones. {cause}");
        anyhow::Ok(EventSet::of(&["perf::TASK-CLOCK", "perf::PAGE-FAULTS"])?)
    })?;
    let names: Vec<_> = set.events().map(Event::name).collect();
    writeln!(out, "The cost of the counting calls on a set of {}.", names.join(" and "));

    report("loop latency", calls::time(args.times, || Ok(()))?, args, out)?;
    for call in Call::ALL {
        report(
            &format!("{} (2 counters)", call.name()),
            call.time(&mut set, args.times)?,
            args,
            out,
        )?;
    }
    for (label, kinds) in [
        ("derived_postfix", &[Derivation::Formula][..]),
        ("derived_[add|sub]", &[Derivation::Add, Derivation::Subtract]),
    ] {
        let suits = |event: &Event| event.derived().is_some_and(|d| kinds.contains(&d.derivation));
        let Some(event) = Component::PerfEvent.presets()?.into_iter().find(suits) else {
            writeln!(out, "\nNo {label} preset can be counted here.");
            continue;
        };
        writeln!(out, "\nThe {label} preset is {event}.");
        let samples = Call::Read.time(&mut EventSet::of(&[event.name()])?, args.times)?;
        report(&format!("PAPI_read (1 {label} counter)"), samples, args, out)?;
    }
    Ok(())
}

fn report(what: &str, mut samples: Samples, args: &Args, out: &mut Out) -> Result<()> {
    let (min, max, mean) = (samples.min(), samples.max(), samples.mean());
    let deviation = samples.deviation();
    writeln!(out, "\nTotal cost for {what} over {} iterations", args.times);
    writeln!(out, "min cycles   : {min}\nmax cycles   : {max}");
    writeln!(out, "mean cycles  : {mean:.6}\nstd deviation: {deviation:.6}");
    if args.percentiles {
        for percent in [25, 50, 75, 99] {
            writeln!(out, "{percent}% cycles   : {}", samples.percentile(percent));
        }
    }
    if args.spread {
        writeln!(out, "\nCalls by standard deviations above the mean");
        writeln!(out, "{}10", (0..10).map(|step| format!("{step:-<8}")).collect::<String>());
        for count in samples.histogram(mean, deviation, 10) {
            write!(out, "  {count}\t");
        }
        writeln!(out);
    }
    if args.distribution {
        let width = (max - min) / u64::from(args.bins) + 1;
        writeln!(out, "\nCost distribution profile\n");
        for (bin, count) in (0..).zip(samples.histogram(min as f64, width as f64, args.bins.into()))
        {
            let bar = match count {
                0..=LONGEST_BAR => "*".repeat(count),
                _ => format!("{0} {count} counts {0}", "*".repeat(28)),
            };
            writeln!(out, "{:8}:{bar}", min + bin * width);
        }
    }
    // A full run takes seconds, so each result is shown when it is ready.
    Ok(out.flush()?)
}
