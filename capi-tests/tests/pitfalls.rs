//! Call sequences that go wrong for users of PAPI.
#![cfg(target_arch = "x86_64")]

use capi_tests::c;

const SPR: &str = "sapphire-rapids";

#[test]
fn a_refusal_has_its_reason_and_leaves_the_set_usable() {
    let program = c("sets/pitfalls");
    program.run().model("no-pmu").arg("refused_add").ok();
    program.run().model(SPR).arg("sampling_a_derived_preset").ok();
    program.run().model("zen5").arg("zen_has_no_l3_in_the_core").ok();
}

#[test]
fn threads_get_one_code_for_a_name_and_survive_sharing_a_set() {
    let program = c("sets/pitfalls");
    program.run().arg("racing_names").valgrind().ok();
    program.run().arg("one_set_for_all_threads").ok();
    program.run().model(SPR).arg("read_from_another_thread").ok();
}

#[test]
fn multiplexed_differences_are_never_negative_and_never_fall() {
    let program = c("sets/pitfalls");
    for (cpu, held) in [("skylake-sp", "0"), (SPR, "3"), ("zen5", "0")] {
        program.run().model(cpu).env("PMU_MODEL_HELD", held).arg("short_multiplexed_regions").ok();
    }
}

#[test]
fn later_xeons_have_the_flop_presets() {
    let program = c("sets/pitfalls");
    for cpu in ["GenuineIntel-6-CF-2", "GenuineIntel-6-AD-1"] {
        program.run().model("future").env("PAPIRUS_CPU", cpu).arg("flops_are_there").ok();
    }
}

#[test]
fn an_ordinary_user_counts_and_hears_only_of_what_is_left_out() {
    let program = c("sets/pitfalls");
    let told = |cpu, case| program.run().model(cpu).env("PMU_MODEL_PARANOID", "2").arg(case).ok();
    assert_eq!(told(SPR, "looking_around").stderr, "");
    assert_eq!(told("no-pmu", "looking_around").stderr, "");
    let warning = told(SPR, "all_domains_as_an_ordinary_user").stderr;
    assert!(warning.lines().count() == 1 && warning.contains("perf_event_paranoid=1"), "{warning}");
}
