//! What the runs of a program come to, and the lines that stand around each result.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use papirus::process::Ending;

use super::Measurement;
use crate::output::{Cell, Page, Tone};
use crate::saved::{Figure, Run};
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
    pub fn new(
        command: Vec<String>,
        pid: Option<u32>,
        levels: Levels,
        runs: &[Measurement],
        last: Option<Ending>,
    ) -> Self {
        let seconds = |time: fn(&Measurement) -> Option<Duration>| {
            Figure::of(runs.iter().map(|run| time(run).map(|time| time.as_secs_f64())))
        };
        let status = last.map(|ending| ending.status);
        Self {
            command,
            pid,
            domain: levels.name().into(),
            runs: runs.len() as u32,
            exit_status: status.and_then(|status| status.code()),
            signal: status.and_then(|status| status.signal()),
            elapsed_seconds: seconds(|run| Some(run.elapsed)),
            user_seconds: seconds(|run| Some(run.ending?.user_time)),
            system_seconds: seconds(|run| Some(run.ending?.system_time)),
        }
    }

    /// What was measured, as a shell would take it.
    pub fn title(&self) -> String {
        let words =
            self.command.iter().map(|word| values::quoted(word)).collect::<Vec<_>>().join(" ");
        self.pid.map_or(words.clone(), |pid| format!("process {pid} ({words})"))
    }

    /// The lines above a result.
    pub fn introduce(&self, what: &str, page: &mut Page) {
        page.gap();
        let title = self.title();
        let title = console::truncate_str(&title, 200, "…");
        page.heading(format!("{what} of {title}"));
        let runs =
            if self.runs > 1 { format!(", mean of {} runs", self.runs) } else { String::new() };
        let domain = self.domain.replace('+', " and ");
        page.note(
            Cell::text(format!("{domain} mode, with threads and children{runs}")).tone(Tone::Faint),
        );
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
        let failure = match (self.signal, self.exit_status) {
            (Some(signal), _) => format!("The command was ended by signal {signal}."),
            (_, Some(status @ 1..)) => format!("The command exited with status {status}."),
            _ => return page.gap(),
        };
        page.note(Cell::text(failure).tone(Tone::Warning));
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
