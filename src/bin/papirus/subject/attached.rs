//! Counting processes that already run.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use papirus::{Options, Target};

use super::counters::{Counters, Setup};
use super::family::Family;
use super::measurement::Measurement;
use super::tree;
use crate::output::{self, Notice};

/// How often the end of what is watched is looked for.
const GLANCE: Duration = Duration::from_millis(10);
const ATTEMPTS: usize = 100;

/// Starts counting `pids` with all their descendants.
pub fn attach(pids: &[u32], counters: &mut Counters) -> Result<Family> {
    let family = Family::of(pids)?;
    // A process without children needs only one set, which can then have any event.
    if let (&[pid], false) = (pids, counters.setup.per_thread) {
        if attach_one(pid, counters)?.is_empty() {
            return Ok(family);
        }
        (counters.running, counters.gaps) = Default::default();
    }
    counters.share_node_events()?;
    let (mut waiting, mut seen) = (pids.to_vec(), BTreeSet::from([std::process::id()]));
    while let Some(pid) = waiting.pop() {
        if !seen.insert(pid) {
            continue;
        }
        match attach_one(pid, counters) {
            Ok(children) => waiting.extend(children),
            Err(error) if pids.contains(&pid) => return Err(error.into()),
            Err(_) if tree::birth_if_alive(pid).is_none() => waiting.extend(tree::children(pid)),
            Err(error) => {
                let name = tree::named(pid).name;
                counters.gaps.push(format!("Process {pid} ({name}) was not counted: {error}."));
                waiting.extend(tree::children(pid));
            }
        }
    }
    Ok(family)
}

/// Starts counting one process, and gives the children that did not inherit its counters.
///
/// A thread or child that is born while the counters open may or may not have inherited them. So they
/// are closed again, which also closes the copies, until none was.
fn attach_one(pid: u32, counters: &mut Counters) -> papirus::Result<BTreeSet<u32>> {
    let Setup { options, per_thread, .. } = *counters.setup;
    let threads = || if per_thread { tree::threads(pid) } else { BTreeSet::new() };
    let of_thread = |&id: &u32| Options { target: Target::Task(id), inherit: true, ..options };
    let whole = (!per_thread).then_some(Options { target: Target::Process(pid), ..options });
    let mut attempts = 0;
    loop {
        let (children, known_threads) = (tree::children(pid), threads());
        let each = known_threads.iter().map(of_thread).chain(whole);
        let sets: papirus::Result<Vec<_>> = each.map(|options| counters.start(options)).collect();
        let is_settled = tree::children(pid).is_subset(&children) && threads() == known_threads;
        attempts += 1;
        if is_settled || attempts == ATTEMPTS {
            counters.running.extend(sets?);
            let gap = format!(
                "Process {pid} starts threads or children so fast that some may be missing."
            );
            counters.gaps.extend((!is_settled).then_some(gap));
            return Ok(children);
        }
    }
}

/// Counts until `is_alive` says no, a request to end comes, or `duration` is over.
pub fn watch(
    mut counters: Counters,
    mut is_alive: impl FnMut() -> bool,
    duration: Option<Duration>,
) -> Result<Measurement> {
    if duration.is_none() {
        output::announce("counting until that ends or you press Ctrl-C");
    }
    counters.begin();
    counters.setup.notice.iter_mut().for_each(Notice::post);
    let end = duration.map(|duration| counters.started + duration);
    let has_come = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
    loop {
        let next =
            [end, counters.due].into_iter().flatten().fold(Instant::now() + GLANCE, Instant::min);
        let request =
            counters.setup.signals.request(next.saturating_duration_since(Instant::now()));
        if request.is_some() || has_come(end) || !is_alive() {
            return counters.finish();
        }
        if has_come(counters.due) {
            counters.tick();
        }
    }
}
