//! The sets that count a subject: one for a command, or one for each of its processes, threads or CPUs.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;
use papirus::{ErrorKind, Event, EventGroup, EventSet, Options, Reading, Target, Unit};

use super::measurement::{self, Measurement};
use super::tree;
use crate::output::{self, Notice};
use crate::process::Signals;
use crate::saved::Thread;
use crate::values;

/// A set of `events`. The error names the one at fault, if one is.
pub fn open(events: &[Event], options: Options) -> papirus::Result<EventSet> {
    open_grouped(events, &[], options)
}

fn open_grouped(
    events: &[Event],
    groups: &[EventGroup],
    options: Options,
) -> papirus::Result<EventSet> {
    let mut set = EventSet::with_options(options)?;
    let Err(error) = set.add_grouped(events, groups) else { return Ok(set) };
    let is_of_no_event = error.kind() == ErrorKind::DescriptorLimit;
    let alone = |&event| EventSet::with_options(options).and_then(|mut set| set.add(event)).err();
    Err(events.iter().filter(|_| !is_of_no_event).find_map(alone).unwrap_or(error))
}

/// What all the runs of a subject have in common.
pub struct Setup<'a> {
    pub options: Options,
    /// Which of the events take their turns together.
    pub groups: &'a [EventGroup],
    /// Whether each thread has a set of its own.
    pub per_thread: bool,
    pub signals: Signals,
    /// To be posted once the subject runs and is counted.
    pub notice: Option<Notice>,
    /// The length of a timeline's intervals, if there is one.
    pub period: Option<Duration>,
    /// Gets the seconds since the start, and the interval that ended then.
    pub listener: &'a mut dyn FnMut(f64, Measurement) -> Result<()>,
}

/// One running set.
pub struct Counter {
    set: EventSet,
    /// What it counts, if threads are to be shown apart.
    pub thread: Option<Thread>,
    /// The snapshot at the end of the last interval, if there is a timeline.
    last: Option<Vec<u64>>,
}

fn snapshot(set: &EventSet) -> papirus::Result<Vec<u64>> {
    let mut words = vec![0; set.evaluator()?.words()];
    set.snapshot(&mut words)?;
    Ok(words)
}

impl Counter {
    /// Since the last interval.
    fn interval(&mut self) -> papirus::Result<Vec<Reading>> {
        let Some(before) = self.last.take() else { return Ok(Vec::new()) };
        let mut words = self.last.insert(snapshot(&self.set)?).clone();
        let evaluator = self.set.evaluator()?;
        evaluator.subtract(&mut words, &before);
        Ok(evaluator.readings(&words)?)
    }

    fn finish(&self) -> Result<(Option<Thread>, Vec<Reading>)> {
        // Where only some events were starved, the others still stand.
        let stopped = self.set.stop();
        let readings =
            self.set.readings().map_err(|error| stopped.err().cloned().unwrap_or(error))?;
        stopped.unwrap_or_else(output::warn);
        Ok((self.thread.clone(), readings))
    }
}

/// The sets of one run.
pub struct Counters<'a, 'b> {
    pub setup: &'a mut Setup<'b>,
    /// What each set counts. It includes `clock`.
    events: Vec<Event>,
    clock: Event,
    pub running: Vec<Counter>,
    ended: Vec<Result<(Option<Thread>, Vec<Reading>)>>,
    /// The last intervals of sets that have ended in this one.
    remains: Vec<papirus::Result<Vec<Reading>>>,
    pub gaps: Vec<String>,
    pub started: Instant,
    last_interval: Instant,
    /// When the next interval of a timeline ends.
    pub due: Option<Instant>,
}

impl<'a, 'b> Counters<'a, 'b> {
    pub fn new(events: &[Event], setup: &'a mut Setup<'b>) -> Result<Self> {
        let (clock, started) = (Event::named("task-clock")?, Instant::now());
        let events = events.iter().copied().chain([clock]).unique().collect();
        let ((running, ended, remains, gaps, due), last_interval) = (Default::default(), started);
        Ok(Self {
            setup,
            events,
            clock,
            running,
            ended,
            remains,
            gaps,
            started,
            last_interval,
            due,
        })
    }

    /// Prepares for several sets. What counts for the whole machine gets one of its own, or each of
    /// them would count it again.
    pub fn share_node_events(&mut self) -> Result<()> {
        let shared: Vec<_> = self.events.extract_if(.., |event| event.is_node_wide()).collect();
        for event in &shared {
            ensure!(
                event.counting_units().iter().all(|unit| matches!(unit, Unit::Shared { .. })),
                "{} mixes a core's events with the whole machine's, so it cannot be added up over \
                 threads, processes or a cgroup; count its terms",
                event.name()
            );
        }
        if !shared.is_empty() {
            self.running.push(self.start_events(&shared, self.setup.options)?);
        }
        Ok(())
    }

    /// Starts a set, which counts only once it is put among [`Self::running`].
    pub fn start(&self, options: Options) -> papirus::Result<Counter> {
        self.start_events(&self.events, options)
    }

    fn start_events(&self, events: &[Event], options: Options) -> papirus::Result<Counter> {
        let mut set = open_grouped(events, self.setup.groups, options)?;
        let thread = match options.target {
            Target::Task(id) if self.setup.per_thread => Some(tree::named(id)),
            _ => None,
        };
        set.start()?;
        let last = self.setup.period.map(|_| snapshot(&set)).transpose()?;
        Ok(Counter { set, thread, last })
    }

    /// Notes that all sets have been started.
    pub fn begin(&mut self) {
        self.started = Instant::now();
        self.last_interval = self.started;
        self.due = self.setup.period.map(|period| self.started + period);
    }

    pub fn of_thread(&self, id: u32) -> Option<usize> {
        self.running.iter().position(|one| one.thread.as_ref().is_some_and(|own| own.id == id))
    }

    /// Reads and closes one set, so that ended threads hold no descriptors.
    pub fn close(&mut self, place: usize) {
        let mut counter = self.running.swap_remove(place);
        self.remains.push(counter.interval());
        self.ended.push(counter.finish());
    }

    /// All that was counted since the last interval.
    fn interval(&mut self) -> Result<Measurement> {
        let running = self.running.iter_mut().map(Counter::interval);
        // Every set must begin its next interval, even if one has failed.
        let parts: Vec<_> = self.remains.drain(..).chain(running).collect();
        let parts: Vec<_> = parts.into_iter().try_collect()?;
        let elapsed = std::mem::replace(&mut self.last_interval, Instant::now()).elapsed();
        Ok(Measurement::of(measurement::combined(&parts, self.clock), elapsed))
    }

    /// Ends an interval. A failure must not cost the run its totals, so it only leaves a hole.
    pub fn tick(&mut self) {
        let Some((due, period)) = self.due.zip(self.setup.period) else { return };
        let seconds = (self.started.elapsed().as_secs_f64() * 1e6).round() / 1e6;
        if let Err(error) = self.interval().and_then(|one| (self.setup.listener)(seconds, one)) {
            output::warn(format_args!(
                "the timeline lacks the interval that ends at {seconds} s: {error:#}"
            ));
        }
        self.due = Some(values::next_due(due, period));
    }

    pub fn finish(mut self) -> Result<Measurement> {
        self.tick();
        let elapsed = self.started.elapsed();
        self.ended.extend(self.running.iter().map(Counter::finish));
        let (threads, parts): (Vec<_>, Vec<_>) = self.ended.into_iter().try_collect()?;
        let readings = measurement::combined(&parts, self.clock);
        let threads = threads.into_iter().zip(parts).filter_map(|(one, part)| Some((one?, part)));
        let threads = threads.sorted_by_key(|(thread, _)| thread.id).collect();
        Ok(Measurement { threads, gaps: self.gaps, ..Measurement::of(readings, elapsed) })
    }
}
