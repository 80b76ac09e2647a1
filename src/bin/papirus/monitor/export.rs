//! A sample in the text formats of monitoring systems. What was not measured is left out.

use crate::printable::printable;
use crate::saved::{Monitor, Sample};

/// `text` with a backslash before each of `special`, and before each backslash.
fn escaped(text: &str, special: &str) -> String {
    let escape =
        |c: char| (c == '\\' || special.contains(c)).then_some('\\').into_iter().chain([c]);
    printable(text).chars().flat_map(escape).collect()
}

/// Totals are a metric apart, so that a sum over the CPUs does not count them too.
pub fn prometheus(monitor: &Monitor, sample: &Sample, nanoseconds: u64) -> String {
    let mut text = String::new();
    let mut metric = |name: &str, help: &str, rows: &[(String, &[Option<f64>])]| {
        text += &format!("# HELP papirus_{name} {help}\n# TYPE papirus_{name} gauge\n");
        for (place, values) in rows {
            for (column, value) in monitor.columns.iter().zip(*values) {
                let Some(value) = value else { continue };
                let [title, unit] = [&column.name, &column.unit].map(|label| escaped(label, "\""));
                let accuracy = column.accuracy.name();
                let labels =
                    format!(r#"{place}name="{title}",unit="{unit}",accuracy="{accuracy}""#);
                text += &format!("papirus_{name}{{{labels}}} {value}\n");
            }
        }
    };
    let cpus = monitor.cpus.iter().map(|cpu| format!("cpu=\"{cpu}\","));
    let cpus: Vec<_> = cpus.zip(sample.cpus.iter().map(Vec::as_slice)).collect();
    let coverage: Vec<_> = sample.coverage.iter().copied().map(Some).collect();
    let [total, coverage] = [&sample.total, &coverage].map(|row| [(String::new(), &row[..])]);
    metric("machine", "A value of all chosen CPUs together, in the last interval.", &total);
    metric("cpu", "A value of one CPU, in the last interval.", &cpus);
    metric(
        "coverage_ratio",
        "The part of the last interval in which a value was counted.",
        &coverage,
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
    let coverage = sample.lowest_coverage();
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
