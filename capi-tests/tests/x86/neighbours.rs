//! Counts are right beside other users of the PMU, or there is an error.

use capi_tests::{Papi, c, work};

use crate::{Pmu, SPR, TYPICAL_SHARES, assert_shares, topdown_of};

on_both!(
    multiplexed_counts_are_right_whenever_the_other_arrives,
    shares_are_right_whenever_the_other_arrives,
    the_command_finds_the_shares_with_what_is_left,
    an_inherited_set_counts_what_it_accepts,
    losing_every_counter_is_an_error,
    a_targets_exit_hides_no_loss,
    shares_of_a_few_turns_are_right_or_missing,
    a_pool_of_threads_stays_counted,
    a_multiplexed_set_that_is_shut_out_says_so,
    multiplexed_shares_outlast_a_pinned_user,
);

const PROGRAM: &str = "driver/neighbours";

fn arrivals(case: &str, others: &[&str]) -> Vec<String> {
    let moments = ["first", "before_start", "in_mid_run"];
    others
        .iter()
        .flat_map(|other| moments.map(|moment| format!("{case} {other} {moment}")))
        .collect()
}

fn multiplexed_counts_are_right_whenever_the_other_arrives(pmu: Pmu) {
    pmu.passes(
        SPR,
        PROGRAM,
        &arrivals("steady_counts", &["monitor 6", "held 3", "held 5", "held 7"]),
    );
    for machine in ["skylake-sp", "zen4"] {
        pmu.passes(
            machine,
            PROGRAM,
            &arrivals("steady_counts", &["monitor 3", "held 2", "watchdog 1"]),
        );
    }
}

fn shares_are_right_whenever_the_other_arrives(pmu: Pmu) {
    pmu.passes(SPR, PROGRAM, &arrivals("steady_shares", &["monitor 6", "held 3", "held 5"]));
}

fn the_command_finds_the_shares_with_what_is_left(pmu: Pmu) {
    let work = work();
    for (option, value) in [("MONITOR", "6"), ("HELD", "3"), ("HELD", "5"), ("WATCHDOG", "1")] {
        let run = topdown_of(&work, "typical=2000").env(&format!("PMU_MODEL_{option}"), value);
        assert_shares(&pmu.play(SPR, run).ok(), &TYPICAL_SHARES, 1.0);
    }
}

const PERF_STAT: [&str; 5] = ["perf", "stat", "-a", "-o", "/dev/null"];

#[test]
#[ignore = "run make test-x86"]
fn multiplexed_counts_are_right_beside_perf_stat() {
    let program = c(PROGRAM);
    for events in [&["-e", "r1e1,r1e2,r1e3,r1e4,r1e5,r1e6"][..], &[]] {
        program.run().arg("steady_counts").under(PERF_STAT).under(events).guest(SPR).ok();
    }
}

/// By default, perf stat takes the metrics register.
#[test]
#[ignore = "run make test-x86"]
fn shares_are_right_beside_perf_stat_and_our_own_monitor() {
    let (work, papirus) = (work(), Papi::Ours.prefix().join("bin/papirus"));
    let beside_perf = topdown_of(&work, "typical=2000").under(PERF_STAT).guest(SPR).ok();
    assert_shares(&beside_perf, &TYPICAL_SHARES, 1.0);
    c(PROGRAM).run().arg("steady_shares").under(PERF_STAT).guest(SPR).ok();
    for metrics in ["", "-m topdown,ipc"] {
        let script =
            format!("{} monitor {metrics} >/dev/null & sleep 1; \"$@\"", papirus.display());
        let run = topdown_of(&work, "typical=2000").under(["sh", "-c", &script, "sh"]);
        assert_shares(&run.guest(SPR).ok(), &TYPICAL_SHARES, 1.0);
    }
}

fn an_inherited_set_counts_what_it_accepts(pmu: Pmu) {
    pmu.passes(SPR, PROGRAM, &["full_inherited_set"]);
}

fn losing_every_counter_is_an_error(pmu: Pmu) {
    pmu.passes(SPR, PROGRAM, &["every_counter_taken"]);
}

/// An hour is too long for the guest.
#[test]
fn losing_three_seconds_of_an_hour_is_an_error() {
    Pmu::Model.passes(SPR, PROGRAM, &["seconds_lost_in_an_hour"]);
}

fn a_targets_exit_hides_no_loss(pmu: Pmu) {
    pmu.passes(SPR, PROGRAM, &["attached_sets_whose_target_exits"]);
}

const CHILDREN: &str = "driver/children";

/// The guest would take minutes over the many runs before the loss.
#[test]
fn a_loss_in_a_child_is_an_error() {
    for machine in [SPR, "alder-lake"] {
        Pmu::Model.passes(machine, CHILDREN, &["loss_in_a_child"]);
    }
}

fn a_pool_of_threads_stays_counted(pmu: Pmu) {
    pmu.passes(SPR, CHILDREN, &["pool_after_a_loss", "pool_of_a_set_built_beside_another"]);
}

fn a_multiplexed_set_that_is_shut_out_says_so(pmu: Pmu) {
    for machine in [SPR, "alder-lake"] {
        pmu.passes(machine, CHILDREN, &["shut_out_until_the_stop"]);
    }
}

fn multiplexed_shares_outlast_a_pinned_user(pmu: Pmu) {
    pmu.passes(SPR, CHILDREN, &["multiplexed_shares_outlast_a_pinned_user"]);
}

fn shares_of_a_few_turns_are_right_or_missing(pmu: Pmu) {
    pmu.passes("zen4", PROGRAM, &["runs_of_a_few_turns"]);
}

/// Only the model can end a run at a chosen point of a rotation.
#[test]
fn a_sliver_of_a_turn_gives_no_share() {
    Pmu::Model.passes("zen4", PROGRAM, &["slivers"]);
}
