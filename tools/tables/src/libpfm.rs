//! What a build of libpfm4 makes of each of its names, learnt by running `libpfm.c` on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use papirus::tables::{Config, Model, Vendor};
use tempfile::TempDir;

/// The user, kernel, interrupt and enable bits of an x86 control register, which the kernel sets.
const CONTROL_BITS: u64 = 0x53_0000;

/// The kinds of shared PMU that the kernel does not call `uncore_` and libpfm4's word.
const KERNELS_NAMES: [(&str, &str); 6] = [
    ("cbo", "uncore_cbox"),
    ("sbo", "uncore_sbox"),
    ("ubo", "uncore_ubox"),
    ("llc", "uncore_l3c"),
    ("ccpi", "uncore_ccpi2"),
    ("l3", "amd_l3"),
];

/// An installed libpfm4.
pub struct Libpfm {
    folder: TempDir,
    pmus: Vec<String>,
}

/// The names of one PMU.
pub struct Pmu {
    /// libpfm4's name for its first instance.
    pub name: String,
    /// As in a [`Section`](papirus::tables::Section).
    pub kernels_name: String,
    pub family: String,
    /// By event, the code with no mask, with each mask and with each pair; in capitals.
    pub events: BTreeMap<String, Vec<(Vec<String>, Config)>>,
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

impl Libpfm {
    /// The one that is installed under `prefix`, if one is.
    pub fn at(prefix: &Path) -> Result<Option<Self>> {
        let library = prefix.join("lib/libpfm.a");
        if !library.exists() {
            return Ok(None);
        }
        let mut libpfm = Self { folder: tempfile::tempdir()?, pmus: Vec::new() };
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/libpfm.c");
        let mut compiler = Command::new("cc");
        compiler.args(["-Wall", "-Wextra", "-Werror", "-I"]).arg(prefix.join("include"));
        output(compiler.args([source, library, "-o".into(), libpfm.program()]))?;
        libpfm.pmus = libpfm.run(None)?.lines().map(String::from).collect();
        Ok(Some(libpfm))
    }

    fn program(&self) -> PathBuf {
        self.folder.path().join("libpfm")
    }

    fn run(&self, pmu: Option<&str>) -> Result<String> {
        output(
            Command::new(self.program()).args(pmu).env_clear().env("LIBPFM_ENCODE_INACTIVE", "1"),
        )
    }

    /// Its names for the core of `model`, and for each kind of PMU that its cores share.
    pub fn of_model(&self, model: &Model, vendor: Vendor) -> Result<Vec<Pmu>> {
        let mut found = Vec::new();
        if let Some(name) = model.pfm_pmu.filter(|name| self.pmus.iter().any(|pmu| pmu == name)) {
            found.push(self.pmu(name, "cpu", "", vendor)?);
        }
        for name in &self.pmus {
            let Some(kind) = model.pfm_shared.and_then(|start| name.strip_prefix(start)) else {
                continue;
            };
            let number = if kind == "l3" {
                0
            } else {
                kind.len() - kind.trim_end_matches(char::is_numeric).len()
            };
            let (kind, family) = (&kind[..kind.len() - number], &name[..name.len() - number]);
            let known = KERNELS_NAMES.iter().find(|row| row.0 == kind);
            let kernels_name = known.map_or(format!("uncore_{kind}"), |row| row.1.into());
            if found.iter().all(|pmu| pmu.family != family) {
                found.push(self.pmu(name, &kernels_name, family, vendor)?);
            }
        }
        Ok(found)
    }

    fn pmu(&self, name: &str, kernels_name: &str, family: &str, vendor: Vendor) -> Result<Pmu> {
        let mut events = BTreeMap::<_, Vec<_>>::new();
        for line in self.run(Some(name))?.to_ascii_uppercase().lines() {
            let [_, name, words @ ..] = &line.split(' ').collect::<Vec<_>>()[..] else { continue };
            let word = |place: usize| u64::from_str_radix(words[place], 16);
            let (code, first, second) = (word(0)?, word(1)?, word(2)?);
            // These are the steps from libpfm4's register values to its `perf_event_attr`.
            let config = match (vendor, kernels_name) {
                (Vendor::Arm, _) => [code & 0xffff, 0, 0, 0],
                (_, "cpu" | "amd_l3") => [code & !CONTROL_BITS, first, 0, 0],
                (_, "uncore_cbox" | "uncore_cha") => [code, first | second << 32, 0, 0],
                _ => [code, first, second, 0],
            };
            let mut parts = name.split(':').map(String::from);
            events
                .entry(parts.next().unwrap_or_default())
                .or_default()
                .push((parts.collect(), config));
        }
        Ok(Pmu {
            name: name.into(),
            kernels_name: kernels_name.into(),
            family: family.into(),
            events,
        })
    }
}
