//! `papirus diff`.

use std::fs;
use std::path::Path;

use capi_tests::{Output, Program, c, scratch};

use crate::{assert_near, assert_says, json, named, papirus, workload};

fn save(program: &Program, dir: &Path, words: &str, pages: &str) {
    papirus("stat -e faults")
        .args(words.split(' '))
        .arg(program.path())
        .args(["faults", pages])
        .dir(dir)
        .ok();
}

#[track_caller]
fn diff(dir: &Path, words: &str, status: i32) -> Output {
    let output = papirus("diff").args(words.split(' ')).dir(dir).output();
    assert_eq!(output.status.code(), Some(status), "{output}");
    output
}

/// Page faults vary a little from run to run, but not with the load of the machine.
#[test]
fn a_planted_tenth_fails_and_a_program_passes_against_itself() {
    let (program, scratch) = (workload(), scratch());
    let dir = scratch.path();
    save(&program, dir, "-r 4 -o old.json", "500");
    for _ in 0..20 {
        save(&program, dir, "-r 4 -o new.json", "500");
        diff(dir, "old.json new.json --only faults --fail-above 5%", 0);
    }
    save(&program, dir, "-r 4 -o new.json", "554");
    let found = json(&diff(dir, "old.json new.json --fail-above 5% --json", 1));
    let faults = named(&found["comparisons"][0]["changes"], "faults");
    assert_near(&faults["percent"], 10.0, 1.0);
    assert!(
        faults["interval"][0].as_f64() < Some(175.0)
            && faults["interval"][0].as_f64() > Some(100.0),
        "{faults}"
    );
    assert_says(
        &diff(dir, "old.json new.json --only FAULTS --fail-above 5", 1).stdout,
        &["REGRESSION", "4 runs of", "UTC"],
    );
    assert_says(
        &diff(dir, "old.json new.json --only faults --fail-above 15%", 0).stdout,
        &["worse"],
    );
    assert_says(
        &diff(dir, "new.json old.json --only faults --fail-above 5% --csv", 0).stdout,
        &[",better"],
    );
}

#[test]
fn the_runs_in_a_directory_are_repeats_of_its_regions() {
    let (program, dir) = (c("high_level/regions"), scratch());
    for (side, pages) in [("old", "100"), ("new", "110")] {
        for _ in 0..3 {
            let run = program.run().arg("sized").env("PAGES", pages).env("PAPI_EVENTS", "faults");
            run.env("PAPI_OUTPUT_DIRECTORY", side).dir(&dir).ok();
        }
    }
    let found = json(&diff(dir.path(), "old new --fail-above 5% --json", 1));
    let regions = &found["comparisons"][0];
    assert_eq!(regions["before"]["runs"], 3);
    assert_near(&named(&regions["changes"], "work: faults")["percent"], 10.0, 0.0);
    assert!(named(&regions["changes"], "elapsed_seconds")["better"] == "lower", "{regions}");
    let whole = program.run().arg("sized").env("PAGES", "100").env("PAPIRUS_HL_WHOLE_PROCESS", "1");
    whole.env("PAPI_OUTPUT_DIRECTORY", "whole").dir(&dir).ok();
    assert_says(&diff(dir.path(), "old whole", 2).stderr, &["whole process", "--allow-unlike"]);
    let single = "old/papi_hl_output new/papi_hl_output";
    assert_says(
        &diff(dir.path(), single, 0).stdout,
        &["+10.0%", "cannot tell a change from noise"],
    );
    assert_says(
        &diff(dir.path(), &format!("{single} --fail-above 5%"), 2).stderr,
        &["needs repeats"],
    );
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let (program, scratch) = (workload(), scratch());
    let dir = scratch.path();
    save(&program, dir, "-r 2 -o old.json", "1");
    let text = fs::read_to_string(dir.join("old.json")).unwrap();
    fs::write(dir.join("other.json"), text.replace("\"cpu\": \"", "\"cpu\": \"Another ")).unwrap();
    papirus("stat -r 2 -o failed.json false").dir(dir).fails();
    let mut dropped: serde_json::Value = serde_json::from_str(&text).unwrap();
    dropped["events"][0]["value"].take();
    fs::write(dir.join("dropped.json"), dropped.to_string()).unwrap();
    let sample = capi_tests::root().join("capi-tests/samples/flops.json");
    for (words, cause) in [
        ("old.json other.json", "--allow-unlike"),
        ("old.json failed.json", "exited with status 1"),
        ("old.json old.json --only fualts", "fualts"),
        ("old.json old.json --only user_seconds --fail-above 1", "could regress"),
        ("old.json dropped.json --fail-above 5", "\"faults\" was not measured"),
        ("old.json absent.json", "absent.json"),
        (&format!("old.json {}", sample.display()), "different kinds"),
    ] {
        assert_says(&diff(dir, words, 2).stderr, &[cause]);
    }
    diff(dir, "old.json other.json --allow-unlike --fail-above 0", 0);
}

#[test]
fn an_interval_ends_at_the_loss_of_everything() {
    let (program, scratch) = (workload(), scratch());
    let dir = scratch.path();
    save(&program, dir, "-r 2 -o noisy.json", "100");
    let text = fs::read(dir.join("noisy.json")).unwrap();
    let mut saved: serde_json::Value = serde_json::from_slice(&text).unwrap();
    saved["events"][0]["deviation"] = 100.into();
    fs::write(dir.join("noisy.json"), saved.to_string()).unwrap();
    assert_says(
        &diff(dir, "noisy.json noisy.json --only faults --fail-above 10%", 0).stdout,
        &["-100.0% to +", "No regression above 10% was found."],
    );
}
