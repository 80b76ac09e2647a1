//! The metrics, against the work that c/known_work.h declares.

use capi_tests::{Build, Program, Run, c, tool};
use serde_json::Value;

use crate::{Pmu, SPR};

on_both!(
    every_metric_is_true,
    an_ordinary_user_gets_estimates_of_traffic,
    papi_clients_get_doubles,
    deep_top_down_finds_the_level_of_memory,
    unlike_turns_are_told_and_passes_cure_them
);

/// Each metric's true value. That of a rate is for one second, and so is an amount.
const TRUTH: [(&str, f64); 27] = [
    ("ipc", 1.5),
    ("cpi", 2.0 / 3.0),
    ("gflops", 0.48),
    ("flop_count", 4.8e8),
    ("gflops_double", 0.36),
    ("gflops_single", 0.12),
    ("gflops_half", 0.0),
    ("vectorised", 75.0),
    ("l1_miss_ratio", 10.0),
    ("l2_miss_ratio", 50.0),
    ("l3_miss_ratio", 25.0),
    ("l1_fill_bandwidth", 5.12),
    ("l2_fill_bandwidth", 2.56),
    ("l2_eviction_bandwidth", 1.28),
    ("icache_mpki", 3.0),
    ("loads_per_store", 4.0),
    ("branch_share", 10.0),
    ("branch_miss_ratio", 2.0),
    ("branch_mpki", 2.0),
    ("dtlb_mpki", 0.5),
    ("itlb_mpki", 0.1),
    ("page_walk_share", 2.25),
    ("remote_share", 25.0),
    ("remote_read", 0.16),
    ("divider_busy", 1.25),
    ("memory_stalls", 11.25),
    ("memory_volume", 0.96),
];

fn workload() -> Program {
    Build::new("c/command_workload.c").unlinked().compile()
}

fn stat(program: &Program, metrics: &str) -> Run {
    tool("papirus")
        .env("PMU_MODEL_WATCHDOG", "1")
        .args(["stat", "--json", "-o", "-", "-m", metrics])
        .arg(program.path())
        .arg("known")
}

/// Each row's name, its value with a rate turned into an amount, and the row.
fn rows(run: Run) -> Vec<(String, f64, Value)> {
    let result: Value = serde_json::from_str(&run.ok().stdout).unwrap();
    let row = |row: &Value| {
        let value = row["value"].as_f64().unwrap_or_else(|| panic!("{row:#}"));
        let seconds = if row["combine"] == "rate" { row["weight"].as_f64().unwrap() } else { 1.0 };
        (row["name"].as_str().unwrap().to_owned(), value * seconds, row.clone())
    };
    result["events"].as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
fn assert_true(machine: &str, (name, value, row): &(String, f64, Value), truth: f64) {
    assert!((value - truth).abs() <= 0.02 * truth, "{name} on {machine} is not {truth}: {row:#}");
}

fn every_metric_is_true(pmu: Pmu) {
    let program = workload();
    let machines = [(SPR, 26), ("skylake-sp", 24), ("zen4", 18), ("ice-lake", 25), ("zen5", 22)];
    for (machine, count) in machines.into_iter().take(if pmu == Pmu::Guest { 3 } else { 5 }) {
        let groups = ["ipc,cpi,flops,branch", "cache", "tlb,numa,stalls"];
        let all: Vec<_> = groups
            .iter()
            .flat_map(|groups| rows(pmu.play(machine, stat(&program, groups))))
            .collect();
        for row in &all {
            let truth = TRUTH.iter().find(|truth| truth.0 == row.0).map(|truth| truth.1);
            match (row.0.as_str(), truth) {
                // Declared work takes none of the time that the kernel's own clock measures.
                ("clock", _) => {}
                // As its note says, stores count as loads.
                ("l1_miss_ratio", _) if machine.starts_with("zen") => {
                    assert_true(machine, row, 8.0)
                }
                (_, truth) => assert_true(machine, row, truth.unwrap()),
            }
        }
        assert_eq!(all.len(), count + 1, "{machine}");
    }
}

#[test]
fn the_controllers_give_the_whole_machines_traffic() {
    let program = workload();
    // Skylake's model has two controllers, each of which sees every line.
    for (machine, times) in
        [(SPR, 1.0), ("ice-lake", 1.0), ("zen4", 1.0), ("zen5", 1.0), ("skylake-sp", 2.0)]
    {
        let rows = rows(stat(&program, "memory").model(machine));
        for (row, truth) in rows.iter().zip([0.96, 0.64, 0.32, 0.96].map(|one| one * times)) {
            assert_true(machine, row, truth);
            assert!(row.2["accuracy"] == "exact" && row.2["is_node_wide"] == true, "{:#}", row.2);
        }
        assert_eq!(rows.len(), 5);
    }
}

#[test]
fn a_programs_intensity_leaves_out_the_traffic_of_others() {
    let program = workload();
    let loaded =
        |run: Run| run.model(SPR).env("PMU_MODEL_LOAD", "*:instructions=1e9,l3_misses=1e8");
    for words in ["summary", "stat -m intensity", "stat --passes -e metric:::intensity:estimate"] {
        let run = tool("papirus").args(words.split(' ')).args(["--json", "-o", "-"]);
        let output = loaded(run.arg(program.path()).arg("known")).ok();
        let result: Value = serde_json::from_str(&output.stdout).unwrap();
        let is_it = |row: &&Value| row["name"].as_str().unwrap().contains("intensity");
        let row = result["events"].as_array().unwrap().iter().find(is_it).unwrap();
        assert!((row["value"].as_f64().unwrap() - 0.5).abs() < 0.01, "{words}: {row:#}");
        assert!(row["accuracy"] == "estimate" && row["is_node_wide"] == false, "{words}: {row:#}");
    }
    loaded(c("known_metrics").run().arg("intensity")).ok();
    for words in ["metrics --json memory", "metrics --json memory --cpu spr"] {
        let output = tool("papirus").args(words.split(' ')).model(SPR).ok();
        let listing: Value = serde_json::from_str(&output.stdout).unwrap();
        for (name, accuracy) in [("intensity", "estimate"), ("memory_bandwidth", "exact")] {
            let row = listing["metrics"].as_array().unwrap().iter().find(|row| row["name"] == name);
            let row = row.unwrap();
            assert_eq!(row["accuracy"], accuracy, "{words}: {row:#}");
            assert_eq!(
                row["formula"].to_string().contains("UNC_M"),
                accuracy == "exact",
                "{row:#}"
            );
        }
    }
}

#[test]
fn a_regions_traffic_is_marked_as_the_nodes_and_its_shares_have_their_unit() {
    let run = c("known_metrics").run().arg("region").model(SPR);
    let run = run.env("PAPI_EVENTS", "memory_bandwidth,ipc,retiring").ok();
    let text = tool("papirus").arg("report").dir(&run.dir).ok().stdout;
    let row = |name| text.lines().find(|line| line.trim_start().starts_with(name)).unwrap();
    assert!(
        row("memory_bandwidth").contains("whole node") && !row("ipc").contains("node"),
        "{text}"
    );
    let share = row("retiring").split_whitespace().nth(1).unwrap().strip_suffix('%').expect(&text);
    assert!((share.parse::<f64>().unwrap() - 25.0).abs() < 0.5, "{text}");
}

#[test]
fn rates_from_passes_of_unlike_length_are_not_exact() {
    let (program, script) = (workload(), "[ -e ran ] || sleep 2; : >ran; exec $0 known");
    let run = |form: &str| {
        let words = format!("stat --passes -m flops,cache {form}-o - sh -c");
        tool("papirus")
            .args(words.split(' '))
            .arg(script)
            .arg(program.path())
            .model(SPR)
            .ok()
            .stdout
    };
    let result: Value = serde_json::from_str(&run("--json ")).unwrap();
    let rows = result["events"].as_array().unwrap();
    let accuracy = |name: &str| &rows.iter().find(|row| row["name"] == name).unwrap()["accuracy"];
    assert_eq!([accuracy("gflops"), accuracy("flop_count")], ["approximate", "exact"]);
    let text = run("").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains("% in elapsed time: the runs were not alike"), "{text}");
}

fn an_ordinary_user_gets_estimates_of_traffic(pmu: Pmu) {
    let program = workload();
    // Without an event for writes, the note gives the bias of a copy, which this work is.
    let machines =
        [(SPR, 0.96), ("skylake-sp", 0.64), ("zen4", 0.64), ("ice-lake", 0.96), ("zen5", 0.64)];
    for (machine, truth) in machines.into_iter().take(if pmu == Pmu::Guest { 3 } else { 5 }) {
        let run =
            stat(&program, "memory_bandwidth,memory_read,intensity").env("PMU_MODEL_PARANOID", "2");
        let run = pmu.play(machine, run);
        let rows = rows(if pmu == Pmu::Guest { run.unprivileged() } else { run });
        for (row, truth) in rows.iter().zip([truth, 0.64, 0.48 / truth]) {
            assert_true(machine, row, truth);
            assert!(
                row.2["accuracy"] == "estimate" && row.2["is_node_wide"] == false,
                "{:#}",
                row.2
            );
        }
        assert_eq!(rows[0].2["note"].as_str().unwrap().contains("two thirds"), truth < 0.9);
    }
}

fn papi_clients_get_doubles(pmu: Pmu) {
    pmu.passes(SPR, "known_metrics", &["papi"]);
}

#[test]
fn the_monitor_gives_the_clock_and_the_power() {
    let words = ["monitor", "--json", "-n", "5", "-i", "100ms", "-m", "clock,energy,memory_read"];
    let load = "*:instructions=1e9,l3_misses=1e7";
    let output = tool("papirus").args(words).model(SPR).env("PMU_MODEL_LOAD", load).ok();
    let lines: Vec<Value> =
        output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let cpus = lines[0]["cpus"].as_array().unwrap().len() as f64;
    // A CPU of the model takes 10 W and 1 nJ an instruction, and its memory 2 W and 10 nJ a line.
    for (column, truth) in [2.0, 11.0 * cpus, 2.15 * cpus, 0.64 * cpus].into_iter().enumerate() {
        let mut values: Vec<_> =
            lines[1..].iter().map(|line| line["total"][column].as_f64().unwrap()).collect();
        values.sort_by(f64::total_cmp);
        assert!(
            (values[2] - truth).abs() < 0.02 * truth,
            "{}: {values:?}",
            lines[0]["columns"][column]
        );
    }
}

#[test]
fn a_regions_report_shows_a_count_whole_and_a_ratio_to_three_digits() {
    let run = c("known_metrics").run().arg("region").model(SPR);
    let run = run.env("PAPI_EVENTS", "flop_count,intensity").ok();
    let text = tool("papirus").arg("report").dir(&run.dir).ok().stdout;
    let value = |name| {
        let row = text.lines().find(|line| line.trim_start().starts_with(name)).unwrap();
        row.split_whitespace().find(|word| word.starts_with(char::is_numeric)).unwrap()
    };
    assert_eq!([value("flop_count"), value("intensity")], ["960,000,000", "0.500"], "{text}");
}

#[test]
fn regions_record_whole_groups() {
    let run = c("known_metrics").run().arg("region").env("PAPI_EVENTS", "topdown, Memory,ipc");
    let output = run.model(SPR).ok();
    let report = std::fs::read(output.dir.join("papi_hl_output/rank_000000.json")).unwrap();
    let report: Value = serde_json::from_slice(&report).unwrap();
    let (definitions, total) =
        (&report["event_definitions"], &report["threads"]["0"]["totals"][0]["events"]);
    for (name, truth) in
        [("memory_bound", 60.0), ("ipc", 1.5), ("memory_volume", 1.92), ("intensity", 0.5)]
    {
        let value = total[name]["value"].as_f64().unwrap_or_else(|| panic!("{report:#}"));
        assert!((value - truth).abs() < 0.02 * truth, "{name}: {report:#}");
    }
    // One thread's operations must not be set against the whole machine's traffic.
    assert!(
        definitions["memory_volume"]["scope"] == "node"
            && definitions["intensity"]["scope"].is_null()
    );
    assert_eq!(definitions["intensity"]["accuracy"], "estimate");
}

fn document(pmu: Pmu, machine: &str, words: &str, program: &Program, work: &str) -> Value {
    let run = tool("papirus").args(words.split(' ')).args(["--json", "-o", "-"]);
    let run = run.arg(program.path()).arg(work).env("PMU_MODEL_WATCHDOG", "1");
    serde_json::from_str(&pmu.play(machine, run).ok().stdout).unwrap()
}

fn deep_top_down_finds_the_level_of_memory(pmu: Pmu) {
    let program = workload();
    // The model's stalls: a quarter of the 60% are for stores, and a quarter of the rest at each level.
    let truth = [("memory_bound", 60.0), ("store_bound", 15.0), ("divider", 1.25)];
    let levels = ["l1_bound", "l2_bound", "l3_bound", "dram_bound"].map(|name| (name, 11.25));
    for machine in
        [SPR, "skylake-sp", "ice-lake"].into_iter().take(if pmu == Pmu::Guest { 2 } else { 3 })
    {
        let core = &document(pmu, machine, "topdown --level 3", &program, "known")["cores"][0];
        let nodes = core["shares"].as_array().unwrap();
        assert!(
            nodes.len() >= 37 && nodes.iter().all(|node| node["percent"].is_number()),
            "{machine}: {core:#}"
        );
        for (name, truth) in truth.into_iter().chain(levels) {
            let node = nodes.iter().find(|node| node["name"] == name).unwrap();
            assert_true(
                machine,
                &(name.into(), node["percent"].as_f64().unwrap(), node.clone()),
                truth,
            );
            // Stores lose the most, but Intel lets them lose 20%.
            assert_eq!(node["stands_out"], !["store_bound", "divider"].contains(&name), "{node}");
        }
        assert!(levels.iter().any(|level| core["bottleneck"] == level.0), "{core:#}");
    }
}

fn unlike_turns_are_told_and_passes_cure_them(pmu: Pmu) {
    let program = workload();
    let words = "stat -m flops,cache,branch,tlb";
    let error =
        |work| document(pmu, SPR, words, &program, work)["run"]["scaling_error"].as_f64().unwrap();
    let (steady, phased) = (error("known"), error("bursts"));
    assert!(steady < 0.02 && phased > 0.03, "{steady} and {phased}");

    let result = document(pmu, SPR, &format!("{words} --passes"), &program, "bursts");
    let (rows, passes) = (result["events"].as_array().unwrap(), &result["run"]["passes"]);
    assert!(rows.iter().all(|row| row["coverage"] == 1.0), "{result:#}");
    assert!(
        passes["count"].as_u64() > Some(2) && passes["difference"].as_f64() < Some(0.001),
        "{passes}"
    );
    assert_eq!(rows.iter().find(|row| row["name"] == "vectorised").unwrap()["value"], 75.0);
}

#[test]
fn the_estimated_error_is_of_the_size_of_the_true_one() {
    let program = workload();
    let words = "stat -e PAPI_LD_INS,PAPI_SR_INS,PAPI_BR_INS,PAPI_DP_OPS,PAPI_L1_DCM,PAPI_BR_MSP,PAPI_TLB_DM";
    for (machine, work) in [(SPR, "phases"), ("skylake-sp", "phases"), ("skylake-sp", "bursts")] {
        let [scaled, whole] = ["", " --passes"]
            .map(|more| document(Pmu::Model, machine, &(words.to_owned() + more), &program, work));
        let value = |result: &Value, row: usize| result["events"][row]["value"].as_f64().unwrap();
        let worst = (0..6)
            .map(|row| (value(&scaled, row) / value(&whole, row) - 1.0).abs())
            .fold(0.0, f64::max);
        let estimate = scaled["run"]["scaling_error"].as_f64().unwrap();
        assert!(
            worst > 0.05 && (worst / 3.0..3.0 * worst).contains(&estimate),
            "{machine} {work}: {estimate} for {worst}"
        );
    }
}

#[test]
fn passes_say_when_the_runs_differed_or_were_cut_short() {
    let program = workload();
    let with = |script: &str| {
        let run =
            tool("papirus").args(["topdown", "-l", "4", "--passes", "-o", "-", "sh", "-c", script]);
        run.arg(program.path())
            .model(SPR)
            .output()
            .stdout
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let differing = with("[ -e ran ] && exec $0 known; : >ran; exec $0 bursts");
    assert!(
        differing.contains("the runs were not alike") && !differing.contains("took turns"),
        "{differing}"
    );
    assert!(with("$0 known; exit 3").contains("Only 1 of"));
}

#[test]
fn a_summary_has_the_headlines_and_says_what_to_look_at() {
    let summary = document(Pmu::Model, SPR, "summary", &workload(), "known");
    let rows = summary["events"].as_array().unwrap();
    let value = |name: &str| {
        rows.iter().find(|row| row["name"] == name).unwrap()["value"].as_f64().unwrap()
    };
    assert!((value("gflops") / value("memory_bandwidth") - 0.5).abs() < 0.01, "{summary:#}");
    assert!((value("backend_bound") - 65.0).abs() < 1.0 && summary["bottleneck"] == "memory_bound");
    let asleep = tool("papirus").args(["summary", "sleep", "0.2"]).model("no-pmu").ok().stderr;
    assert!(asleep.contains("on a CPU for only") && asleep.contains("No gflops"), "{asleep}");
}
