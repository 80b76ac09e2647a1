//! Overflows on a real kernel's PMU driver.

use capi_tests::c;

#[test]
#[ignore = "run make test-x86"]
fn slow_sampling_counts_on_a_core_without_ticks() {
    c("driver/tickless").run().guest(crate::SPR).guest_kernel_options("nohz_full=1").ok();
}

#[test]
#[ignore = "run make test-x86"]
fn the_hosts_signals_and_its_exec_are_safe_on_this_kernel() {
    let program = c("host/signals");
    for words in ["own", "exec", "two-sets", "blocked perf::PAGE-FAULTS"] {
        program.run().args(words.split(' ')).guest(crate::SPR).carrying("/bin/true").ok();
    }
}
