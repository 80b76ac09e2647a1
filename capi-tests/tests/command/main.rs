//! The `papirus` command, as installed.

#[cfg(target_arch = "x86_64")]
mod analysis;
mod diff;
mod doctor;
mod event;
mod exec;
mod markers;
mod metrics;
mod monitor;
mod parts;
mod profile;
mod profile_traps;
mod ranks;
#[cfg(target_arch = "x86_64")]
mod roofline;
mod running;
mod stat;
mod trees;

use capi_tests::{Build, Output, Program, Run, tool};
use serde_json::Value;

/// The command, with these words for its first arguments.
fn papirus(words: &str) -> Run {
    tool("papirus").args(words.split_whitespace())
}

/// Runs `script` in bash, with `$P` for the command.
fn bash(script: &str) -> Run {
    Run::new("bash")
        .env("P", capi_tests::Papi::Ours.prefix().join("bin/papirus"))
        .args(["-c", script])
}

fn workload() -> Program {
    Build::new("c/command_workload.c").unlinked().compile()
}

/// The JSON document on standard output.
#[track_caller]
fn json(output: &Output) -> Value {
    let document: Value =
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output}"));
    assert_eq!(document["papirus_format"], 2);
    document
}

/// The element of a JSON array that has this name.
#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|one| one["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

#[track_caller]
fn assert_near(actual: &Value, expected: f64, tolerance: f64) {
    let is_near = actual.as_f64().is_some_and(|actual| (actual - expected).abs() <= tolerance);
    assert!(is_near, "{actual} is not within {tolerance} of {expected}");
}

/// Checks for phrases, wherever the lines were wrapped.
#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(words.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

fn paranoid_level() -> i32 {
    std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap().trim().parse().unwrap()
}

#[test]
fn each_subcommand_has_examples_a_man_page_and_completions() {
    let share = capi_tests::Papi::Ours.prefix().join("share");
    let read = |file: &str| std::fs::read_to_string(share.join(file)).unwrap();
    for name in [
        "summary", "stat", "topdown", "flops", "profile", "monitor", "metrics", "event", "doctor",
        "exec", "diff", "roofline",
    ] {
        assert_says(
            &papirus(name).arg("--help").ok().stdout,
            &[&format!("Examples: papirus {name}"), "--json"],
        );
        assert_says(&read(&format!("man/man1/papirus-{name}.1")), &["Examples:"]);
        for script in [
            "bash-completion/completions/papirus",
            "zsh/site-functions/_papirus",
            "fish/vendor_completions.d/papirus.fish",
        ] {
            assert_says(&read(script), &[name]);
        }
    }
}
