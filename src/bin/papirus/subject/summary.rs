//! What the runs of a program come to, and the lines that stand around each result.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use itertools::Itertools;
use papirus::metrics::Combine;

use super::measurement::{self, Measurement};
use super::tree;
use crate::output::{Cell, Page, Tone};
use crate::process::Ending;
use crate::saved::{Better, Figure, Measured, Passes, Quantity, Run, Unfinished};
use crate::values::{self, Levels};

impl Figure {
    /// The deviation in percent of the mean, such as `± 1.2%`; empty for one run.
    pub fn spread(&self) -> Cell {
        match self.value.zip(self.deviation) {
            Some((mean, deviation)) if mean != 0.0 => {
                Cell::text(format!("±{:5.1}%", 100.0 * deviation / mean.abs()))
            }
            _ => Cell::default(),
        }
    }
}

impl Run {
    pub const ELAPSED: &str = "elapsed_seconds";

    /// A subject that has yet to be measured.
    pub fn of(command: &[OsString], pids: Vec<u32>, levels: Levels) -> Self {
        // A running process has no name once it has ended.
        let names = pids.iter().map(|&pid| tree::named(pid).name);
        let command =
            names.chain(command.iter().map(|word| word.to_string_lossy().into())).collect();
        let (pid, domain) = (pids.first().copied(), levels.name().into());
        Self { command, pid, pids, domain, ..Self::default() }
    }

    pub fn over(self, runs: &[Measurement]) -> Self {
        let seconds = |time: fn(&Measurement) -> Option<Duration>| {
            Figure::of(runs.iter().map(|run| time(run).map(|time| time.as_secs_f64())))
        };
        let errors = runs.iter().flat_map(|run| &run.readings).filter_map(|one| one.error);
        Self {
            runs: runs.len() as u32,
            scaling_error: errors.reduce(f64::max),
            passes: runs.last().and_then(|run| run.passes.clone()),
            elapsed_seconds: seconds(|run| Some(run.elapsed)),
            user_seconds: seconds(|run| Some(run.ending?.user_time)),
            system_seconds: seconds(|run| Some(run.ending?.system_time)),
            gaps: measurement::gaps(runs),
            ..self
        }
    }

    pub fn ended_as(self, last: Option<Ending>) -> Self {
        let status = last.map(|ending| ending.status);
        let (exit_status, signal) =
            (status.and_then(|one| one.code()), status.and_then(|one| one.signal()));
        Self { exit_status, signal, ..self }
    }

    /// The elapsed, user and system time. The last two are sampled at timer ticks, so no change in
    /// them is judged.
    pub fn times(&self) -> Vec<Quantity> {
        let time = |name, figure: &Figure, better| Quantity {
            deviation: figure.deviation,
            better,
            ..Quantity::new(name, "s", figure.value, Combine::Sum)
        };
        vec![
            time(Self::ELAPSED, &self.elapsed_seconds, Some(Better::Lower)),
            time("user_seconds", &self.user_seconds, None),
            time("system_seconds", &self.system_seconds, None),
        ]
    }

    /// What was measured, as a shell would take it.
    pub fn title(&self) -> String {
        let words = self.command.iter().map(|word| values::quoted(word)).join(" ");
        match (self.pid, &self.pids[..]) {
            (_, [_, _, ..]) => format!("processes {} ({words})", self.pids.iter().join(", ")),
            (Some(pid), _) => format!("process {pid} ({words})"),
            (None, _) => self.cgroup.as_ref().map_or(words, |name| format!("cgroup {name}")),
        }
    }

    /// Whose work was counted.
    pub fn extent(&self) -> String {
        let children = match self.pid {
            _ if !self.gaps.is_empty() => "without some of its threads or children",
            Some(_) if self.pids.is_empty() => "with threads, and only new children",
            _ => "with threads and children",
        };
        format!("{}, {children}", values::mode(&self.domain))
    }

    /// How it went wrong, if it did.
    pub fn failure(&self) -> Option<String> {
        match (self.signal, self.exit_status) {
            _ if self.is_unfinished => Some(Unfinished::CAUSE.into()),
            (Some(signal), _) => Some(format!("The command was ended by signal {signal}.")),
            (_, Some(status @ 1..)) => Some(format!("The command exited with status {status}.")),
            _ => None,
        }
    }

    /// What came of taking turns or of running in passes, and whether it is cause for worry.
    pub fn reliability(&self) -> Option<(String, bool)> {
        const TOLERABLE: f64 = 0.02;
        match (&self.passes, self.scaling_error) {
            (Some(Passes { count, needed, .. }), _) if count < needed => Some((
                format!("Only {count} of {needed} passes ran, so what the others count is n/a."),
                true,
            )),
            (Some(all @ Passes { count, difference: Some(part), compared_by, .. }), _) => {
                let time = all.unlike_times().map(|part| 100.0 * part);
                let are_unlike = *part > TOLERABLE || time.is_some();
                let time = time.map(|percent| format!(" and {percent:.0}% in elapsed time"));
                let so = if are_unlike {
                    ": the runs were not alike, so figures from different passes may not fit together"
                } else {
                    ""
                };
                let text = format!(
                    "Counted in {count} passes, which differed by {:.1}% in {compared_by}{}{so}.",
                    100.0 * part,
                    time.unwrap_or_default()
                );
                Some((text, are_unlike))
            }
            (_, Some(error)) => {
                let cure = if error > TOLERABLE && self.pid.is_none() && self.cgroup.is_none() {
                    " With --passes, nothing takes turns."
                } else {
                    ""
                };
                let amount = match 100.0 * error {
                    ..0.1 => "less than 0.1%".into(),
                    percent => format!("about {percent:.1}%"),
                };
                let text = format!(
                    "The work differed between turns by {amount}, and scaled values may be off by as much.{cure}"
                );
                Some((text, error > TOLERABLE))
            }
            _ => None,
        }
    }

    /// The lines above a result.
    pub fn introduce(&self, what: &str, page: &mut Page) {
        page.gap();
        page.heading(format!("{what} of {}", console::truncate_str(&self.title(), 200, "…")));
        page.note(Tone::Faint.text(self.extent() + &values::mean_of(self.runs)));
        page.gap();
    }

    /// The lines below a result.
    pub fn conclude(&self, page: &mut Page) {
        let times = [
            (&self.elapsed_seconds, "elapsed"),
            (&self.user_seconds, "user"),
            (&self.system_seconds, "system"),
        ];
        let mut times = times.iter().filter_map(|(time, name)| {
            let spread = time.spread().shown().replace(' ', "");
            Some(format!("{:.4} s {name} {spread}", time.value?).trim_end().to_owned())
        });
        page.gap();
        page.note(times.join(", "));
        page.notes(Tone::Warning, self.failure().iter().chain(&self.gaps));
        if let Some((text, is_warning)) = self.reliability() {
            page.note(Cell::text(text).tone(if is_warning { Tone::Warning } else { Tone::Faint }));
        }
        page.tables([self.threads.table(), self.timeline.table()]);
        page.gap();
    }
}

impl Unfinished {
    pub const CAUSE: &str = "There is no result: papirus was killed or failed, or it still runs.";

    pub fn sentence(&self) -> String {
        format!("Cut short: papirus {} of {}. {}", self.of, self.run.title(), Self::CAUSE)
    }
}

impl Measured for Unfinished {
    fn run(&self) -> &Run {
        &self.run
    }

    fn quantities(&self) -> Vec<Quantity> {
        Vec::new()
    }
}
