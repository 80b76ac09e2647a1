//! papi_command_line: counts events over a little work.

use std::hint::black_box;

use anyhow::{Result, ensure};
use papirus::{Event, EventSet, Reading, Value};

use super::Out;

const MULTIPLY_ADDS: u32 = 1_000_000;
const BYTES_TOUCHED: usize = 4 << 20;
const CACHE_LINE: usize = 64;

/// Count events together over a short loop, to see whether they work
///
/// The loop does a million floating-point multiplies and as many additions, then writes to each
/// cache line of 4 MiB of new memory.
#[derive(clap::Args)]
#[command(after_help = "Example: papi_command_line PAPI_TOT_CYC perf::PAGE-FAULTS")]
pub struct Args {
    /// Print the values as unsigned numbers
    #[arg(short)]
    unsigned: bool,
    /// Print the values in hexadecimal
    #[arg(short = 'x')]
    hexadecimal: bool,
    /// Presets or native events; papi_avail and papi_native_avail list them
    #[arg(value_name = "EVENT", required = true)]
    events: Vec<String>,
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    let mut set = EventSet::new();
    let (mut added, mut failed) = (Vec::new(), Vec::new());
    writeln!(out, "\nAdding the events to one set, then counting a short loop.\n");
    for name in args.events.iter().map(|name| name.trim()) {
        match Event::named(name).and_then(|event| set.add(event)) {
            Ok(()) => {
                writeln!(out, "Successfully added: {name}");
                added.push(name);
            }
            Err(error) => {
                writeln!(out, "Failed adding: {name}\nbecause: {error}");
                failed.push(name);
            }
        }
    }
    writeln!(out);
    if !set.is_empty() {
        set.start()?;
        work();
        set.stop()?;
    }
    for (name, reading) in added.into_iter().zip(set.readings()?) {
        if reading.value.is_none() {
            failed.push(name);
        }
        print_value(name, reading, args, out);
    }
    writeln!(out, "\n{:-<34}", "");
    ensure!(failed.is_empty(), "could not count {}", failed.join(", "));
    Ok(())
}

fn print_value(name: &str, reading: Reading, args: &Args, out: &mut Out) {
    let (bits, text) = match reading.value {
        Some(Value::Count(count)) => (count as u64, count.to_string()),
        Some(Value::Percent(real) | Value::Real(real)) => match reading.count() {
            Some(count) => (count as u64, count.to_string()),
            None => (real.to_bits(), format!("{real:.3}")),
        },
        None => return writeln!(out, "{name} : \tnot measured on this CPU"),
    };
    if args.unsigned {
        writeln!(out, "{name} : \t{bits}(u)");
    }
    if args.hexadecimal {
        writeln!(out, "{name} : \t0X{bits:X}");
    }
    if !args.unsigned && !args.hexadecimal {
        writeln!(out, "{name} : \t{text} {}", reading.event.units());
    }
}

fn work() {
    let mut sum = 0.0_f64;
    for _ in 0..MULTIPLY_ADDS {
        sum = black_box(sum * 0.5 + 1.0);
    }
    let mut memory = vec![0_u8; BYTES_TOUCHED];
    memory.iter_mut().step_by(CACHE_LINE).for_each(|byte| *byte = 1);
    black_box(memory);
}
