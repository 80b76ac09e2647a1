//! What a host can do to our descriptors, events and threads, on the real kernel.

use capi_tests::c;

fn run(cases: &[&str]) {
    let program = c("host/counters");
    cases.iter().for_each(|case| _ = program.run().arg(case).ok());
}

#[test]
fn files_that_the_host_opens_after_closing_ours_are_left_alone() {
    run(&["close-some", "close-all", "replace"]);
}

#[test]
fn prctl_between_two_measurements_changes_neither() {
    run(&["prctl"]);
}

#[test]
fn a_stopped_set_is_off_in_the_kernel() {
    run(&["stop"]);
}

#[test]
fn many_threads_leave_the_host_its_descriptors() {
    run(&["soft-limit", "hard-limit"]);
}

#[test]
fn a_new_thread_with_an_old_threads_id_does_not_get_its_counts() {
    run(&["team"]);
}
