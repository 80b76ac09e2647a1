//! Top-down counts are right through every interface, whatever the kernel does to their registers.

use capi_tests::{Build, Run, c, root, target_dir, tool, work};
use serde_json::Value;

use crate::{MACHINES, Pmu, SPR, TWO_STEPS, assert_shares, topdown_of};

on_both!(
    after_a_restart,
    in_short_regions,
    across_resets_and_reads,
    over_long_phases,
    in_threads_that_share_a_cpu_or_are_new,
    as_percentages,
    in_regions,
    for_an_ordinary_user,
    from_the_command,
    on_efficient_cores,
);

const PROGRAM: &str = "driver/topdown";
const KINDS: [&str; 5] = ["own", "multiplexed", "inherited", "attached", "crowded"];

fn with_kinds(pmu: Pmu, case: &str, kinds: &[&str]) {
    let lines: Vec<_> = kinds.iter().map(|kind| format!("{case} {kind}")).collect();
    pmu.passes(SPR, PROGRAM, &lines);
}

fn after_a_restart(pmu: Pmu) {
    with_kinds(pmu, "restart", &KINDS);
    pmu.passes("alder-lake", PROGRAM, &["restart hybrid"]);
}

fn in_short_regions(pmu: Pmu) {
    with_kinds(pmu, "short_regions", &KINDS[..4]);
}

fn across_resets_and_reads(pmu: Pmu) {
    with_kinds(pmu, "resets_and_reads", &KINDS);
}

fn over_long_phases(pmu: Pmu) {
    with_kinds(pmu, "switched_phases", &KINDS);
    with_kinds(pmu, "long_phases", &["crowded", "crowded inherited", "crowded attached"]);
    pmu.passes("alder-lake", PROGRAM, &["switched_phases hybrid"]);
}

#[test]
#[ignore = "run make test-x86"]
fn beside_a_process_on_the_same_cpu() {
    with_kinds(Pmu::Guest, "shared_cpu", &KINDS);
}

fn in_threads_that_share_a_cpu_or_are_new(pmu: Pmu) {
    pmu.passes(SPR, PROGRAM, &["threads", "new_threads inherited"]);
}

fn as_percentages(pmu: Pmu) {
    for machine in MACHINES {
        let has_register = [SPR, "alder-lake"].contains(&machine);
        pmu.passes(
            machine,
            PROGRAM,
            &[if has_register { "percentages" } else { "percentages in_turns" }],
        );
    }
}

fn for_an_ordinary_user(pmu: Pmu) {
    let run = c(PROGRAM).run().arg("switched_phases").unprivileged();
    pmu.play(SPR, run).env("PMU_MODEL_PARANOID", "2").env("PMU_MODEL_WATCHDOG", "1").ok();
}

fn in_regions(pmu: Pmu) {
    let (share, slots) = ("topdown:::TOPDOWN_RETIRING_PERC", "perf::topdown-retiring");
    let run = c(PROGRAM).run().arg("regions").env("PAPI_EVENTS", format!("{share},{slots}"));
    let output = pmu.play(SPR, run).ok();
    let report = std::fs::read(output.dir.join("papi_hl_output/rank_000000.json")).unwrap();
    let report: Value = serde_json::from_slice(&report).unwrap();
    let totals = report["threads"]["0"]["totals"].as_array().unwrap();
    let short =
        [("stalled", 10.), ("retiring", 85.), ("branchy", 35.), ("starved", 20.), ("typical", 40.)];
    for (name, percent, seconds) in
        short.map(|(name, percent)| (name, percent, 0.02)).into_iter().chain([("both", 47.5, 4.0)])
    {
        let events = &totals.iter().find(|total| total["name"] == name).unwrap()["events"];
        let value = |event: &str| events[event]["value"].as_f64().unwrap_or(f64::NAN);
        for found in [value(share), 100.0 * value(slots) / (seconds * 12e9)] {
            assert!((found - percent).abs() <= TWO_STEPS, "{name}: {events}");
        }
    }
}

#[test]
#[ignore = "run make test-x86"]
fn in_rust() {
    let mixes =
        Build::new("c/driver/mixes_library.c").unlinked().flag("-shared").flag("-fPIC").compile();
    let client = Run::new(target_dir().join("release/topdown-client"));
    let output = client.preload(mixes.path()).guest(SPR).ok();
    let counts: Vec<f64> = output.stdout.split_whitespace().map(|n| n.parse().unwrap()).collect();
    assert_eq!(counts.len(), 6, "{output}");
    for (run, (seconds, percent)) in counts.chunks(2).zip([(2.0, 10.0), (0.001, 85.0), (4.0, 47.5)])
    {
        for (count, truth) in [(run[0], 100.0), (run[1], percent)] {
            assert!((100.0 * count / (seconds * 12e9) - truth).abs() <= TWO_STEPS, "{output}");
        }
    }
}

const TWO_PHASES: &str = "stay=4 stalled=2000 retiring=2000";
const TWO_PHASES_SHARES: [(&str, f64); 4] = [
    ("retiring", 47.5),
    ("bad_speculation", 2.5),
    ("frontend_bound", 4.0),
    ("backend_bound", 46.0),
];

fn from_the_command(pmu: Pmu) {
    let work = work();
    for machine in MACHINES {
        let output = pmu.play(machine, topdown_of(&work, TWO_PHASES)).ok();
        assert_shares(&output, &TWO_PHASES_SHARES, TWO_STEPS);
    }
}

#[test]
#[ignore = "run make test-x86"]
fn from_the_monitor() {
    let work = work();
    // Another user of the metrics register takes turns with the monitor.
    for rival in ["", "perf stat -o /dev/null -a -e '{slots,topdown-retiring}'"] {
        let script = format!(
            "(sleep 1; $1 {TWO_PHASES}) & {rival} $0 monitor --json -m topdown -C 0 -i 6 -n 1"
        );
        let shell = Run::new("sh")
            .args(["-c", &script])
            .arg(capi_tests::Papi::Ours.prefix().join("bin/papirus"));
        let output = shell.arg(work.path()).guest(SPR).carrying("perf").ok();
        let row: Value = serde_json::from_str(output.stdout.lines().last().unwrap()).unwrap();
        for (at, (_, truth)) in TWO_PHASES_SHARES.into_iter().enumerate() {
            let is_near = |percent: f64| (percent - truth).abs() <= TWO_STEPS;
            assert!(row["total"][at].as_f64().is_some_and(is_near), "{output}");
        }
    }
}

#[test]
#[ignore = "run make test-x86"]
fn from_the_example() {
    let example = Build::new(root().join("examples/topdown.c")).compile();
    let mix = "retiring=0.15,bad_speculation=0.05,frontend_bound=0.1,backend_bound=0.7,\
               heavy_operations=0.05,branch_mispredicts=0.04,fetch_latency=0.06,memory_bound=0.6";
    let truth = [15., 5., 10., 5., 4., 1., 10., 6., 4., 70., 60., 10.];
    for machine in [SPR, "alder-lake", "zen4"] {
        let run = example.run().guest(machine).env("PMU_MODEL_WORK", "cpu-time");
        let output = run.env("PMU_MODEL_MIX", mix).ok();
        let last_words = output.stdout.lines().map(|line| line.split(' ').next_back().unwrap());
        let printed: Vec<f64> =
            last_words.filter_map(|word| word.strip_suffix('%')?.parse().ok()).collect();
        assert_eq!(printed.len(), truth.len(), "{output}");
        assert!(
            printed.iter().zip(truth).all(|(printed, truth)| (printed - truth).abs() <= TWO_STEPS),
            "{output}"
        );
    }
}

/// The kernel pads the files that describe their top-down events with NUL bytes.
fn on_efficient_cores(pmu: Pmu) {
    let listing = pmu.play("alder-lake", tool("papi_native_avail")).ok().stdout;
    assert!(listing.contains("topdown-retiring"), "{listing}");
    pmu.passes("alder-lake", PROGRAM, &["efficient_core"]);
}
