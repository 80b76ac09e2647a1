//! Results that are put together from several sets: a cgroup's CPUs, and a command's threads.

use capi_tests::{Build, Papi, Program, Run, tool};
use serde_json::Value;

use crate::SPR;

fn workload() -> Program {
    Build::new("c/command_workload.c").unlinked().compile()
}

#[test]
#[ignore = "run make test-x86"]
fn a_cgroup_is_counted_until_it_empties_and_without_the_rest_of_the_machine() {
    // The kernel gives groups its perf_event controller once any has been enabled, as systemd does.
    let script = "mount -t cgroup2 none /sys/fs/cgroup; echo +pids >/sys/fs/cgroup/cgroup.subtree_control
        mkdir /sys/fs/cgroup/job; mkfifo go
        (echo 0 >/sys/fs/cgroup/job/cgroup.procs; read line <go; exec $1 faults 2000) &
        $0 stat --cgroup /job -e faults -I 20ms 2>rows &
        until [ -s rows ]; do sleep 0.02; done
        $1 faults 1000; echo >go; wait; grep '^  faults' rows
        setpriv --reuid=65534 $0 stat --cgroup /job -d 1ms 2>&1; rmdir /sys/fs/cgroup/job
        mkdir other; mount -t cgroup -o freezer none other; $0 stat --cgroup other -d 1ms 2>&1; umount other";
    let program = workload();
    let run = Run::new("sh").args(["-c", script]).arg(Papi::Ours.prefix().join("bin/papirus"));
    let output =
        run.arg(program.path()).guest(SPR).carrying("setpriv").env("PMU_MODEL_PARANOID", "2").ok();
    let faults = output.stdout.split_whitespace().nth(1).unwrap_or_default().replace(',', "");
    let faults: u32 = faults.parse().unwrap_or_else(|_| panic!("{output}"));
    assert!(
        (6000..6400).contains(&faults)
            && ["perf_event_paranoid=0", "no perf_event controller"]
                .iter()
                .all(|cause| output.stdout.contains(cause)),
        "{output}"
    );
}

#[test]
#[ignore = "run make test-x86"]
fn each_thread_has_its_own_operations_and_shares() {
    let program = workload();
    let run = |words: &str| -> Value {
        let run =
            tool("papirus").args(words.split(' ')).args(["--per-thread", "--json", "-o", "-"]);
        serde_json::from_str(&run.arg(program.path()).arg("declared").guest(SPR).ok().stdout)
            .unwrap()
    };
    let is_near = |found: &Value, truth: f64| {
        found.as_f64().is_some_and(|found| (found / truth - 1.0).abs() < 0.03)
    };
    let (flops, shares) = (run("flops --precision double"), run("topdown"));
    assert!(is_near(&flops["operations"], 2.4e8), "{flops}");
    assert!(is_near(&shares["cores"][0]["shares"][0]["percent"], 25.0), "{shares}");
    for thread in 0..3 {
        assert!(is_near(&flops["run"]["threads"]["rows"][thread]["values"][1], 8e7), "{flops}");
        assert!(is_near(&shares["run"]["threads"]["rows"][thread]["values"][0], 25.0), "{shares}");
    }
}
