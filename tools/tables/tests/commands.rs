//! The generated page is current, and the vendor check finds what is wrong.

use std::fs;
use std::process::Command;

/// Whether it succeeded, and its stdout.
fn run(arguments: &[&str]) -> (bool, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_papirus-tables")).args(arguments).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn the_pages_of_cpus_and_metrics_are_current() {
    let current = run(&["page"]) == (true, include_str!("../../../docs/cpus.md").into());
    let metrics =
        run(&["metrics"]) == (true, include_str!("../../../docs/metrics-by-cpu.md").into());
    assert!(current && metrics, "run `make cpu-docs`");
}

/// Checks against a copy of perfmon that holds one event of one Skylake-SP list.
fn check(event: &str, mask: &str, cpus: &str) -> (bool, String) {
    let copy = tempfile::tempdir().unwrap();
    let list = "SKX/events/skylakex_core.json";
    fs::create_dir_all(copy.path().join("SKX/events")).unwrap();
    let entry = serde_json::json!({
        "EventName": format!("FP_ARITH_INST_RETIRED.{event}"), "EventCode": "0xc7", "UMask": mask
    });
    fs::write(copy.path().join(list), format!("{{\"Events\": [{entry}]}}")).unwrap();
    fs::write(copy.path().join("mapfile.csv"), format!("GenuineIntel-6-{cpus},V1,/{list},core\n"))
        .unwrap();
    run(&["check", copy.path().to_str().unwrap()])
}

#[test]
fn the_check_passes_only_equal_codes_and_listed_errata() {
    for (event, mask, cpus, passes, says) in [
        ("SCALAR", "0x03", "55", true, "1 codes and 2 CPU ids agree"),
        ("SCALAR", "0x03", "55", true, "not checked against SPR/events"),
        ("SCALAR", "0x07", "55", false, "SCALAR is [3c7, 0] here and [7c7, 0]"),
        ("8_FLOPS", "0x18", "55", true, "erratum: FP_ARITH_INST_RETIRED.8_FLOPS"),
        ("8_FLOPS", "0x20", "55", false, "1 differences"),
        ("SCALAR", "0x03", "55-[0123]", false, "gives GenuineIntel-6-55-4 other events"),
    ] {
        let (passed, report) = check(event, mask, cpus);
        assert!(passed == passes && report.contains(says), "{event} {mask} {cpus}:\n{report}");
    }
    let empty = tempfile::tempdir().unwrap();
    assert!(!run(&["check", empty.path().to_str().unwrap()]).0);
}

/// `make check-names` does this for every model. These are two that the linked libpfm4 lacks.
#[test]
fn the_names_of_papis_libpfm4_have_its_codes() {
    let beside_tests = concat!(env!("CARGO_TARGET_TMPDIR"), "/../papi72");
    let prefix = std::env::var("PAPI72_PREFIX").unwrap_or(beside_tests.into());
    for model in ["granite-rapids", "zen5"] {
        let (passed, report) = run(&["compare", &prefix, model]);
        assert!(passed && report.contains("1 models: "), "{report}");
    }
}
