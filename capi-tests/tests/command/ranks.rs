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
        let run = papirus("stat -e faults -o r.json").arg(program.path()).args(["faults", pages]);
        as_rank(run, step, rank).dir(dir).ok();
    }
    fs::copy(dir.join("r.rank1.json"), dir.join("z.json")).unwrap();
    let [job, stale] = &results(dir, ".")[..] else { panic!("not two runs") };
    let faults = named(&job["figures"], "faults");
    assert_near(&faults["value"], 12_150.0, 150.0);
    assert_eq!(faults["highest"]["rank"], 1);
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
    let csv = papirus("report --csv r.rank0.json r.rank1.json").dir(dir).ok().stdout;
    let row = csv.lines().find(|row| row.contains(",faults,")).unwrap();
    assert!(row.contains(",approximate,") && row.ends_with(",false"), "{csv}");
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
        "stat -e PAPI_DP_OPS,rapl:::PACKAGE_ENERGY,metric:::ipc,metric:::intensity:estimate -o stat.json",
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
            // It stands for a user's event that sets the rank's counts against the node's.
            let mixed = &mut saved["events"][3];
            (mixed["name"], mixed["is_node_wide"], mixed["mixes_scopes"]) =
                (json!("metric:::intensity"), json!(true), json!(true));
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
        &["gflops 0.240 GFLOP/s", "once for each node", "metric:::intensity is n/a"],
    );
    let intensity = named(&stat["figures"], "metric:::intensity");
    assert_eq!([&intensity["value"], &intensity["by_rank"][0]], [&Value::Null; 2]);
    let apart = &results(dir, "stat.rank1.json stat.rank2.json")[0];
    assert!(named(&apart["figures"], "metric:::intensity")["value"].is_number(), "{apart}");
}

#[test]
fn a_killed_run_replaces_the_last_one_and_a_command_that_cannot_start_does_not() {
    for subcommand in ["stat -e faults", "stat --per-thread", "profile"] {
        let scratch = scratch();
        let dir = scratch.path();
        let rank =
            |step, rank| as_rank(papirus(subcommand), step, rank).args(["-o", "r.json"]).dir(dir);
        (0..3).for_each(|number| drop(rank("0", number).arg("true").ok()));
        let old = fs::read(dir.join("r.rank0.json")).unwrap();
        rank("1", 0).arg("./absent").fails();
        assert_eq!(fs::read(dir.join("r.rank0.json")).unwrap(), old);
        assert_eq!(fs::read_dir(dir).unwrap().count(), 3);

        let kill = "for n in $(seq 500); do grep -qs unfinished r.rank$SLURM_PROCID.json && break; \
                    sleep 0.01; done; kill -9 $PPID";
        (0..3).for_each(|number| drop(rank("1", number).args(["sh", "-c", kill]).attempt()));
        for finished in [false, true] {
            if finished {
                rank("1", 1).arg("true").ok();
            }
            let flaw = if finished && subcommand == "profile" {
                "Missing: 0, 2."
            } else {
                "Cut short: rank 0"
            };
            let [job] = &results(dir, "r.json")[..] else { panic!("not one run") };
            assert_eq!(job["origin"]["step"], "1");
            assert_says(&papirus("report r.json").dir(dir).ok().stdout, &["step 1", flaw]);
            assert_says(
                &papirus("diff r.json r.json").dir(dir).fails().stderr,
                &["not of a whole run"],
            );
        }
    }
}

#[test]
fn a_lone_rank_is_no_whole_job_and_is_found_by_its_pattern() {
    let dir = scratch();
    as_rank(papirus("stat -e faults -o r%r.json true"), "0", 1).dir(&dir).ok();
    assert_says(&papirus("report r%r.json").dir(&dir).ok().stdout, &["r1.json", "Missing: 0, 2."]);
    assert_says(&papirus("diff r%r.json .").dir(&dir).fails().stderr, &["Missing: 0, 2."]);
    papirus("diff r1.json r1.json").dir(&dir).ok();
}

#[test]
fn a_rank_is_not_repeated_but_merged_repeats_have_a_spread() {
    let (program, dir) = (workload(), scratch());
    let refused = as_rank(papirus("stat -r 2 echo ran"), "0", 1).fails();
    assert_says(&refused.stderr, &["Repeat the launch"]);
    assert_eq!(refused.stdout, "");
    for name in ["a.json", "b.json"] {
        papirus("stat -r 2 -e faults -o")
            .arg(name)
            .arg(program.path())
            .args(["faults", "1000"])
            .dir(&dir)
            .ok();
    }
    let job = &results(dir.path(), "--merge .")[0];
    assert_near(&named(&job["figures"], "faults")["value"], 6150.0, 150.0);
    assert_near(&named(&job["figures"], "faults")["deviation"], 0.0, 50.0);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_saved_summary_keeps_its_advice_for_a_rank_and_for_the_job() {
    let (program, scratch) = (workload(), scratch());
    let dir = scratch.path();
    for rank in 0..3 {
        let run = as_rank(papirus("summary -o s.json"), "0", rank).arg(program.path());
        run.arg("declared").model("sapphire-rapids").dir(dir).ok();
    }
    // Each rank takes a second, of which it has a CPU for the part that is given.
    let set_busy = |parts: [f64; 3]| {
        for (rank, part) in parts.into_iter().enumerate() {
            edit(&dir.join(format!("s.rank{rank}.json")), |saved| {
                saved["run"]["elapsed_seconds"]["value"] = json!(1.0);
                saved["run"]["system_seconds"]["value"] = json!(0.0);
                saved["events"][0]["value"] = json!(1e9 * part);
                saved["look_first"] = json!("As <it> was saved.");
            });
        }
    };
    let shown = |words: &str| papirus("report").args(words.split(' ')).dir(dir).ok().stdout;
    set_busy([1.0; 3]);
    let bars = ["top-down of slots", "Backend bound 50.0% ██████████", "◀ bottleneck"];
    assert_says(&shown("s.rank0.json"), &["Summary of", "Look first: As <it> was saved."]);
    assert_says(&shown("--html s.rank0.json"), &["As &lt;it&gt; was", "Backend bound 50.0%"]);
    papirus("report s.json -o job.json").dir(dir).ok();
    for job in ["s.json", "job.json"] {
        assert_says(&shown(job), &["papirus summary of", "Look first: Memory bound."]);
        assert_says(&shown(&format!("--html {job}")), &["Look first: </strong>Memory bound."]);
    }
    ["s.rank0.json", "s.json"].into_iter().for_each(|name| assert_says(&shown(name), &bars));
    set_busy([0.7, 0.1, 0.1]);
    assert_says(&shown("s.json"), &["Look first: The program was on a CPU for only 30%"]);
}

#[test]
fn a_small_error_of_scaling_is_not_rounded_to_nothing() {
    let dir = scratch();
    papirus("stat -e faults -o s.json true").dir(&dir).ok();
    for (error, words) in [(0.0002, "by less than 0.1%,"), (0.012, "by about 1.2%,")] {
        edit(&dir.path().join("s.json"), |saved| saved["run"]["scaling_error"] = json!(error));
        assert_says(&papirus("report s.json").dir(&dir).ok().stdout, &[words]);
    }
}
