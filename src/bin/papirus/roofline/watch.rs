//! Finds out how many threads a program keeps running, and on which CPUs they may run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::Result;
use papirus::machine;

use super::team::Crew;
use crate::process::Signals;
use crate::subject::tree;

/// Whether a thread wants a CPU, and those that it may have.
fn status(path: &str) -> Option<(bool, Vec<u32>)> {
    let text = fs::read(path).ok()?;
    let text = String::from_utf8_lossy(&text);
    let field = |key| text.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
    Some((field("State:")?.starts_with('R'), machine::cpu_list(field("Cpus_allowed_list:")?)?))
}

pub fn own_cpus() -> Vec<u32> {
    status("/proc/self/status").unwrap_or_default().1
}

/// The running threads of these processes or else of our children, and of their descendants.
fn look(pids: &[u32]) -> Crew {
    let roots = if pids.is_empty() {
        Vec::from_iter(tree::children(std::process::id()))
    } else {
        pids.into()
    };
    let (mut threads, mut cpus) = (0, BTreeSet::new());
    for pid in tree::descendants(roots) {
        for id in tree::threads(pid) {
            if let Some((true, allowed)) = status(&format!("/proc/{pid}/task/{id}/status")) {
                threads += 1;
                cpus.extend(allowed);
            }
        }
    }
    Crew { threads, cpus: cpus.into_iter().collect() }
}

/// Does `work` while it watches `pids`, or else our children. The crew is the largest that did a tenth
/// of the program's work, so that neither a serial start nor a brief helper decides it.
pub fn during<T>(pids: Vec<u32>, work: impl FnOnce() -> Result<T>) -> Result<(T, Option<Crew>)> {
    let (running, ended) = mpsc::channel::<()>();
    let watch = move || {
        let (began, mut pause, mut seen) =
            (Instant::now(), Duration::from_millis(5), BTreeMap::new());
        while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let before = machine::clock::virtual_nsec();
            let crew = look(&pids);
            let known = seen.entry(crew.threads).or_insert((0.0, Vec::new()));
            *known = (known.0 + f64::from(crew.threads) * pause.as_secs_f64(), crew.cpus);
            // Looking takes at most a hundredth of one CPU from the program.
            let cost = Duration::from_nanos(machine::clock::virtual_nsec() - before);
            pause = (began.elapsed() / 20)
                .clamp(Duration::from_millis(5), Duration::from_secs(1))
                .max(100 * cost);
        }
        seen
    };
    // The thread is born deaf to the signals that the main one waits for.
    let watcher = (Signals::hold(), thread::Builder::new().spawn(watch)?).1;
    let outcome = work();
    drop(running);
    let seen = watcher.join().unwrap_or_default();
    let mut wanted = seen.values().map(|one| one.0).sum::<f64>() / 10.0;
    let crew = seen.into_iter().rev().find_map(|(threads, (work, cpus))| {
        wanted -= work;
        (wanted < 0.0).then_some(Crew { threads, cpus })
    });
    Ok((outcome?, crew))
}
