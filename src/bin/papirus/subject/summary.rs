//! What the runs of a program come to, and the lines that stand around each result.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use papirus::metrics::Combine;

use super::measurement::Measurement;
use crate::output::{Cell, Page, Tone};
use crate::process::Ending;
use crate::saved::{Better, Figure, Passes, Quantity, Run, Unfinished};
use crate::values::{self, Levels};

impl Figure {
    pub fn of(values: impl IntoIterator<Item = Option<f64>>) -> Self {
        let values: Vec<f64> = values.into_iter().flatten().collect();
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self {
            value: (count > 0.0).then_some(mean),
            deviation: (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()),
        }
    }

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
    pub fn of_nothing(command: Vec<String>, pids: Vec<u32>, levels: Levels) -> Self {
        Self {
            command,
            pid: pids.first().copied(),
            pids,
            domain: levels.name().into(),
            ..Self::default()
        }
    }

    pub fn over(self, runs: &[Measurement]) -> Self {
        let seconds = |time: fn(&Measurement) -> Option<Duration>| {
            Figure::of(runs.iter().map(|run| time(run).map(|time| time.as_secs_f64())))
        };
        Self {
            runs: runs.len() as u32,
            scaling_error: runs
                .iter()
                .flat_map(|run| &run.readings)
                .filter_map(|one| one.error)
                .reduce(f64::max),
            passes: runs.last().and_then(|run| run.passes.clone()),
            elapsed_seconds: seconds(|run| Some(run.elapsed)),
            user_seconds: seconds(|run| Some(run.ending?.user_time)),
            system_seconds: seconds(|run| Some(run.ending?.system_time)),
            gaps: runs
                .iter()
                .find(|run| !run.gaps.is_empty())
                .map(|run| run.gaps.clone())
                .unwrap_or_default(),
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
        let words =
            self.command.iter().map(|word| values::quoted(word)).collect::<Vec<_>>().join(" ");
        match (self.pid, &self.pids[..]) {
            (_, [_, _, ..]) => {
                format!(
                    "processes {} ({words})",
                    Vec::from_iter(self.pids.iter().map(u32::to_string)).join(", ")
                )
            }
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
        format!("{} mode, {children}", self.domain.replace('+', " and "))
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
                let text = format!(
                    "Scaled values may be off by about {:.1}%, by which the work differed between turns.{cure}",
                    100.0 * error
                );
                Some((text, error > TOLERABLE))
            }
            _ => None,
        }
    }

    /// The lines above a result.
    pub fn introduce(&self, what: &str, page: &mut Page) {
        page.gap();
        let title = self.title();
        let title = console::truncate_str(&title, 200, "…");
        page.heading(format!("{what} of {title}"));
        let runs =
            if self.runs > 1 { format!(", mean of {} runs", self.runs) } else { String::new() };
        page.note(Cell::text(self.extent() + &runs).tone(Tone::Faint));
        page.gap();
    }

    /// The lines below a result.
    pub fn conclude(&self, page: &mut Page) {
        let times = [
            (&self.elapsed_seconds, "elapsed"),
            (&self.user_seconds, "user"),
            (&self.system_seconds, "system"),
        ];
        let times = times.iter().filter_map(|(time, name)| {
            let spread = time.spread().shown().replace(' ', "");
            Some(format!("{:.4} s {name} {spread}", time.value?).trim_end().to_owned())
        });
        page.gap();
        page.note(times.collect::<Vec<_>>().join(", "));
        for warning in self.failure().iter().chain(&self.gaps) {
            page.note(Cell::text(warning).tone(Tone::Warning));
        }
        if let Some((text, is_warning)) = self.reliability() {
            page.note(Cell::text(text).tone(if is_warning { Tone::Warning } else { Tone::Faint }));
        }
        for parts in [&self.threads, &self.timeline].into_iter().filter(|parts| !parts.is_empty()) {
            page.gap();
            page.table(&parts.table());
        }
        page.gap();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_the_mean_and_sample_deviation_of_the_runs_that_measured_it() {
        let figure = Figure::of([Some(2.0), None, Some(4.0), Some(6.0)]);
        assert_eq!((figure.value, figure.deviation), (Some(4.0), Some(2.0)));
        assert_eq!(Figure::of([Some(3.0)]).deviation, None);
        assert_eq!(Figure::of([None, None]).value, None);
    }
}
