//! The open counters of a profile, and their records in the order of time.

use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::estimate::{Sampled, Totals};
use super::plan::Plan;
use crate::perf::{self, Extras, Happening, Ring, Site, Task, TaskRecord};
use crate::sys::clock;
use crate::sys::perf_event::Descriptor;
use crate::{Error, ErrorKind, Result, machine};

/// The bytes of a CPU's ring and the time between two looks at it, at usual rates and at high
/// ones. The larger is what any user may lock for each CPU.
const CALM: (usize, Duration) = (128 << 10, Duration::from_millis(25));
const BUSY: (usize, Duration) = (512 << 10, Duration::from_millis(2));

/// One counter of the plan, for one task on one CPU. An inherited counter cannot have a ring otherwise.
#[derive(Debug)]
struct Opened {
    source: usize,
    cpu: u32,
    event: Descriptor,
}

/// Samples some tasks, and all the threads and children that they go on to have.
#[derive(Debug)]
pub struct Recording<'a> {
    plan: &'a Plan,
    /// For each CPU, its ring and the place in `opened` of the counter that has it.
    rings: FxHashMap<u32, (Ring, usize)>,
    opened: Vec<Opened>,
    source_of_id: FxHashMap<u64, usize>,
    /// Records that one which has yet to be read from another CPU's ring may come before.
    waiting: Vec<TaskRecord>,
    /// The latest time in the rings when they were last read. All that led up to it has been written.
    horizon: u64,
    sampled: Vec<Sampled>,
    lost_records: u64,
    /// The CPUs whose ring has been full. The kernel says what it dropped only with the next record.
    owed_a_count: FxHashSet<u32>,
    /// Each new thread with each counter that has yet to sample it.
    newborn: FxHashSet<(u32, usize)>,
}

impl<'a> Recording<'a> {
    /// A recording of no task yet.
    pub fn new(plan: &'a Plan) -> Self {
        let (rings, opened, source_of_id, waiting, owed_a_count, newborn) = Default::default();
        let sampled = plan.sources.iter().map(Sampled::new).collect();
        Self {
            plan,
            rings,
            opened,
            source_of_id,
            waiting,
            horizon: 0,
            sampled,
            lost_records: 0,
            owed_a_count,
            newborn,
        }
    }

    /// Opens the counters for a thread. With `from_exec` they turn themselves on at its next `exec`.
    pub fn follow(&mut self, thread: u32, from_exec: bool) -> Result<()> {
        for cpu in machine::online_cpus()? {
            for (source, planned) in self.plan.sources.iter().enumerate() {
                if !planned.unit.is_on(cpu) {
                    continue;
                }
                let site =
                    Site { unit: planned.unit, task: Some(thread.cast_signed()), cpu: Some(cpu) };
                let precise = planned.is_precise && planned.unit.is_core();
                let extras = Extras { from_exec, precise, reports_tasks: source == Plan::TIME };
                let event = perf::open_sampled(site, &planned.counter, extras)?;
                match self.rings.get(&cpu) {
                    Some(&(_, owner)) => {
                        event.share_ring_of(&self.opened[owner].event).map_err(failed)?
                    }
                    None => _ = self.rings.insert(cpu, (self.map(&event)?, self.opened.len())),
                }
                self.source_of_id.insert(event.id(), source);
                self.opened.push(Opened { source, cpu, event });
            }
        }
        Ok(())
    }

    /// The user's other processes may have locked most of the memory that is allowed.
    fn map(&self, event: &Descriptor) -> Result<Ring> {
        let map = |part| Ring::map(event, self.pace().0 / part);
        map(1).or_else(|_| map(4)).or_else(|_| map(16))
    }

    fn pace(&self) -> (usize, Duration) {
        if self.plan.is_busy { BUSY } else { CALM }
    }

    /// How long to wait between two calls of [`Self::read`].
    pub fn interval(&self) -> Duration {
        let (bytes, interval) = self.pace();
        let smallest = self.rings.values().map(|(ring, _)| ring.bytes()).min().unwrap_or(bytes);
        interval / (bytes / smallest).max(1) as u32
    }

    /// Turns on the counters that do not wait for an `exec`.
    pub fn start(&self) -> Result<()> {
        self.opened.iter().try_for_each(|one| one.event.enable(false)).map_err(failed)
    }

    /// Empties the rings, and tells `listen` what has happened, in order. It is also given the place of
    /// the counter in the plan.
    pub fn read(&mut self, listen: &mut impl FnMut(Task, usize, Happening)) {
        for (cpu, (ring, _)) in &self.rings {
            let mut records = ring.records();
            let is_full = records.fill_the_ring();
            for record in records.by_ref().filter_map(TaskRecord::parse) {
                if matches!(record.happening, Happening::Lost(_)) {
                    self.owed_a_count.remove(cpu);
                }
                self.waiting.push(record);
            }
            // The kernel's own word of a loss comes late, or never if nothing more runs on this CPU.
            if let Some(last) = self.waiting.last().filter(|_| is_full) {
                self.waiting.push(TaskRecord { happening: Happening::Lost(0), ..*last });
            }
            self.owed_a_count.extend(is_full.then_some(cpu));
            records.release();
        }
        self.waiting.sort_by_key(|record| record.time);
        let ready = self.waiting.partition_point(|record| record.time <= self.horizon);
        self.horizon = self.waiting.last().map_or(self.horizon, |record| record.time);
        for TaskRecord { counter_id, task, happening, .. } in self.waiting.drain(..ready) {
            let source = self.source_of_id.get(&counter_id).copied();
            match (&happening, source) {
                (Happening::Lost(records), _) => self.lost_records += records,
                (Happening::Throttled, Some(source)) => self.sampled[source].throttled += 1,
                (Happening::Sample { .. }, Some(source)) => {
                    let is_first = self.newborn.remove(&(task.thread, source));
                    self.sampled[source].samples += 1;
                    self.sampled[source].first_samples += u64::from(is_first);
                }
                (Happening::Born(_), _) => {
                    self.sampled.iter_mut().for_each(|one| one.births += 1);
                    self.newborn.extend((0..self.sampled.len()).map(|at| (task.thread, at)));
                }
                (Happening::Ended, _) => (0..self.sampled.len())
                    .for_each(|at| _ = self.newborn.remove(&(task.thread, at))),
                (Happening::Sample { .. }, None) => continue,
                _ => {}
            }
            listen(task, source.unwrap_or(Plan::TIME), happening);
        }
    }

    /// Stops, tells `listen` the rest, and gives what the counters came to.
    pub fn finish(mut self, listen: &mut impl FnMut(Task, usize, Happening)) -> Result<Totals<'a>> {
        self.opened.iter().try_for_each(|one| one.event.disable()).map_err(failed)?;
        self.horizon = u64::MAX;
        self.read(listen);
        let mut running = vec![0; self.sampled.len()];
        let mut possible = running.clone();
        for Opened { source, cpu, event } in &self.opened {
            let mut count = [0];
            let times = event.read_alone(&mut count);
            let times = times.map_err(|_| {
                Error::new(ErrorKind::System, "the kernel failed a read of the counters")
            })?;
            self.sampled[*source].counted += count[0];
            running[*source] += times.running;
            // The time enabled includes that on other CPUs, so the clock's time on this one stands for it.
            for (time, planned) in possible.iter_mut().zip(&self.plan.sources) {
                if *source == Plan::TIME && planned.unit.is_on(*cpu) {
                    *time += times.running;
                }
            }
        }
        for (at, sampled) in self.sampled.iter_mut().enumerate() {
            sampled.turns = running[at] as f64 / clock::tick_length() as f64;
            if self.plan.sources[at].unit.is_core() && running[at] < possible[at] {
                sampled.coverage = running[at] as f64 / possible[at] as f64;
            }
        }
        if !self.owed_a_count.is_empty() {
            self.lost_records =
                self.lost_records.max(self.sampled.iter().map(Sampled::missing).sum());
        }
        Ok(Totals { plan: self.plan, counters: self.sampled, lost_records: self.lost_records })
    }
}

fn failed(cause: std::io::Error) -> Error {
    Error::new(
        ErrorKind::System,
        format!("the kernel would not set up or switch the counters: {cause}"),
    )
}
