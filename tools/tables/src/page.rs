//! docs/cpus.md, made from the tables.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use papirus::tables::{self, CpuId, CpuPattern, Definition, Method, Share, Table, Vendor};

const INTRODUCTION: &str = "\
# Supported CPUs

<!-- Written by `make cpu-docs` from the files in data/cpus. -->

Papirus has a table for each CPU below, which says how to compute PAPI's [presets](events.md#presets) and the
[top-down shares](top-down.md) from its events. Follow a CPU's link to see the [accuracy](concepts.md#accuracy) of each
preset, and why any are refused. `papirus doctor` tells you which table your machine uses.

On a hybrid CPU, a preset can be counted if every kind of core has it. A preset that a table does not mention comes from the
[generic table](#any-other-cpu), if the kernel has that event.

**No table has been checked on real hardware.** [`papirus validate`](validate.md) checks one on yours. In the last column,
*vendor data* means that the table's codes were [compared with the vendor's published list](adding-a-cpu.md#the-vendors-data).
*Model* means that the tests count known work with it on an [emulation](concepts.md#emulated-pmus) of that CPU's counters.

| CPU | Counters | Presets | `PAPI_FP_OPS` | Top-down | Checked against |
|---|---|---|---|---|---|
";

/// The whole page.
pub fn cpus() -> Result<String, fmt::Error> {
    let mut all = tables::all();
    all.sort_by_key(|table| (table.vendor as u8, table.name));
    all.push(tables::generic());
    let mut page = String::from(INTRODUCTION);
    all.iter().try_for_each(|table| row(&mut page, table))?;
    page.push_str("\nCounters are general + fixed, for each hardware thread.\n");
    all.iter().try_for_each(|table| section(&mut page, table))?;
    Ok(page)
}

fn row(page: &mut String, table: &Table) -> fmt::Result {
    let kept = |c: &char| c.is_ascii_alphanumeric() || " -".contains(*c);
    let anchor: String = table.title.to_lowercase().chars().filter(kept).collect();
    let (general, fixed) = (table.counters.general, table.counters.fixed);
    let counters = match table.counters.general_without_smt {
        _ if general == 0 => "unknown".into(),
        Some(more) => format!("{general} ({more} without SMT) + {fixed}"),
        None => format!("{general} + {fixed}"),
    };
    let published = match table.vendor {
        Vendor::Generic => "",
        _ if table.sources[0].contains("pmu-events") => "vendor data in Linux",
        _ => "vendor data",
    };
    let checks: Vec<_> = [published, table.tested].into_iter().filter(|s| !s.is_empty()).collect();
    writeln!(
        page,
        "| [{}](#{}) | {counters} | {} | {} | {} | {} |",
        table.title,
        anchor.replace(' ', "-"),
        table.presets.iter().filter_map(|preset| preset.definition.count()).count(),
        table
            .preset("PAPI_FP_OPS")
            .and_then(Definition::count)
            .map_or("no", |count| count.accuracy.name()),
        table.topdown.first().map_or("no", levels),
        checks.join("; "),
    )
}

fn missing_shares(method: &Method) -> Vec<&'static str> {
    Share::ALL.into_iter().filter(|share| method.share(*share).is_none()).map(Share::name).collect()
}

fn levels(method: &Method) -> &'static str {
    match missing_shares(method).len() {
        0 => "levels 1 and 2",
        8 => "level 1",
        _ => "level 1, part of 2",
    }
}

/// A range of ids, without the revisions if it has them all.
fn ids(CpuPattern { first, last }: &CpuPattern) -> String {
    let (from, to) = (first.to_string(), last.to_string());
    match (first, from.strip_suffix("-0"), to.strip_suffix("-F")) {
        (_, Some(from), Some(to)) if from == to => format!("`{from}`"),
        (CpuId::X86 { .. }, Some(from), Some(to)) => format!("`{from}` to `{to}`"),
        _ => format!("`{from}` to `{to}`"),
    }
}

fn section(page: &mut String, table: &Table) -> fmt::Result {
    write!(page, "\n## {}\n\nTable `{}`", table.title, table.name)?;
    if let Some(pmu) = table.hybrid_pmu {
        write!(page, ", PMU `{pmu}`")?;
    }
    if !table.cpus.is_empty() {
        write!(page, ", for {}", table.cpus.iter().map(ids).collect::<Vec<_>>().join(", "))?;
    }
    writeln!(page, ".\n\n| Accuracy | Presets, without `PAPI_` |\n|---|---|")?;
    let (mut counted, mut refused) = (BTreeMap::new(), BTreeMap::new());
    for preset in &table.presets {
        let names: &mut Vec<_> = match &preset.definition {
            Definition::Counted(count) => counted.entry(count.accuracy).or_default(),
            Definition::Refused { reason, .. } => refused.entry(reason).or_default(),
        };
        names.push(preset.name.trim_start_matches("PAPI_"));
        names.sort_unstable();
    }
    for (accuracy, names) in counted {
        writeln!(page, "| {} | {} |", accuracy.name(), names.join(" "))?;
    }
    for (reason, names) in refused {
        writeln!(page, "| refused | {}: {reason} |", names.join(" "))?;
    }
    if !table.topdown.is_empty() || !table.errata.is_empty() {
        writeln!(page)?;
    }
    for method in &table.topdown {
        let (name, accuracy) = (method.name, method.accuracy.name());
        write!(page, "- Top-down ({name}): {}, {accuracy}.", levels(method))?;
        if let missing @ [_, ..] = &missing_shares(method)[..]
            && missing.len() < 8
        {
            write!(page, " It lacks `{}`.", missing.join("`, `"))?;
        }
        writeln!(page, "{}", format!(" {}", method.note).trim_end())?;
    }
    for erratum in &table.errata {
        let more = if erratum.events.len() > 1 { " and others" } else { "" };
        let subject = erratum.events.first().map(|name| format!(" (`{name}`{more})"));
        writeln!(page, "- Erratum{}: {}", subject.unwrap_or_default(), erratum.text)?;
    }
    Ok(())
}
