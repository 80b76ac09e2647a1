//! docs/metrics-by-cpu.md, made from the catalogue.

use std::fmt::Write;

use anyhow::Result;
use papirus::events::{Assumed, CoreType};
use papirus::metrics::Metric;

const INTRODUCTION: &str = "\
# Metrics by CPU

<!-- Written by `make cpu-docs` from the files in data/metrics. -->

These tables show which [metrics](metrics.md) the common server CPUs give, and with what [accuracy](concepts.md#accuracy).
A dash means that the CPU does not give the metric. Where a cell has two words, the first is for a user who
[may count whole CPUs](concepts.md#privilege), and the second for anyone else. The `intensity` of a program or a region is
[always the second](metrics.md#memory-bandwidth).

**None of this has been checked on real hardware.** For any other CPU, run `papirus metrics --cpu MODEL`. Add a metric's name
to see its formula and what it leaves out.
";

const CPUS: [(&str, &str); 13] = [
    ("skylake-sp", "Skylake-SP"),
    ("cascade-lake", "Cascade Lake"),
    ("ice-lake-sp", "Ice Lake-SP"),
    ("sapphire-rapids", "Sapphire Rapids"),
    ("emerald-rapids", "Emerald Rapids"),
    ("granite-rapids", "Granite Rapids"),
    ("zen2", "Zen 2"),
    ("zen3", "Zen 3"),
    ("zen4", "Zen 4"),
    ("zen5", "Zen 5"),
    ("grace", "Grace"),
    ("neoverse-v3", "Neoverse V3"),
    ("a64fx", "A64FX"),
];

/// The whole page.
pub fn page() -> Result<String> {
    let cores = CPUS.iter().map(|(cpu, _)| CoreType::of_cpu(cpu)).collect::<Result<Vec<_>, _>>()?;
    let others = Metric::all()?.iter().filter(|metric| metric.level == 0).collect();
    let mut page = String::from(INTRODUCTION);
    for (title, first, metrics) in
        [("Groups", "Group", others), ("Top-down", "Level", Metric::tree(4)?)]
    {
        let titles = CPUS.map(|(_, title)| title).join(" | ");
        writeln!(page, "\n## {title}\n\n| {first} | Metric | Unit | {titles} |")?;
        writeln!(page, "{}|", "|---".repeat(3 + CPUS.len()))?;
        for metric in metrics {
            let place =
                if metric.level > 0 { metric.level.to_string() } else { metric.groups.join(", ") };
            let cells: Vec<_> = cores.iter().map(|kinds| cell(metric, &kinds[0])).collect();
            writeln!(
                page,
                "| {place} | `{}` | {} | {} |",
                metric.name,
                metric.unit,
                cells.join(" | ")
            )?;
        }
    }
    Ok(page)
}

fn cell(metric: &Metric, core: &CoreType) -> String {
    let [with, without] = [true, false].map(|privilege| {
        let definition = core.metric(metric, Assumed { smt: false, privilege });
        definition.map_or("-", |definition| definition.rating.accuracy.name())
    });
    if with == without { with.into() } else { format!("{with} / {without}") }
}
