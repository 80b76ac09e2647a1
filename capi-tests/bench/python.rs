//! The Python package beside python-papi and, where `CYPAPI_PYTHON` names an interpreter that has it,
//! cyPAPI. That has no release on a package index.

use capi_tests::{Papi, Run, root, target_dir};

use crate::table::Goal::{AddsAtMostHalf, Under};
use crate::table::Unit::Nanoseconds;
use crate::table::{Probe, heading, row};
use crate::{Programs, SOFTWARE, measure};

pub fn all(programs: &Programs) {
    let ours = Library::new("papirus", target_dir().join("python/bin/python"));
    let python_papi = Library::new("python-papi", target_dir().join("python-papi/bin/python"));
    let cypapi =
        std::env::var_os("CYPAPI_PYTHON").map(|python| Library::new("cyPAPI", python.into()));
    let compare = |peer: &Library, label: &str, name: &str, events: usize| {
        let runs = [&ours, peer].map(|library| library.run(name, events));
        let runs = runs.into_iter().chain([measure(&programs.bare, name, events as u32)]);
        row(label, Nanoseconds, AddsAtMostHalf, runs.map(Probe::printed));
    };
    for peer in [&python_papi].into_iter().chain(&cypapi) {
        heading("From Python (real kernel)", "Papirus", peer.name);
        compare(peer, "read, 1 event", "read", 1);
        compare(peer, "read, 4 events", "read", 4);
        // cyPAPI has no regions.
        if peer.name == python_papi.name {
            compare(peer, "a region, 4 events", "region", 4);
        }
        let imports = [&ours, peer].map(|library| library.run("import", 0));
        row("`import`", Nanoseconds, Under(10e6), imports.map(Probe::printed));
    }
}

struct Library {
    name: &'static str,
    python: std::path::PathBuf,
}

impl Library {
    fn new(name: &'static str, python: std::path::PathBuf) -> Self {
        Self { name, python }
    }

    fn run(&self, measure: &str, events: usize) -> Run {
        let run = Run::new(&self.python).arg(root().join("capi-tests/bench/calls.py"));
        let run = run.args([self.name, measure]).args(&SOFTWARE[..events]);
        match self.name {
            "python-papi" => run.preload(Papi::Conda72.lib().join("libpapi.so")),
            _ => run.env("OPENBLAS_NUM_THREADS", "1"),
        }
    }
}
