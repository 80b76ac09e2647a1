//! Running a command under counters.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::Duration;
use std::{fmt, fs, io};

use anyhow::{Context, Result};
use papirus::{Domain, Event, Options, Reading, Target};

use super::counters::{Counters, Setup};
use super::measurement::Measurement;
use super::tree;
use crate::process::{HeldChild, News};
use crate::{output, values};

/// A command that `exec` refused.
#[derive(Debug)]
pub struct CannotRun(pub OsString, pub io::Error);

impl fmt::Display for CannotRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(program, error) = self;
        let cure = match error.kind() {
            io::ErrorKind::NotFound if fs::metadata(program).is_err() => {
                "; check its name and PATH"
            }
            io::ErrorKind::NotFound if program.as_encoded_bytes().contains(&b'/') => {
                "; the file is there, but its interpreter or loader is not"
            }
            io::ErrorKind::NotFound => "; put ./ before a program in this directory",
            io::ErrorKind::PermissionDenied => "; it must be a file that you may execute",
            _ => "",
        };
        write!(f, "cannot run {program:?}: {error}{cure}")
    }
}

impl std::error::Error for CannotRun {}

/// Counts `events` from the command's `exec` to its end. If any cannot be counted, it is not started.
pub fn measure(command: &[OsString], events: &[Event], setup: &mut Setup) -> Result<Measurement> {
    let Setup { options, per_thread, .. } = *setup;
    // Every program faults on its first instruction, so this shows whether it was counted at all.
    let is_in_user_mode = options.domain.contains(Domain::USER);
    let witness = Event::named(if is_in_user_mode { "page-faults" } else { "page-faults:u" })?;
    let mut counters = Counters::new(&[events, &[witness]].concat(), setup)?;
    let earlier_children = tree::children(std::process::id());
    let mut child = HeldChild::new(command)?;
    if per_thread {
        counters.share_node_events()?;
        child.follow_threads().context(
            "--per-thread needs ptrace to hear of new threads; run papirus outside any debugger, \
             or use --pid",
        )?;
    }
    let of_task = |id| Options { target: Target::Task(id), inherit: !per_thread, ..options };
    counters.running.push(counters.start(Options { from_exec: true, ..of_task(child.id()) })?);
    counters.begin();
    if let Some(notice) = counters.setup.notice.as_mut().filter(|_| child.start()) {
        notice.post();
    }

    let ending = loop {
        let news = child.wait(&counters.setup.signals, counters.due);
        match news.map_err(|error| CannotRun(command[0].clone(), error))? {
            News::Ended(ending) => break ending,
            News::TimeIsUp => counters.tick(),
            News::ThreadBegins(id) => match counters.start(of_task(id)) {
                Ok(counter) => counters.running.push(counter),
                Err(error) => counters.gaps.push(format!("Thread {id} was not counted: {error}.")),
            },
            News::ThreadEnds(id) => {
                if let Some(at) = counters.of_thread(id) {
                    counters.running[at].thread = Some(tree::named(id));
                }
            }
            News::ThreadIsGone(id) => {
                counters.of_thread(id).into_iter().for_each(|at| counters.close(at))
            }
        }
    };

    let mut whole = Measurement { ending: Some(ending), ..counters.finish()? };
    whole.gaps.extend(left_running(&earlier_children));
    drop_if_uncounted(&mut whole, witness)?;
    Ok(whole)
}

/// The command's orphans are our children.
pub fn left_running(earlier_children: &BTreeSet<u32>) -> Option<String> {
    let children = tree::children(std::process::id());
    let mut left =
        children.difference(earlier_children).filter(|&&id| tree::birth_if_alive(id).is_some());
    let (first, others) = (tree::named(*left.next()?), values::and_more(left.count()));
    Some(format!(
        "A child still ran when the command ended (process {}, {}{others}), so its later work is \
         missing. Have the command wait for it.",
        first.id, first.name
    ))
}

pub const COUNTERS_TAKEN_OFF: &str = "the kernel takes the counters off a program that is \
    set-user-ID, has capabilities or cannot be read. Measure it as the user it runs as";

/// Part of the time that it takes a process to end is not counted, and user time is sampled.
pub fn is_partly_uncounted(user_time: Duration, counted_time: Duration) -> bool {
    user_time > counted_time.mul_f64(1.02) + Duration::from_millis(50)
}

fn drop_if_uncounted(run: &mut Measurement, witness: Event) -> Result<()> {
    let count = |event| values::reading(&run.readings, event)?.count();
    let counted_time = Duration::from_nanos(count(Event::named("task-clock")?).unwrap_or(0) as u64);
    let user_time = run.ending.map(|ending| ending.user_time);
    let loss = match count(witness).unwrap_or(0) {
        0 => "nothing was counted",
        _ if user_time.is_some_and(|time| is_partly_uncounted(time, counted_time)) => {
            "a program that the command ran was not counted"
        }
        _ => return Ok(()),
    };
    output::warn(format_args!("{loss}: {COUNTERS_TAKEN_OFF}"));
    let of_threads = run.threads.iter_mut().flat_map(|thread| &mut thread.1);
    run.readings.iter_mut().chain(of_threads).for_each(|one| *one = Reading::unmeasured(one.event));
    Ok(())
}
