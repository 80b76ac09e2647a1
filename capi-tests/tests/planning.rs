//! Groups, turns and formulas, against the PMU model's truth.

use capi_tests::c;

#[test]
fn top_down_counts_are_right_in_any_order_and_multiplexed() {
    let program = c("sets/topdown_counts");
    program.run().model("sapphire-rapids").ok();
    program.run().model("sapphire-rapids").env("PMU_MODEL_WATCHDOG", "1").ok();
}

#[test]
fn full_or_stolen_counters_never_give_a_wrong_number() {
    c("sets/sharing").run().model("zen4").ok();
}

#[test]
fn hybrid_counts_are_added_and_never_scaled_for_the_other_core_type() {
    c("sets/hybrid").run().model("alder-lake").ok();
}

#[test]
fn a_throttled_counter_gives_an_error_whichever_way_the_kernel_logs_it() {
    let program = c("sets/throttled");
    for groups in ["0", "1"] {
        let run = program.run().model("sapphire-rapids").env("PMU_MODEL_THROTTLE", "10");
        run.env("PMU_MODEL_THROTTLE_GROUPS", groups).env("PAPIRUS_READ", "direct").ok();
    }
}

#[test]
fn a_pause_of_a_thousandth_of_the_time_is_no_error() {
    let program = c("sets/short_pauses");
    for groups in ["0", "1"] {
        let run = program.run().model("sapphire-rapids").env("PMU_MODEL_THROTTLE", "1");
        run.env("PMU_MODEL_THROTTLE_GROUPS", groups).ok();
    }
}

#[test]
fn direct_reads_are_exact_or_not_used() {
    c("sets/direct").run().model("sapphire-rapids").env("PAPIRUS_READ", " Direct").ok();
}

#[test]
fn a_set_on_one_cpu_counts_shared_units_on_its_socket_alone() {
    c("sets/sockets").run().model("sapphire-rapids").ok();
}
