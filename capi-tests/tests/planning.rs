//! Groups, turns and formulas, against the PMU model's truth.

use capi_tests::c;

#[test]
fn top_down_counts_are_right_in_any_order_and_multiplexed() {
    let program = c("topdown_counts");
    program.run().model("sapphire-rapids").ok();
    program.run().model("sapphire-rapids").env("PMU_MODEL_WATCHDOG", "1").ok();
}

#[test]
fn full_or_stolen_counters_never_give_a_wrong_number() {
    c("sharing").run().model("zen4").ok();
}

#[test]
fn hybrid_counts_are_added_and_never_scaled_for_the_other_core_type() {
    c("hybrid").run().model("alder-lake").ok();
}

#[test]
fn direct_reads_are_exact_or_not_used() {
    c("direct").run().model("sapphire-rapids").env("PAPIRUS_READ", " Direct").ok();
}

#[test]
fn flops_and_shares_match_the_truth_on_every_cpu() {
    const ALL: &str = "rbfehlpcawmo";
    // The arguments are those of every_cpu.c. A fifth moves the thread to an E-core.
    let cases: [(&str, &[&str]); 11] = [
        ("nehalem", &["fds", "1", "0", ""]),
        ("sandy-bridge", &["", "2", "0", ALL]),
        ("haswell", &["", "2", "1", ALL]),
        ("skylake-sp", &["fds", "3", "1", ALL]),
        ("ice-lake", &["fds", "3", "1", ALL]),
        ("sapphire-rapids", &["fds", "3", "1", ALL]),
        ("alder-lake", &["", "2", "1", ALL]),
        ("alder-lake", &["", "2", "1", "rbfepcawo", "e-core"]),
        ("zen4", &["f", "3", "1", ALL]),
        ("zen5", &["fds", "3", "1", ALL]),
        ("future", &["", "3", "1", ALL]),
    ];
    let program = c("every_cpu");
    for (cpu, arguments) in cases {
        for (watchdog, smt) in [("0", "0"), ("1", "0"), ("0", "1"), ("1", "1")] {
            let run = program.run().model(cpu).env("PMU_MODEL_WATCHDOG", watchdog);
            run.env("PMU_MODEL_SMT", smt).args(arguments).ok();
        }
    }
}
