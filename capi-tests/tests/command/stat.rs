//! `papirus stat`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use capi_tests::Run;

use crate::{assert_near, assert_says, json, named, papirus, paranoid_level, workload};

#[test]
fn it_agrees_with_perf_on_a_threaded_forking_program() {
    let program = workload();
    let with_work = |run: Run| run.arg(program.path()).args(["faults", "3000"]).ok();
    let theirs =
        with_work(Run::new("perf").args(["stat", "-x,", "-e", "page-faults,minor-faults", "--"]));
    let ours = json(&with_work(papirus(
        "stat --json -o - -e page-faults,minor-faults -e cs,task-clock --",
    )));
    for name in ["page-faults", "minor-faults"] {
        let line = theirs.stderr.lines().find(|line| line.contains(name)).unwrap();
        let count: f64 = line.split(',').next().unwrap().parse().unwrap();
        assert!(count > 9000.0, "{theirs}");
        assert_near(&named(&ours["events"], name)["value"], count, 30.0);
    }
    // These two differ from run to run, but each of three tasks naps ten times.
    assert!(named(&ours["events"], "cs")["value"].as_f64() >= Some(20.0), "{ours:#}");
    assert!(named(&ours["events"], "task-clock")["value"].as_f64() > Some(1e6), "{ours:#}");
}

#[test]
fn perfs_braces_and_times_mean_what_they_do_in_perf() {
    const EVENTS: &str = "{page-faults,minor-faults}:u,duration_time,user_time,system_time";
    // The kernel takes the faults on dd's buffer while it fills it.
    let with_work = |run: Run| {
        run.args("dd if=/dev/zero of=/dev/null bs=16M count=40 status=none".split(' ')).ok()
    };
    let theirs = with_work(Run::new("perf").args(["stat", "-x,", "-e", EVENTS, "--"])).stderr;
    let ours = json(&with_work(papirus("stat --json -o - -e").arg(EVENTS).arg("--")));
    let value = |place: usize| ours["events"][place]["value"].as_f64().unwrap();
    for (place, line) in theirs.lines().take(2).enumerate() {
        let count: f64 = line.split(',').next().unwrap().parse().unwrap();
        assert!(count < 500.0 && (value(place) - count).abs() < 15.0, "{theirs}{ours:#}");
    }
    let (real, user, system) = (value(2), value(3), value(4));
    assert!(system > 1e6 && system > user && user + system < real + 1e7, "{ours:#}");
    let refusal = papirus("stat -e user_time -d 0.01 -p").arg(std::process::id().to_string());
    assert_says(&refusal.fails().stderr, &["getrusage", "task-clock"]);
}

#[test]
fn an_unprivileged_user_gets_user_mode_and_real_context_switches() {
    let program = workload();
    let run = |words| papirus(words).arg(program.path()).args(["faults", "3000"]).unprivileged();
    if paranoid_level() > 2 {
        return assert_says(
            &run("stat --").fails().stderr,
            &["sysctl kernel.perf_event_paranoid=2"],
        );
    }
    let saved = json(&run("stat --json -o - --").ok());
    assert_near(&named(&saved["events"], "page-faults")["value"], 9150.0, 150.0);
    let switches = named(&saved["events"], "context-switches");
    assert!(switches["value"].as_f64() >= Some(20.0), "{saved:#}");
    if paranoid_level() == 2 {
        assert_eq!(
            (&saved["run"]["domain"], &switches["accuracy"]),
            (&"user".into(), &"approximate".into())
        );
        assert_says(&saved["omitted"].to_string(), &["cpu-migrations", "paranoid=1"]);
        for words in ["stat -e migrations --", "stat --domain all --"] {
            assert_says(
                &run(words).fails().stderr,
                &["it is 2", "sysctl kernel.perf_event_paranoid=1"],
            );
        }
    }
}

#[test]
fn a_program_that_the_kernel_will_not_count_shows_as_missing() {
    let program = workload();
    let execute_only = std::os::unix::fs::PermissionsExt::from_mode(0o111);
    std::fs::set_permissions(program.path(), execute_only).unwrap();
    let run = papirus("stat --json -o - -e faults --").arg(program.path()).args(["faults", "1"]);
    let output = run.unprivileged().output();
    if paranoid_level() <= 2 {
        let count = &json(&output)["events"][0]["value"];
        // With fs.suid_dumpable at 1, it is counted after all.
        let is_missing = count.is_null() && output.stderr.contains("nothing was counted");
        assert!(is_missing || count.as_f64() > Some(3.0), "{output}");
    }
}

#[test]
fn a_descendant_that_the_kernel_will_not_count_leaves_no_low_count() {
    if paranoid_level() > 2 {
        return;
    }
    let program = workload();
    let measure = |mode| {
        let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
        std::fs::set_permissions(program.path(), permissions).unwrap();
        let run = papirus("stat --json -o - -e task-clock -- sh -c").arg("\"$0\" burn; true");
        let output = run.arg(program.path()).unprivileged().ok();
        (json(&output)["events"][0]["value"].as_f64(), output.stderr.contains("was not counted"))
    };
    let is_whole = |(time, has_warned): (Option<f64>, bool)| time > Some(2.5e8) && !has_warned;
    assert!(is_whole(measure(0o555)));
    // With fs.suid_dumpable at 1, it is counted after all.
    let unreadable = measure(0o111);
    assert!(unreadable == (None, true) || is_whole(unreadable), "{unreadable:?}");
}

#[test]
fn repeats_give_the_mean_and_spread_of_the_runs_before_a_failure() {
    let program = workload();
    let script = format!(
        "echo >>runs; n=$(wc -l <runs); [ $n = 4 ] && exit 9; exec {} faults ${{n}}000",
        program.path().display()
    );
    let saved = json(&papirus("stat -r 9 -e faults --json -o - -- sh -c").arg(script).fails());
    assert_eq!(saved["run"]["exit_status"], 9);
    assert_eq!(saved["run"]["runs"], 3);
    assert_near(&saved["events"][0]["value"], 6400.0, 400.0);
    assert_near(&saved["events"][0]["deviation"], 3000.0, 50.0);
}

#[test]
fn a_running_process_is_counted_until_it_ends() {
    let program = workload();
    let mut run = program.run().args(["spin", "5000"]);
    let mut target = run.command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let pid = target.id().to_string();
    assert_eq!(
        json(&papirus("stat --json -o - -d 10ms -p").arg(&pid).ok())["run"]["pid"],
        target.id()
    );

    let mut run = papirus("stat --json -o - -e faults -p").arg(&pid);
    let watcher = run.command().stdout(Stdio::piped()).spawn().unwrap();
    let is_waiting = || {
        let place = std::fs::read_to_string(format!("/proc/{}/syscall", watcher.id())).unwrap();
        place.starts_with(&format!("{} ", libc::SYS_rt_sigtimedwait))
    };
    while !is_waiting() {
        std::thread::sleep(std::time::Duration::from_millis(3));
    }
    target.stdin.take().unwrap().write_all(b"go").unwrap();
    BufReader::new(target.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    target.kill().unwrap();
    let saved: serde_json::Value =
        serde_json::from_slice(&watcher.wait_with_output().unwrap().stdout).unwrap();
    assert_near(&saved["events"][0]["value"], 5050.0, 50.0);
    target.wait().unwrap();
    assert_says(&papirus("stat -p").arg(&pid).fails().stderr, &["no running process"]);
}

#[cfg(target_arch = "x86_64")]
mod on_the_model {
    use super::*;

    #[test]
    fn events_take_turns_only_when_they_must() {
        let program = workload();
        let run = |events| {
            let run =
                papirus("stat --json -o - -e").arg(events).arg(program.path()).arg("declared");
            json(&run.model("nehalem").ok())["events"].clone()
        };
        let few = run("papi_tot_ins, PAPI_DP_OPS");
        assert_near(&few[0]["value"], 1.2e9, 0.0);
        assert_near(&few[0]["coverage"], 1.0, 0.0);
        assert_near(&few[1]["value"], 2.4e8, 0.0);
        assert_eq!(few[1]["accuracy"], "approximate");
        let many = run("PAPI_DP_OPS PAPI_LD_INS PAPI_SR_INS PAPI_BR_INS PAPI_L3_TCM");
        assert_near(&many[0]["value"], 2.4e8, 2.4e5);
        // With the three groups that estimate the error, the rotation has eight places. From each, groups
        // are taken in order until one does not fit the four general counters and the fixed one. The first
        // event needs three counters.
        for (place, turns) in [3.0, 3.0, 3.0, 4.0, 5.0].into_iter().enumerate() {
            assert_near(&many[place]["coverage"], turns / 8.0, 0.005);
        }
        assert_eq!(named(&many, "PAPI_LD_INS")["accuracy"], "approximate");
    }

    /// Nehalem has four general counters, so only one of two groups of three runs at a time. With the
    /// three that estimate the error, the rotation has five places, and they fall three and two. Five
    /// single events make it eight, of which five run at once, as instructions have a fixed counter.
    #[test]
    fn braced_groups_take_their_turns_together() {
        let program = workload();
        let run = |events: &str| {
            papirus("stat --json -o - -e")
                .arg(events)
                .arg(program.path())
                .arg("declared")
                .model("nehalem")
        };
        let coverages = |events: &str, expected: &[f64]| {
            let saved = json(&run(events).ok());
            assert_eq!(saved["events"].as_array().unwrap().len(), expected.len(), "{saved:#}");
            for (place, &coverage) in expected.iter().enumerate() {
                assert_near(&saved["events"][place]["coverage"], coverage, 0.03);
            }
        };
        coverages("{r10b,r20b,r1c4},{r410,r1010,r2010}", &[0.6, 0.6, 0.6, 0.4, 0.4, 0.4]);
        coverages("{r10b,r20b,r1c4},{r10b,r1010,r2010}", &[0.6, 0.6, 0.6, 0.4, 0.4, 0.4]);
        coverages("r10b:D,{r20b,r1c4},{r410,r1010}", &[1.0, 0.6, 0.6, 0.4, 0.4]);
        coverages("{r10b,r20b,r1c4,r410,r1010}:W", &[0.625; 5]);
        let refusal = run("{r10b,r20b,r1c4,r410,r1010}").fails().stderr;
        assert_says(&refusal, &["do not fit the counters together", ":W"]);
    }

    #[test]
    fn a_users_ratio_keeps_its_fraction_and_is_missing_where_it_is_undefined() {
        let (program, file) = (workload(), tempfile::NamedTempFile::new().unwrap());
        let lines = "EVENT,PART,DERIVED_INFIX,N0/N1,PAPI_DP_OPS,PAPI_TOT_INS
                     EVENT,UNDEFINED,DERIVED_INFIX,N0/N1,PAPI_TOT_INS,PAPI_SP_OPS
                     EVENT,HUGE,DERIVED_INFIX,N0*N0*N0,PAPI_TOT_INS";
        std::fs::write(&file, lines).unwrap();
        let run = papirus("stat -o - -e PART,UNDEFINED,HUGE").arg(program.path()).arg("declared");
        let text = run.model("ice-lake").env("PAPI_USER_EVENTS_FILE", file.path()).ok().stdout;
        assert_says(&text, &["PART 0.20", "UNDEFINED n/a", "HUGE n/a"]);
    }

    #[test]
    fn an_event_with_no_turn_is_missing_and_not_zero() {
        let events = "PAPI_LD_INS,PAPI_SR_INS,PAPI_BR_INS,PAPI_BR_CN,PAPI_L3_TCM";
        let run = |form| {
            let run = papirus(form).args(["-o", "-", "-e", events, "true"]).model("nehalem");
            run.env("PMU_MODEL_WORK", "cpu-time").env("PMU_MODEL_MUX_MS", "100000").ok().stdout
        };
        assert_says(&run("stat"), &["PAPI_L3_TCM n/a 0.0%"]);
        assert_says(&run("stat --csv"), &["PAPI_L3_TCM,,,,0,"]);
    }

    #[test]
    fn swapped_bytes_overlaps_and_known_faults_are_pointed_out() {
        let report = papirus("stat -e rC002,r0410,r1010 true").model("nehalem").ok().stderr;
        assert_says(&report, &["rC002: The bytes look swapped", "r02c0", "r0410: Overlaps"]);
        let report = papirus("stat -e r538010:u true").model("sandy-bridge").ok().stderr;
        assert_says(&report, &["100.0% estimate", "counted again each time it is replayed"]);
    }

    #[test]
    fn with_no_pmu_the_defaults_work_and_each_refusal_has_a_cure() {
        let report = papirus("stat true").model("no-pmu").ok().stderr;
        assert_says(&report, &["page-faults", "No cycles, instructions", "no PMU"]);
        for (words, what) in [
            ("stat -e faults,PAPI_TOT_INS true", "PAPI_TOT_INS"),
            ("topdown true", "no top-down"),
            ("flops true", "no FLOP count"),
            ("monitor -m ipc", "no ipc"),
        ] {
            assert_says(
                &papirus(words).model("no-pmu").fails().stderr,
                &[what, "no PMU", "bare metal"],
            );
        }
    }
}
