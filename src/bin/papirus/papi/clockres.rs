//! papi_clockres: what the timers cost, and how fine they are.

use anyhow::{Context, Result};
use papirus::machine::clock;

use super::Out;
use super::samples::Samples;

const READINGS: u32 = 100_000;

pub fn run(out: &mut Out) -> Result<()> {
    writeln!(out, "The steps between {READINGS} readings of each timer, in its own units.");
    writeln!(out, "A timer's last line has the cost of a reading, then the resolution.");
    out.rule("-", 47);
    measure("PAPI_get_real_cyc", clock::real_cycles, out)?;
    measure("PAPI_get_real_usec", || clock::real_nsec() / 1000, out)?;
    measure("PAPI_get_virt_cyc", clock::virtual_cycles, out)?;
    measure("PAPI_get_virt_usec", || clock::virtual_nsec() / 1000, out)
}

fn measure(name: &str, timer: impl Fn() -> u64, out: &mut Out) -> Result<()> {
    let mut last = None;
    let steps = Samples::take(READINGS, || {
        let before = last.unwrap_or_else(&timer);
        let step = last.insert(timer()).checked_sub(before);
        step.with_context(|| {
            format!("{name} ran backwards, so the CPUs' clocks disagree; bind threads to CPUs")
        })
    })?;
    writeln!(out, "{name}: min {:.3}  max {:.3} ", steps.min() as f64, steps.max() as f64);
    writeln!(out, "{:19}average {:.3} std {:.3}", "", steps.mean(), steps.deviation());
    // A timer that moved at every reading may be finer than can be seen.
    let (sign, ticks) = match steps.count_nonzero() {
        0 => ('>', 1),
        ticks if ticks == READINGS as usize => ('<', ticks),
        ticks => (' ', ticks),
    };
    writeln!(out, "{name} : {:7.3}   {sign}{:7.3}", steps.mean(), steps.sum() / ticks as f64);
    Ok(())
}
