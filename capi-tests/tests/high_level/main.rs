//! The high-level API and its report.

mod bounds;
mod files;
mod kernel;
#[cfg(target_arch = "x86_64")]
mod model;
mod survival;

use std::fs;
use std::path::{Path, PathBuf};

use capi_tests::{Output, Papi, Run, c, tool, with_pages_in_place};
use serde_json::Value;

const FAULTS: &str = "perf::PAGE-FAULTS";

/// A run of regions.c that counts page faults.
fn scenario(name: &str) -> Run {
    c("high_level/regions").run().arg(name).env("PAPI_EVENTS", FAULTS)
}

fn listing(dir: &Path) -> Vec<String> {
    let names = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

fn load(path: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn report(output: &Output) -> Value {
    load(output.dir.join("papi_hl_output/rank_000000.json"))
}

fn number(value: &Value) -> i64 {
    value.as_str().unwrap_or_else(|| panic!("{value} is no count")).parse().unwrap()
}

/// A thread's calls with this name, in the order in which they began.
fn calls<'a>(thread: &'a Value, name: &str) -> Vec<&'a Value> {
    let all = thread["regions"].as_object().unwrap().iter();
    let mut found: Vec<_> = all.filter(|(_, call)| call["name"] == name).collect();
    found.sort_by_key(|(id, _)| id.parse::<u64>().unwrap());
    found.into_iter().map(|(_, call)| call).collect()
}

/// The counts of `event` in the first thread's calls with this name.
fn counts(report: &Value, name: &str, event: &str) -> Vec<i64> {
    calls(&report["threads"]["0"], name).iter().map(|call| number(&call[event])).collect()
}

/// What the first thread's calls with this name add up to.
fn total<'a>(report: &'a Value, name: &str) -> &'a Value {
    let totals = report["threads"]["0"]["totals"].as_array().unwrap();
    totals
        .iter()
        .find(|total| total["name"] == name)
        .unwrap_or_else(|| panic!("no {name}: {report}"))
}

/// What `papirus report` makes of a directory's run.
fn summary(dir: &Path) -> Value {
    let text = tool("papirus").args(["report", "--json"]).dir(dir).ok().stdout;
    serde_json::from_str::<Value>(&text).unwrap()["results"][0].take()
}

/// Each problem as "kind item times".
fn problems(report: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let line =
        |one: &Value| format!("{} {} {}", text(&one["kind"]), text(&one["item"]), one["times"]);
    report["problems"].as_array().unwrap().iter().map(line).collect()
}

/// The raw summary of PAPI's own script. Both releases' must agree, and survive their other modes.
fn papis_summary(dir: &Path) -> Value {
    let scripts = [
        (Papi::Debian70.prefix().join("bin/papi_hl_output_writer"), "--source"),
        (Papi::Conda72.prefix().join("bin/papi_hl_output_writer.py"), "--source_dir"),
    ];
    let [older, newer] = scripts.map(|(script, source)| {
        let run = |mode: [&str; 2]| {
            Run::new(&script).arg(source).arg(dir.join("papi_hl_output")).args(mode).ok().stdout
        };
        run(["--type=summary", "--notation=derived"]);
        run(["--type=detail", "--notation=derived"]);
        serde_json::from_str::<Value>(&run(["--type=summary", "--notation=raw"])).unwrap()
    });
    assert_eq!(older, newer);
    newer
}
