//! Processes that already run, and children that outlive a command.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use capi_tests::{Program, Run};
use serde_json::Value;

use crate::{assert_near, assert_says, json, papirus, workload};

/// A process group that is killed when dropped.
struct Tree(Child, #[expect(dead_code, reason = "it owns the working directory")] Run);

impl Tree {
    /// Runs `script` in a shell, with `$0` for the program, until `waiting` processes are ready.
    fn start(program: &Program, script: &str, waiting: usize) -> Self {
        let mut run = Run::new("sh").args(["-c", script]).arg(program.path());
        let mut command = run.command();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut tree = Self(command.spawn().unwrap(), run);
        tree.await_lines(waiting);
        tree
    }

    fn await_lines(&mut self, lines: usize) {
        let mut output = BufReader::with_capacity(1, self.0.stdout.as_mut().unwrap());
        (0..lines).for_each(|_| assert!(output.read_line(&mut String::new()).unwrap() > 0));
    }

    fn touch(&mut self, processes: usize) {
        self.0.stdin.as_mut().unwrap().write_all(&vec![b'x'; processes]).unwrap();
        self.await_lines(processes);
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        // SAFETY: killpg takes no pointers, and the leader has not been reaped.
        unsafe { libc::killpg(self.0.id() as i32, libc::SIGKILL) };
        self.0.wait().unwrap();
    }
}

/// Starts `papirus`, and waits until it counts.
fn start_watching(run: &mut Run) -> Child {
    let watcher = run.command().stdout(Stdio::piped()).spawn().unwrap();
    let call = || std::fs::read_to_string(format!("/proc/{}/syscall", watcher.id())).unwrap();
    while !call().starts_with(&format!("{} ", libc::SYS_rt_sigtimedwait)) {
        std::thread::sleep(Duration::from_millis(3));
    }
    watcher
}

/// What `papirus stat` with these words counts during `work`.
fn count(words: &str, work: impl FnOnce()) -> Value {
    let mut run = papirus("stat --json -o - -e faults").args(words.split(' '));
    let watcher = start_watching(&mut run);
    work();
    // SAFETY: kill takes no pointers, and the child has not been reaped.
    unsafe { libc::kill(watcher.id() as i32, libc::SIGTERM) };
    serde_json::from_slice(&watcher.wait_with_output().unwrap().stdout).unwrap()
}

const FOUR: &str =
    "exec 3<&0; for n in 1 2; do (for m in 1 2; do $0 await 5000 <&3 & done; wait) & done; wait";

#[test]
fn the_children_that_already_run_are_counted_once() {
    let program = workload();
    let (mut four, mut one) =
        (Tree::start(&program, FOUR, 4), Tree::start(&program, "exec $0 await 1000", 1));
    let shell = four.0.id();
    let saved = count(&format!("-p {shell}"), || four.touch(4));
    assert_near(&saved["events"][0]["value"], 20_020.0, 20.0);
    assert_eq!(saved["run"]["gaps"], serde_json::json!([]));

    let children = std::fs::read_to_string(format!("/proc/{shell}/task/{shell}/children")).unwrap();
    let pids = format!("-p {shell},{} -p {}", children.split(' ').next().unwrap(), one.0.id());
    let saved = count(&format!("{pids} --per-thread"), || (four.touch(4), one.touch(1)).0);
    assert_near(&saved["events"][0]["value"], 21_020.0, 20.0);
    assert_eq!(saved["run"]["threads"]["rows"].as_array().unwrap().len(), 3 + 4 + 1);
}

#[test]
fn a_process_that_keeps_forking_is_counted_every_time() {
    let tree = Tree::start(&workload(), "echo; while :; do sleep 0.003; done", 1);
    let events = "faults,minor-faults,major-faults,task-clock,cpu-clock,alignment-faults";
    for _ in 0..40 {
        let saved = json(
            &papirus("stat --json -o - -d 10ms -e")
                .arg(events)
                .arg(format!("-p{}", tree.0.id()))
                .ok(),
        );
        assert!(saved["events"][0]["value"].is_number(), "{saved}");
        assert_eq!(saved["run"]["gaps"], serde_json::json!([]));
    }
}

#[test]
fn a_child_that_outlives_the_command_is_named() {
    let output = papirus("stat -e faults sh -c").arg("sleep 5 >&- 2>&- & echo $!").attempt().0;
    let child =
        format!("A child still ran when the command ended (process {}", output.stdout.trim());
    assert_says(
        &output.stderr,
        &[&child, "without some of its threads or children", "approximate"],
    );
    let orphan = papirus("stat -e faults sh -c").arg("(true &) | cat; sleep 0.05").ok();
    assert_says(&orphan.stderr, &["with threads and children", "exact"]);
}

/// Only root can make a cgroup, so its counts are tested in the x86 guest.
#[test]
fn a_cgroup_that_is_not_there_is_refused() {
    assert_says(
        &papirus("stat --cgroup no/such").fails().stderr,
        &["no cgroup no/such", "/proc/PID/cgroup"],
    );
}

#[test]
fn a_threads_id_does_not_count_its_process_again() {
    let script = "exec python3 -c 'import sys, threading as t, time, mmap\n\
        t.Thread(target=time.sleep, args=[99]).start(); print(flush=True); sys.stdin.buffer.read(1)\n\
        m = mmap.mmap(-1, 4096 * 5000); m[::4096] = bytes(5000); print(flush=True)'";
    let mut tree = Tree::start(&workload(), script, 1);
    let threads = std::fs::read_dir(format!("/proc/{}/task", tree.0.id())).unwrap();
    let ids = Vec::from_iter(threads.map(|one| one.unwrap().file_name().into_string().unwrap()));
    assert_eq!(ids.len(), 2);
    let saved = count(&format!("-p {}", ids.join(",")), || tree.touch(1));
    assert_near(&saved["events"][0]["value"], 5100.0, 100.0);
}

#[test]
fn a_child_that_outlives_a_watched_process_is_counted_or_named() {
    let program = workload();
    let watch = |script| {
        let mut tree = Tree::start(&program, script, 1);
        let mut run = papirus("stat --json -o - -e faults -p").arg(tree.0.id().to_string());
        let watcher = start_watching(&mut run);
        tree.0.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
        serde_json::from_slice::<Value>(&watcher.wait_with_output().unwrap().stdout).unwrap()
    };
    let known = "(while [ \"$(cut -d' ' -f3 /proc/$$/stat)\" != Z ]; do sleep 0.1; done; sleep 0.1; \
                 exec $0 faults 5000) & echo; read x";
    let saved = watch(known);
    assert!(saved["events"][0]["value"].as_f64() > Some(15_000.0), "{saved}");
    assert_eq!(saved["run"]["gaps"], serde_json::json!([]));

    // Whether it is seen before its parent ends is a matter of timing.
    let saved = watch("echo; read x; (sleep 1; exec $0 faults 5000) &");
    let is_counted = saved["events"][0]["value"].as_f64() > Some(15_000.0);
    assert!(is_counted || saved["events"][0]["accuracy"] == "approximate", "{saved}");
}
