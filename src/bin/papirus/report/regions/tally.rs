//! Adds up high-level reports: calls into threads, and threads into one figure for each region.

use anyhow::{Context, Result, ensure};
use indexmap::{IndexMap, IndexSet};
use papirus::metrics::{self, Combined};

use super::events::{EventSums, Size};
use super::lanes::{Lanes, Visit};
use super::summary::{EventSummary, Region, Regions, Spread};
use super::tree::Tree;
use crate::region_files::{
    Amount, CPU_TIME, CYCLES, Call, Definition, Head, Measured, Nature, Problem, Sink, TIME, Thread,
};
use crate::report::mean::Mean;
use crate::report::ranks::{self, Imbalance, Process, Roll};
use crate::saved::Origin;

/// How many regions keep each rank's time, for the heat map.
const MAPPED: usize = 25;

const NODE_COUNTS_ONCE: &str = "An event that is shared by threads counts for a whole node. Its value \
    has each node once, over the time of the thread there that spent longest in the region.";
const NO_TOTAL: &str = "An event that is shared by threads counts for a whole node or process, so each \
    thread's value holds the others' work and there is no total. For one, mark the region on a single \
    thread of each node or process.";
const ONLY_A_PART: &str = "A region that is marked \"part\" has the counts of only the threads that \
    marked it, while others also ran. If it is around a parallel loop, mark it inside the loop's \
    threads, or set PAPIRUS_HL_WHOLE_PROCESS=1.";
const NO_RATE: &str = "A region has no rate if one of its processes ended before another began, as the \
    time that they took together is not known. JSON and CSV have one thread's, as `per_second`.";

/// What a report's file tells, for one that does not tell it itself.
#[derive(Clone, Copy, Default)]
pub struct Source {
    pub rank: Option<u32>,
    pub written_nsec: Option<u64>,
}

/// The reports of one run.
#[derive(Default)]
pub struct Tally {
    /// That of the next report.
    pub source: Source,
    regions: IndexMap<String, RegionSums>,
    tree: Tree,
    events: IndexMap<String, Definition>,
    roll: Roll,
    threads: u64,
    longest_process_nsec: Option<u64>,
    /// When each process first marked a region and last wrote, if its report says.
    lives: Vec<Option<(u64, u64)>>,
    counts_whole_process: bool,
    nodes: IndexSet<String>,
    cpus: IndexSet<String>,
    programs: IndexSet<String>,
    problems: IndexMap<(String, String), Problem>,
    /// The places of events that had values which cannot be true.
    impossible: IndexSet<usize>,
    file: File,
}

/// The report that is being read.
#[derive(Default)]
struct File {
    /// The place in [`Tally::events`] of each of its events.
    places: IndexMap<String, usize>,
    /// Its place in [`Tally::nodes`], if it names its node.
    node: Option<usize>,
    rank: Option<u32>,
    counts_whole_process: bool,
    has_trees: bool,
    cpu_nsec: Option<f64>,
    thread_id: String,
    /// The thread's calls so far.
    thread: IndexMap<String, Sums>,
}

#[derive(Default)]
struct Sums {
    calls: u64,
    seconds: f64,
    /// By the event's place.
    events: IndexMap<usize, EventSums>,
    /// How many of the calls lie inside another of them, and so are in its figures.
    inner_calls: u64,
}

#[derive(Default)]
struct RegionSums {
    sums: Sums,
    threads: u64,
    thread_seconds: Option<Spread>,
    /// Of the threads whose reports say when they were in it.
    visits: Vec<Visit>,
    /// Whether any of its threads stands for several.
    has_merged_threads: bool,
    /// The slowest thread's process, its key there, and its kernel id.
    slowest: (usize, String, Option<u64>),
    /// For each process that has it: the process's place, and the mean time of its threads.
    by_process: Vec<(usize, Mean)>,
    overhead_seconds: Mean,
    /// The CPU time of its threads, and of their processes.
    cpu_nsec: Option<(f64, f64)>,
    /// By the event's place: the spread over threads, and the overhead.
    of_threads: IndexMap<usize, (Option<Spread>, Mean)>,
    /// On each node, the node-wide events of the thread that spent longest in it.
    of_nodes: IndexMap<Option<usize>, Sums>,
    /// Whether two of its threads each counted the whole of one process.
    repeats_process: bool,
}

fn is_spelling(one: &str, other: &str) -> bool {
    one.trim().eq_ignore_ascii_case(other.trim())
}

impl Tally {
    fn sums<'a>(
        &mut self,
        calls: u64,
        nanoseconds: f64,
        values: impl Iterator<Item = (&'a String, Measured)> + Clone,
    ) -> Result<Sums> {
        let [cycles, cpu_time] = ["PAPI_TOT_CYC", CPU_TIME].map(|name| {
            Some(values.clone().find(|(event, _)| is_spelling(event, name))?.1.value?.as_f64())
        });
        let size = Size { calls, seconds: nanoseconds / 1e9, cycles, cpu_time };
        let mut sums = Sums { calls, seconds: size.seconds, ..Sums::default() };
        for (event, found) in values {
            let &place = (self.file.places.get(event)).with_context(|| {
                format!("{event:.80} is not in `event_definitions`; add it there")
            })?;
            let Some(amount) = found.value else { continue };
            match EventSums::of(amount, found, size, self.events[place].nature()) {
                Some(event) => _ = sums.events.insert(place, event),
                None => _ = self.impossible.insert(place),
            }
        }
        Ok(sums)
    }

    /// Adds what one thread, or several that were added up, spent in a region. `span` is from its
    /// first call there to its last.
    fn add_to_region(&mut self, name: String, sums: Sums, thread: &Thread, span: Option<[u64; 2]>) {
        let (file, process) = (&self.file, self.roll.len() - 1);
        let region = self.regions.entry(name).or_default();
        let threads = thread.threads.unwrap_or(1).clamp(1, sums.calls.max(1));
        let seconds = sums.seconds / threads as f64;
        if region.thread_seconds.is_none_or(|spread| seconds > spread.max) {
            region.slowest = (process, file.thread_id.clone(), thread.tid);
        }
        region.thread_seconds = Some(Spread::including(region.thread_seconds, seconds));
        region.threads += threads;
        region.has_merged_threads |= threads > 1;
        let place = (file.node, file.rank);
        region.visits.extend(span.map(|span_nsec| Visit { place, span_nsec, seconds }));

        let earlier = region.by_process.pop_if(|last| last.0 == process);
        let mean = earlier.unwrap_or_default().1 + Mean::of(Some(seconds), threads as f64);
        region.by_process.push((process, mean));
        region.repeats_process |= file.counts_whole_process && (earlier.is_some() || threads > 1);
        if let Some((own, whole)) =
            thread.cpu_nsec.zip(file.cpu_nsec).filter(|_| !file.counts_whole_process)
        {
            let (threads, processes) = region.cpu_nsec.get_or_insert_default();
            *threads += own;
            *processes += if earlier.is_none() { whole } else { 0.0 };
        }
        let overhead = thread.overhead.as_ref();
        let weighted = |value: Option<f64>| Mean::of(value, sums.calls as f64);
        region.overhead_seconds =
            region.overhead_seconds + weighted(overhead.map(|one| one.real_time_nsec / 1e9));
        for (&place, event) in &sums.events {
            let (spread, mean) = region.of_threads.entry(place).or_default();
            let nature = self.events[place].nature();
            if let Some(value) = event.value(nature, sums.calls) {
                let parts = if nature == Nature::Count { threads as f64 } else { 1.0 };
                *spread = Some(Spread::including(*spread, value.as_f64() / parts));
            }
            let is_it = |(name, _): &(&String, _)| file.places.get(*name) == Some(&place);
            *mean = *mean + weighted(overhead.and_then(|one| *one.events.iter().find(is_it)?.1));
        }

        region.sums.absorb(&sums, Combined::beside);
        // Threads that were added up may have read the node's counters at the same time.
        if threads == 1 && self.events.values().any(Definition::is_node_wide) {
            let longest = region.of_nodes.entry(file.node).or_default();
            if sums.seconds >= longest.seconds {
                *longest = sums;
                longest.events.retain(|&place, _| self.events[place].is_node_wide());
            }
        }
    }

    /// The run's origin and its summary.
    pub fn finish(mut self) -> (Origin, Regions) {
        let mut regions: Vec<_> = std::mem::take(&mut self.regions).into_iter().collect();
        regions.sort_by(|one, other| other.1.sums.seconds.total_cmp(&one.1.sums.seconds));
        let order = self.roll.order();
        let summarise = |(place, (name, sums)): (usize, (String, RegionSums))| {
            let mut region = self.region(name, &sums);
            if place < MAPPED && order.len() > 1 {
                let seconds = |process: &usize| {
                    let at = sums.by_process.binary_search_by_key(process, |one| one.0).ok()?;
                    sums.by_process[at].1.value()
                };
                region.seconds_by_rank = order.iter().map(seconds).collect();
            }
            region
        };
        let regions: Vec<_> = regions.into_iter().enumerate().map(summarise).collect();
        let flaws = self.roll.flaws();
        let longest_process = self.longest_process_nsec.map(|nsec| nsec as f64 / 1e9);
        let seconds = longest_process.unwrap_or(self.tree.longest_seconds);
        let summary = Regions {
            notes: [flaws.clone(), self.roll.notes(), self.notes(&regions)].concat(),
            flaws,
            processes: self.roll.len() as u64,
            threads: self.threads,
            counts_whole_process: self.counts_whole_process,
            cpus: self.cpus.into_iter().collect(),
            programs: self.programs.into_iter().collect(),
            seconds: (seconds > 0.0).then_some(seconds),
            regions,
            tree: self.tree.finish(),
            ranks: order.iter().map(|&place| self.roll.process(place).clone()).collect(),
            problems: self.problems.into_values().collect(),
        };
        (self.roll.origin(), summary)
    }

    fn region(&self, name: String, region: &RegionSums) -> Region {
        let spread = region.thread_seconds.unwrap_or_default();
        let lives = || region.by_process.iter().filter_map(|&(process, _)| self.lives[process]);
        let took_turns = region.by_process.len() > 1
            && lives().map(|life| life.0).max() > lives().map(|life| life.1).min();
        let lanes = Lanes::of(&region.visits);
        let has_one_clock = region.visits.len() as u64 == region.threads
            && region.visits.iter().all(|visit| visit.place == region.visits[0].place);
        let elapsed = (!region.has_merged_threads && (!took_turns || has_one_clock))
            .then(|| spread.max.max(lanes.longest_seconds));
        let of_rates = elapsed.filter(|_| !took_turns);
        let events: Vec<_> =
            (0..self.events.len()).map(|place| self.event(place, region, of_rates)).collect();
        let find = |name: &str| events.iter().find(|event| is_spelling(&event.name, name));
        let value = |name| Some(find(name)?.value?.as_f64());
        let ipc = value("PAPI_TOT_INS").zip(value("PAPI_TOT_CYC"));
        let of_rank = |&(process, mean): &(usize, Mean)| (self.roll.process(process), mean.value());
        let cpu_seconds = region.cpu_nsec.map(|(own, all)| (own / 1e9, (all - own).max(0.0) / 1e9));
        let (process, thread, tid) = &region.slowest;
        let slowest_thread = (region.threads > region.by_process.len() as u64).then(|| Imbalance {
            process: self.roll.process(*process).clone(),
            thread: Some(thread.clone()),
            tid: *tid,
            percent: ranks::percent_above(spread.max, region.sums.seconds / region.threads as f64),
        });
        Region {
            name,
            calls: region.sums.calls,
            processes: region.by_process.len() as u64,
            threads: region.threads,
            seconds: region.sums.seconds,
            seconds_per_thread: spread,
            took_turns,
            elapsed_seconds: elapsed,
            concurrent_threads: region.threads - lanes.followers,
            overhead_seconds: region.overhead_seconds.value(),
            other_threads_seconds: cpu_seconds.map(|(_, others)| others),
            own_threads_seconds: cpu_seconds.map(|(own, _)| own),
            slowest_rank: Imbalance::among(region.by_process.iter().map(of_rank)),
            slowest_thread,
            seconds_by_rank: Vec::new(),
            ipc: ipc.and_then(|(instructions, cycles)| metrics::ipc(instructions, cycles)),
            gflops: ranks::gflops(|name| find(name).map(|event| event.job_per_second)),
            events,
        }
    }

    fn event(&self, place: usize, region: &RegionSums, elapsed: Option<f64>) -> EventSummary {
        let (name, definition) = self.events.get_index(place).expect("the place is an event's");
        let (all, nature, none) = (&region.sums, definition.nature(), EventSums::default());
        let sums = all.events.get(&place).unwrap_or(&none);
        let repeats_node =
            definition.is_node_wide() && region.threads > region.of_nodes.len() as u64;
        // A report that does not name its node may be from that of any other.
        let may_repeat_node = definition.is_node_wide()
            && region.of_nodes.contains_key(&None)
            && region.by_process.len() > 1;
        let repeats_process =
            region.repeats_process && [Nature::Count, Nature::Rate].contains(&nature);
        let longest = region.thread_seconds.unwrap_or_default().max;
        // A report does not say whether such a ratio has one thread's counts over the whole node's.
        let may_mix = repeats_node && nature == Nature::Mean;
        let value = if may_repeat_node
            || may_mix
            || repeats_process && !definition.is_node_wide()
            || elapsed.is_none() && nature == Nature::Rate
        {
            None
        } else if repeats_node {
            let mut once = Sums::default();
            region.of_nodes.values().for_each(|node| once.absorb(node, Combined::beside));
            once.events.get(&place).and_then(|sums| sums.value(nature, once.calls))
        } else if nature == Nature::Rate && elapsed != Some(longest) {
            // The threads' rates were combined as if all had run side by side.
            let rate = sums.value(nature, all.calls).zip(elapsed);
            rate.map(|(rate, elapsed)| Amount::Real(rate.as_f64() * longest / elapsed))
        } else {
            sums.value(nature, all.calls)
        };
        let over = |count: Option<Amount>, seconds: f64| {
            Some(count.filter(|_| nature == Nature::Count && seconds > 0.0)?.as_f64() / seconds)
        };
        let (per_thread, overhead) = region.of_threads.get(&place).copied().unwrap_or_default();
        let coverage = (all.seconds > 0.0).then(|| sums.covered_seconds / all.seconds);
        EventSummary {
            name: name.clone(),
            nature,
            value,
            shared: repeats_node || may_repeat_node || repeats_process,
            is_node_wide: definition.includes_other_programs(),
            unit: if nature == Nature::Share { "%".into() } else { definition.units.clone() },
            per_second: over(sums.total, sums.seconds),
            // A node's count is that of one thread's time.
            job_per_second: elapsed
                .and_then(|elapsed| over(value, if repeats_node { longest } else { elapsed })),
            overhead: overhead.value(),
            per_thread,
            measured_calls: sums.calls,
            coverage,
            accuracy: definition.accuracy.map(|one| one.at(coverage.unwrap_or(1.0))),
        }
    }

    fn notes(&self, regions: &[Region]) -> Vec<String> {
        let shared =
            || regions.iter().flat_map(|region| &region.events).filter(|event| event.shared);
        let notes = [
            (shared().any(|event| event.value.is_some()), NODE_COUNTS_ONCE),
            (shared().any(|event| event.value.is_none()), NO_TOTAL),
            (regions.iter().any(|region| region.uncounted_seconds().is_some()), ONLY_A_PART),
        ];
        let mut notes = Vec::from_iter(notes.iter().filter(|one| one.0).map(|one| one.1.into()));
        for (name, _) in self.impossible.iter().filter_map(|&place| self.events.get_index(place)) {
            notes.push(format!(
                "{name} has values that cannot be true, such as a negative count or a share that \
                 is not a percentage. They are taken as missing."
            ));
        }
        notes.extend(regions.iter().any(|region| region.took_turns).then(|| NO_RATE.into()));
        notes
    }

    /// Notes a report that was left out, as it is a copy of one that is in.
    pub fn note_copy(&mut self) {
        self.roll.copies += 1;
    }
}

impl Sums {
    fn absorb(&mut self, other: &Self, join: fn(Combined, Combined) -> Combined) {
        self.calls = self.calls.saturating_add(other.calls);
        self.seconds += other.seconds;
        for (&place, event) in &other.events {
            self.events.entry(place).or_default().absorb(event, join);
        }
    }
}

impl Sink for Tally {
    fn head(&mut self, head: Head) -> Result<()> {
        self.file = File { counts_whole_process: head.counts_whole_process(), ..File::default() };
        self.cpus.extend(head.cpu);
        let mut origin = Origin { written_nsec: self.source.written_nsec, ..Origin::default() };
        origin.launch.rank = self.source.rank;
        let (mut is_complete, mut first_region) = (true, None);
        if let Some(header) = head.header {
            (self.file.has_trees, self.file.cpu_nsec) = (header.version > 1, header.cpu_nsec);
            (origin, is_complete) = (header.origin, header.complete != Some(false));
            first_region = header.first_region_nsec;
            self.programs.extend(header.program);
        }
        self.file.rank = origin.launch.rank;
        self.file.node = origin.launch.node.clone().map(|node| self.nodes.insert_full(node).0);
        self.counts_whole_process |= self.file.counts_whole_process;
        // One that was killed lived on after its last save.
        let end = if is_complete { origin.written_nsec } else { Some(u64::MAX) };
        self.lives.push(first_region.or(origin.started_nsec).zip(end));
        let times = origin.written_nsec.zip(origin.started_nsec);
        let length = times.map(|(end, start)| end.saturating_sub(start));
        self.longest_process_nsec = self.longest_process_nsec.max(length);
        self.roll.add(&origin, Process { is_complete, ..Process::of(&origin) });

        for problem in head.problems {
            let (key, times) = ((problem.kind.clone(), problem.item.clone()), problem.times);
            let known = self.problems.entry(key).or_insert(Problem { times: 0, ..problem });
            known.times = known.times.saturating_add(times);
        }
        for (name, definition) in head.events {
            // PAPI records a name as it was typed.
            let place = self.events.keys().position(|known| is_spelling(known, &name));
            let place = place.unwrap_or_else(|| {
                self.events.insert_full(name.trim().into(), definition.clone()).0
            });
            let known = &mut self.events[place];
            ensure!(
                known.nature() == definition.nature(),
                "{name:.80} is a level in some files and a count in others; summarise them apart"
            );
            known.accuracy = known.accuracy.max(definition.accuracy);
            ensure!(
                self.events.len() <= papirus::EVENT_LIMIT,
                "there are more than {} different events; summarise fewer files at once",
                papirus::EVENT_LIMIT
            );
            self.file.places.insert(name, place);
        }
        Ok(())
    }

    fn wants_calls(&self) -> bool {
        !self.file.has_trees
    }

    fn begin_thread(&mut self, id: &str) -> Result<()> {
        self.file.thread_id = id.into();
        self.tree.begin_thread();
        Ok(())
    }

    fn call(&mut self, id: &str, call: Call) -> Result<()> {
        let time = call.values[TIME].amount().map_or(0.0, Amount::as_f64);
        let events = call.values.iter().filter(|(name, _)| *name != TIME && *name != CYCLES);
        let whole = |value| Measured { value, coverage: 1.0, weight: None };
        let values = events.map(|(event, entry)| (event, whole(entry.amount())));
        let sums = self.sums(call.calls(), time, values)?;
        let id = id.trim().parse().unwrap_or(i64::MAX);
        let is_inner = self.tree.add_call(id, call.parent(), &call.name, sums.calls, sums.seconds);
        let known = self.file.thread.entry(call.name).or_default();
        match is_inner {
            true => known.inner_calls += sums.calls,
            false => known.absorb(&sums, Combined::then),
        }
        Ok(())
    }

    fn end_thread(&mut self, mut thread: Thread) -> Result<()> {
        let (threads, mut spans) = (thread.threads.unwrap_or(1), IndexMap::<_, [u64; 2]>::new());
        self.threads += threads;
        for (name, span) in thread.tree.iter().filter_map(|one| Some((&one.name, one.span_nsec?))) {
            let known = spans.entry(name).or_insert(span);
            *known = [known[0].min(span[0]), known[1].max(span[1])];
        }
        self.tree.add_nodes(&thread.tree, threads.max(1))?;
        let mut all = std::mem::take(&mut self.file.thread);
        if let Some(totals) = thread.totals.take() {
            // They are more exact than the calls, but format 1 counted recursive ones again and again.
            all.retain(|_, sums| sums.inner_calls > 0);
            for total in totals {
                let values = total.events.iter().map(|(event, &measured)| (event, measured));
                let sums = self.sums(total.calls, total.real_time_nsec as f64, values)?;
                let known = all.entry(total.name).or_default();
                if known.inner_calls == 0 {
                    known.absorb(&sums, Combined::then);
                }
            }
        }
        for (name, mut sums) in all {
            sums.calls += sums.inner_calls;
            sums.events.values_mut().for_each(|event| event.calls += sums.inner_calls);
            let span = spans.get(&name).copied();
            self.add_to_region(name, sums, &thread, span);
        }
        Ok(())
    }
}
