//! The program that `stat`, `topdown` and `flops` measure: running it, or watching one that runs.

mod summary;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fmt, fs, io};

use anyhow::{Result, anyhow, bail};
use papirus::process::{self, Ending, HeldChild, Signals};
use papirus::{Domain, ErrorKind, Event, EventSet, Options, Reading, Target};

use crate::output;
use crate::saved::Run;
use crate::values::{self, Levels};

/// As in `env` and `timeout`, so that our failure is told from the command's.
const OUR_FAILURE: u8 = 125;

#[derive(clap::Args)]
#[command(next_help_heading = "What to measure")]
pub struct Subject {
    /// Count a running process, with its threads and future children, until it ends or Ctrl-C
    #[arg(short, long, conflicts_with = "command", value_parser = clap::value_parser!(u32).range(1..))]
    pub pid: Option<u32>,
    /// With --pid, stop after this long, such as 10, 500ms or 2m
    #[arg(short, long, conflicts_with = "command", value_parser = values::duration)]
    duration: Option<Duration>,
    /// The command to run, with its arguments
    #[arg(required_unless_present = "pid", trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// One run, or one stretch of a running process.
pub struct Measurement {
    /// Those of the events that were asked for come first, in their order.
    pub readings: Vec<Reading>,
    pub elapsed: Duration,
    /// `None` for a process that was already running.
    pub ending: Option<Ending>,
}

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

impl Subject {
    /// Counts `events` over one run. If any cannot be counted, the command is not started.
    pub fn measure(
        &self,
        events: &[Event],
        domain: Domain,
        signals: &Signals,
    ) -> Result<Measurement> {
        process::raise_descriptor_limit();
        let options = Options { domain, multiplex: true, ..Options::default() };
        match self.pid {
            Some(pid) => self.watch(pid, events, options, signals),
            None => self.launch(events, options, signals),
        }
    }

    fn launch(&self, events: &[Event], options: Options, signals: &Signals) -> Result<Measurement> {
        // Every program faults on its first instruction, so this shows whether it was counted at all.
        let is_in_user_mode = options.domain.contains(Domain::USER);
        let witness = Event::named(if is_in_user_mode { "page-faults" } else { "page-faults:u" })?;
        let (clock, mut events) = (Event::named("task-clock")?, events.to_vec());
        for needed in [witness, clock] {
            if !events.contains(&needed) {
                events.push(needed);
            }
        }
        let earlier_time = childrens_user_time();
        let child = HeldChild::new(&self.command)?;
        let target = Target::Task(child.id());
        let mut set = open(&events, Options { target, inherit: true, from_exec: true, ..options })?;
        set.start()?;
        let start = Instant::now();
        let ending =
            child.run(signals).map_err(|error| CannotRun(self.command[0].clone(), error))?;
        let elapsed = start.elapsed();
        let mut readings = finish(&set)?;
        let count = |event| set.position(event).map(|at| readings[at].count().unwrap_or(0));
        let counted_time = Duration::from_nanos(count(clock)? as u64);
        let user_time = childrens_user_time().zip(earlier_time).map(|(now, then)| now - then);
        let loss = match count(witness)? {
            0 => Some("nothing was counted"),
            // Part of the time that it takes a process to end is not counted, and user time is sampled.
            _ if user_time > Some(counted_time.mul_f64(1.02) + Duration::from_millis(50)) => {
                Some("a program that the command ran was not counted")
            }
            _ => None,
        };
        if let Some(loss) = loss {
            output::warn(format_args!(
                "{loss}: the kernel takes the counters off a program that is set-user-ID, has \
                 capabilities or cannot be read. Measure it as the user it runs as"
            ));
            readings.iter_mut().for_each(|one| (one.value, one.coverage) = (None, 0.0));
        }
        Ok(Measurement { readings, elapsed, ending: Some(ending) })
    }

    fn watch(
        &self,
        pid: u32,
        events: &[Event],
        options: Options,
        signals: &Signals,
    ) -> Result<Measurement> {
        const GLANCE: Duration = Duration::from_millis(10);
        let Some(birth) = birth_if_alive(pid) else {
            bail!("no running process has the id {pid}; `pgrep NAME` finds one");
        };
        let mut set = open(events, Options { target: Target::Process(pid), ..options })?;
        set.start()?;
        let start = Instant::now();
        if self.duration.is_none() && console::user_attended_stderr() {
            output::warn(format_args!("counting process {pid} until it ends or you press Ctrl-C"));
        }
        while let Some(left) = self.duration.unwrap_or(Duration::MAX).checked_sub(start.elapsed())
            && signals.request(left.min(GLANCE)).is_none()
            && birth_if_alive(pid) == Some(birth)
        {}
        let elapsed = start.elapsed();
        Ok(Measurement { readings: finish(&set)?, elapsed, ending: None })
    }

    /// The command's words, or the process's name. Ask before it ends.
    pub fn words(&self) -> Vec<String> {
        match self.pid {
            Some(pid) => {
                let name = fs::read(format!("/proc/{pid}/comm")).unwrap_or_default();
                vec![String::from_utf8_lossy(name.trim_ascii_end()).into()]
            }
            None => self.command.iter().map(|word| word.to_string_lossy().into()).collect(),
        }
    }

    /// Measures once, and describes the run. The user did not choose `events`, so a refusal names
    /// `what` they are for.
    pub fn analyse(
        &self,
        what: &str,
        events: papirus::Result<Vec<Event>>,
        levels: Levels,
    ) -> Result<(Run, Vec<Reading>)> {
        let words = self.words();
        let measure = || self.measure(&events?, levels.domain(), &Signals::hold());
        let runs = [measure().map_err(|error| match error.downcast_ref() {
            Some(refusal) => anyhow!("no {what}: {}", values::cause(refusal)),
            None => error,
        })?];
        let run = Run::new(words, self.pid, levels, &runs, runs[0].ending);
        let [measurement] = runs;
        Ok((run, measurement.readings))
    }
}

/// The fields of `/proc/PROCESS/stat` after the name. They start with the third of proc(5).
fn status_of(process: impl fmt::Display) -> Option<Vec<String>> {
    let status = fs::read(format!("/proc/{process}/stat")).ok()?;
    let status = String::from_utf8_lossy(&status);
    Some(status.rsplit_once(')')?.1.split_whitespace().map(String::from).collect())
}

/// When a process began, which tells it from a later one with its id.
fn birth_if_alive(pid: u32) -> Option<u64> {
    let fields = status_of(pid)?;
    let (state, threads) = (fields.first()?, fields.get(17)?);
    fields.get(19).filter(|_| state != "Z" || threads != "1")?.parse().ok()
}

/// The time in user mode of all descendants that have been waited for.
fn childrens_user_time() -> Option<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    Some(TICK * status_of("self")?.get(13)?.parse().ok()?)
}

/// A set of `events`. The error names the one at fault, if one is.
pub fn open(events: &[Event], options: Options) -> papirus::Result<EventSet> {
    let mut set = EventSet::with_options(options)?;
    let Err(error) = set.add_all(events) else { return Ok(set) };
    let is_of_no_event = error.kind() == ErrorKind::DescriptorLimit;
    let alone = |&event| EventSet::with_options(options).and_then(|mut set| set.add(event)).err();
    Err(events.iter().filter(|_| !is_of_no_event).find_map(alone).unwrap_or(error))
}

fn finish(set: &EventSet) -> Result<Vec<Reading>> {
    // Where only some events were starved, the others still stand.
    let stopped = set.stop();
    let readings = set.readings().map_err(|error| stopped.err().cloned().unwrap_or(error))?;
    stopped.unwrap_or_else(output::warn);
    Ok(readings)
}

/// Ends as the command did, once `printed` is known to have gone well.
pub fn end_as(run: &Run, printed: Result<()>) -> Result<ExitCode> {
    printed.or_else(output::unless_closed_pipe)?;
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
