//! `papirus validate`, on the real kernel and on modelled CPUs that count what really executes.

use capi_tests::{Output, Run, tool};
use serde_json::Value;

fn validate() -> Run {
    tool("papirus").args(["validate", "--size", "small"])
}

fn checks(output: &Output) -> Vec<Value> {
    let result: Value = serde_json::from_str(&output.stdout).unwrap();
    let cores = result["cores"].as_array().unwrap().iter();
    cores.flat_map(|core| core["checks"].as_array().unwrap().clone()).collect()
}

#[test]
fn page_faults_pass_on_the_real_kernel_for_any_user() {
    let output = tool("papirus").args(["validate", "Faults", "--json"]).unprivileged().ok();
    let check = &checks(&output)[0];
    assert_eq!((&check["verdict"], &check["expected"]), (&"passed".into(), &4096.into()));
    assert!((4090..=4102).contains(&check["measured"].as_i64().unwrap()), "{check}");
}

#[test]
fn csv_has_a_row_for_each_check() {
    let csv = validate().args(["faults", "--csv"]).ok().stdout;
    let row = csv::Reader::from_reader(csv.as_bytes()).into_records().next().unwrap().unwrap();
    assert_eq!([&row[2], &row[3], &row[7]], ["perf::PAGE-FAULTS", "256", "passed"]);
}

#[cfg(target_arch = "x86_64")]
mod modelled {
    use super::*;

    fn on(cpu: &str) -> Run {
        validate().model(cpu).env("PMU_MODEL_WORK", "step")
    }

    fn find<'a>(checks: &'a [Value], kernel: &str, event: &str) -> &'a Value {
        let found = checks.iter().find(|one| one["kernel"] == kernel && one["event"] == event);
        found.unwrap_or_else(|| panic!("no check of {event} on {kernel}"))
    }

    #[test]
    fn without_a_pmu_only_page_faults_are_checked() {
        for check in checks(&on("no-pmu").arg("--json").ok()) {
            if check["group"] == "faults" {
                assert_eq!(check["verdict"], "passed");
            } else {
                assert!(
                    check["verdict"] == "not_checked" && check["measured"].is_null(),
                    "{check}"
                );
                assert!(check["reason"].as_str().unwrap().contains("no PMU"), "{check}");
            }
        }
        assert!(on("no-pmu").ok().stdout.contains("No hardware counter was checked"));
    }

    #[test]
    fn nothing_checked_is_not_success() {
        let blocked = on("sapphire-rapids").env("PMU_MODEL_SECCOMP", "1").fails();
        assert!(blocked.stdout.contains("Nothing was checked"), "{blocked}");
        let no_flops = on("haswell").arg("instructions,flops").fails();
        assert!(no_flops.stdout.contains("1 passed"), "{no_flops}");
        assert_eq!([blocked.status.code(), no_flops.status.code()], [Some(3); 2]);
    }

    #[test]
    fn every_kernel_that_the_host_can_execute_is_counted_exactly() {
        for cpu in ["sapphire-rapids", "zen5"] {
            let checks = checks(&on(cpu).arg("--json").ok());
            for check in checks
                .iter()
                .filter(|check| check["group"] != "faults" && check["group"] != "memory")
            {
                let is_half = check["kernel"].as_str().unwrap().starts_with("half");
                match check["reason"].as_str() {
                    Some(reason) => assert!(is_half || reason.contains("instructions"), "{check}"),
                    None => assert_eq!(check["measured"], check["expected"], "{cpu}: {check}"),
                }
            }
            let matrix = find(&checks, "matrix multiply, n = 24", "PAPI_FP_OPS");
            assert_eq!(matrix["measured"], 2 * 24 * 24 * 24);
            if is_x86_feature_detected!("fma") {
                // 200 rounds of 8 instructions on 4 lanes, each a multiplication and an addition.
                let fused = find(&checks, "double 256-bit FMA", "PAPI_DP_OPS");
                assert_eq!(fused["measured"], 200 * 8 * 4 * 2);
            }
        }
    }

    #[test]
    fn traffic_is_checked_at_the_controllers_and_at_the_cores() {
        for (cpu, paranoid, passed) in
            [("sapphire-rapids", "0", 8), ("sapphire-rapids", "2", 4), ("zen5", "0", 6)]
        {
            let run = on(cpu).args(["memory", "--json"]).env("PMU_MODEL_PARANOID", paranoid);
            let checks = checks(&run.ok());
            assert_eq!(
                checks.iter().filter(|check| check["verdict"] == "passed").count(),
                passed,
                "{checks:#?}"
            );
            assert_eq!(
                find(&checks, "loads from memory", "metric:::memory_read:own:estimate")["expected"],
                8192
            );
        }
        // Each of the two controllers of this model sees every line.
        assert!(on("skylake-sp").arg("memory").fails().stdout.contains("FAILED"));
    }

    #[test]
    fn a_precision_that_the_cpu_cannot_tell_is_not_checked() {
        let checks = checks(&on("zen4").arg("--json").ok());
        assert_eq!(find(&checks, "double scalar add", "PAPI_FP_OPS")["verdict"], "passed");
        assert_eq!(find(&checks, "double scalar add", "PAPI_DP_OPS")["verdict"], "not_checked");
    }

    #[test]
    fn each_core_type_of_a_hybrid_is_checked_on_its_own_cores() {
        let checks = checks(&on("alder-lake").args(["instructions", "--json"]).ok());
        assert_eq!(find(&checks, "integer loop", "cpu_core::PAPI_TOT_INS")["measured"], 20_000);
        let efficient = find(&checks, "integer loop", "cpu_atom::PAPI_TOT_INS");
        // The modelled E-core is the host's last CPU, which this process may not be given.
        let is_barred = efficient["reason"].as_str().is_some_and(|why| why.contains("cannot run"));
        assert!(efficient["measured"] == 20_000 || is_barred, "{efficient}");
    }

    #[test]
    fn sandy_bridge_overcounts_once_the_matrices_leave_the_cache() {
        let output = on("sandy-bridge").arg("--json").ok();
        let checks = checks(&output);
        let [small, large] =
            [2, 24].map(|n| find(&checks, &format!("matrix multiply, n = {n}"), "PAPI_FP_OPS"));
        assert_eq!((&small["ratio"], &small["accuracy"]), (&1.0.into(), &"estimate".into()));
        assert!(large["verdict"] == "overcounts" && large["ratio"].as_f64() > Some(5.0), "{large}");
        let counted = |check: &&Value| check["kernel"] == "double scalar add";
        assert_eq!(
            checks.iter().filter(counted).filter(|one| one["verdict"] == "passed").count(),
            4
        );

        let core = &serde_json::from_str::<Value>(&output.stdout).unwrap()["cores"][0];
        assert_eq!(core["table"], "sandy-bridge");
        assert!(core["cpu_id"].as_str().unwrap().starts_with("GenuineIntel-6-2D"));
        assert!(core["events"].to_string().contains(r#""config":"0x8010""#), "{core}");

        let text = on("sandy-bridge").arg("matrix").ok().stdout;
        assert!(text.contains("overcounts (estimate)") && text.contains("ten times"), "{text}");
    }

    #[test]
    fn counters_that_miscount_fail() {
        for percent in ["97", "103"] {
            let miscounting = on("sapphire-rapids").env("PMU_MODEL_MISCOUNT", percent);
            let output = miscounting.args(["instructions", "branches", "matrix", "--json"]).fails();
            assert_eq!(output.status.code(), Some(1));
            let large = |check: &Value| check["expected"].as_i64() > Some(100);
            for check in checks(&output).into_iter().filter(large) {
                assert_eq!(check["verdict"], "failed", "{check}");
            }
        }
    }
}
