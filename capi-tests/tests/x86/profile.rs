//! Metrics for each function, from overflows on the real kernel's PMU driver.

use capi_tests::{Build, Program, Run, tool};
use serde_json::Value;

/// What the two functions declare: top-down level 1 in percent, and GFLOP/s.
const TRUTH: [(&str, [f64; 5]); 2] =
    [("stalled", [10.0, 2.0, 3.0, 85.0, 2.0]), ("flowing", [85.0, 3.0, 5.0, 7.0, 16.0])];

fn profile(machine: &str, options: &str, program: &Program) -> Run {
    let words = format!("profile --json -o - {options} --");
    tool("papirus").args(words.split_whitespace()).arg(program.path()).guest(machine).unprivileged()
}

/// For each function and metric: how far it is from the truth, and its error bar.
fn misses(run: Run, metrics: usize) -> Vec<(f64, f64)> {
    let output = run.ok();
    let result: Value = serde_json::from_str(&output.stdout).unwrap();
    let mut misses = Vec::new();
    for (name, truths) in TRUTH {
        let row = result["functions"].as_array().unwrap().iter().find(|row| row["name"] == name);
        for (at, truth) in truths.into_iter().take(metrics).enumerate() {
            let number = |key| row?["figures"][at][key].as_f64();
            let (value, error) = number("value")
                .zip(number("error"))
                .unwrap_or_else(|| panic!("{row:?}\n{}", result["warnings"]));
            misses.push((value - truth, error));
        }
    }
    misses
}

fn alternating() -> Program {
    Build::new("c/profile/alternating.c").unlinked().compile()
}

#[test]
#[ignore = "run make test-x86"]
fn functions_that_alternate_every_50_us_get_their_own_metrics() {
    let program = alternating();
    let mut are_within = Vec::new();
    for machine in [crate::SPR, "alder-lake", "zen4", "vm"] {
        // Its efficiency cores count no floating-point operations.
        let metrics = if machine == "alder-lake" { 4 } else { 5 };
        let misses = misses(profile(machine, "-F 5000", &program).arg("800"), metrics);
        println!("{machine}: {misses:.1?}");
        for (at, (miss, error)) in misses.into_iter().enumerate() {
            // A blend would be 37 points or 7 GFLOP/s off.
            let widest = if at % metrics == 4 { 3.0 } else { 15.0 };
            assert!(miss.abs() <= widest && error <= widest, "{machine}: figure {at}");
            are_within.push(miss.abs() <= error);
        }
    }
    assert!(are_within.iter().filter(|&&is| is).count() >= are_within.len() * 3 / 4);
}

#[test]
#[ignore = "run make test-x86"]
fn the_table_has_a_column_for_each_metric() {
    let program = alternating();
    let run = tool("papirus").args(["profile", "--"]).arg(program.path()).arg("500");
    let text = run.guest(crate::SPR).ok().stderr;
    println!("{text}");
    for word in ["retiring", "backend_bound", "GFLOP/s", "stalled (alternating)", "not precise"] {
        assert!(text.contains(word), "no {word}");
    }
}

#[test]
#[ignore = "run make test-x86"]
fn error_bars_cover_the_truth_about_19_times_in_20() {
    let program = alternating();
    let run =
        |seed: u32| misses(profile(crate::SPR, "", &program).args(["300", &seed.to_string()]), 5);
    let all: Vec<_> = (1..=20).flat_map(run).collect();
    let within = |part: f64| all.iter().filter(|(miss, error)| miss.abs() <= part * error).count();
    println!(
        "of {}, {} are within their bar and {} within a quarter",
        all.len(),
        within(1.0),
        within(0.25)
    );
    assert!(within(1.0) >= all.len() * 87 / 100);
    // Right bars have 38% within a quarter, and bars that are three times too wide 86%.
    assert!(within(0.25) <= all.len() * 80 / 100);
}

#[test]
#[ignore = "run make test-x86"]
fn a_throttled_counter_gives_no_figures() {
    let output = profile(crate::SPR, "-e cycles -c 5003", &alternating()).arg("100").ok();
    let result: Value = serde_json::from_str(&output.stdout).unwrap();
    assert!(result["counters"][1]["throttled"].as_u64().unwrap() > 0, "{output}");
    assert_eq!(result["total"]["figures"][0]["value"], Value::Null);
    let warning = result["warnings"][0].as_str().unwrap();
    assert!(
        warning.contains("CYCLES") && warning.contains("paused"),
        "{warning} {}",
        result["counters"]
    );
}

#[test]
#[ignore = "run make test-x86"]
fn memory_traffic_is_the_cores_own() {
    let output = profile(crate::SPR, "-m gflops,intensity", &alternating()).arg("300").ok();
    let result: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(result["columns"][1]["name"], "intensity", "{}", result["omitted"]);
    assert!(result["total"]["figures"][1]["value"].as_f64() > Some(0.0), "{}", result["total"]);
}

#[test]
#[ignore = "run make test-x86"]
fn a_report_places_the_functions_on_a_roofline() {
    let program = Build::new("c/command_workload.c").unlinked().compile();
    let output = profile("zen4", "-F 10000 -m gflops,intensity", &program).arg("known").ok();
    let sample =
        std::fs::read(capi_tests::root().join("capi-tests/samples/format-2/roofline.json"));
    let mut roofline: Value = serde_json::from_slice(&sample.unwrap()).unwrap();
    roofline["machine"] = serde_json::from_str::<Value>(&output.stdout).unwrap()["machine"].take();
    std::fs::write(output.dir.join("r.json"), roofline.to_string()).unwrap();
    std::fs::write(output.dir.join("p.json"), &output.stdout).unwrap();
    let report =
        tool("papirus").args(["report", "--json", "r.json", "p.json"]).dir(&output.dir).ok();
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    let point = &report["results"][0]["roofs"][1]["points"][0];
    // known_work.h declares 480 million operations and ten million lines read. Zen sees no writes.
    let intensity = point["intensity"].as_f64().unwrap_or_else(|| panic!("{output}"));
    assert!((intensity / 0.75 - 1.0).abs() < 0.3 && point["limit"]["bound"] == "memory", "{point}");
}
