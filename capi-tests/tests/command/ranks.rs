//! The saved results of a job's ranks, under Slurm's variables or with no id at all.

use std::fs;
use std::path::Path;

use capi_tests::{Run, scratch};
use serde_json::{Value, json};

use crate::{assert_near, assert_says, named, papirus, workload};

fn as_rank(run: Run, step: &str, rank: u32) -> Run {
    let run = run.env("SLURM_JOB_ID", "812").env("SLURM_STEP_ID", step).env("SLURM_NTASKS", "3");
    run.env("SLURM_PROCID", rank.to_string())
}

fn results(dir: &Path, words: &str) -> Vec<Value> {
    let output = papirus("report --json").args(words.split(' ')).dir(dir).ok();
    crate::json(&output)["results"].as_array().unwrap().clone()
}

fn edit(path: &Path, change: impl FnOnce(&mut Value)) {
    let mut saved = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    change(&mut saved);
    fs::write(path, saved.to_string()).unwrap();
}

#[test]
fn ranks_add_up_and_a_stale_or_copied_file_is_not_among_them() {
    let (program, scratch) = (workload(), scratch());
    let dir = scratch.path();
    for (step, rank, pages) in [("0", 2, "9000"), ("1", 0, "1000"), ("1", 1, "3000")] {
        let run =
            papirus("stat -r 2 -e faults -o r.json").arg(program.path()).args(["faults", pages]);
        as_rank(run, step, rank).dir(dir).ok();
    }
    fs::copy(dir.join("r.rank1.json"), dir.join("z.json")).unwrap();
    let [job, stale] = &results(dir, ".")[..] else { panic!("not two runs") };
    let faults = named(&job["figures"], "faults");
    assert_near(&faults["value"], 12_150.0, 150.0);
    assert!(
        faults["deviation"].as_f64() < Some(50.0) && faults["highest"]["rank"] == 1,
        "{faults}"
    );
    assert_eq!([&job["origin"]["step"], &stale["origin"]["step"]], ["1", "0"]);
    let text = papirus("report r.json").dir(dir).ok().stdout;
    assert_says(
        &text,
        &[
            "job 812, step 1, 3 ranks",
            "Only 2 of the job's 3 ranks",
            "Missing: 2.",
            "step 0, rank 2 of 3",
        ],
    );
    assert_says(&papirus("diff r.json r.json").dir(dir).fails().stderr, &["not of a whole run"]);
}

#[test]
fn without_an_id_ranks_that_missed_each_other_are_apart_unless_merged() {
    let dir = scratch();
    for rank in ["0", "1"] {
        papirus("stat -e faults -o r.json true")
            .env("PMI_RANK", rank)
            .env("PMI_SIZE", "2")
            .dir(&dir)
            .ok();
    }
    let apart = results(dir.path(), "r.json");
    let sum: f64 = apart.iter().map(|one| one["events"][0]["value"].as_f64().unwrap()).sum();
    let [merged] = &results(dir.path(), "--merge r.json")[..] else { panic!("not one run") };
    assert_eq!(apart.len(), 2);
    assert_near(&named(&merged["figures"], "faults")["value"], sum, 0.0);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn each_figure_adds_up_by_its_own_rule() {
    let (program, scratch) = (workload(), scratch());
    let dir = scratch.path();
    for words in [
        "stat -e PAPI_DP_OPS,rapl:::PACKAGE_ENERGY,metric:::ipc -o stat.json",
        "flops -o flops.json",
        "topdown -o topdown.json",
    ] {
        for rank in 0..3 {
            as_rank(papirus(words), "0", rank)
                .arg(program.path())
                .arg("declared")
                .model("sapphire-rapids")
                .dir(dir)
                .ok();
        }
    }
    // Ranks 0 and 1 share a node, and rank r takes r + 1 seconds and weighs as much.
    for (rank, size) in [(0, 1.0), (1, 2.0), (2, 3.0)] {
        edit(&dir.join(format!("stat.rank{rank}.json")), |saved| {
            (saved["origin"]["node"], saved["run"]["elapsed_seconds"]["value"]) =
                (json!((rank / 2).to_string()), json!(size));
            saved["events"][1]["value"] = json!(100.0 * size);
            (saved["events"][2]["value"], saved["events"][2]["weight"]) =
                (json!(size), json!(size));
        });
        edit(&dir.join(format!("flops.rank{rank}.json")), |saved| {
            (saved["gflops"], saved["run"]["elapsed_seconds"]["value"]) =
                (json!(0.24 / size), json!(size));
        });
    }
    let [flops, stat, topdown] = &results(dir, ".")[..] else { panic!("not three jobs") };
    for (job, name, truth) in [
        (stat, "elapsed_seconds", 3.0),
        (stat, "PAPI_DP_OPS", 7.2e8),
        (stat, "rapl:::PACKAGE_ENERGY", 500.0),
        (stat, "metric:::ipc", 14.0 / 6.0),
        (flops, "gflops", 0.24),
        (flops, "vectorised", 75.0),
        (topdown, "backend_bound", 50.0),
    ] {
        assert_near(&named(&job["figures"], name)["value"], truth, truth / 100.0);
    }
    assert_says(
        &papirus("report stat.json").dir(dir).ok().stdout,
        &["gflops 0.240 GFLOP/s", "once for each node"],
    );
}
