//! `papirus metrics`, and users' own metrics. x86/metrics.rs checks the values of the built-in ones.

use crate::{assert_near, assert_says, json, named, papirus, workload};

#[test]
fn a_users_metric_is_counted_on_the_real_kernel() {
    let (program, file) = (workload(), tempfile::NamedTempFile::new().unwrap());
    let text = "minor_share = {minor-faults} / faults\n unit: % of faults\n group: paging\n\
                fault_rate = faults / seconds\n unit: /s\n group: paging\n\
                spelt = fualts\n";
    std::fs::write(&file, text).unwrap();
    let with_file = |words| papirus(words).env("PAPIRUS_METRICS_FILE", file.path());
    let run = with_file("stat --json -o - -e faults -m Paging").arg(program.path());
    let result = json(&run.args(["faults", "1000"]).ok());
    let value = |name| named(&result["events"], name)["value"].as_f64().unwrap();
    assert_near(&value("minor_share").into(), 100.0, 1.0);
    let seconds = result["run"]["elapsed_seconds"]["value"].as_f64().unwrap();
    assert_near(&(value("faults") / value("fault_rate")).into(), seconds, 0.5 * seconds);
    assert_says(
        &with_file("stat -m spelt true").fails().stderr,
        &["line 7", "fualts", "did you mean"],
    );
    assert_says(&with_file("stat -m pagin true").fails().stderr, &["did you mean paging"]);

    std::fs::write(&file, "a = faults\n\nb = (a").unwrap();
    assert_says(&with_file("metrics").fails().stderr, &["PAPIRUS_METRICS_FILE", "line 3", "')'"]);
}

#[test]
fn another_cpus_metrics_are_listed_and_explained() {
    let listing = papirus("metrics --cpu zen4").ok().stdout;
    assert_says(
        &listing,
        &["memory memory_bandwidth GB/s exact", "No gflops_double", "cannot tell single"],
    );
    let explained = papirus("metrics --cpu gnr memory_read").ok().stdout;
    assert_says(
        &explained,
        &["UNC_M_CAS_COUNT_SCH0.RD + UNC_M_CAS_COUNT_SCH1.RD", "whole machine"],
    );
    let own = json(&papirus("metrics --json --cpu spr --unprivileged memory").ok());
    assert_eq!(named(&own["metrics"], "memory_write")["accuracy"], "estimate");
    assert_says(&papirus("metrics memroy").fails().stderr, &["did you mean memory"]);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn what_is_missing_here_comes_with_its_reason() {
    assert_says(&papirus("metrics").model("no-pmu").ok().stdout, &["No ipc, cpi", "no PMU"]);
    assert_says(
        &papirus("stat -m memory true").model("no-pmu").fails().stderr,
        &["no memory", "no PMU"],
    );
    let ordinary =
        papirus("metrics energy").model("sapphire-rapids").env("PMU_MODEL_PARANOID", "2");
    assert_says(&ordinary.ok().stdout, &["Missing", "perf_event_paranoid"]);
    let hybrid = papirus("metrics").model("alder-lake").ok().stdout;
    assert_says(&hybrid, &["cpu_core::gflops GFLOP/s exact", "No cpu_atom::gflops"]);
}
