//! `papi_hl_output_writer` beside PAPI's own script, on the same files.

use std::fs;
use std::path::Path;

use capi_tests::{Build, Papi, Run, root, scratch, tool};
use serde_json::{Value, json};

fn papis_script() -> Run {
    Run::new("python3").arg(Papi::Conda72.prefix().join("bin/papi_hl_output_writer.py"))
}

/// What it prints, which must also be in the file that it writes.
fn written(run: Run, source: &Path, extent: &str, notation: &str) -> String {
    let flag = if source.is_dir() { "--source_dir" } else { "--source_file" };
    let output = run.arg(flag).arg(source).args(["--type", extent, "--notation", notation]).ok();
    let file = if extent == "detail" { "papi.json" } else { "papi_sum.json" };
    assert_eq!(fs::read_to_string(output.dir.join(file)).unwrap() + "\n", output.stdout);
    output.stdout
}

fn assert_same(source: &Path, forms: &[(&str, &str)]) {
    for (extent, notation) in forms {
        let [ours, theirs] = [tool("papi_hl_output_writer.py"), papis_script()]
            .map(|run| written(run, source, extent, notation));
        assert_eq!(ours, theirs, "{extent} {notation}");
    }
}

const FORMS: [(&str, &str); 4] =
    [("summary", "raw"), ("summary", "derived"), ("detail", "raw"), ("detail", "derived")];

#[test]
fn reports_of_papi_itself_come_out_byte_for_byte_the_same() {
    let program = Build::new("c/high_level/report_regions.c").against(Papi::Conda72).compile();
    let events = "perf::TASK-CLOCK,perf::PAGE-FAULTS,perf::MINOR-FAULTS=instant";
    let run = program.run().arg("h\u{e4}lo").env("PAPI_EVENTS", events).env("PMI_RANK", "0").ok();
    let reports = run.dir.join("papi_hl_output");
    assert_same(&reports.join("rank_000000.json"), &FORMS[2..3]);
    fs::copy(reports.join("rank_000000.json"), reports.join("rank_000007.json")).unwrap();
    assert_same(&reports, &FORMS);
}

fn report_of(calls: &[(&str, u64, Value)]) -> String {
    let events = ["PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_FP_OPS", "PAPI_VEC_DP"];
    let definitions =
        events.map(|name| format!(r#""{name}":{{"component":"perf_event","type":"delta"}}"#));
    let calls = calls.iter().enumerate().map(|(id, (name, milliseconds, operations))| {
        format!(
            r#""{id}":{{"name":"{name}","parent_region_id":"-1","cycles":"7",
            "real_time_nsec":"{milliseconds}000000","PAPI_TOT_INS":"{}","PAPI_TOT_CYC":"700",
            "PAPI_FP_OPS":{operations},"PAPI_VEC_DP":"12345678"}}"#,
            1000 + id
        )
    });
    let (definitions, calls) = (definitions.join(","), Vec::from_iter(calls).join(","));
    format!(
        r#"{{"event_definitions":{{{definitions}}},"threads":{{"0":{{"regions":{{{calls}}}}}}}}}"#
    )
}

#[test]
fn ipc_and_rates_are_papis() {
    let dir = scratch();
    let calls =
        [("a", 250, json!("81000000")), ("a", 1500, json!("7")), ("b", 30, json!("900000"))];
    fs::write(dir.path().join("rank_000003.json"), report_of(&calls)).unwrap();
    assert_same(dir.path(), &FORMS);
}

#[test]
fn a_rate_comes_from_the_unrounded_time_and_a_missing_count_is_not_zero() {
    let dir = scratch();
    let calls =
        [("short", 14, json!("14000000")), ("gap", 10, json!(false)), ("gap", 10, json!("5"))];
    fs::write(dir.path().join("rank_000000.json"), report_of(&calls)).unwrap();
    let summary = |notation| -> Value {
        let text = written(tool("papi_hl_output_writer"), dir.path(), "summary", notation);
        serde_json::from_str(&text).unwrap()
    };
    let derived = summary("derived");
    assert_eq!(
        [&derived["short"]["MFLOPS/s"], &derived["gap"]["MFLOPS/s"]],
        [&json!(1000.0), &json!("n/a")]
    );
    let raw = json!({"total": null, "min": 5, "median": 5, "max": 5});
    assert_eq!(summary("raw")["gap"]["PAPI_FP_OPS"], raw);
}

#[test]
fn our_own_reports_give_the_counts_that_papis_script_finds_in_them() {
    let reports = root().join("capi-tests/samples/papi_hl_output");
    let [ours, theirs]: [Value; 2] = [tool("papi_hl_output_writer"), papis_script()]
        .map(|run| serde_json::from_str(&written(run, &reports, "summary", "raw")).unwrap());
    for region in ["setup", "solve", "halo exchange"] {
        for key in ["region_count", "real_time_nsec", "PAPI_DP_OPS", "Number of threads per rank"] {
            assert_eq!(ours[region][key], theirs[region][key], "{region} {key}");
        }
    }
    assert_eq!(ours["solve"]["PAPI_DP_OPS"]["total"], 720_000_000);
    assert!(ours["solve"]["topdown:::TOPDOWN_RETIRING_PERC"].get("total").is_none());
}

#[test]
fn a_failure_exits_non_zero_and_keeps_the_earlier_summary() {
    let dir = scratch();
    fs::create_dir(dir.path().join("papi_hl_output")).unwrap();
    fs::write(dir.path().join("papi_sum.json"), "earlier").unwrap();
    let writer = || tool("papi_hl_output_writer").dir(&dir);
    assert!(writer().fails().stderr.contains("holds no report"));
    assert!(writer().args(["--source", "absent"]).fails().stderr.contains("absent"));
    assert!(writer().args(["--format", "xml"]).fails().stderr.contains("json"));
    fs::write(dir.path().join("papi_hl_output/rank_000000.json"), "{\n\"cpu_info\":").unwrap();
    let error = writer().fails().stderr;
    assert!(error.contains("rank_000000.json") && error.contains("line 2"), "{error}");
    assert_eq!(fs::read_to_string(dir.path().join("papi_sum.json")).unwrap(), "earlier");
}
