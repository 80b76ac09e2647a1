//! Each modelled CPU's table gives the model's truth.
#![cfg(target_arch = "x86_64")]

use std::sync::LazyLock;

use capi_tests::{Program, Run, c};

/// `settings` are variables, as `NAME=value` with spaces between.
fn run(model: &str, settings: &str, arguments: &str) -> Run {
    static PROGRAM: LazyLock<Program> = LazyLock::new(|| c("cpus"));
    let settings = settings.split_whitespace().filter_map(|setting| setting.split_once('='));
    let run = PROGRAM.run().model(model).args(arguments.split(' '));
    settings.fold(run, |run, (name, value)| run.env(name, value))
}

#[test]
fn operations_of_every_width_and_precision_are_counted_right() {
    let all = "PAPI_FP_OPS PAPI_SP_OPS PAPI_DP_OPS";
    for (model, settings, instructions, presets) in [
        ("nehalem", "", "128 plain", all),
        ("sandy-bridge", "PAPIRUS_ALLOW_ESTIMATES=1", "256 plain", all),
        ("skylake-sp", "PMU_MODEL_WATCHDOG=1", "512 fma", all),
        ("ice-lake", "", "512 fma", all),
        ("sapphire-rapids", "", "512 fma", all),
        ("alder-lake", "", "256 fma", "cpu_core::PAPI_FP_OPS"),
        ("zen4", "", "512 fma", "PAPI_FP_OPS"),
        ("zen5", "PMU_MODEL_WATCHDOG=1", "512 fma", all),
    ] {
        run(model, settings, &format!("flops {instructions} {presets}")).ok();
    }
}

#[test]
fn common_presets_count_what_they_say() {
    let models = "nehalem sandy-bridge haswell skylake-sp ice-lake sapphire-rapids alder-lake";
    for model in models.split(' ').chain(["zen4", "zen5"]) {
        run(model, "", "presets").ok();
    }
    run("alder-lake", "ON_LAST_CPU=1", "presets").ok();
}

#[test]
fn shares_are_within_one_point() {
    for (model, settings, sibling_busy, missing) in [
        ("sandy-bridge", "", 0.0, ""),
        ("sandy-bridge", "PMU_MODEL_SMT=1", 0.0, ""),
        ("haswell", "", 0.0, ""),
        ("haswell", "PMU_MODEL_SMT=1", 1.0, ""),
        ("skylake-sp", "PMU_MODEL_SMT=0", 0.0, ""),
        ("skylake-sp", "", 0.0, ""),
        ("skylake-sp", "", 0.5, ""),
        ("skylake-sp", "PMU_MODEL_WATCHDOG=1", 1.0, ""),
        ("skylake-sp", "PMU_MODEL_PARANOID=2", 0.0, ""),
        ("skylake-sp", "PMU_MODEL_PARANOID=2", 1.0, ""),
        ("ice-lake", "", 0.5, ""),
        ("sapphire-rapids", "", 0.5, ""),
        ("alder-lake", "", 0.0, ""),
        ("alder-lake", "ON_LAST_CPU=1", 0.0, "HEAVY_OPS MEM_BOUND LIGHT_OPS "),
        ("zen4", "PMU_MODEL_WATCHDOG=1", 0.0, ""),
        ("zen5", "PMU_MODEL_WATCHDOG=1", 0.0, ""),
        ("future", "", 0.0, ""),
    ] {
        let output = run(model, settings, &format!("topdown {sibling_busy}")).ok();
        assert_eq!(output.stdout, missing, "on {model} with {settings}");
    }
    // AMD's formulas divide by the core's slots, of which a busy sibling takes half.
    run("zen4", "", "topdown 1 50").ok();
}
