//! A real kernel's PMU driver, in the emulated x86 guest. `make test-x86` prepares and runs these.
//! Those that the model can play as well run on it too, in `make test`.
#![cfg(target_arch = "x86_64")]

use capi_tests::{Output, Run};
use serde_json::Value;

/// Makes two tests of each function that takes a `Pmu`.
macro_rules! on_both {
    ($($name:ident),* $(,)?) => {
        mod model {$(
            #[test]
            fn $name() {
                super::$name(crate::Pmu::Model);
            }
        )*}
        mod guest {$(
            #[test]
            #[ignore = "run make test-x86"]
            fn $name() {
                super::$name(crate::Pmu::Guest);
            }
        )*}
    };
}

mod agreement;
mod costs;
mod jobs;
mod machines;
mod metrics;
mod neighbours;
mod privilege;
mod profile;
mod profilers_start;
mod proof;
mod python;
mod sampling;
mod topdown;
mod virtual_machines;

const SPR: &str = "sapphire-rapids";
const MACHINES: [&str; 5] = [SPR, "alder-lake", "zen4", "skylake-sp", "vm"];

/// The most by which the metrics register may be off, in percent of the slots.
const TWO_STEPS: f64 = 200.0 / 255.0;

#[derive(Clone, Copy, PartialEq)]
enum Pmu {
    Model,
    Guest,
}

impl Pmu {
    fn play(self, machine: &str, run: Run) -> Run {
        match self {
            Self::Model => run.model(machine),
            Self::Guest => run.guest(machine),
        }
    }

    /// Runs each of these lines of arguments, and tells of all that fail.
    #[track_caller]
    fn passes(self, machine: &str, program: &str, lines: &[impl AsRef<str>]) {
        let program = capi_tests::c(program);
        let run = |line: &str| self.play(machine, program.run().args(line.split(' '))).output();
        let outputs = lines.iter().map(|line| (line.as_ref(), run(line.as_ref())));
        let failed = outputs.filter(|(_, output)| !output.status.success());
        let told: String =
            failed.map(|(line, output)| format!("\n{line}: {}", output.stderr)).collect();
        assert!(told.is_empty(), "on {machine}{told}");
    }
}

/// `papirus topdown` around the `work` command.
fn topdown_of(work: &capi_tests::Program, phases: &str) -> Run {
    let topdown = capi_tests::tool("papirus").args(["topdown", "--json", "-o", "-", "--"]);
    topdown.arg(work.path()).args(phases.split(' '))
}

/// Checks what `topdown_of` printed for the first kind of core.
#[track_caller]
fn assert_shares(output: &Output, truth: &[(&str, f64)], tolerance: f64) {
    let result: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output}"));
    let shares = result["cores"][0]["shares"].as_array().unwrap();
    for &(name, truth) in truth {
        let percent =
            shares.iter().find(|share| share["name"] == name).unwrap()["percent"].as_f64();
        let is_near = percent.is_some_and(|percent| (percent - truth).abs() <= tolerance);
        assert!(is_near, "{name} is {percent:?}, not {truth}: {output}");
    }
}

const TYPICAL_SHARES: [(&str, f64); 4] = [
    ("retiring", 40.0),
    ("bad_speculation", 10.0),
    ("frontend_bound", 20.0),
    ("backend_bound", 30.0),
];
