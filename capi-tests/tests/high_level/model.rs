//! Regions with hardware events, on the PMU model.

use super::*;

fn modelled(cpu: &str, name: &str, events: &str) -> Run {
    c("high_level/regions_model").run().model(cpu).arg(name).env("PAPI_EVENTS", events)
}

#[track_caller]
fn assert_near(actual: &Value, expected: f64, tolerance: f64) {
    assert!((actual.as_f64().unwrap() - expected).abs() <= tolerance, "{actual}, not {expected}");
}

const TOO_MANY: &str =
    "PAPI_TOT_INS,PAPI_DP_OPS,PAPI_SP_OPS,PAPI_BR_INS,PAPI_LD_INS,PAPI_BR_NTK,PAPI_BR_PRC";

#[test]
fn many_short_multiplexed_calls_add_up_to_the_truth() {
    let output = modelled("skylake-sp", "short_calls", TOO_MANY).env("PAPI_MULTIPLEX", "1").ok();
    let (report, summary) = (report(&output), papis_summary(&output.dir));
    assert_eq!(output.stderr, "");
    let thread = &report["threads"]["0"];
    for (event, truth) in [("PAPI_DP_OPS", 8e6), ("PAPI_BR_INS", 3e7), ("PAPI_LD_INS", 5e7)] {
        let total = &thread["totals"][1]["events"][event];
        assert_near(&total["value"], truth, truth / 1000.0);
        assert_near(&total["coverage"], 0.4, 0.3);
        assert_eq!(summary["step"][event]["total"], total["value"]);
        let coverages = thread["coverage"].as_object().unwrap().values();
        assert!(coverages.filter(|call| call[event] == 0.0).count() > 300);
    }
    assert!(counts(&report, "step", "PAPI_BR_NTK").iter().all(|&count| count >= 0));

    // One short call can have seen only one group, and there is nothing to estimate the rest from.
    let (once, coverage) = (&thread["regions"]["0"], thread["coverage"]["0"].as_object().unwrap());
    assert!(!coverage.is_empty());
    for event in coverage.keys() {
        assert_eq!(once[event], false);
        assert!(thread["totals"][0]["events"][event]["value"].is_null());
    }
}

/// With SMT, Skylake has four general counters, so two groups of three each have half of the time.
#[test]
fn braced_groups_take_turns_whole_and_pass_on_their_modifier() {
    let run = |events| {
        modelled("skylake-sp", "short_calls", events)
            .env("PAPI_MULTIPLEX", "1")
            .env("PMU_MODEL_SMT", "1")
            .ok()
    };
    let saved = report(&run("{r81d0,r82d0,r1c4}:u,{r1c7,r2c7,r4c7}"));
    for event in ["r81d0:u", "r82d0:u", "r1c4:u", "r1c7", "r2c7", "r4c7"] {
        assert_near(&saved["threads"]["0"]["totals"][1]["events"][event]["coverage"], 0.5, 0.03);
    }
    let output = run("PAPI_TOT_INS,{r81d0,r82d0,r1c4,r1c7,r2c7}");
    assert!(output.stderr.contains("put :W after the braces"), "{}", output.stderr);
    assert!(problems(&report(&output)).contains(&"dropped_event r2c7 1".into()));
}

#[test]
fn events_that_do_not_fit_are_dropped_with_the_cure() {
    let output = modelled("skylake-sp", "short_calls", TOO_MANY).ok();
    assert!(output.stderr.contains("PAPI_MULTIPLEX=1"), "{}", output.stderr);
    assert!(problems(&report(&output)).contains(&"dropped_event PAPI_SP_OPS 1".into()));
    assert_eq!(counts(&report(&output), "step", "PAPI_DP_OPS"), [8000; 1000]);
}

#[test]
fn each_region_has_its_own_top_down_shares() {
    let [retiring, backend] =
        ["topdown:::TOPDOWN_RETIRING_PERC", "topdown:::TOPDOWN_BE_BOUND_PERC"];
    for cpu in ["sapphire-rapids", "skylake-sp", "zen4"] {
        let output = modelled(cpu, "top_down", &format!("{retiring},{backend},PAPI_TOT_CYC")).ok();
        let report = report(&output);
        let thread = &report["threads"]["0"];
        for (name, shares) in [("fast", (70., 10.)), ("slow", (10., 70.)), ("both", (25., 55.))] {
            assert_near(&calls(thread, name)[0][retiring], shares.0, 2.0);
            assert_near(&calls(thread, name)[0][backend], shares.1, 2.0);
        }
        assert_near(&thread["totals"][0]["events"][retiring]["value"], 25.0, 2.0);
        if cpu == "zen4" {
            assert_near(&papis_summary(&output.dir)["fast"][retiring], 70.0, 2.0);
        }
    }
}

#[test]
fn the_default_events_suit_the_machine() {
    let report_on = |cpu| {
        let output = modelled(cpu, "short_calls", "").ok();
        assert_eq!(output.stderr, "", "{cpu}");
        report(&output)
    };
    let known = report_on("sapphire-rapids");
    assert_eq!(counts(&known, "once", "PAPI_FP_OPS"), [8000]);
    assert_eq!(known["event_definitions"]["PAPI_TOT_INS"]["accuracy"], "exact");
    assert_eq!(counts(&report_on("future"), "once", "PAPI_TOT_INS"), [200_000]);
    assert_eq!(counts(&report_on("no-pmu"), "once", FAULTS).len(), 1);
}

#[test]
fn with_counting_forbidden_regions_are_still_timed() {
    let output = modelled("zen4", "top_down", "").env("PMU_MODEL_SECCOMP", "1").ok();
    assert!(counts(&report(&output), "both", "real_time_nsec")[0] > 0);
    assert!(output.stderr.contains("dropped event"), "{}", output.stderr);
}

#[test]
fn perfs_name_for_cycles_does_not_clash_with_the_timer() {
    let report = report(&modelled("zen4", "top_down", "cycles").ok());
    let key = report["event_definitions"].as_object().unwrap().keys().next().unwrap();
    assert_ne!(key, "cycles");
    assert_eq!(counts(&report, "fast", key), [40_000_000]);
}

#[test]
fn a_failed_read_costs_one_call_its_counts() {
    let report = report(&modelled("zen4", "lost", "PAPI_TOT_INS").ok());
    let calls = calls(&report["threads"]["0"], "work");
    let values: Vec<_> = calls.iter().map(|call| call["PAPI_TOT_INS"].to_string()).collect();
    assert_eq!(values, ["\"5000\"", "false", "\"5000\""]);
    assert_eq!(problems(&report), ["uncounted work 1"]);
}

#[test]
fn regions_and_rates_take_the_counters_from_each_other_but_not_from_a_set() {
    let output = modelled("skylake-sp", "crowded", "PAPI_TOT_INS,PAPI_SP_OPS").ok();
    let report = report(&output);
    assert_eq!(counts(&report, "between rates", "PAPI_TOT_INS"), [5000; 2]);
    assert_eq!(counts(&report, "afterwards", "PAPI_TOT_INS"), [5000]);
    assert_eq!(problems(&report), ["uncounted crowded out 1"]);
}

#[test]
fn a_metric_lets_all_take_turns_wherever_it_is_named() {
    for list in [format!("ipc,{TOO_MANY}"), format!("{TOO_MANY},ipc")] {
        let output = modelled("skylake-sp", "short_calls", &list).ok();
        assert_eq!(output.stderr, "", "{list}");
        let totals = &report(&output)["threads"]["0"]["totals"][1]["events"];
        assert!(list.split(',').all(|name| totals[name]["value"].is_number()), "{totals}");
        assert_near(&totals["PAPI_LD_INS"]["value"], 5e7, 5e4);
        assert_eq!(totals["ipc"]["coverage"], 1.0, "{list}");
    }
}
