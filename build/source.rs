//! The data files as they are written, and inheritance between them. docs/adding-a-cpu.md says
//! what each key means.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Checked;
use super::schema::{Accuracy, Category, Counters, Needs, Vendor};

pub type Map<T> = BTreeMap<String, T>;

/// A file under `data/cpus`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CpuFile {
    // These belong to one file.
    pub title: String,
    pub aliases: Vec<String>,
    pub cpus: Vec<String>,
    pub unindexed_cpus: Vec<String>,
    pub hybrid_pmu: Option<String>,
    pub pfm_pmus: Vec<String>,
    pub pfm_shared: Option<String>,
    pub models: Map<ModelEntry>,
    pub sources: Vec<String>,
    pub tested: String,
    extends: Vec<String>,
    without: Vec<String>,
    // These are inherited whole.
    pub vendor: Option<Vendor>,
    pub counters: Option<Counters>,
    pub integer_work: Option<String>,
    pub sampled_only: Option<Vec<u16>>,
    pub topdown: Option<Vec<MethodEntry>>,
    // These are inherited entry by entry.
    pub bit_masks: BTreeSet<String>,
    pub overlaps: Map<Vec<String>>,
    pub events: Map<Short<u64, EventEntry>>,
    pub formulas: Map<Short<String, FormulaEntry>>,
    pub presets: Map<Short<String, FormulaEntry>>,
    pub flops: Map<Short<String, FormulaEntry>>,
    pub stand_ins: Map<Short<String, FormulaEntry>>,
    pub errata: Map<ErratumEntry>,
}

/// CPUs of a table whose native names differ from those of its others.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelEntry {
    pub aliases: Vec<String>,
    pub cpus: Vec<String>,
    pub pfm_pmu: Option<String>,
    pub pfm_shared: Option<String>,
}

/// An entry that may be written as just its main value.
#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value", bound = "S: DeserializeOwned + Into<T>, T: DeserializeOwned")]
pub struct Short<S, T>(pub T, std::marker::PhantomData<S>);

// Unlike an untagged enum, this keeps the message that names a misspelt key.
impl<S: DeserializeOwned + Into<T>, T: DeserializeOwned> TryFrom<toml::Value> for Short<S, T> {
    type Error = toml::de::Error;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let entry =
            if value.is_table() { value.try_into()? } else { value.try_into::<S>()?.into() };
        Ok(Self(entry, std::marker::PhantomData))
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EventEntry {
    pub config: Option<u64>,
    pub config1: u64,
    pub hardware: Option<u64>,
    pub cache: Option<u64>,
    pub sysfs: Option<String>,
    pub description: Option<String>,
    pub aliases: Vec<String>,
}

impl From<u64> for EventEntry {
    fn from(config: u64) -> Self {
        Self { config: Some(config), ..Self::default() }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FormulaEntry {
    pub is: Option<String>,
    pub accuracy: Accuracy,
    pub note: Option<String>,
    pub refused: Option<String>,
    pub alternative: Option<String>,
}

impl From<String> for FormulaEntry {
    fn from(text: String) -> Self {
        Self { is: Some(text), ..Self::default() }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MethodEntry {
    pub name: String,
    pub needs: Needs,
    pub level_one_only: bool,
    pub formulas: Map<Short<String, FormulaEntry>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ErratumEntry {
    pub events: Vec<String>,
    pub text: String,
    #[serde(default)]
    pub published: Vec<u64>,
}

/// A file under `data/events`: what a vendor's names mean on any of its CPUs.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Glossary {
    pub descriptions: Map<String>,
    pub aliases: Map<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PresetEntry {
    pub name: String,
    pub categories: Vec<Category>,
    pub short: String,
    pub long: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PresetFile {
    presets: Vec<PresetEntry>,
}

/// All that is under `data/`.
pub struct Sources {
    pub presets: Vec<PresetEntry>,
    /// The files that become tables; the others, in `parts/`, are only extended.
    pub tables: Vec<String>,
    glossaries: Map<Glossary>,
    files: Map<CpuFile>,
    data: PathBuf,
}

fn parse<T: DeserializeOwned>(path: &Path) -> Checked<T> {
    let text = fs::read_to_string(path).map_err(|error| error.to_string());
    let value = text.and_then(|text| toml::from_str(&text).map_err(|error| error.to_string()));
    value.map_err(|error| format!("{}: {error}", path.display()))
}

fn parse_all<T: DeserializeOwned>(directory: &Path, prefix: &str) -> Checked<Map<T>> {
    let directory = directory.join(prefix);
    let unreadable = |error| format!("{}: {error}", directory.display());
    let mut files = Map::new();
    for entry in fs::read_dir(&directory).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".toml") {
            files.insert(format!("{prefix}{name}"), parse(&entry.path())?);
        }
    }
    Ok(files)
}

impl Sources {
    pub fn read(data: &Path) -> Checked<Self> {
        let mut files = parse_all(&data.join("cpus"), "")?;
        let tables = files.keys().cloned().collect();
        files.extend(parse_all(&data.join("cpus"), "parts/")?);
        Ok(Self {
            presets: parse::<PresetFile>(&data.join("presets.toml"))?.presets,
            glossaries: parse_all(&data.join("events"), "")?,
            data: data.into(),
            tables,
            files,
        })
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/cpus/{name}.toml", self.data.display())
    }

    pub fn glossary(&self, vendor: Vendor) -> Option<&Glossary> {
        self.glossaries.get(&format!("{vendor:?}").to_lowercase())
    }

    /// A file with all that it inherits. `heirs` are the files that led to it.
    pub fn merged(&self, name: &str, heirs: &[&str]) -> Checked<CpuFile> {
        if heirs.contains(&name) {
            return Err(format!("{name} extends itself"));
        }
        let missing = || format!("extends {name}, but there is no {}", self.path(name));
        let mut file = self.files.get(name).ok_or_else(missing)?.clone();
        file.split_preset_keys()?;
        let mut base = CpuFile::default();
        for parent in &file.extends {
            base = self.merged(parent, &[heirs, &[name]].concat())?.over(base);
        }
        if let Some(key) = file.without.iter().find(|key| !base.remove(key)) {
            return Err(format!("{name} is without {key}, which it does not inherit"));
        }
        Ok(file.over(base))
    }
}

impl CpuFile {
    /// One key may name several presets that are the same.
    fn split_preset_keys(&mut self) -> Checked {
        for (names, entry) in std::mem::take(&mut self.presets) {
            for name in names.split_whitespace() {
                if self.presets.insert(name.into(), entry.clone()).is_some() {
                    return Err(format!("{name} is defined twice"));
                }
            }
        }
        Ok(())
    }

    fn remove(&mut self, key: &str) -> bool {
        self.events.remove(key).is_some()
            | self.formulas.remove(key).is_some()
            | self.presets.remove(key).is_some()
            | self.flops.remove(key).is_some()
            | self.errata.remove(key).is_some()
            | self.overlaps.remove(key).is_some()
            | self.bit_masks.remove(key)
    }

    fn over(self, base: Self) -> Self {
        fn joined<C: Extend<C::Item> + IntoIterator>(mut base: C, own: C) -> C {
            base.extend(own);
            base
        }
        Self {
            vendor: self.vendor.or(base.vendor),
            counters: self.counters.or(base.counters),
            integer_work: self.integer_work.or(base.integer_work),
            sampled_only: self.sampled_only.or(base.sampled_only),
            topdown: self.topdown.or(base.topdown),
            bit_masks: joined(base.bit_masks, self.bit_masks),
            overlaps: joined(base.overlaps, self.overlaps),
            events: joined(base.events, self.events),
            formulas: joined(base.formulas, self.formulas),
            presets: joined(base.presets, self.presets),
            flops: joined(base.flops, self.flops),
            stand_ins: joined(base.stand_ins, self.stand_ins),
            errata: joined(base.errata, self.errata),
            ..self
        }
    }
}
