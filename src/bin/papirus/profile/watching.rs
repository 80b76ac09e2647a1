//! Sampling a command from its start to its end, or processes that already run.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use papirus::profile::{Happening, Plan, Recording, Task, Totals};

use super::mapped_file::present_mappings;
use super::tally::Tally;
use crate::output::{self, Notice};
use crate::process::{HeldChild, News, Signals};
use crate::subject::{self, CannotRun, Family, Measurement, tree};

const ATTEMPTS: usize = 20;

/// The run, the samples of each place in it, and those of each counter.
type Watched<'a> = (Measurement, Tally, Totals<'a>);

pub fn launch<'a>(
    plan: &'a Plan,
    command: &[OsString],
    notice: &mut Option<Notice>,
) -> Result<Watched<'a>> {
    let (signals, earlier_children) = (Signals::hold(), tree::children(std::process::id()));
    let mut child = HeldChild::new(command)?;
    let (mut recording, mut tally) = (Recording::new(plan), Tally::new(plan.counters()));
    recording.follow(child.id(), true)?;
    let mut listen = |task, counter, happening| tally.note(task, counter, happening);
    let started = Instant::now();
    if let Some(notice) = notice.as_mut().filter(|_| child.start()) {
        notice.post();
    }
    let ending = loop {
        let news = child.wait(&signals, Some(Instant::now() + recording.interval()));
        match news.map_err(|error| CannotRun(command[0].clone(), error))? {
            News::Ended(ending) => break ending,
            _ => recording.read(&mut listen),
        }
    };
    let mut run =
        Measurement { ending: Some(ending), ..Measurement::of(vec![], started.elapsed()) };
    let totals = recording.finish(&mut listen)?;
    run.gaps.extend(subject::left_running(&earlier_children));
    let counted = Duration::from_nanos(totals.counters[Plan::TIME].counted);
    if tally.files.is_empty() || subject::is_partly_uncounted(ending.user_time, counted) {
        run.gaps.push(format!("A program was not sampled: {}.", subject::COUNTERS_TAKEN_OFF));
    }
    Ok((run, tally, totals))
}

pub fn attach<'a>(
    plan: &'a Plan,
    pids: &[u32],
    duration: Option<Duration>,
    notice: &mut Option<Notice>,
) -> Result<Watched<'a>> {
    let (signals, mut family) = (Signals::hold(), Family::of(pids)?);
    let (mut recording, tasks, mut gaps) = follow_all(plan, pids)?;
    notice.iter_mut().for_each(Notice::post);
    recording.start()?;
    let started = Instant::now();
    let mut tally = Tally::new(plan.counters());
    let mut listen = |task, counter, happening| tally.note(task, counter, happening);
    let mut mapped = BTreeSet::new();
    for task in tasks {
        let name = tree::named(task.thread).name;
        listen(task, Plan::TIME, Happening::Named { name, is_exec: false });
        // The kernel reports only the code that is mapped from now on.
        if mapped.insert(task.process) {
            let mappings = present_mappings(task).into_iter();
            mappings.for_each(|one| listen(task, Plan::TIME, Happening::Mapped(one.into())));
        }
    }
    if duration.is_none() {
        output::announce("sampling until that ends or you press Ctrl-C");
    }
    while let Some(left) = duration.unwrap_or(Duration::MAX).checked_sub(started.elapsed())
        && signals.request(left.min(recording.interval())).is_none()
        && family.is_alive()
    {
        recording.read(&mut listen);
    }
    let elapsed = started.elapsed();
    gaps.extend(family.stray());
    let run = Measurement { gaps, ..Measurement::of(vec![], elapsed) };
    let totals = recording.finish(&mut listen)?;
    Ok((run, tally, totals))
}

/// Opens counters for every thread of `pids` and their descendants, and says what is left out.
///
/// A thread that is born meanwhile may or may not have inherited some, so it takes another attempt.
fn follow_all<'a>(plan: &'a Plan, pids: &[u32]) -> Result<(Recording<'a>, Vec<Task>, Vec<String>)> {
    let mut attempts = 0;
    loop {
        let (mut recording, mut followed, mut gaps) = (Recording::new(plan), vec![], vec![]);
        let listed = tasks_under(pids);
        for &(process, thread) in &listed {
            match recording.follow(thread, false) {
                Ok(()) => followed.push(Task { process, thread }),
                Err(_) if has_ended(thread) => {}
                Err(error) if pids.contains(&process) => return Err(error.into()),
                Err(error) => gaps.push(format!("Process {process} was not sampled: {error}.")),
            }
        }
        attempts += 1;
        let is_settled = tasks_under(pids).is_subset(&listed);
        if is_settled || attempts == ATTEMPTS {
            gaps.dedup();
            let text = "Threads or children start so fast that some may be missing.";
            gaps.extend((!is_settled).then(|| text.into()));
            followed.first().with_context(|| format!("process {} has ended", pids[0]))?;
            return Ok((recording, followed, gaps));
        }
    }
}

/// A thread gives up its memory as it begins to end, and may be listed for long after.
fn has_ended(thread: u32) -> bool {
    tree::status(thread).is_none_or(|status| status.vmsize.is_none())
}

/// The process and thread id of each.
fn tasks_under(pids: &[u32]) -> BTreeSet<(u32, u32)> {
    // The id of any thread stands for its process, which is the id that samples carry.
    let processes = tree::descendants(pids.iter().copied().map(tree::process_of).collect());
    let tasks = |pid| tree::threads(pid).into_iter().map(move |thread| (pid, thread));
    processes.into_iter().flat_map(tasks).collect()
}
