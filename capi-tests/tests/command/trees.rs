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

/// What `papirus stat` with these words counts during `work`.
fn count(words: &str, work: impl FnOnce()) -> Value {
    let mut run = papirus("stat --json -o - -e faults").args(words.split(' '));
    let watcher = run.command().stdout(Stdio::piped()).spawn().unwrap();
    let call = || std::fs::read_to_string(format!("/proc/{}/syscall", watcher.id())).unwrap();
    while !call().starts_with(&format!("{} ", libc::SYS_rt_sigtimedwait)) {
        std::thread::sleep(Duration::from_millis(3));
    }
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

/// Only root can make a cgroup, and so only root is shown one's counts.
#[test]
fn a_cgroup_is_counted_without_the_rest_of_the_machine() {
    assert_says(
        &papirus("stat --cgroup no/such").fails().stderr,
        &["no cgroup no/such", "/proc/PID/cgroup"],
    );
    let mounts = std::fs::read_to_string("/proc/mounts").unwrap();
    let mount = |kind| mounts.lines().find(|line| line.contains(kind))?.split(' ').nth(1);
    let root = mount(",perf_event").or(mount(" cgroup2 ")).unwrap();
    if crate::paranoid_level() > 0 {
        assert_says(
            &papirus("stat -d 10ms -G").arg(root).unprivileged().fails().stderr,
            &["perf_event_paranoid=0"],
        );
    }
    let name = format!("papirus-test-{}", std::process::id());
    let group = std::path::Path::new(root).join(&name);
    if let Err(error) = std::fs::create_dir(&group) {
        use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        return assert!([PermissionDenied, ReadOnlyFilesystem].contains(&error.kind()), "{error}");
    }
    let program = workload();
    let mut inside =
        Tree::start(&program, &format!("echo $$ >{}/cgroup.procs; {FOUR}", group.display()), 4);
    let mut outside = Tree::start(&program, "exec $0 await 1000", 1);
    let saved = count(&format!("--cgroup /{name}"), || (inside.touch(4), outside.touch(1)).0);
    drop(inside);
    while std::fs::remove_dir(&group)
        .is_err_and(|error| error.kind() == std::io::ErrorKind::ResourceBusy)
    {
        std::thread::sleep(Duration::from_millis(3));
    }
    assert_near(&saved["events"][0]["value"], 20_020.0, 20.0);
}
