//! The sets that count a subject: one for a command, or one for each of its processes, threads or CPUs.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;
use papirus::{ErrorKind, Event, EventGroup, EventSet, Options, Target, Unit};

use super::measurement::{self, Measurement};
use super::tree;
use crate::output::{self, Notice};
use crate::saved::Thread;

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

/// One running set.
pub struct Counter {
    set: EventSet,
    /// What it counts, if threads are to be shown apart.
    pub thread: Option<Thread>,
    started: Instant,
    /// The snapshot at the end of the last interval, if there is a timeline.
    last: Option<(Vec<u64>, Instant)>,
}

impl Counter {
    fn snapshot(&self) -> papirus::Result<(Vec<u64>, Instant)> {
        let mut words = vec![0; self.set.evaluator()?.words()];
        self.set.snapshot(&mut words)?;
        Ok((words, Instant::now()))
    }

    /// Since the last interval.
    fn interval(&mut self) -> papirus::Result<Option<Measurement>> {
        let Some((before, since)) = self.last.take() else { return Ok(None) };
        let (now, _) = self.last.insert(self.snapshot()?);
        let (mut words, evaluator) = (now.clone(), self.set.evaluator()?);
        evaluator.subtract(&mut words, &before);
        Ok(Some(Measurement::of(evaluator.readings(&words)?, since.elapsed())))
    }

    fn finish(&self) -> Result<Measurement> {
        // Where only some events were starved, the others still stand.
        let stopped = self.set.stop();
        let readings =
            self.set.readings().map_err(|error| stopped.err().cloned().unwrap_or(error))?;
        stopped.unwrap_or_else(output::warn);
        let threads = Vec::from_iter(self.thread.clone().map(|thread| (thread, readings.clone())));
        Ok(Measurement { threads, ..Measurement::of(readings, self.started.elapsed()) })
    }
}

pub struct Counters {
    /// What each set counts. It includes `clock`.
    events: Vec<Event>,
    groups: Vec<EventGroup>,
    clock: Event,
    /// What the sets have in common.
    pub options: Options,
    /// Whether each thread has a set of its own.
    pub per_thread: bool,
    has_timeline: bool,
    pub running: Vec<Counter>,
    ended: Vec<Result<Measurement>>,
    /// The last intervals of sets that have ended in this one.
    remains: Vec<papirus::Result<Measurement>>,
    pub gaps: Vec<String>,
    pub started: Instant,
    last_interval: Instant,
}

impl Counters {
    pub fn new(
        events: &[Event],
        groups: &[EventGroup],
        options: Options,
        per_thread: bool,
        has_timeline: bool,
    ) -> Result<Self> {
        let (clock, started) = (Event::named("task-clock")?, Instant::now());
        let events = events.iter().copied().chain([clock]).unique().collect();
        let (running, ended, remains, gaps) = Default::default();
        Ok(Self {
            events,
            groups: groups.into(),
            clock,
            options,
            per_thread,
            has_timeline,
            running,
            ended,
            remains,
            gaps,
            started,
            last_interval: started,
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
            self.running.push(self.start_events(&shared, self.options)?);
        }
        Ok(())
    }

    /// Starts a set, which counts only once it is put among [`Self::running`].
    pub fn start(&self, options: Options) -> papirus::Result<Counter> {
        self.start_events(&self.events, options)
    }

    fn start_events(&self, events: &[Event], options: Options) -> papirus::Result<Counter> {
        let mut set = open_grouped(events, &self.groups, options)?;
        let thread = match options.target {
            Target::Task(id) if self.per_thread => Some(tree::named(id)),
            _ => None,
        };
        set.start()?;
        let mut counter = Counter { set, thread, started: Instant::now(), last: None };
        counter.last = self.has_timeline.then(|| counter.snapshot()).transpose()?;
        Ok(counter)
    }

    pub fn of_thread(&self, id: u32) -> Option<usize> {
        self.running
            .iter()
            .position(|one| one.thread.as_ref().is_some_and(|thread| thread.id == id))
    }

    /// Reads and closes one set, so that ended threads hold no descriptors.
    pub fn close(&mut self, place: usize) {
        let mut counter = self.running.swap_remove(place);
        self.remains.extend(counter.interval().transpose());
        self.ended.push(counter.finish());
    }

    /// All that was counted since the last interval.
    pub fn interval(&mut self) -> papirus::Result<Measurement> {
        let running = self.running.iter_mut().filter_map(|counter| counter.interval().transpose());
        // Every set must begin its next interval, even if one has failed.
        let parts: Vec<_> = self.remains.drain(..).chain(running).collect();
        let parts = parts.into_iter().collect::<papirus::Result<Vec<_>>>()?;
        let elapsed = std::mem::replace(&mut self.last_interval, Instant::now()).elapsed();
        Ok(Measurement::of(measurement::combined(&parts, self.clock), elapsed))
    }

    pub fn finish(mut self) -> Result<Measurement> {
        let elapsed = self.started.elapsed();
        self.ended.extend(self.running.iter().map(Counter::finish));
        let parts = self.ended.into_iter().collect::<Result<Vec<_>>>()?;
        let readings = measurement::combined(&parts, self.clock);
        let threads = parts.into_iter().flat_map(|part| part.threads);
        let threads = threads.sorted_by_key(|(thread, _)| thread.id).collect();
        Ok(Measurement { threads, gaps: self.gaps, ..Measurement::of(readings, elapsed) })
    }
}

/// Hands on what was counted in each interval of a timeline.
pub struct Ticker<'a> {
    pub period: Option<Duration>,
    pub due: Option<Instant>,
    /// To be posted once the subject runs and is counted.
    pub notice: Option<Notice>,
    /// Gets the seconds since the start, and the interval that ended then.
    pub listener: &'a mut dyn FnMut(f64, Measurement) -> Result<()>,
}

impl Ticker<'_> {
    /// Notes that all sets have been started.
    pub fn begin(&mut self, counters: &mut Counters) {
        counters.started = Instant::now();
        counters.last_interval = counters.started;
        self.due = self.period.map(|period| counters.started + period);
    }

    /// Ends an interval. A failure must not cost the run its totals, so it only leaves a hole.
    pub fn tick(&mut self, counters: &mut Counters) {
        let Some((due, period)) = self.due.zip(self.period) else { return };
        let seconds = (counters.started.elapsed().as_secs_f64() * 1e6).round() / 1e6;
        let told =
            counters.interval().map_err(Into::into).and_then(|one| (self.listener)(seconds, one));
        if let Err(error) = told {
            output::warn(format_args!(
                "the timeline lacks the interval that ends at {seconds} s: {error:#}"
            ));
        }
        // After a stall, the rows that were missed are not made up.
        self.due = Some(due + period)
            .filter(|&next| next > Instant::now())
            .or(Some(Instant::now() + period));
    }
}
