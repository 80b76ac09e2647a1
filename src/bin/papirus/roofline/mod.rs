//! `papirus roofline`: the machine's ceilings, and how near a program or its regions come to them.

mod counts;
mod functions;
mod measure;
mod model;
mod node;
mod store;
mod team;
mod view;
mod watch;

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use itertools::{Itertools, chain};
use papirus::Event;
use papirus::launch::Launch;

use crate::output::{Output, OutputArgs, Owner};
use crate::saved::{Point, Roof, Roofline, Run};
use crate::subject::{self, Subject};
use crate::values::{self, Levels};
use counts::Counts;
pub use functions::place_functions;
use node::Seat;
use team::Crew;

/// Each number of threads takes some seconds to measure.
const MOST_ROOFS: usize = 3;

/// Measure the machine's peak FLOP/s and bandwidth, and place a program or its regions under them
#[derive(clap::Args)]
#[command(mut_arg("command", |command| command.required_unless_present("ceilings")))]
#[command(after_help = "\
Examples:
  papirus roofline -- ./solver                  is it bound by memory or by arithmetic, and how near?
  papirus roofline --regions -- ./solver        the same for each region that it marks
  papirus roofline -o r.json -- ./solver        then plot it: papirus report r.json -o r.html
  papirus roofline --ceilings --threads 8       only the machine

Ceilings are measured after the command, for as many threads as it kept running, and remembered if the
machine was quiet. The report goes to standard error. The exit status is the command's, or 125 if
papirus fails.")]
pub struct Args {
    /// Place each region that the command marks with PAPI's or LIKWID's calls
    #[arg(long, conflicts_with_all = ["pid", "cgroup", "interval", "per_thread", "repeat", "passes", "controllers"])]
    regions: bool,
    /// Run nothing, and give only the ceilings, on standard output
    #[arg(long, conflicts_with_all = ["command", "pid", "cgroup", "interval", "per_thread", "repeat", "passes", "regions", "controllers"])]
    ceilings: bool,
    /// The ceilings of N threads [default: those that the command keeps running, or one for each CPU]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    threads: Option<u32>,
    /// Measure the ceilings again, even if they are remembered
    #[arg(long)]
    remeasure: bool,
    /// Take the traffic from the memory controllers, which is exact but the whole machine's
    #[arg(long, conflicts_with = "per_thread")]
    controllers: bool,
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let output =
        args.output.open("roofline", if args.ceilings { Owner::Job } else { Owner::Rank })?;
    let is_rank = Launch::is_among_ranks();
    ensure!(
        !(args.controllers && is_rank),
        "each rank would get the whole node's traffic; leave out --controllers, or put papirus before the launcher"
    );
    let seat = Seat::take()?;
    let (mut result, crew, points) = if args.ceilings {
        let cpus = watch::own_cpus();
        let crew = Crew { threads: args.threads.unwrap_or(cpus.len() as u32), cpus };
        (Roofline::of(Run::of(&[], Vec::new(), Levels::User)), crew, Vec::new())
    } else {
        count(&args, &output)?
    };

    let mut groups = IndexMap::<u32, Vec<Point>>::from([(crew.threads, Vec::new())]);
    points.into_iter().for_each(|(threads, point)| groups.entry(threads).or_default().push(point));
    if groups.len() > 1 && groups[0].is_empty() {
        groups.shift_remove_index(0);
    }
    let crews =
        groups.keys().take(MOST_ROOFS).map(|&threads| Crew { threads, cpus: crew.cpus.clone() });
    // A launcher must hear of a failed rank at once, and a job that is being killed has no seconds to
    // spare. But Ctrl-C is how people measure the first part of a long run.
    let is_killed = result.run.signal.is_some_and(|signal| signal != libc::SIGINT);
    let answers = if is_killed || is_rank && result.run.failure().is_some() {
        Err(anyhow::anyhow!("the command did not finish"))
    } else {
        seat.ceilings(&crews.collect::<Vec<_>>(), args.remeasure)
    };
    let mut answers =
        answers.unwrap_or_else(|error| vec![Err(format!("{error:#}")); MOST_ROOFS]).into_iter();
    result.roofs.clear();
    for (threads, points) in groups {
        let ceilings = match answers.next() {
            Some(Err(cause)) if args.ceilings => anyhow::bail!("no ceilings: {cause}"),
            Some(answer) => answer,
            None => Err(format!(
                "only {MOST_ROOFS} numbers of threads are measured at once; give --threads"
            )),
        };
        let ceilings = ceilings.map_err(|cause| result.note(format!("No ceilings: {cause}.")));
        result.roofs.push(Roof::new(threads, ceilings.ok(), points));
    }
    subject::finish(output, &result)
}

/// A point, after the number of threads that it is of.
type Work = (u32, Point);

/// Measures the subject, and gives its threads and its work.
fn count(args: &Args, output: &Output) -> Result<(Roofline, Crew, Vec<Work>)> {
    let (counts, clock) = (Counts::new(args.controllers), Event::named("task-clock")?);
    let folder = match &counts {
        Ok(counts) if args.regions => {
            let folder =
                tempfile::tempdir().context("cannot make a folder for the regions; set TMPDIR")?;
            counts.ask_regions(folder.path());
            Some(folder)
        }
        _ => None,
    };
    // The regions need the counters for themselves.
    let whole = counts.as_ref().ok().filter(|_| !args.regions);
    let events = [whole.map(Counts::events).unwrap_or_default(), vec![clock]].concat();
    let (mut result, seen) = watch::during(args.subject.pids(), || {
        args.subject.analyse("roofline", output, Ok(events), Levels::User, |run, readings| {
            let seconds = run.elapsed_seconds.value;
            let cpu_time = values::reading(readings, clock).and_then(|one| one.count());
            // It had at least the threads that its CPU time shows.
            let threads =
                cpu_time.zip(seconds).map_or(0.0, |(nsec, seconds)| nsec as f64 / 1e9 / seconds);
            let points =
                Vec::from_iter(whole.and_then(|counts| counts.of_program(seconds, readings)));
            let roof = Roof::new((threads - 0.2).ceil().max(1.0) as u32, None, points);
            Ok(Roofline { roofs: vec![roof], ..Roofline::of(run) })
        })
    })?;
    let Roof { threads, points, .. } = result.roofs.remove(0);
    let seen = seen.filter(|seen| seen.threads >= threads);
    let mut crew = seen.unwrap_or_else(|| Crew { threads, cpus: watch::own_cpus() });
    crew.threads = args.threads.unwrap_or(crew.threads);

    let placed = counts.and_then(|counts| {
        let points = match &folder {
            Some(folder) => counts.of_regions(folder.path(), &mut result.notes)?,
            None => points.into_iter().map(|point| (crew.threads, point)).collect(),
        };
        ensure!(
            !points.is_empty(),
            "nothing was counted, or not long enough for every event to have a turn"
        );
        let coverage = points.iter().map(|one| one.1.coverage).fold(1.0, f64::min);
        result.accuracy = Some(counts.accuracy()?.at(coverage));
        result.notes.extend(counts.notes());
        Ok(points)
    });
    let mut points = placed.unwrap_or_else(|error| {
        let cause = format!("{error:#}");
        result.note(format!("The program is not placed: {}.", cause.trim_end_matches('.')));
        Vec::new()
    });
    if folder.is_some() {
        if args.threads.is_some() || papirus::region::counts_whole_process() {
            points.iter_mut().for_each(|point| point.0 = crew.threads);
        } else if points.iter().any(|point| point.0 > crew.threads) {
            // The threads that we saw may have been bound to fewer CPUs than a region's were.
            crew.cpus = chain!(crew.cpus, watch::own_cpus()).sorted().dedup().collect();
        }
    }
    Ok((result, crew, points))
}

impl Roofline {
    fn of(run: Run) -> Self {
        Self { run, ranks: 1, roofs: Vec::new(), accuracy: None, notes: Vec::new() }
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
