//! Each modelled CPU's table gives the model's truth.
#![cfg(target_arch = "x86_64")]

use std::sync::LazyLock;

use capi_tests::{Program, Run, c};

/// `settings` are variables, as `NAME=value` with spaces between.
fn run(model: &str, settings: &str, arguments: &str) -> Run {
    static PROGRAM: LazyLock<Program> = LazyLock::new(|| c("events/cpus"));
    let settings = settings.split_whitespace().filter_map(|setting| setting.split_once('='));
    let run = PROGRAM.run().model(model).args(arguments.split_whitespace());
    settings.fold(run, |run, (name, value)| run.env(name, value))
}

/// `settings` with the watchdog and SMT each off and on, unless they say otherwise.
fn configurations(settings: &str) -> [String; 4] {
    [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(watchdog, smt)| {
        format!("PMU_MODEL_WATCHDOG={watchdog} PMU_MODEL_SMT={smt} {settings}")
    })
}

#[test]
fn operations_of_every_width_and_precision_are_counted_right_or_refused() {
    let all = "PAPI_FP_OPS PAPI_SP_OPS PAPI_DP_OPS";
    for (model, settings, instructions, presets) in [
        ("nehalem", "", "128 plain", all),
        ("sandy-bridge", "", "256 plain", ""),
        // With SMT, these would have to take turns.
        ("sandy-bridge", "PAPIRUS_ALLOW_ESTIMATES=1 PMU_MODEL_SMT=0", "256 plain", all),
        ("haswell", "", "256 fma", ""),
        ("skylake-sp", "", "512 fma", all),
        ("ice-lake", "", "512 fma", all),
        ("sapphire-rapids", "", "512 fma", all),
        ("alder-lake", "", "256 fma", "cpu_core::PAPI_FP_OPS"),
        ("alder-lake", "ON_LAST_CPU=1", "256 fma", ""),
        ("zen4", "", "512 fma", "PAPI_FP_OPS"),
        ("zen5", "", "512 fma", all),
        ("future", "", "512 fma", ""),
    ] {
        for settings in configurations(settings) {
            run(model, &settings, &format!("flops {instructions} {presets}")).ok();
        }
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
fn the_cache_presets_that_papi_counts_together_fit() {
    run("sapphire-rapids", "", "caches").ok();
}

#[test]
fn shares_are_within_one_point() {
    for (model, settings, siblings_busy, missing) in [
        ("nehalem", "", "0", "refused"),
        ("sandy-bridge", "", "0 0.6", ""),
        ("haswell", "", "0 0.6 1", ""),
        ("skylake-sp", "", "0 0.5 0.6 1", ""),
        ("skylake-sp", "PMU_MODEL_PARANOID=2", "0 1", ""),
        ("ice-lake", "", "0 0.5 0.6", ""),
        ("sapphire-rapids", "", "0 0.5 0.6", ""),
        ("alder-lake", "", "0 0.6", ""),
        ("alder-lake", "ON_LAST_CPU=1", "0 0.6", "HEAVY_OPS MEM_BOUND LIGHT_OPS "),
        ("zen4", "", "0 0.6 1", ""),
        ("zen5", "", "0 0.6", ""),
        ("future", "", "0 0.6", ""),
    ] {
        for settings in configurations(settings) {
            let output = run(model, &settings, &format!("topdown {siblings_busy}")).ok();
            assert_eq!(output.stdout, missing, "on {model} with {settings}");
        }
    }
}
