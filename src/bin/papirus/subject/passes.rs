//! `--passes`: running a command once for each lot of counters that fit together.

use anyhow::Result;
use itertools::Itertools;
use papirus::metrics::Input;
use papirus::{ErrorKind, Event, EventGroup, EventSet, Options, Reading};

use super::measurement::{self, Measurement};
use crate::saved::Passes;
use crate::values::reading;

/// Which events each run counts.
pub struct Plan {
    pub passes: Vec<Vec<Event>>,
    /// For each event that was asked for, the pass and the event that give each of its inputs.
    sources: Vec<(Event, Vec<(usize, Event)>)>,
    /// What each pass counts if it has room, to show whether the runs did the same work.
    instructions: Option<Event>,
    options: Options,
}

impl Plan {
    pub fn new(events: &[Event], groups: &[EventGroup], options: Options) -> Result<Self> {
        let instructions = Event::named("instructions").ok().filter(|event| event.check().is_ok());
        let options = Options { inherit: true, ..options };
        let mut plan = Self { passes: Vec::new(), sources: Vec::new(), instructions, options };
        let _reserved = papirus::keep_pmu_reserved();
        for group in groups.iter().filter(|group| group.events.len() > 1) {
            plan.place(&group.events)?;
        }
        for &event in events {
            let (inputs, mut sources) = (event.inputs()?, Vec::new());
            let clusters = event.recipe()?.clusters().map(|run| inputs[run].to_vec());
            let clusters = if inputs == [event] { vec![vec![event]] } else { clusters.collect() };
            for cluster in clusters {
                let together = plan.place(&cluster)?;
                for input in cluster {
                    let pass = together.map_or_else(|| plan.place_alone(input), Ok)?;
                    sources.push((pass, input));
                }
            }
            plan.sources.push((event, sources));
        }
        if plan.passes.is_empty() {
            plan.passes.push(Vec::new());
        }
        Ok(plan)
    }

    /// The pass that now has all of `events`; `None` if they do not fit together.
    fn place(&mut self, events: &[Event]) -> Result<Option<usize>> {
        let has_all = |pass: &Vec<Event>| events.iter().all(|event| pass.contains(event));
        if let Some(place) = self.passes.iter().position(has_all) {
            return Ok(Some(place));
        }
        let fresh = [Vec::from_iter(self.instructions), Vec::new()];
        for (place, pass) in self.passes.clone().into_iter().chain(fresh).enumerate() {
            let pass: Vec<_> = pass.iter().chain(events).copied().unique().collect();
            match EventSet::fit_together(&pass, self.options) {
                Err(error) if error.kind() == ErrorKind::Conflict => continue,
                other => other?,
            }
            let place = place.min(self.passes.len());
            self.passes.splice(place..self.passes.len().min(place + 1), [pass]);
            return Ok(Some(place));
        }
        Ok(None)
    }

    /// An event that outnumbers the counters all by itself has to take turns in a pass of its own.
    fn place_alone(&mut self, event: Event) -> Result<usize> {
        Ok(self.place(&[event])?.unwrap_or_else(|| {
            self.passes.push(vec![event]);
            self.passes.len() - 1
        }))
    }

    /// One measurement from those of the passes. What the passes that did not run would have counted
    /// is missing.
    pub fn merge(&self, mut runs: Vec<Measurement>) -> Result<Measurement> {
        let find = |pass: usize, event| reading(&runs.get(pass)?.readings, event).copied();
        let mut readings = Vec::new();
        for (event, sources) in &self.sources {
            let found: Vec<_> = sources.iter().map(|&(pass, input)| find(pass, input)).collect();
            readings.push(match sources[..] {
                [(_, only)] if only == *event => found[0].unwrap_or(Reading::unmeasured(only)),
                _ => Reading::of(*event, |at| as_input(found[at]))?,
            });
        }
        let spread = |event| {
            let counts: Vec<_> =
                (0..runs.len()).filter_map(|pass| find(pass, event)?.count()).collect();
            let (least, most) = (*counts.iter().min()?, *counts.iter().max()?);
            (counts.len() > 1 && most > 0).then(|| (most - least) as f64 / most as f64)
        };
        let by_instructions = self.instructions.and_then(spread);
        let times = || runs.iter().map(|run| run.elapsed);
        let extremes = times().min().zip(times().max().filter(|most| !most.is_zero()));
        let passes = Passes {
            time_difference: extremes.map(|(least, most)| 1.0 - least.div_duration_f64(most)),
            count: runs.len() as u32,
            needed: self.passes.len() as u32,
            difference: by_instructions.or(spread(Event::named("task-clock")?)),
            compared_by: if by_instructions.is_some() { "instructions" } else { "CPU time" }.into(),
        };
        let elapsed = times().sum::<std::time::Duration>() / passes.count;
        let gaps = measurement::gaps(&runs);
        let last = runs.pop().unwrap_or_default();
        let is_new = |one: &&Reading| self.sources.iter().all(|(event, _)| *event != one.event);
        readings.extend(last.readings.iter().filter(is_new));
        Ok(Measurement { readings, elapsed, gaps, passes: Some(passes), ..last })
    }
}

fn as_input(reading: Option<Reading>) -> Input {
    const WHOLE: u64 = 1 << 40;
    let counted = reading.and_then(|reading| Some((reading.count()?, reading.coverage)));
    let (count, coverage) = counted.unwrap_or_default();
    Input { count, enabled: WHOLE, running: (coverage * WHOLE as f64) as u64 }
}
