//! What the library must leave alone in its host's process, on the real kernel.

use capi_tests::{Build, Papi, c};

#[test]
fn the_hosts_fork_handlers_may_wait_for_a_thread_that_calls_us() {
    c("host/fork_handlers").run().ok();
}

#[test]
fn the_hosts_own_signals_are_never_swallowed() {
    c("host/signals").run().arg("own").ok();
}

#[test]
fn blocked_overflows_arrive_in_their_own_run_or_are_an_error() {
    let program = c("host/signals");
    program.run().args(["blocked", "perf::PAGE-FAULTS"]).ok();
    program.run().args(["blocked", "perf::PAGE-FAULTS:u:k"]).ok();
}

#[test]
fn no_overflow_in_the_kernel_is_missed_when_signals_merge() {
    c("host/signals").run().arg("two-sets").ok();
}

#[test]
fn a_program_survives_an_exec_that_was_sampled_in_the_kernel() {
    c("host/signals").run().arg("exec").ok();
}

#[test]
fn a_failing_counting_call_allocates_nothing_however_many_keys_the_host_holds() {
    let program = Build::new("c/host/many_keys.c").unlinked().compile();
    program.run().arg(Papi::Ours.lib().join("libpapi.so")).ok();
}
