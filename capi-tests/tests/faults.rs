//! Failing system calls and random call sequences, against the PMU model's truth.

use capi_tests::{Run, c};

/// The programs print each case as they come to it, so the last line is the one that matters.
#[track_caller]
fn last_line(run: Run) -> String {
    let output = run.model("sapphire-rapids").timeout(600).output();
    let line = output.stdout.lines().last().unwrap_or_default();
    assert!(output.status.success(), "{} at {line}\n{}", output.status, output.stderr);
    line.into()
}

fn fail_each_call(scenarios: &[&str]) {
    let program = c("hardening/faults");
    for scenario in scenarios {
        println!("{scenario}: {}", last_line(program.run().arg(scenario)));
    }
}

#[test]
fn a_fault_leaves_a_set_of_one_group_as_it_was() {
    fail_each_call(&["plain", "top-down", "direct"]);
}

#[test]
fn a_fault_leaves_a_set_of_several_groups_as_it_was() {
    fail_each_call(&["mixed", "multiplexed", "sampled"]);
}

#[test]
fn a_task_may_end_during_any_call() {
    fail_each_call(&["attached"]);
}

#[test]
fn shares_are_added_whole_or_not_at_all() {
    fail_each_call(&["shares"]);
}

#[test]
fn a_fault_is_never_remembered_as_the_number_of_counters() {
    let program = c("hardening/faults");
    for nth in 1..50 {
        let fault = format!("open:{nth}:EMFILE");
        last_line(program.run().arg("counters").env("PMU_MODEL_FAIL", fault));
    }
}

#[test]
fn random_calls_agree_with_the_truth() {
    let seeds = std::env::var("SEEDS").unwrap_or("100".into());
    last_line(c("hardening/random_calls").run().args(["1", &seeds]));
}

#[test]
fn multiplexed_counts_never_fall_and_owe_nothing_to_the_time_before_a_reset() {
    last_line(c("sets/revised_estimates").run());
}
