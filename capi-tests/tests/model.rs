//! The PMU model follows the kernel and the vendors, and real PAPI behaves on it as on hardware.
//! Nothing here uses Papirus.
#![cfg(target_arch = "x86_64")]

use capi_tests::{Build, Papi, Program, Run};

const SPR: &str = "sapphire-rapids";

fn bare(name: &str) -> Program {
    Build::new(format!("c/model/{name}.c")).against(Papi::Conda72).unlinked().compile()
}

fn case(program: &Program, model: &str, name: &str) -> Run {
    program.run().model(model).arg(name)
}

#[test]
fn groups_open_and_run_by_the_kernels_rules() {
    let program = bare("scheduling");
    for name in [
        "limits",
        "watchdog",
        "order",
        "rotation",
        "controls",
        "slots_rule",
        "fractions",
        "mixed_groups",
        "sockets",
    ] {
        case(&program, SPR, name).ok();
    }
    case(&program, SPR, "faults").env("PMU_MODEL_FAIL", "read:2:EINTR").ok();
    case(&program, "skylake-sp", "permissions").env("PMU_MODEL_PARANOID", "2").ok();
    case(&program, "skylake-sp", "smt_halves_the_counters").ok();
    case(&program, "future", "slots_rule").ok();
    case(&program, "zen5", "pairs").ok();
    case(&program, "alder-lake", "hybrid").ok();
    case(&program, "no-pmu", "no_pmu").ok();
}

#[test]
fn tasks_signals_and_pages_follow_the_kernel() {
    let program = bare("tasks");
    for name in [
        "inherit",
        "from_exec",
        "overflow",
        "threads_and_signals",
        "mapped_page",
        "own_fault_handler",
    ] {
        case(&program, SPR, name).ok();
    }
    case(&program, SPR, "from_exec").unprivileged().ok();
    case(&program, "zen4", "identity").ok();
    case(&program, "zen4", "identity").env("PMU_MODEL_CPUID", "0").ok();
}

#[test]
fn programs_that_declare_nothing_have_work() {
    let program = bare("tasks");
    case(&program, "nehalem", "background_load").env("PMU_MODEL_LOAD", "1:fp_double_128=2e9").ok();
    case(&program, SPR, "cpu_time")
        .env("PMU_MODEL_WORK", "cpu-time")
        .env("PMU_MODEL_MIX", "instructions=1e9")
        .ok();
    case(&program, "sandy-bridge", "stepping").env("PMU_MODEL_WORK", "step").ok();
    case(&program, SPR, "stepping_changes_no_result").env("PMU_MODEL_WORK", "step").ok();
}

#[test]
fn vendor_formulas_give_back_the_work() {
    let program = bare("formulas");
    for (model, name) in [
        ("nehalem", "nehalem"),
        ("sandy-bridge", "sandy_bridge"),
        ("haswell", "haswell"),
        ("skylake-sp", "skylake"),
        ("ice-lake", "ice_lake"),
        (SPR, "golden_cove"),
        ("alder-lake", "golden_cove"),
        ("alder-lake", "gracemont"),
        ("zen4", "zen4"),
        ("zen5", "zen5"),
    ] {
        case(&program, model, name).ok();
    }
}

#[test]
fn real_papi_shows_its_known_faults() {
    let program = Build::new("c/model/real_papi.c").against(Papi::Conda72).compile();
    for name in ["one_event_when_multiplexed", "four_equal_shares", "backend_bound_reads_zero"] {
        case(&program, SPR, name).ok();
    }
    case(&program, SPR, "sane_without_rdpmc").env("PMU_MODEL_RDPMC", "0").ok();
    for model in [SPR, "sandy-bridge", "skylake-sp", "zen4"] {
        case(&program, model, "ordinary_events").ok();
    }
}

#[test]
fn a_misspelt_setting_stops_the_program() {
    let output = Run::new("/bin/true").model("pentium").output();
    assert!(!output.status.success() && output.stderr.contains(SPR), "{output}");
    let output = Run::new("/bin/true").model(SPR).env("PMU_MODEL_HELD", "two").output();
    assert!(!output.status.success() && output.stderr.contains("PMU_MODEL_HELD"), "{output}");
}
