//! Adds up high-level reports: calls into threads, and threads into one figure for each region.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::mean::Mean;
use super::regions::{EventSummary, Region, Regions, Spread};
use crate::region_files::{
    Amount, CPU_TIME, CYCLES, Call, Definition, Head, Nature, Problem, Sink, TIME, Total,
};

/// The reports of one run.
#[derive(Default)]
pub struct Tally {
    regions: IndexMap<String, RegionSums>,
    /// The thread that is being read.
    thread: IndexMap<String, Sums>,
    /// The place in `events` of each event of the file that is being read.
    places: IndexMap<String, usize>,
    events: IndexMap<String, Definition>,
    processes: u64,
    threads: u64,
    /// The machines whose reports have a node-wide event, and the place there of this file's.
    nodes: IndexSet<String>,
    node: Option<usize>,
    counts_whole_process: bool,
    ranks: IndexSet<u64>,
    announced_ranks: u64,
    cut_short: u64,
    cpus: IndexSet<String>,
    jobs: IndexSet<String>,
    problems: IndexMap<(String, String), Problem>,
    /// The places of events that had values which cannot be true.
    impossible: IndexSet<usize>,
}

#[derive(Default)]
struct Sums {
    calls: u64,
    seconds: f64,
    /// By the event's place.
    events: IndexMap<usize, EventSums>,
}

#[derive(Default)]
struct RegionSums {
    sums: Sums,
    processes: u64,
    last_process: u64,
    threads: u64,
    thread_seconds: Extremes,
    /// Places in [`Tally::nodes`].
    nodes: IndexSet<usize>,
    /// Whether two of its threads each counted the whole of one process.
    repeats_process: bool,
}

impl RegionSums {
    /// Whether two of its threads may have read one counter for this event.
    fn shares(&self, event: &Definition) -> bool {
        let repeats_node = self.threads > self.nodes.len().max(1) as u64;
        event.nature() == Nature::Count
            && (self.repeats_process || event.is_node_wide() && repeats_node)
    }
}

/// One event's value in one or more calls.
#[derive(Clone, Copy)]
struct Found<'a> {
    event: &'a str,
    amount: Option<Amount>,
    coverage: f64,
    slots: Option<f64>,
}

/// Over the calls that have a value.
#[derive(Default)]
struct EventSums {
    calls: u64,
    /// How many recorded values went into it.
    parts: u64,
    seconds: f64,
    covered_seconds: f64,
    total: Option<Amount>,
    /// Under each measure of a call's size, from best to worst. `None` once a call has lacked it.
    means: [Option<Mean>; 4],
    threads: Extremes,
}

#[derive(Clone, Copy, Default)]
struct Extremes(Option<(f64, f64)>);

impl Extremes {
    fn include(&mut self, value: f64) {
        let (least, most) = self.0.unwrap_or((value, value));
        self.0 = Some((least.min(value), most.max(value)));
    }

    fn spread(self) -> Option<Spread> {
        self.0.map(|(min, max)| Spread { min, max })
    }
}

impl EventSums {
    fn absorb(&mut self, other: &Self) {
        for (own, more) in self.means.iter_mut().zip(other.means) {
            let so_far = if self.total.is_none() { Some(Mean::default()) } else { *own };
            *own = so_far.zip(more).map(|(so_far, more)| so_far + more);
        }
        self.calls = self.calls.saturating_add(other.calls);
        self.parts += other.parts;
        self.seconds += other.seconds;
        self.covered_seconds += other.covered_seconds;
        self.total = self.total.into_iter().chain(other.total).reduce(|sum, more| sum + more);
    }

    /// A sum is missing if any part is; a mean is over what there is.
    fn value(&self, nature: Nature, calls: u64) -> Option<Amount> {
        match nature {
            Nature::Count => self.total.filter(|_| self.calls == calls),
            Nature::Ratio => self.total.filter(|_| self.calls == calls && self.parts == 1),
            Nature::Share | Nature::Instant => {
                self.means.iter().find_map(|mean| mean.as_ref()?.value()).map(Amount::Real)
            }
        }
    }
}

fn is_spelling(one: &str, other: &str) -> bool {
    one.trim().eq_ignore_ascii_case(other.trim())
}

impl Tally {
    fn add<'a>(
        &mut self,
        (name, calls, nanoseconds): (&str, u64, f64),
        values: impl Iterator<Item = Found<'a>> + Clone,
    ) -> Result<()> {
        let place = self.thread.get_index_of(name);
        let place = place.unwrap_or_else(|| self.thread.insert_full(name.into(), <_>::default()).0);
        let (sums, seconds) = (&mut self.thread[place], nanoseconds / 1e9);
        sums.calls = sums.calls.saturating_add(calls);
        sums.seconds += seconds;
        // Where a report holds no slots, cycles and then times stand in.
        let [cycles, cpu_time] = ["PAPI_TOT_CYC", CPU_TIME].map(|name| {
            Some(values.clone().find(|found| is_spelling(found.event, name))?.amount?.as_f64())
        });
        for Found { event, amount, coverage, slots } in values {
            let Some(&place) = self.places.get(event) else {
                anyhow::bail!("{event:.80} is not in `event_definitions`; add it there")
            };
            let Some(amount) = amount else { continue };
            let (value, nature) = (amount.as_f64(), self.events[place].nature());
            let (is_possible, weights) = match nature {
                Nature::Count => (value >= 0.0, [None; 4]),
                // PAPI gives the difference of two doubles' bits, as a whole number.
                Nature::Share => (
                    matches!(amount, Amount::Real(_)),
                    [slots, cycles, cpu_time, Some(nanoseconds)],
                ),
                Nature::Ratio => (true, [None; 4]),
                Nature::Instant => (true, [Some(calls as f64); 4]),
            };
            if !is_possible {
                self.impossible.insert(place);
                continue;
            }
            sums.events.entry(place).or_default().absorb(&EventSums {
                calls,
                parts: 1,
                seconds,
                covered_seconds: seconds * coverage,
                total: Some(amount),
                means: weights.map(|weight| Some(Mean::of(Some(value), weight?))),
                threads: Extremes::default(),
            });
        }
        Ok(())
    }

    /// The summary, with the regions that took longest first.
    pub fn finish(mut self) -> Regions {
        let regions = std::mem::take(&mut self.regions).into_iter();
        let mut regions: Vec<_> = regions.map(|(name, sums)| self.region(name, &sums)).collect();
        regions.sort_by(|one, other| other.seconds.total_cmp(&one.seconds));
        Regions {
            notes: self.notes(&regions),
            processes: self.processes,
            threads: self.threads,
            cpus: self.cpus.into_iter().collect(),
            regions,
            problems: self.problems.into_values().collect(),
        }
    }

    fn region(&self, name: String, region: &RegionSums) -> Region {
        let (all, none) = (&region.sums, EventSums::default());
        let events = self.events.iter().enumerate().map(|(place, (name, definition))| {
            let (sums, nature) = (all.events.get(&place).unwrap_or(&none), definition.nature());
            let total = sums.total.filter(|_| nature == Nature::Count && sums.seconds > 0.0);
            let shared = region.shares(definition);
            let coverage = (all.seconds > 0.0).then(|| sums.covered_seconds / all.seconds);
            EventSummary {
                name: name.clone(),
                nature,
                value: sums.value(nature, all.calls).filter(|_| !shared),
                shared,
                unit: if nature == Nature::Share { "%".into() } else { definition.units.clone() },
                per_second: total.map(|total| total.as_f64() / sums.seconds),
                per_thread: sums.threads.spread(),
                measured_calls: sums.calls,
                coverage,
                accuracy: definition.accuracy.map(|one| one.at(coverage.unwrap_or(1.0))),
            }
        });
        let events: Vec<_> = events.collect();
        let value = |name| {
            Some(events.iter().find(|event| is_spelling(&event.name, name))?.value?.as_f64())
        };
        let ipc = value("PAPI_TOT_INS").zip(value("PAPI_TOT_CYC"));
        Region {
            name,
            calls: all.calls,
            processes: region.processes,
            threads: region.threads,
            seconds: all.seconds,
            seconds_per_thread: region.thread_seconds.spread().unwrap_or_default(),
            ipc: ipc.and_then(|(instructions, cycles)| papirus::metrics::ipc(instructions, cycles)),
            events,
        }
    }

    fn notes(&self, regions: &[Region]) -> Vec<String> {
        let mut notes = Vec::new();
        let (found, announced) = (self.ranks.len() as u64, self.announced_ranks);
        if found < announced {
            notes.push(format!("Only {found} of the job's {announced} ranks have a report here."));
        }
        if self.cut_short > 0 {
            notes.push(format!(
                "Cut short: {} of its processes were killed, or still run.",
                self.cut_short
            ));
        }
        if self.jobs.len() > 1 {
            notes.push(format!("These reports come from {} different jobs.", self.jobs.len()));
        }
        if regions.iter().flat_map(|region| &region.events).any(|event| event.shared) {
            notes.push(
                "An event that is shared by threads counts for a whole node or process, so each \
                 thread's value holds the others' work and there is no total. For one, mark the \
                 region on a single thread of each node or process."
                    .into(),
            );
        }
        for (name, _) in self.impossible.iter().filter_map(|&place| self.events.get_index(place)) {
            notes.push(format!(
                "{name} has values that cannot be true, such as a negative count or a share that \
                 is not a percentage. They are taken as missing."
            ));
        }
        notes
    }
}

impl Sink for Tally {
    fn head(&mut self, head: Head) -> Result<()> {
        self.processes += 1;
        (self.node, self.counts_whole_process) = (None, head.counts_whole_process());
        self.cpus.extend(head.cpu);
        if let Some(origin) = head.origin {
            let node = origin.node.filter(|_| head.events.values().any(Definition::is_node_wide));
            self.node = node.map(|node| self.nodes.insert_full(node).0);
            self.ranks.extend(origin.rank);
            self.cut_short += u64::from(origin.complete == Some(false));
            self.jobs.extend(origin.job);
            self.announced_ranks = self.announced_ranks.max(origin.ranks.unwrap_or(0));
        }
        for problem in head.problems {
            let known = self.problems.entry((problem.kind.clone(), problem.item.clone()));
            let more = problem.times;
            known
                .and_modify(|known| known.times = known.times.saturating_add(more))
                .or_insert(problem);
        }
        self.places.clear();
        for (name, definition) in head.events {
            // PAPI records a name as it was typed.
            let place = self.events.keys().position(|known| is_spelling(known, &name));
            let place = place.unwrap_or_else(|| {
                self.events.insert_full(name.trim().into(), definition.clone()).0
            });
            self.places.insert(name.clone(), place);
            let known = &mut self.events[place];
            anyhow::ensure!(
                known.nature() == definition.nature(),
                "{name:.80} is a level in some files and a count in others; summarise them apart"
            );
            known.accuracy = known.accuracy.max(definition.accuracy);
            anyhow::ensure!(
                self.events.len() <= papirus::EVENT_LIMIT,
                "there are more than {} different events; summarise fewer files at once",
                papirus::EVENT_LIMIT
            );
        }
        Ok(())
    }

    fn begin_thread(&mut self, _id: &str) -> Result<()> {
        self.threads += 1;
        Ok(())
    }

    fn totals(&mut self, totals: Vec<Total>) -> Result<bool> {
        // They are more exact than any calls that came before them.
        self.thread.clear();
        for total in totals {
            let values = total.events.iter().map(|(event, one)| Found {
                event,
                amount: one.value.amount(),
                coverage: one.coverage,
                slots: one.slots,
            });
            self.add((&total.name, total.calls, total.real_time_nsec as f64), values)?;
        }
        Ok(false)
    }

    fn call(&mut self, _id: &str, call: Call) -> Result<()> {
        let time = call.values[TIME].amount().map_or(0.0, Amount::as_f64);
        let events = call.values.iter().filter(|(name, _)| *name != TIME && *name != CYCLES);
        let values = events.map(|(event, entry)| Found {
            event,
            amount: entry.amount(),
            coverage: 1.0,
            slots: None,
        });
        self.add((&call.name, call.calls(), time), values)
    }

    fn end_thread(&mut self) -> Result<()> {
        for (name, thread) in std::mem::take(&mut self.thread) {
            let region = self.regions.entry(name).or_default();
            let is_first =
                std::mem::replace(&mut region.last_process, self.processes) != self.processes;
            region.processes += u64::from(is_first);
            region.repeats_process |= self.counts_whole_process && !is_first;
            region.nodes.extend(self.node);
            region.threads += 1;
            region.thread_seconds.include(thread.seconds);
            region.sums.calls = region.sums.calls.saturating_add(thread.calls);
            region.sums.seconds += thread.seconds;
            for (place, sums) in thread.events {
                let all = region.sums.events.entry(place).or_default();
                all.absorb(&sums);
                if let Some(value) = sums.value(self.events[place].nature(), thread.calls) {
                    all.threads.include(value.as_f64());
                }
            }
        }
        Ok(())
    }
}
