//! Remembers ceilings, in one file for each machine and set of CPUs.

use std::hash::BuildHasher;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use papirus::machine;

use super::measure;
use crate::output::{self, WholeFile};
use crate::saved::{Ceilings, Machine};

/// Nodes share a home directory, so the name has all that the figures depend on.
fn file_for(cpus: &[u32]) -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = named.or_else(|| Some(PathBuf::from(env::var_os("HOME")?).join(".cache")))?;
    let (Machine { host, cpu, papirus, .. }, topology) =
        (Machine::here(), machine::topology().ok()?);
    // A node's memory differs by a few pages from one boot to the next.
    let gibibytes: Vec<_> = topology.nodes.iter().map(|node| node.memory >> 20).collect();
    let mappings = fs::read_to_string("/proc/self/numa_maps").unwrap_or_default();
    let memory_policy = mappings.split(' ').nth(1);
    let facts = (&host, cpu, papirus, topology.cpus.len(), gibibytes, memory_policy, cpus);
    let hash = rustc_hash::FxBuildHasher.hash_one(facts);
    let host = host.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    Some(cache.join(format!("papirus/ceilings/{host}-{}-{hash:016x}.json", cpus.len())))
}

/// The remembered ceilings of `cpus`, unless there are none or they are to be measured `again`.
pub fn ceilings(cpus: &[u32], again: bool) -> Result<Ceilings> {
    recall_or(file_for(cpus), cpus, again, || {
        output::announce("measuring the ceilings, which takes a few seconds");
        measure::ceilings(cpus)
    })
}

fn recall_or(
    file: Option<PathBuf>,
    cpus: &[u32],
    again: bool,
    measure: impl FnOnce() -> Result<Ceilings>,
) -> Result<Ceilings> {
    let Some(path) = file else { return measure() };
    let recalled = fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let recalled =
        recalled.filter(|old: &Ceilings| old.cpus == cpus && !old.is_busy && old.is_whole());
    let file = Some(path.display().to_string());
    if let Some(old) = recalled.filter(|_| !again) {
        return Ok(Ceilings { file, ..old });
    }
    let new = measure()?;
    let remember = || {
        let folder = path.with_file_name("");
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        WholeFile::new(&path)?.write(&serde_json::to_vec_pretty(&new)?)
    };
    if !new.is_busy
        && let Err(error) = remember()
    {
        output::warn(format_args!(
            "the ceilings are not remembered: {error:#}; set XDG_CACHE_HOME"
        ));
        return Ok(new);
    }
    Ok(Ceilings { file, ..new })
}

#[test]
fn only_a_quiet_machines_figures_are_remembered() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/ceilings.json");
    let peak = |again, is_busy, gflops: f64| {
        let figures = serde_json::json!({
            "cpus": [3], "measured_nsec": 1, "is_busy": is_busy,
            "compute": [{"precision": "double", "width": "scalar", "gflops": gflops, "gflops_without_fma": 1}],
            "bandwidth": [{"level": "memory", "gb_per_second": 1, "pattern": "", "working_set_bytes": 1}],
        });
        let found =
            recall_or(Some(path.clone()), &[3], again, || Ok(serde_json::from_value(figures)?));
        found.unwrap().compute[0].gflops
    };
    assert_eq!(
        [peak(false, true, 1.0), peak(false, false, 2.0), peak(false, false, 3.0)],
        [1.0, 2.0, 2.0]
    );
    assert_eq!([peak(true, true, 4.0), peak(false, false, 5.0)], [4.0, 2.0]);
    assert_eq!([peak(true, false, 6.0), peak(false, false, 7.0)], [6.0, 6.0]);
    fs::write(&path, "{\"cpus\"").unwrap();
    assert_eq!([peak(false, false, 8.0), peak(false, false, 9.0)], [8.0, 8.0]);
}
