//! A sample in the text formats of monitoring systems. What was not measured is left out.

use std::fmt::Write;

use crate::printable::printable;
use crate::saved::{Monitor, Sample};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Export {
    Prometheus,
    Influx,
}

/// `text` with a backslash before each of `special`, and before each backslash.
fn escaped(text: &str, special: &str) -> String {
    let escape =
        |c: char| (c == '\\' || special.contains(c)).then_some('\\').into_iter().chain([c]);
    printable(text).chars().flat_map(escape).collect()
}

/// Totals are a metric apart, so that a sum over the CPUs does not count them too.
pub fn prometheus(monitor: &Monitor, sample: &Sample, nanoseconds: u64) -> String {
    let mut text = String::new();
    let mut metric = |name: &str, help: &str, rows: Vec<(String, Vec<Option<f64>>)>| {
        let _ = writeln!(text, "# HELP papirus_{name} {help}\n# TYPE papirus_{name} gauge");
        for (place, values) in rows {
            for (column, value) in
                monitor.columns.iter().zip(values).filter_map(|(one, value)| Some((one, value?)))
            {
                let [title, unit] = [&column.name, &column.unit].map(|label| escaped(label, "\""));
                let accuracy = column.accuracy.name();
                let _ = writeln!(
                    text,
                    r#"papirus_{name}{{{place}name="{title}",unit="{unit}",accuracy="{accuracy}"}} {value}"#
                );
            }
        }
    };
    let cpus = monitor
        .cpus
        .iter()
        .zip(&sample.cpus)
        .map(|(cpu, row)| (format!("cpu=\"{cpu}\","), row.clone()));
    let coverage = sample.coverage.iter().copied().map(Some).collect();
    metric(
        "machine",
        "A value of all chosen CPUs together, in the last interval.",
        vec![(String::new(), sample.total.clone())],
    );
    metric("cpu", "A value of one CPU, in the last interval.", cpus.collect());
    metric(
        "coverage_ratio",
        "The part of the last interval in which a value was counted.",
        vec![(String::new(), coverage)],
    );
    let (name, seconds) = ("papirus_time_seconds", nanoseconds as f64 / 1e9);
    format!(
        "{text}# HELP {name} When the last interval ended.\n# TYPE {name} gauge\n{name} {seconds:.3}\n"
    )
}

/// A line for each CPU, and one for all.
pub fn influx(monitor: &Monitor, sample: &Sample, host: &str, nanoseconds: u64) -> String {
    let host =
        if host.is_empty() { String::new() } else { format!(",host={}", escaped(host, ",= ")) };
    let coverage = sample.coverage.iter().copied().fold(1.0, f64::min);
    let cpus = monitor.cpus.iter().map(|cpu| format!("papirus_cpu,cpu={cpu}")).zip(&sample.cpus);
    let line = |(series, values): (String, &Vec<Option<f64>>)| {
        let fields = monitor.columns.iter().zip(values);
        let fields = fields.filter_map(|(column, &value)| {
            Some(format!("{}={},", escaped(&column.key(), ",= "), value?))
        });
        format!("{series}{host} {}coverage={coverage} {nanoseconds}\n", fields.collect::<String>())
    };
    cpus.chain([("papirus_machine".into(), &sample.total)]).map(line).collect()
}
