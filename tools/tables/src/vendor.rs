//! The user's own copies of Intel's perfmon, the Linux source and Arm's data.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use papirus::events::Format;
use papirus::events::json::{self, VendorEvent};
use papirus::tables::{CpuId, Table, Vendor};
use serde::Deserialize;

use crate::libpfm::Libpfm;

/// `config` and `config1` by event name.
pub type Codes = BTreeMap<String, [u64; 2]>;

/// Directories that may each be the top of a vendor's repository.
pub struct Copies(Vec<PathBuf>);

/// One file of Arm's data.
#[derive(Deserialize)]
struct ArmCore {
    /// The implementer, then the part number.
    cpuid: String,
    events: Vec<ArmEvent>,
}

#[derive(Deserialize)]
struct ArmEvent {
    name: Option<String>,
    code: Option<u64>,
}

impl Copies {
    /// These directories, and those directly in them.
    pub fn under(directories: &[&str]) -> Result<Self> {
        let mut roots = Vec::new();
        for directory in directories {
            let inner =
                fs::read_dir(directory).with_context(|| format!("cannot read {directory}"))?;
            let mut inner = inner.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
            inner.sort();
            roots.push(directory.into());
            roots.extend(inner);
        }
        Ok(Self(roots))
    }

    /// Where one of a table's `sources` is, if the user has it.
    pub fn find(&self, source: &str) -> Option<PathBuf> {
        self.0.iter().map(|root| root.join(source)).find(|path| path.exists())
    }

    /// Each libpfm4 that is installed in one of them.
    pub fn libpfm_builds(&self) -> Result<Vec<Libpfm>> {
        self.0.iter().filter_map(|root| Libpfm::at(root).transpose()).collect()
    }
}

/// The codes in a file or directory of events.
pub fn codes(table: &Table, source: &Path) -> Result<Codes> {
    if arm_core(table, source)?.is_some() {
        return Ok(arm_events(source)?.into_iter().map(|(name, code)| (name, [code, 0])).collect());
    }
    let events = match source.is_dir() {
        true => json::read_directory(source, "")?,
        false => json::read_files(&[source.into()])?,
    };
    core_codes(table, events)
}

/// The codes that the vendor's own index gives this table's core type on `cpu`; `None` if the
/// copy that holds `source` has no index.
pub fn codes_of_cpu(table: &Table, source: &Path, cpu: CpuId) -> Result<Option<Codes>> {
    if let (Some(core), CpuId::Arm { implementer, part, .. }) = (arm_core(table, source)?, cpu) {
        let same = core.cpuid == format!("{implementer:#x}{part:03x}");
        return Ok(Some(if same { codes(table, source)? } else { Codes::new() }));
    }
    let index = source.ancestors().find(|directory| directory.join("mapfile.csv").exists());
    index.map(|root| core_codes(table, json::read_directory(root, &cpu.to_string())?)).transpose()
}

fn arm_core(table: &Table, source: &Path) -> Result<Option<ArmCore>> {
    if table.vendor != Vendor::Arm || source.is_dir() {
        return Ok(None);
    }
    read_arm_core(source).map(Some)
}

fn read_arm_core(source: &Path) -> Result<ArmCore> {
    let core = serde_json::from_slice(&fs::read(source)?);
    core.with_context(|| format!("{} is not a core of Arm's data", source.display()))
}

/// The name and number of each event in a file of Arm's data.
pub fn arm_events(source: &Path) -> Result<Vec<(String, u64)>> {
    let named = |event: ArmEvent| Some((event.name?.to_ascii_uppercase(), event.code?));
    Ok(read_arm_core(source)?.events.into_iter().filter_map(named).collect())
}

fn core_codes(table: &Table, events: Vec<VendorEvent>) -> Result<Codes> {
    let wanted = |event: &VendorEvent| {
        (event.pmu.is_none() || event.pmu.as_deref() == table.hybrid_pmu)
            && table.event(&event.name).is_some()
    };
    let code = |event: VendorEvent| {
        let [config, config1, ..] = event.config(Format::of(table.vendor))?;
        Ok((event.name, [config, config1]))
    };
    events.into_iter().filter(wanted).map(code).collect()
}
