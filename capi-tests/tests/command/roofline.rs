//! `papirus roofline`. Ceilings are measured on the real CPU, and programs are counted on the model.

use std::fs;
use std::path::Path;

use capi_tests::{Build, Run, root, scratch};
use serde_json::{Value, json};

use crate::{assert_near, assert_says, bash, json, named, papirus, workload};

const SPR: &str = "sapphire-rapids";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// The first CPU that the tests may use.
fn first_cpu() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let list = status.split_once("Cpus_allowed_list:").unwrap().1.trim_start();
    list.chars().take_while(char::is_ascii_digit).collect()
}

/// A run on one CPU of the model, which remembers ceilings in `home`.
fn modelled(run: Run, home: &Path) -> Run {
    run.under(["taskset", "-c", &first_cpu()]).env("HOME", home).model(SPR).dir(home)
}

/// Has ceilings of 40 GFLOP/s in double, 80 in single and 10 GB/s remembered in `home`.
fn remember_round_figures(home: &Path) {
    let measured = json(&modelled(papirus("roofline --ceilings --json"), home).ok());
    let mut ceilings = measured["roofs"][0]["ceilings"].clone();
    let peak = |precision, gflops| json!({"precision": precision, "width": "512", "gflops": gflops, "gflops_without_fma": 20});
    ceilings["compute"] = json!([peak("double", 40), peak("single", 80)]);
    ceilings["bandwidth"] = json!([{"level": "memory", "gb_per_second": 10, "pattern": "loads", "working_set_bytes": 1}]);
    ceilings["is_busy"] = false.into();
    let file = Path::new(ceilings["file"].as_str().unwrap());
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, ceilings.to_string()).unwrap();
}

#[test]
fn a_triad_lies_under_memory_and_a_blocked_product_under_the_peak() {
    let (home, program) = (scratch(), Build::new("../examples/roofline.c").flag("-O3").compile());
    remember_round_figures(home.path());
    let run =
        papirus("roofline --regions -o r.json --").arg(program.path()).args(["400000", "128"]);
    modelled(run, home.path()).env("PMU_MODEL_WORK", "step").ok();
    let result = json(&papirus("report --json r.json").dir(&home).ok());
    let points = &result["results"][0]["roofs"][0]["points"];
    for (name, operations, bound) in
        [("triad", 8e5, "memory"), ("dgemm", 2.0 * 128f64.powi(3), "compute")]
    {
        let point = named(points, name);
        let counted = 1e9 * number(&point["gflops"]) * number(&point["seconds"]);
        assert_near(&counted.into(), operations, 0.02 * operations);
        assert_eq!([&point["limit"]["bound"], &point["precision"]], [bound, "double"], "{point}");
    }
    let (triad, dgemm) = (named(points, "triad"), named(points, "dgemm"));
    assert_near(&triad["intensity"], 2.0 / 24.0, 0.004);
    assert_near(&triad["limit"]["gflops"], 10.0 * 2.0 / 24.0, 0.04);
    assert_eq!(dgemm["limit"]["gflops"], 40.0);

    let page = papirus("report --html r.json").dir(&home).ok().stdout;
    assert_says(
        &page,
        &["<title>triad: 0.08", "<title>dgemm: ", "memory 10 GB/s", "double 512-bit 40"],
    );
    let unmarked = modelled(papirus("roofline --regions true"), home.path()).ok();
    assert_says(&unmarked.stderr, &["marked no region", "Ceilings of 1 thread on 1 CPU"]);
}

#[test]
fn threads_and_processes_that_follow_one_another_are_one_threads_work() {
    let (home, program) = (scratch(), Build::new("c/high_level/successive.c").compile());
    remember_round_figures(home.path());
    let run = papirus("roofline --regions --json -o - -- sh -c").arg("$0; $0; $0");
    let result = json(&modelled(run.arg(program.path()), home.path()).ok());
    assert!(!result["notes"].to_string().contains("no rate"), "{result:#}");
    let roof = &result["roofs"][0];
    // Each of the twelve threads declares 480 million operations.
    let point = &roof["points"][0];
    let counted = number(&point["gflops"]) * number(&point["seconds"]);
    assert_near(&counted.into(), 12.0 * 0.48, 0.1);
    assert_eq!(roof["threads"], 1);

    let run = program.run().model(SPR).env("PAPI_EVENTS", "gflops,PAPI_FP_OPS").ok();
    let report = json(&papirus("report --json").dir(&run.dir).ok());
    let region = named(&report["results"][0]["regions"], "work");
    let rate = 4.0 * 0.48 / number(&region["seconds"]);
    assert_near(&region["gflops"], rate, 0.02 * rate);
    assert_near(&named(&region["events"], "gflops")["value"], rate, 0.1 * rate);
}

#[test]
fn a_program_is_placed_and_its_ranks_share_the_ceilings() {
    let (home, program) = (scratch(), workload());
    remember_round_figures(home.path());
    let run = |options| modelled(papirus(options).arg(program.path()).arg("known"), home.path());
    // known_work.h declares 480 million operations, and ten million lines read and half as many written.
    let result = json(&run("roofline --json -o -").ok());
    let point = &result["roofs"][0]["points"][0];
    assert_near(&point["intensity"], 0.5, 0.01);
    assert_near(&point["limit"]["gflops"], 5.0, 0.1);
    assert_near(
        &point["limit"]["percent"],
        20.0 * number(&point["gflops"]),
        0.4 * number(&point["gflops"]),
    );
    assert_eq!(result["accuracy"], "estimate");
    for (percent, advice) in [(55, "Memory holds it back"), (45, "is under half")] {
        let mut saved = result.clone();
        saved["roofs"][0]["points"][0]["limit"]["percent"] = percent.into();
        fs::write(home.path().join("placed.json"), saved.to_string()).unwrap();
        assert_says(&papirus("report placed.json").dir(&home).ok().stdout, &[advice]);
    }
    assert_says(
        &run("roofline --csv").ok().stderr,
        &["1,point,program,", "1,bandwidth,memory,,10,"],
    );

    let script = r#"for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 PMI_JOBID=$$ $P roofline -o r.json -- "$0" known & done; wait"#;
    modelled(bash(script).arg(program.path()), home.path()).ok();
    let roof = |file| {
        json(&papirus("report --json").arg(file).dir(&home).ok())["results"][0]["roofs"][0].clone()
    };
    assert_eq!(roof("r.rank1.json")["ceilings"]["bandwidth"][0]["gb_per_second"], 5.0);
    let job = roof("r.json");
    assert_eq!(
        (&job["threads"], &job["ceilings"]["bandwidth"][0]["gb_per_second"]),
        (&2.into(), &10.0.into())
    );
    assert_near(&job["points"][0]["intensity"], 0.5, 0.01);
}

#[test]
fn with_no_pmu_it_gives_the_ceilings_of_the_programs_threads_and_forgets_a_busy_machines() {
    let home = scratch();
    let script = r#"timeout 60 sh -c 'while :; do :; done' & trap "kill $!" EXIT
        $P roofline -o r.json -- sh -c 'for one in 1 2 3; do timeout 1 sh -c "while :; do :; done" & done; wait; exit 7'"#;
    let run =
        bash(script).under(["taskset", "-c", &first_cpu()]).env("HOME", home.path()).dir(&home);
    assert_eq!(run.model("no-pmu").output().status.code(), Some(7));
    let text = papirus("report r.json").dir(&home).ok().stdout;
    assert_says(
        &text,
        &[
            "threads on 1 CPU",
            "machine was busy",
            "not placed",
            "no PMU",
            "double scalar",
            "memory",
        ],
    );
    assert!(!home.path().join(".cache").exists());
    let result: Value =
        serde_json::from_slice(&fs::read(home.path().join("r.json")).unwrap()).unwrap();
    let ceilings = &result["roofs"][0]["ceilings"];
    let least = |list: &str, figure: &str| {
        let figures = ceilings[list].as_array().unwrap().iter().map(|one| number(&one[figure]));
        figures.fold(f64::MAX, f64::min)
    };
    assert!(least("compute", "gflops_without_fma").min(least("bandwidth", "gb_per_second")) > 0.0);
    assert!(
        number(&result["roofs"][0]["threads"]) >= 3.0 && result["roofs"][0]["points"] == json!([])
    );
}

#[test]
fn a_profiles_functions_get_one_threads_share_of_the_ceilings() {
    let (dir, samples) = (scratch(), root().join("capi-tests/samples/format-2"));
    let read =
        |name| serde_json::from_slice::<Value>(&fs::read(samples.join(name)).unwrap()).unwrap();
    let (mut roofline, mut profile) = (read("roofline.json"), read("profile.json"));
    roofline["roofs"][0]["threads"] = 2.into();
    roofline["roofs"][0]["ceilings"]["cpus"] = json!([0, 1]);
    profile["machine"] = roofline["machine"].clone();
    let column = |name| json!({"name": name, "unit": "", "combine": "mean", "accuracy": "exact", "note": ""});
    profile["columns"] = json!([column("gflops"), column("intensity")]);
    let mut function = profile["functions"][0].clone();
    (function["name"], function["figures"]) =
        ("<solve>".into(), json!([{"value": 0.5}, {"value": 0.125}]));
    profile["functions"] = json!([function]);
    fs::write(dir.path().join("r.json"), roofline.to_string()).unwrap();
    fs::write(dir.path().join("p.json"), profile.to_string()).unwrap();
    let report = json(&papirus("report --json r.json p.json").dir(&dir).ok());
    let point = named(&report["results"][0]["roofs"][1]["points"], "<solve>");
    let memory = roofline["roofs"][0]["ceilings"]["bandwidth"].as_array().unwrap().last().unwrap();
    assert_near(&point["limit"]["gflops"], 0.125 * number(&memory["gb_per_second"]) / 2.0, 1e-9);
    assert_says(
        &papirus("report --html r.json p.json").dir(&dir).ok().stdout,
        &["<title>&lt;solve&gt;: 0.125 FLOP/B"],
    );
}
