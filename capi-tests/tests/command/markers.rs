//! Programs that were built with LIKWID's own headers and library, under `papirus exec`.

use capi_tests::{Build, Output};
use serde_json::Value;

use crate::{assert_near, assert_says, json, named, papirus};

/// The run, and its regions as `papirus report` adds them up.
fn regions_of(source: &str, events: &str) -> (Output, Value) {
    let program = Build::new(source).unlinked().flag("-I/usr/include").flag("-llikwid").compile();
    let run = papirus("exec").arg(program.path()).env("PAPI_EVENTS", events).ok();
    let report = json(&papirus("report --json").dir(&run.dir).ok());
    (run, report["results"][0]["regions"].clone())
}

#[test]
fn in_c_they_count_on_each_thread_and_a_reset_forgets_only_its_region() {
    let (run, regions) = regions_of("c/high_level/likwid_markers.c", "page-faults,task-clock");
    for (name, calls) in [("fill", 4), ("inner", 6)] {
        let region = named(&regions, name);
        assert_eq!((&region["calls"], &region["threads"]), (&calls.into(), &2.into()));
        assert_near(&region["events"][0]["value"], 1000.0 * f64::from(calls), 100.0);
    }
    let report = std::fs::read(run.dir.join("papi_hl_output/rank_000000.json")).unwrap();
    let report: Value = serde_json::from_slice(&report).unwrap();
    let listed = report["threads"]["0"]["regions"].as_object().unwrap();
    assert_eq!(listed.values().filter(|call| call["name"] == "fill").count(), 2);
    assert_eq!(listed["1"]["parent_region_id"], "-1");
    assert_says(
        &run.stderr,
        &["\"misspelt\": it was ended while", "name is null", "was not reset"],
    );
}

#[test]
fn in_fortran_names_lose_their_blanks() {
    let (run, regions) = regions_of("fortran/likwid_markers.f90", "task-clock");
    assert_eq!(named(&regions, "step")["calls"], 2);
    assert_eq!(run.stderr, "");
}

#[test]
fn a_program_with_its_own_copy_of_the_markers_is_refused() {
    let program = Build::new("../examples/matmul.c").source("../src/likwid/markers.c").compile();
    assert_says(&papirus("exec").arg(program.path()).fails().stderr, &["LIKWID", "statically"]);
}
