//! Where reports go, and what becomes of earlier ones.

use std::io::Read;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use capi_tests::{Program, scratch};

use super::*;

/// Runs one process for each list of variables, and lets them all end at the same moment.
fn together(
    program: &Program,
    dir: &Path,
    processes: impl Iterator<Item = Vec<(&'static str, String)>>,
) {
    let (wait, go) = std::io::pipe().unwrap();
    let start = |variables: Vec<(&str, String)>| {
        let mut run = program.run().arg("rank").env("PAPI_EVENTS", FAULTS).dir(dir);
        let mut command = run.command();
        command.envs(variables).stdin(wait.try_clone().unwrap()).stdout(Stdio::piped());
        (command.spawn().unwrap(), run)
    };
    let mut children: Vec<_> = processes.map(start).collect();
    for (child, _) in &mut children {
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    }
    drop(go);
    children.iter_mut().for_each(|(child, _)| assert!(child.wait().unwrap().success()));
}

/// How many reports each folder has.
fn sizes(dir: &Path) -> Vec<usize> {
    listing(dir).iter().map(|folder| listing(&dir.join(folder)).len()).collect()
}

#[test]
fn each_earlier_run_is_set_aside() {
    let (program, dir) = (c("high_level/regions"), scratch());
    let below = dir.path().join("new/deeper");
    for name in ["one", "one", "one", "nested"] {
        program.run().arg(name).env("PAPI_OUTPUT_DIRECTORY", &below).ok();
    }
    assert_eq!(sizes(&below), [1; 4]);
    assert!(listing(&below)[1..].iter().all(|name| name.starts_with("papi_hl_output-2")));
    let latest = load(below.join("papi_hl_output/rank_000000.json"));
    assert_eq!(latest["threads"]["0"]["regions"]["0"]["name"], "outer");
}

#[test]
fn the_ranks_of_a_run_stay_together() {
    with_pages_in_place(|| {
        let (program, dir) = (c("high_level/regions"), scratch());
        for ranks in [8, 12, 12, 6] {
            let place =
                |rank: u32| vec![("PMI_RANK", rank.to_string()), ("PMI_SIZE", ranks.to_string())];
            together(&program, dir.path(), (0..ranks).map(place));
        }
        let mut sizes = sizes(dir.path());
        assert_eq!(sizes[0], 6);
        sizes.sort();
        assert_eq!(sizes, [6, 8, 12, 12]);
        assert_eq!(load(dir.path().join("papi_hl_output/rank_000005.json"))["papirus"]["rank"], 5);
        let work = &papis_summary(dir.path())["work"];
        assert_eq!([&work["Number of ranks"], &work[FAULTS]["total"]], [6, 600]);
    });
}

#[test]
fn jobs_that_end_at_once_are_kept_apart() {
    let (program, dir) = (c("high_level/regions"), scratch());
    let place = |process: u32| {
        vec![
            ("SLURM_PROCID", (process / 3).to_string()),
            ("SLURM_JOB_ID", format!("../{}", process % 3)),
        ]
    };
    together(&program, dir.path(), (0..12).map(place));
    assert_eq!(sizes(dir.path()).iter().sum::<usize>(), 12);
    for folder in listing(dir.path()).iter().map(|name| dir.path().join(name)) {
        let job = |name: &String| load(folder.join(name))["papirus"]["job"].clone();
        let jobs: Vec<_> = listing(&folder).iter().map(job).collect();
        assert!(jobs.iter().all(|job| *job == jobs[0]), "{jobs:?}");
    }
}

#[test]
fn processes_with_one_rank_or_none_lose_nothing() {
    let program = c("high_level/regions");
    for variables in [vec![], vec![("OMPI_COMM_WORLD_RANK", "3".to_owned())]] {
        let dir = scratch();
        together(&program, dir.path(), std::iter::repeat_n(variables, 8));
        assert_eq!(sizes(dir.path()), [8]);
    }
}

#[test]
fn links_are_not_followed() {
    let (dir, victim) = (scratch(), scratch());
    symlink(victim.path(), dir.path().join("papi_hl_output")).unwrap();
    let output = scenario("one").dir(&dir).ok();
    assert!(output.stderr.contains("papi_hl_output-user"), "{}", output.stderr);
    assert_eq!(sizes(dir.path()), [0, 1]);

    let dir = scratch();
    fs::create_dir(dir.path().join("papi_hl_output")).unwrap();
    symlink(victim.path().join("file"), dir.path().join("papi_hl_output/rank_000000.json"))
        .unwrap();
    assert_eq!(counts(&report(&scenario("one").dir(&dir).ok()), "work", FAULTS), [100]);
    assert!(listing(victim.path()).is_empty());
}

#[test]
fn a_failed_write_damages_no_earlier_report() {
    let first = scenario("nested").ok();
    let before = report(&first);
    let second = scenario("full_disk").env("TMPDIR", &first.dir).dir(&first.dir).ok();
    assert!(second.stderr.contains("could not be written"), "{}", second.stderr);
    let [_, aside] = &listing(&first.dir)[..] else { panic!("{:?}", listing(&first.dir)) };
    assert_eq!(load(first.dir.join(aside).join("rank_000000.json")), before);
    assert_eq!(report(&second)["papirus"]["complete"], false);
}

#[test]
fn a_rerun_without_an_id_does_not_complete_the_run_that_lost_a_rank() {
    let (program, dir) = (c("high_level/regions"), scratch());
    let place = |rank: u32| vec![("PMI_RANK", rank.to_string()), ("PMI_SIZE", "3".into())];
    together(&program, dir.path(), (1..3).map(place));
    together(&program, dir.path(), (0..1).map(place));
    assert_eq!(sizes(dir.path()), [1, 2]);
}

#[test]
fn ranks_of_one_step_that_miss_each_other_are_one_run_and_the_next_step_is_another() {
    let dir = scratch();
    for (step, rank) in [("0", "0"), ("0", "1"), ("1", "1")] {
        let run = scenario("one").env("SLURM_JOB_ID", "77").env("SLURM_STEP_ID", step);
        run.env("SLURM_PROCID", rank).env("SLURM_NTASKS", "2").dir(&dir).ok();
    }
    assert_eq!(listing(dir.path()), ["papi_hl_output", "papi_hl_output-77.0"]);
    assert_eq!(sizes(dir.path()), [1, 2]);
}

#[test]
fn a_slow_rank_joins_the_runs_of_a_quick_one_in_order() {
    let dir = scratch();
    for (rank, case) in [("0", "one"), ("0", "nested"), ("1", "one"), ("1", "nested")] {
        let run = scenario(case).env("SLURM_JOB_ID", "77").env("SLURM_STEP_ID", "0");
        run.env("SLURM_PROCID", rank).env("SLURM_NTASKS", "2").dir(&dir).ok();
    }
    for (folder, region) in [("papi_hl_output-77.0", "work"), ("papi_hl_output", "outer")] {
        for file in ["rank_000000.json", "rank_000001.json"] {
            let report = load(dir.path().join(folder).join(file));
            assert_eq!(report["threads"]["0"]["regions"]["0"]["name"], region);
        }
    }
}

#[test]
fn a_program_in_a_batch_script_lacks_no_ranks() {
    let run = scenario("one").env("SLURM_JOB_ID", "5").env("SLURM_PROCID", "0");
    let output = run.env("SLURM_NTASKS", "4").ok();
    assert!(report(&output)["papirus"]["ranks"].is_null());
    assert!(!summary(&output.dir)["notes"].to_string().contains("Missing"));
}

#[test]
fn the_report_and_its_place_are_printed_on_request() {
    let output = scenario("one").env("PAPI_REPORT", "1").env("PAPI_HL_VERBOSE", "1").ok();
    let printed = output.stdout.strip_prefix("\n\nPAPI-HL Output:\n").unwrap();
    assert_eq!(serde_json::from_str::<Value>(printed).unwrap(), report(&output));
    assert!(output.stderr.contains(FAULTS) && output.stderr.contains("rank_000000.json"));
}
