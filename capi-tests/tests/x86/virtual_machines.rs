//! Events that a hypervisor withholds, on the PMU model and on a real kernel.

use capi_tests::{Run, c};

fn withheld_events_are_refused(on: fn(Run, &str) -> Run) {
    let program = c("events/virtual_machine");
    let run = |filtered, events: &str| {
        let run = on(program.run(), "vm").env("PMU_MODEL_FILTERED", filtered);
        run.args(events.split(' ')).ok();
    };
    run("0", "+PAPI_TOT_CYC +PAPI_BR_INS +PAPI_LD_INS -OCR:DEMAND_DATA_RD_ANY_RESPONSE=register");
    run("1", "+PAPI_TOT_CYC +perf::INSTRUCTIONS -PAPI_BR_INS=filters -PAPI_L1_DCM=filters");
    run("2", "+perf::TASK-CLOCK -PAPI_TOT_CYC=filters -perf::INSTRUCTIONS=filters");
}

#[test]
fn query_listing_and_add_refuse_what_would_stay_at_0() {
    withheld_events_are_refused(Run::model);
}

#[test]
#[ignore = "run make test-x86"]
fn so_they_do_on_a_real_kernel() {
    withheld_events_are_refused(Run::guest);
}
