//! papi_multiplex_cost: how the cost of the counting calls grows with a multiplexed set.

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use papirus::events::Component;
use papirus::{EVENT_LIMIT, Event, EventSet, Options};

use super::Out;
use super::calls::{Call, MOST_TIMINGS};

const COLUMNS: &str = "#number of events\tmin cycles\tmax cycles\tmean cycles\tstd deviation\t\
                       sw min cycles\tsw max cycles\tsw avg cycles\tsw std dev";

/// Measure the cycles that the counting calls take on ever larger multiplexed sets
///
/// Writes papi_startstop.dat, papi_read.dat, papi_read_ts.dat, papi_accum.dat and papi_reset.dat in
/// the current directory. Their last four columns are for multiplexing by a timer signal, which
/// Papirus never does, and are 0.
#[derive(clap::Args)]
#[command(after_help = "Example: papi_multiplex_cost -m 4 -x 8 -t 1000")]
pub struct Args {
    /// The events in the smallest set
    #[arg(short, default_value_t = 1, value_parser = value_parser!(u16).range(1..=EVENT_LIMIT as i64))]
    min: u16,
    /// The events in the largest set
    #[arg(short = 'x', default_value_t = 10, value_parser = value_parser!(u16).range(1..=EVENT_LIMIT as i64))]
    max: u16,
    /// Has no effect, since there is no multiplexing by timer signal to skip
    #[arg(short)]
    skip_timer: bool,
    /// PAPI's flag to skip the kernel's multiplexing.
    #[arg(short = 'k', hide = true)]
    skip_kernel: bool,
    /// How often to make each call
    #[arg(short, default_value_t = 100_000, value_parser = value_parser!(u32).range(1..=MOST_TIMINGS))]
    times: u32,
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    let (min, max) = (usize::from(args.min), usize::from(args.max));
    ensure!(!args.skip_kernel, "only the kernel multiplexes here, so -k leaves nothing to time");
    ensure!(min <= max, "-m {min} is more than -x {max}; raise -x");
    let options = Options { multiplex: true, ..Options::default() };
    let events = choose(max, options)?;
    let names: Vec<_> = events.iter().map(|event| event.name()).collect();
    writeln!(out, "Timing multiplexed sets of the first {min} to {max} of: {}", names.join(" "));

    for call in Call::ALL {
        out.flush()?;
        let mut table = format!("###Multiplexed {}()\n{COLUMNS}\n", call.name());
        for size in min..=max {
            let mut set = EventSet::with_options(options)?;
            set.add_all(&events[..size])?;
            let samples = call.time(&mut set, args.times)?;
            let (min, max, mean) = (samples.min(), samples.max(), samples.mean());
            table += &format!("{size:20}\t{min:10}\t{max:10}\t{mean:10.6}\t");
            table += &format!("{:10.6}\t0\t0\t0\t0\n", samples.deviation());
        }
        let file = call.name().to_lowercase().replace('/', "") + ".dat";
        std::fs::write(&file, table)
            .with_context(|| format!("run it in a directory where it can write {file}"))?;
        writeln!(out, "Wrote {file}");
    }
    Ok(())
}

/// Presets first. An event that adds no counter to the set, such as an alias, would cost nothing.
fn choose(wanted: usize, options: Options) -> Result<Vec<Event>> {
    let cpu = Component::PerfEvent;
    cpu.check()?;
    let mut set = EventSet::with_options(options)?;
    let natives = std::iter::once_with(|| cpu.natives().unwrap_or_default()).flatten();
    let natives = natives.flat_map(|n| n.event.into_iter().chain(n.masks.iter().map(|m| m.event)));
    let mut words = 0;
    for event in cpu.presets()?.into_iter().chain(natives) {
        if set.add(event).is_err() {
            continue;
        }
        if std::mem::replace(&mut words, set.evaluator()?.words()) == words {
            set.remove(event)?;
        }
        if set.len() == wanted {
            return Ok(set.events().collect());
        }
    }
    anyhow::bail!("only {0} different events can be counted here; give -x {0}", set.len())
}
