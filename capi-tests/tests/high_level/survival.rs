//! What is left of regions when their process does not reach its exit handlers.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use capi_tests::scratch;

use super::*;

#[test]
fn a_killed_process_leaves_its_own_totals_marked_as_cut_short() {
    with_pages_in_place(|| {
        let program = c("high_level/regions");
        let deaths =
            [("15", Some(15)), ("2", Some(2)), ("9", Some(9)), ("abort", Some(6)), ("_exit", None)];
        for (how, signal) in deaths {
            let earlier = program.run().arg("one").ok();
            let mut run = program.run().arg("dies").env("PAPI_EVENTS", FAULTS).dir(&earlier.dir);
            run = run.under(["env", "--default-signal", "prlimit", "--core=0"]);
            let mut child = run.command().stdin(Stdio::piped()).spawn().unwrap();
            let (began, path) =
                (Instant::now(), earlier.dir.join("papi_hl_output/rank_000000.json"));
            while !fs::read_to_string(&path).is_ok_and(|text| text.contains(r#""calls":1000,"#)) {
                assert!(began.elapsed() < Duration::from_secs(20), "nothing was saved");
                std::thread::sleep(Duration::from_millis(20));
            }
            child.stdin.take().unwrap().write_all(how.as_bytes()).unwrap();
            assert_eq!(child.wait().unwrap().signal(), signal);

            let report = report(&earlier);
            assert_eq!(report["papirus"]["complete"], false);
            assert_eq!(total(&report, "step")["events"][FAULTS]["value"], 1000);
            assert!(summary(&earlier.dir)["notes"].to_string().contains("Cut short"));
            assert_eq!(listing(&earlier.dir).len(), 2);
            if how == "9" {
                let step = &papis_summary(&earlier.dir)["step"];
                assert_eq!([&step["region_count"], &step[FAULTS]["total"]], [1000, 1000]);
            }
        }
    });
}

#[test]
fn a_region_that_is_open_at_the_kill_keeps_its_time() {
    let run = scenario("dies").env("PAPIRUS_HL_SAVE_SECONDS", "0.05");
    let (dir, began) = (scratch(), Instant::now());
    let mut run = run.dir(&dir);
    let mut child = run.command().stdin(Stdio::piped()).spawn().unwrap();
    let path = dir.path().join("papi_hl_output/rank_000000.json");
    let open_nsec = || load(path.clone())["threads"]["0"]["tree"][0]["real_time_nsec"].as_u64();
    while !path.exists() || open_nsec() < Some(1_000_000_000) {
        assert!(began.elapsed() < Duration::from_secs(20), "its time was not saved");
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let main = &summary(dir.path())["tree"][0];
    assert_eq!((main["name"].as_str(), main["calls"].as_u64()), (Some("main"), Some(0)));
    assert!((1.0..began.elapsed().as_secs_f64()).contains(&main["seconds"].as_f64().unwrap()));
}

#[test]
fn nothing_is_saved_while_nothing_changes() {
    let dir = scratch();
    let mut run = scenario("rank").env("PAPIRUS_HL_SAVE_SECONDS", "0.005").dir(&dir);
    let mut child = run.command().stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let (began, path) = (Instant::now(), dir.path().join("papi_hl_output/rank_000000.json"));
    let mut reports = Vec::new();
    while reports.len() < 50 {
        assert!(began.elapsed() < Duration::from_secs(20), "the call was not saved");
        reports.extend(fs::read_to_string(&path).ok().filter(|one| one.contains(r#""calls":1,"#)));
        std::thread::sleep(Duration::from_millis(10));
    }
    drop(child.stdin.take());
    assert!(child.wait().unwrap().success());
    // A call that ends while a save is under way may be in that one and the next.
    reports.dedup();
    assert!(reports.len() <= 2, "{}", reports.len());
}

#[test]
fn a_process_killed_before_any_save_does_not_pass_for_the_run_before() {
    let earlier = scenario("one").ok();
    let run = scenario("dies").env("PAPIRUS_HL_SAVE_SECONDS", "0").dir(&earlier.dir);
    assert!(!run.under(["sh", "-c", "echo 9 | \"$@\"", "sh"]).output().status.success());
    let summary = summary(&earlier.dir);
    assert!(summary["notes"].to_string().contains("Cut short"));
    assert!(!summary.to_string().contains("\"work\""), "{summary}");
}

#[test]
fn saving_is_in_no_count_and_takes_no_descriptor_from_the_host() {
    with_pages_in_place(|| {
        for whole in ["0", "1"] {
            let run = scenario("saved_often").env("PAPIRUS_HL_SAVE_SECONDS", "0.001");
            let report = report(&run.env("PAPIRUS_HL_WHOLE_PROCESS", whole).ok());
            assert_eq!(total(&report, "step")["events"][FAULTS]["value"], 300, "{whole}");
            // What is allocated inside a region cannot be taken out of a whole process's counts.
            let most = if whole == "0" { 300 } else { 320 };
            assert!(
                (300..=most).contains(&counts(&report, "outer", FAULTS)[0]),
                "{}",
                total(&report, "outer")
            );
        }
    });
}

#[test]
fn the_saver_does_not_keep_a_process_alive() {
    let output = scenario("main_ends_first").timeout(20).ok();
    assert_eq!((&*output.stdout, &*output.stderr), ("flushed at exit", ""));
    assert_eq!(report(&output)["papirus"]["complete"], true);
    assert_eq!(counts(&report(&output), "work", FAULTS), [100]);
}

#[test]
fn a_program_can_have_its_totals_and_its_report_early() {
    let saved = report(&scenario("early").ok());
    assert_eq!(
        (&saved["papirus"]["complete"], &total(&saved, "work")["calls"]),
        (&false.into(), &2.into())
    );
    let finished = report(&scenario("early").env("FINISH", "1").ok());
    assert_eq!(finished["papirus"]["complete"], true);
    assert_eq!(counts(&finished, "work", FAULTS), [100, 100]);
}

#[test]
fn an_unwritable_directory_is_named_at_the_first_region_and_the_report_goes_elsewhere() {
    let run = scenario("early").env("PAPI_OUTPUT_DIRECTORY", "/proc/absent").ok();
    assert!(run.stderr.contains("/proc/absent") && run.stderr.lines().count() == 1, "{run}");
    assert_eq!(total(&report(&run), "work")["calls"], 2);

    let temporary = scratch();
    let run = scenario("dies").env("TMPDIR", temporary.path()).dir("/proc");
    let killed = run.under(["sh", "-c", "echo 9 | \"$@\"", "sh"]).output();
    let place = temporary.path().join("papi_hl_output/rank_000000.json");
    assert!(killed.stderr.contains(place.to_str().unwrap()) && place.exists(), "{killed}");
}

fn interrupted(how: &str) -> Output {
    c("high_level/interrupted").run().arg(how).env("PAPI_EVENTS", FAULTS).ok()
}

#[test]
fn an_exit_while_the_counters_are_read_keeps_the_ended_calls() {
    // A new name inside a region takes two reads for its memory, one to begin and one to end.
    for nth_read in ["1", "2", "3", "4"] {
        assert_eq!(total(&report(&interrupted(nth_read)), "work")["calls"], 1, "{nth_read}");
    }
}

#[test]
fn a_thread_whose_counters_start_as_the_report_is_finished_is_just_refused() {
    let output = interrupted("finish");
    assert_eq!(output.stderr.lines().count(), 1, "{}", output.stderr);
    assert_eq!(total(&report(&output), "work")["calls"], 1);
}

#[test]
fn an_exit_while_the_totals_change_leaves_those_that_were_saved() {
    let output = interrupted("reset");
    assert!(output.stderr.contains("stays as it was last saved"), "{}", output.stderr);
    assert_eq!(report(&output)["papirus"]["complete"], false);
    assert_eq!(total(&report(&output), "work")["calls"], 1);
}
