//! Timelines and tables of threads.

use serde_json::Value;

use crate::{assert_near, assert_says, bash, json, papirus, workload};

/// The first column of a timeline or of a table of threads.
fn column(parts: &Value) -> Vec<f64> {
    let rows = parts["rows"].as_array().unwrap().iter();
    rows.map(|row| row["values"][0].as_f64().unwrap()).collect()
}

#[test]
fn an_ordinary_users_timeline_shows_when_the_work_was_done_and_adds_up() {
    let program = workload();
    let run =
        papirus("stat -I 50ms -e faults --json -o - sh -c").arg("sleep 0.3; exec $0 faults 3000");
    let saved = json(&run.arg(program.path()).unprivileged().ok());
    let (timeline, total) = (&saved["run"]["timeline"], &saved["events"][0]["value"]);
    assert_near(total, column(timeline).iter().sum(), 0.0);
    let ends =
        timeline["rows"].as_array().unwrap().iter().map(|row| row["seconds"].as_f64().unwrap());
    let late = ends.zip(column(timeline)).filter(|&(end, _)| end > 0.3);
    assert!(late.map(|(_, faults)| faults).sum::<f64>() > 9000.0, "{timeline}");
    assert!(column(timeline).contains(&0.0), "{timeline}");
}

#[test]
fn a_timeline_is_printed_as_it_comes_and_as_csv() {
    let script = "$P stat -I 20ms -e faults sh -c 'until grep -q seconds rows; do sleep 0.02; done' 2>rows; cat rows";
    assert_says(
        &bash(script).timeout(20).ok().stdout,
        &["seconds faults coverage", "Counts of sh"],
    );
    let csv = papirus("stat -I 20ms -e faults --csv -o - sleep 0.1").ok().stdout;
    assert!(csv.starts_with("seconds,thread,thread_name,name,value,unit,coverage\n0."), "{csv}");
    assert_says(
        &papirus("stat --csv -o - true").ok().stdout,
        &["elapsed_seconds,0.", "user_seconds,"],
    );
}

#[test]
fn each_thread_and_child_has_its_own_counts() {
    let program = workload();
    let run = papirus("stat --per-thread -I 5ms -e faults --json -o -").arg(program.path());
    let saved = json(&run.args(["faults", "3000"]).unprivileged().ok());
    let threads = &saved["run"]["threads"];
    assert_eq!(column(threads).len(), 3, "{threads}");
    column(threads).into_iter().for_each(|faults| assert_near(&faults.into(), 3060.0, 60.0));
    assert_eq!(threads["rows"][0]["thread"]["name"], "command_workloa");
    for parts in [threads, &saved["run"]["timeline"]] {
        assert_near(&saved["events"][0]["value"], column(parts).iter().sum(), 0.0);
    }
}

#[test]
fn a_command_whose_threads_are_followed_still_gets_its_signals_and_status() {
    let script = "trap 'echo heard' USR1; kill -USR1 $$; sleep 9 & kill -STOP $!
        until grep -qi '^State:.t' /proc/$!/status; do :; done; kill $!; kill -CONT $!; wait $!";
    let output = papirus("stat --per-thread sh -c").arg(script).fails();
    assert_eq!((&*output.stdout, output.status.code()), ("heard\n", Some(128 + libc::SIGTERM)));
    let refused = papirus("stat --per-thread -e faults:cpu=9999 true").timeout(20).fails();
    assert_eq!(refused.status.code(), Some(125));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn every_analysis_repeats_and_splits() {
    let program = workload();
    let run = |words| json(&papirus(words).arg(program.path()).arg("declared").model("zen4").ok());
    let flops = run("flops -r 3 --json -o -");
    assert_near(&flops["operations"], 2.4e8, 2.4e5);
    let each = &crate::named(&flops["run"]["repeats"], "operations")["values"];
    (0..3).for_each(|run| assert_near(&each[run], 2.4e8, 2.4e5));
    let shares = run("topdown -r 2 --json -o -");
    assert_near(&crate::named(&shares["run"]["repeats"], "backend_bound")["values"][1], 50.0, 1.0);
}
