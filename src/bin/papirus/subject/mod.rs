//! The program that `stat`, `topdown` and `flops` measure: running it, or watching one that runs.
//!
//! A subcommand gives [`Subject::measure`] its events, and a function that makes its result from their
//! readings. Repeats, timelines and tables of threads come from calling that function on each part.

mod attached;
mod cgroup;
mod counters;
mod family;
mod input;
mod launched;
mod measurement;
mod parts;
mod passes;
mod summary;
pub mod tree;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::slice::from_ref;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use papirus::launch::Launch;
use papirus::{Event, Options, Reading};
use serde::Serialize;

pub use counters::open;
pub use family::Family;
pub use launched::{COUNTERS_TAKEN_OFF, CannotRun, is_partly_uncounted, left_running};
pub use measurement::Measurement;

use crate::output::{self, Form, Output, Render};
use crate::process::{self, Signals};
use crate::saved::{Breakdown, Measured, Part, Repeated, Run};
use crate::values::{self, Levels};
use counters::{Counters, Setup};
use input::Input;

/// As in `env` and `timeout`, so that our failure is told from the command's.
const OUR_FAILURE: u8 = 125;

#[derive(clap::Args)]
#[command(next_help_heading = "What to measure")]
pub struct Subject {
    /// Which of the events take their turns together.
    #[arg(skip)]
    pub groups: Vec<papirus::EventGroup>,
    /// Count running processes, with their threads and children, until they end or Ctrl-C
    #[arg(short, long, value_name = "PIDS", conflicts_with = "command", value_parser = pids)]
    pid: Vec<Pids>,
    /// Count a control group, such as a batch job's, until it empties or Ctrl-C
    #[arg(short = 'G', long, value_name = "GROUP", conflicts_with_all = ["command", "pid", "repeat", "per_thread"])]
    cgroup: Option<PathBuf>,
    /// With --pid or --cgroup, stop after this long, such as 10, 500ms or 2m
    #[arg(short, long, conflicts_with = "command", value_parser = values::duration)]
    duration: Option<Duration>,
    /// Run the command N times, or until it fails, and give the mean and spread
    #[arg(short, long, value_name = "N", default_value_t = 1, conflicts_with = "pid")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100_000))]
    repeat: u32,
    /// Also give the figures of each interval of this length, such as 1s or 100ms
    #[arg(short = 'I', long, value_name = "TIME", conflicts_with = "repeat", value_parser = values::duration)]
    interval: Option<Duration>,
    /// Also give the figures of each thread
    #[arg(long, conflicts_with = "repeat")]
    per_thread: bool,
    /// Run the command as many times as it takes for no event to take turns on the counters
    #[arg(long, conflicts_with_all = ["pid", "cgroup", "interval", "per_thread"])]
    passes: bool,
    /// The command to run, with its arguments
    #[arg(required_unless_present_any = ["pid", "cgroup"], trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

#[derive(Clone)]
pub struct Pids(pub Vec<u32>);

/// Process ids as people type them, or as `pgrep` and `pidof` print them.
pub fn pids(list: &str) -> Result<Pids, &'static str> {
    let words = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
    let pids: Option<Vec<u32>> =
        words.map(|word| word.parse().ok().filter(|&pid| pid > 0)).collect();
    pids.filter(|pids| !pids.is_empty())
        .map(Pids)
        .ok_or("give process ids, as in 4242 or 4242,4243")
}

impl Subject {
    pub fn is_command(&self) -> bool {
        !self.command.is_empty()
    }

    /// Each process once. The id of any thread stands for its process.
    pub fn pids(&self) -> Vec<u32> {
        let ids = self.pid.iter().flat_map(|list| &list.0);
        ids.map(|&id| tree::process_of(id)).unique().collect()
    }

    /// Measures as the options say. `describe` makes a result from runs, or from one part of a run.
    /// Where `output` is a stream of text, it gets a timeline's rows as they come.
    pub fn measure<K: Measured>(
        &self,
        output: &Output,
        events: &[Event],
        levels: Levels,
        describe: impl Fn(Run, &[Measurement]) -> Result<K>,
    ) -> Result<K> {
        let cgroup = self.cgroup.as_ref().map(|name| name.display().to_string());
        let subject = Run { cgroup, ..Run::of(&self.command, self.pids(), levels) };
        let result_of =
            |part: &Measurement| describe(subject.clone().over(from_ref(part)), from_ref(part));
        let quantities = |part: &Measurement| result_of(part).map(|one| one.quantities());

        let (mut timeline, mut live) = (Breakdown::default(), output.live()?);
        let mut listener = |seconds, interval: Measurement| {
            let is_first = timeline.columns.is_empty();
            timeline
                .push(Part { seconds: Some(seconds), ..Part::default() }, quantities(&interval)?);
            if let Some(live) = &mut live {
                // A reader that has gone must not stop the command.
                let _ = live.write_all(timeline.take_lines(is_first).as_bytes());
            }
            Ok(())
        };
        let options = Options {
            domain: levels.domain(),
            multiplex: true,
            whole_shares: true,
            estimates_errors: true,
            ..Options::default()
        };
        let setup = Setup {
            options,
            groups: &self.groups,
            per_thread: self.per_thread,
            notice: output.notice(&subject)?,
            signals: Signals::hold(),
            period: self.interval,
            listener: &mut listener,
        };
        let mut runs = self.repeat(events, setup)?;
        let last = runs.last().and_then(|run| run.ending);
        // A run that was cut short would pull down the mean of those that were not.
        if runs.len() > 1 {
            runs.pop_if(|last| !last.went_well());
        }

        let mut run = Run { timeline, ..subject.clone().over(&runs).ended_as(last) };
        let elapsed = runs[0].elapsed;
        for (thread, readings) in std::mem::take(&mut runs[0].threads) {
            let part = Part { thread: Some(thread), ..Part::default() };
            run.threads.push(part, quantities(&Measurement::of(readings, elapsed))?);
        }
        let mut repeats = IndexMap::<_, Vec<_>>::new();
        for one in runs.iter().filter(|_| runs.len() > 1) {
            let result = result_of(one)?;
            for quantity in result.run().times().into_iter().chain(result.quantities()) {
                repeats.entry(quantity.name).or_default().push(quantity.value);
            }
        }
        run.repeats = repeats.into_iter().map(|(name, values)| Repeated { name, values }).collect();
        describe(run, &runs)
    }

    /// As [`Self::measure`], for a result that is made from the mean readings. The user did not choose
    /// `events`, so a refusal names `what` they are for.
    pub fn analyse<K: Measured>(
        &self,
        what: &str,
        output: &Output,
        events: papirus::Result<Vec<Event>>,
        levels: Levels,
        describe: impl Fn(Run, &[Reading]) -> Result<K>,
    ) -> Result<K> {
        let describe = |run, runs: &[Measurement]| describe(run, &measurement::mean(runs));
        let measure = || self.measure(output, &events?, levels, describe);
        measure().map_err(|error| match error.downcast_ref::<papirus::Error>() {
            Some(refusal) => anyhow!("no {what}: {}", refusal.cause()),
            None => error,
        })
    }

    fn repeat(&self, events: &[Event], mut setup: Setup) -> Result<Vec<Measurement>> {
        process::raise_descriptor_limit();
        let (options, mut input) = (setup.options, Input::before_first_run()?);
        let plan =
            self.passes.then(|| passes::Plan::new(events, &self.groups, options)).transpose()?;
        let passes = plan.as_ref().map_or(vec![events.to_vec()], |plan| plan.passes.clone());
        ensure!(
            self.repeat == 1 && passes.len() == 1 || !Launch::is_among_ranks(),
            "a rank cannot be run again for --repeat or --passes, as MPI starts only once in a launch. \
             Repeat the launch itself, with another -o each time, or on one node put papirus before \
             the launcher"
        );
        let mut runs = Vec::new();
        for events in passes.iter().cycle().take(passes.len() * self.repeat as usize) {
            if !runs.is_empty() && !input.rewind()? {
                output::warn(
                    "the command may have used up its piped input, so it is not run again. Give it a \
                     file with `<`, which each run reads afresh, or put the pipeline inside `sh -c`",
                );
                break;
            }
            runs.push(self.once(events, &mut setup)?);
            if !runs.last().is_some_and(Measurement::went_well) {
                break;
            }
        }
        let Some(plan) = plan else { return Ok(runs) };
        runs.into_iter()
            .chunks(passes.len())
            .into_iter()
            .map(|one| plan.merge(one.collect()))
            .collect()
    }

    fn once(&self, events: &[Event], setup: &mut Setup) -> Result<Measurement> {
        if self.is_command() {
            return launched::measure(&self.command, events, setup);
        }
        let mut counters = Counters::new(events, setup)?;
        if let Some(name) = &self.cgroup {
            let is_alive = cgroup::attach(name, &mut counters)?;
            return attached::watch(counters, is_alive, self.duration);
        }
        let mut family = attached::attach(&self.pids(), &mut counters)?;
        let mut whole = attached::watch(counters, || family.is_alive(), self.duration)?;
        whole.gaps.extend(family.stray());
        Ok(whole)
    }
}

/// Prints `result`, and ends as its command did.
pub fn finish(output: Output, result: &(impl Render + Serialize + Measured)) -> Result<ExitCode> {
    let run = result.run();
    match (output.form == Form::Csv).then(|| run.parts_csv()).flatten() {
        Some(parts) => output.write(&parts.csv()?).or_else(output::unless_closed_pipe)?,
        None => output.print(result)?,
    }
    match run.signal {
        Some(signal) => process::die_by(signal),
        None => Ok(ExitCode::from(run.exit_status.unwrap_or(0) as u8)),
    }
}

/// The exit status of a subcommand that runs a program, after saying what went wrong.
pub fn conclude(outcome: Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        output::warn(format_args!("{error:#}"));
        ExitCode::from(match error.downcast_ref() {
            Some(CannotRun(_, cause)) if cause.kind() == io::ErrorKind::NotFound => 127,
            Some(_) => 126,
            None => OUR_FAILURE,
        })
    })
}
