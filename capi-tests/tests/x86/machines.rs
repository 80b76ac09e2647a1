//! Virtual and tuned machines.

use capi_tests::{c, tool, work};

use crate::{Pmu, SPR, TYPICAL_SHARES, assert_shares, topdown_of};

on_both!(
    a_hypervisor_that_keeps_the_off_core_registers_costs_only_their_events,
    filtered_events_are_refused,
    both_kinds_of_core_are_multiplexed,
);

const PROGRAM: &str = "driver/machines";

fn a_hypervisor_that_keeps_the_off_core_registers_costs_only_their_events(pmu: Pmu) {
    pmu.passes("vm", PROGRAM, &["no_off_core_registers"]);
    for name in ["papi_avail", "papi_native_avail", "papi_component_avail"] {
        pmu.play("vm", tool(name)).ok();
    }
}

fn filtered_events_are_refused(pmu: Pmu) {
    let program = c(PROGRAM);
    for level in ["0", "1", "2"] {
        pmu.play("vm", program.run().arg("filtered_events")).env("PMU_MODEL_FILTERED", level).ok();
    }
}

/// None of the guest's kernels is old enough to list them there.
#[test]
fn slots_that_are_listed_and_refused_leave_the_general_counters() {
    let output = topdown_of(&work(), "typical=1000").model("ice-lake-vm").ok();
    assert_shares(&output, &TYPICAL_SHARES, 1.0);
}

#[test]
#[ignore = "run make test-x86"]
fn overflows_on_a_core_without_a_tick_leave_a_count() {
    let run = c(PROGRAM).run().arg("overflow_without_a_tick").guest(SPR);
    run.guest_kernel_options("nohz_full=1").ok();
}

fn both_kinds_of_core_are_multiplexed(pmu: Pmu) {
    pmu.passes("alder-lake", PROGRAM, &["multiplexed_on_two_kinds_of_core"]);
}

/// The model has no Arm cores, so Alder Lake stands in for big.LITTLE before Linux 6.6.
#[test]
fn multiplexing_needs_no_extended_event_types() {
    let run = c(PROGRAM).run().arg("multiplexed_on_two_kinds_of_core").model("alder-lake");
    run.env("PMU_MODEL_EXTENDED_TYPES", "0").ok();
}

/// The guest has no uncore PMU.
#[test]
fn a_shared_pmu_counts_for_its_own_cpus_and_once() {
    Pmu::Model.passes("zen4-desktop", PROGRAM, &["instances_within_a_socket"]);
}
