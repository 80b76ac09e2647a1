//! The events that the vendors and Linux publish for a model, with their codes.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use papirus::events::Format;
use papirus::events::json::{self, VendorEvent};
use papirus::tables::{Config, CpuId, Model, Table, Vendor, X86Vendor};

use crate::vendor::{self, Copies};

/// The shared PMUs whose published events are listed: memory controllers, caches and their agents,
/// and the links between sockets. The others are listed as far as libpfm4 has them.
const SHARED: &str = "uncore_imc uncore_imc_uclk uncore_hbm uncore_m2hbm uncore_m2m uncore_b2cmi \
    uncore_edc_eclk uncore_edc_uclk uncore_cha uncore_cbox uncore_ha uncore_qpi uncore_upi \
    amd_l3 amd_df amd_umc";

/// One published event.
pub struct Published {
    /// `cpu`, or the kernel's name for a kind of shared PMU.
    pub pmu: String,
    pub name: String,
    pub config: Config,
    /// As in a [`Row`](papirus::tables::Row).
    pub counters: String,
    pub is_taken_alone: bool,
}

/// Each source's name and events, the most trusted first: the maker's own list, then Linux's.
pub fn of_model(
    copies: &Copies,
    table: &Table,
    model: &Model,
) -> Result<Vec<(&'static str, Vec<Published>)>> {
    let (cpu, mut sources) = (model.cpus[0].first, Vec::new());
    let read = |place: &str, cpu: CpuId| {
        let Some(path) = copies.find(place) else {
            bail!("there is no copy of {place}; see docs/adding-a-cpu.md")
        };
        let root = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        Ok(convert(table, model, json::read_directory(root, &cpu.to_string())?))
    };
    if matches!(cpu, CpuId::X86 { vendor: X86Vendor::Intel, .. }) {
        sources.push(("Intel", read("mapfile.csv", cpu)?));
    }
    for source in table.sources.iter().filter(|source| source.starts_with("pmu/")) {
        let Some(path) = copies.find(source) else { bail!("there is no copy of Arm's {source}") };
        let event = |(name, config): (String, u64)| Published {
            pmu: "cpu".into(),
            name,
            config: [config, 0, 0, 0],
            counters: String::new(),
            is_taken_alone: false,
        };
        sources.push(("Arm", vendor::arm_events(&path)?.into_iter().map(event).collect()));
    }
    // Linux's index lacks some ids of a model.
    let mut by_id = model.cpus.iter().map(|cpus| read("tools/perf/pmu-events", cpus.first));
    let in_linux = by_id.find(|events| !events.as_ref().is_ok_and(Vec::is_empty));
    sources.push(("Linux", in_linux.transpose()?.unwrap_or_default()));
    Ok(sources)
}

fn convert(table: &Table, model: &Model, events: Vec<VendorEvent>) -> Vec<Published> {
    let shared = Format::of_shared(table.vendor);
    // The uncore of a client has the same names as a server's, with other layouts.
    let is_server = model.pfm_shared.is_some()
        || table.vendor == Vendor::Amd
        || events.iter().any(|event| event.pmu.as_deref() == Some("uncore_cha"));
    let convert = |event: VendorEvent| {
        let (pmu, format) = match event.pmu.as_deref() {
            None => ("cpu", Format::of(table.vendor)),
            Some(pmu) if pmu == table.hybrid_pmu.unwrap_or("cpu_atom") => {
                ("cpu", Format::of(table.vendor))
            }
            Some(pmu) if is_server && SHARED.split_whitespace().any(|own| own == pmu) => {
                (pmu, shared)
            }
            Some(_) => return None,
        };
        // This leaves out the few that need a filter with a name, and Intel's oldest offcore spelling.
        let mut config =
            event.config(format).ok().filter(|_| !event.name.contains([':', '=', ' ']))?;
        // Linux gives Skylake's second filter register as if it were the first.
        if pmu == "uncore_cha" && config[1] >> 32 == 0 {
            config[1] <<= 32;
        }
        let (counters, is_taken_alone) = (ranges(&event.counters), event.is_taken_alone);
        Some(Published { pmu: pmu.into(), name: event.name, config, counters, is_taken_alone })
    };
    let mut events: Vec<_> = events.into_iter().filter_map(convert).collect();
    let mut widest = BTreeMap::new();
    for event in &events {
        let last = event.counters.strip_prefix("0-").and_then(|last| last.parse::<u32>().ok());
        let known = widest.entry(event.pmu.clone()).or_insert(0);
        *known = last.unwrap_or(0).max(*known);
    }
    for event in
        events.iter_mut().filter(|event| event.counters == format!("0-{}", widest[&event.pmu]))
    {
        event.counters.clear();
    }
    events
}

/// `0,1,2,3` as `0-3`, and `Fixed counter 1` as `fixed`: the oldest files number those otherwise.
fn ranges(counters: &str) -> String {
    let numbers: Result<Vec<u32>, _> =
        counters.split(',').map(|number| number.trim().parse()).collect();
    let numbers = match numbers {
        Ok(numbers) if numbers[0] < 32 => numbers,
        _ if counters.is_empty() => return String::new(),
        _ => return "fixed".into(),
    };
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}
