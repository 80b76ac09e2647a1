//! Every other call of the C interface, repeated and as a process's first.

use std::time::Duration;

use capi_tests::{Build, Papi, Program, Run};

use crate::table::{Probe, Unit, figures};
use crate::{measure, modelled};

const TIME_FOR_EACH: Duration = Duration::from_millis(300);
/// Calls that beat PAPI's by this much in both ways are only counted.
const WELL_AHEAD: f64 = 2.0;

pub fn programs() -> [Program; 2] {
    let build = || Build::new("bench/calls.c").source("bench/timing.c").flag("-O2");
    [build().compile(), build().against(Papi::Conda72).compile()]
}

pub fn all(_: &crate::Programs) {
    let programs = programs();
    table(&programs, "real kernel", |run| run);
    table(&programs, "model; its own time is included", modelled);
}

fn table(programs: &[Program; 2], title: &str, place: fn(Run) -> Run) {
    println!("\n### The remaining calls ({title})\n");
    println!(
        "| Call | Papirus | PAPI 7.2 | Ratio | Init and the first: Papirus | PAPI 7.2 | Ratio |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let (names, mut ahead) = (place(programs[0].run()).ok().stdout, vec![]);
    for name in names.lines() {
        let pairs = [0, 1].map(|is_first| {
            let runs = programs.each_ref().map(|program| place(measure(program, name, is_first)));
            figures(runs.map(Probe::printed), TIME_FOR_EACH)
        });
        if pairs.iter().all(|pair| pair[1] >= WELL_AHEAD * pair[0]) {
            ahead.push(format!("`{name}`"));
            continue;
        }
        let cells = pairs.map(|pair| {
            let (ratio, [ours, papi]) =
                (pair[1] / pair[0], [0, 1].map(|at| Unit::Nanoseconds.show(pair[at])));
            let stress = if ratio < 0.95 { "**" } else { "" };
            format!("{ours} | {papi} | {stress}{ratio:.2}x{stress}")
        });
        println!("| `{name}` | {} |", cells.join(" | "));
    }
    println!("\nAt least {WELL_AHEAD}x in both ways: {}.", ahead.join(", "));
}
