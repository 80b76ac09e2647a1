//! Writes `data/names`: each model's native names, merged from the vendor's list, Linux's and
//! libpfm4's, and the names whose code is not libpfm4's.

mod joins;
mod published;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use papirus::tables::{self, Code, Config, Join, Model, Row, Table, Tool, Vendor, spell};

use crate::libpfm::{Libpfm, Pmu};
use crate::vendor::Copies;
use published::Published;

const HEADER: &str = "# Written by `make names`; docs/adding-a-cpu.md has the format.\n";

/// The file, beside the lists, of the names whose code is not libpfm4's.
pub const CORRECTED: &str = "corrected.tsv";

/// Names that libpfm4 alone has, and has wrong: its PMUs, the name, the right code if there is one,
/// and what shows it.
const MISTAKES: [(&str, &str, Option<u64>, &str); 3] = [
    (
        "icl icx",
        "TOPDOWN.BR_MISPREDICT_SLOTS",
        Some(0x8a4),
        "it lacks the event of the other masks",
    ),
    ("gnr", "OCR.SNC_CACHE_HIT_M", None, "it selects no request"),
    ("gnr", "OCR.SNC_CACHE_HIT_WITH_FWD", None, "it selects no request"),
];

/// The names that libpfm4 has for all of Intel's cores. It lists them only on a machine that has them.
const ARCHITECTURAL: [(&str, u64); 7] = [
    ("UNHALTED_CORE_CYCLES", 0x3c),
    ("INSTRUCTION_RETIRED", 0xc0),
    ("UNHALTED_REFERENCE_CYCLES", 0x13c),
    ("LLC_REFERENCES", 0x4f2e),
    ("LLC_MISSES", 0x412e),
    ("BRANCH_INSTRUCTIONS_RETIRED", 0xc4),
    ("MISPREDICTED_BRANCH_RETIRED", 0xc5),
];

/// What is known of one name.
#[derive(Clone, Default)]
struct Name {
    /// The mask as the vendor spells it.
    mask: String,
    config: Option<Config>,
    /// The sources that give it this code.
    backed_by: Vec<&'static str>,
    counters: String,
    is_taken_alone: bool,
    is_published: bool,
    /// The codes that the builds of libpfm4 give it, the first build's first.
    in_libpfm: Vec<Config>,
    join: Option<Join>,
}

/// The names of one kind of PMU, by event and by mask as libpfm4 spells it; no mask is the empty one.
#[derive(Default)]
struct Section {
    libpfm: String,
    events: BTreeMap<String, BTreeMap<String, Name>>,
}

/// Rewrites every file in `folder`.
pub fn write(copies: &Copies, folder: &Path) -> Result<()> {
    let builds = copies.libpfm_builds()?;
    let (mut files, mut corrected) = (Vec::new(), String::new());
    for table in tables::all() {
        for model in &table.models {
            let sections = merge(copies, &builds, &table, model)?;
            let mut text = String::from(HEADER);
            // The core's section comes first.
            for is_core in [true, false] {
                for (pmu, section) in sections.iter().filter(|(pmu, _)| (*pmu == "cpu") == is_core)
                {
                    section.print(pmu, &mut text)?;
                    section.print_corrected(model, &mut corrected)?;
                }
            }
            files.push((format!("{}.txt", model.name), text));
        }
    }
    let columns = "# Model, name, libpfm4's code, our code, and what backs ours.\n";
    files.push((CORRECTED.into(), [HEADER, columns, &corrected].concat()));
    Ok(files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?)
}

fn merge(
    copies: &Copies,
    builds: &[Libpfm],
    table: &Table,
    model: &Model,
) -> Result<BTreeMap<String, Section>> {
    let mut sections = BTreeMap::<String, Section>::new();
    for (source, events) in published::of_model(copies, table, model)? {
        for event in events {
            sections.entry(event.pmu.clone()).or_default().add_published(source, event);
        }
    }
    let core = sections.entry("cpu".into()).or_default();
    for event in &table.events {
        let Code::Raw { config, config1 } = event.code else { continue };
        let name = core.name(event.name);
        if name.config != Some([config, config1, 0, 0]) {
            (name.config, name.backed_by) = (Some([config, config1, 0, 0]), vec!["our table"]);
        }
    }

    let mut pmus = Vec::new();
    for build in builds {
        pmus.extend(build.of_model(model, table.vendor)?);
    }
    let own = model.pfm_pmu.unwrap_or_default();
    let has_own = own.is_empty() || pmus.iter().any(|pmu| pmu.name == own);
    ensure!(has_own, "there is no libpfm4 with the PMU {own}; see docs/adding-a-cpu.md");
    for pmu in &pmus {
        sections.entry(pmu.kernels_name.clone()).or_default().add_libpfm(pmu);
    }
    let core = sections.entry("cpu".into()).or_default();
    for (name, code) in ARCHITECTURAL.iter().filter(|_| table.vendor == Vendor::Intel) {
        let own = table.event(name).map(|event| event.code);
        let code = if let Some(Code::Raw { config, .. }) = own { config } else { *code };
        core.name(name).config.get_or_insert([code, 0, 0, 0]);
    }
    for (_, name, code, proof) in
        MISTAKES.iter().filter(|row| row.0.split(' ').any(|pmu| pmu == own))
    {
        let name = core.name(name);
        (name.config, name.backed_by) = (code.map(|code| [code, 0, 0, 0]), vec![*proof]);
    }
    for (pmu, section) in &mut sections {
        section.correct_defaults();
        if pmu.starts_with("uncore_") {
            section.complete_filters();
        } else if table.vendor == Vendor::Amd {
            section.complete_joins();
        }
    }
    Ok(sections)
}

impl Section {
    /// The entry for `EVENT` or `EVENT.MASK`.
    fn name(&mut self, name: &str) -> &mut Name {
        let (event, mask) = name.split_once('.').unwrap_or((name, ""));
        let masks = self.events.entry(event.into()).or_default();
        masks
            .entry(mask.replace('.', "_"))
            .or_insert_with(|| Name { mask: mask.into(), ..Name::default() })
    }

    fn all(&self) -> impl Iterator<Item = &Name> {
        self.events.values().flat_map(BTreeMap::values)
    }

    fn add_published(&mut self, source: &'static str, event: Published) {
        let name = self.name(&event.name);
        if !name.is_published {
            (name.config, name.is_published) = (Some(event.config), true);
            (name.counters, name.is_taken_alone) = (event.counters, event.is_taken_alone);
        }
        match name.config {
            Some(config) if config == event.config => name.backed_by.push(source),
            ours => println!(
                "{}: {source} has {:x?}, and the maker {ours:x?}",
                event.name, event.config
            ),
        }
        name.backed_by.dedup();
    }

    fn add_libpfm(&mut self, pmu: &Pmu) {
        self.libpfm.clone_from(&pmu.family);
        for (event, names) in &pmu.events {
            let is_new = self
                .events
                .get(event)
                .is_none_or(|masks| masks.values().all(|name| name.in_libpfm.is_empty()));
            // The groups of two builds have nothing to do with each other.
            let joins = if is_new { joins::of_event(names) } else { BTreeMap::new() };
            for (masks, config) in names.iter().filter(|(masks, _)| masks.len() < 2) {
                let mask = masks.first().map_or("", String::as_str);
                let name = self.name(&format!("{event}.{mask}"));
                name.config.get_or_insert(*config);
                name.in_libpfm.push(*config);
                name.join = name.join.or(joins.get(mask).copied());
            }
            if is_new && pmu.kernels_name != "cpu" {
                self.add_pairs(event, names);
            }
        }
    }

    /// Some masks of the older cache agents need another, such as an opcode. Each pair gets a line.
    fn add_pairs(&mut self, event: &str, names: &[(Vec<String>, Config)]) {
        for (masks, config) in names.iter().filter(|(masks, _)| masks.len() == 2) {
            let row = |mask: &String| {
                let name = self.events.get(event)?.get(mask)?;
                Some(Row { config: name.config, join: name.join, ..Row::default() })
            };
            let rows = masks.iter().map(row).collect::<Option<Vec<_>>>();
            if rows.and_then(|rows| tables::joined(&rows)).is_none() {
                let name = self.name(&format!("{event}.{}", masks.join(":")));
                (name.config, name.in_libpfm) = (Some(*config), vec![*config]);
            }
        }
    }

    /// libpfm4's event with no mask stands for one of its masks, and so follows that one's correction.
    fn correct_defaults(&mut self) {
        for masks in self.events.values_mut() {
            let Some(alone) = masks.get("").filter(|alone| alone.backed_by.is_empty()) else {
                continue;
            };
            let is_same = |name: &&Name| {
                !name.mask.is_empty() && name.in_libpfm.first() == alone.config.as_ref()
            };
            let same: Vec<_> = masks.values().filter(is_same).cloned().collect();
            if let (Some(mask), false) =
                (same.first(), same.iter().any(|mask| mask.config == alone.config))
            {
                let alone = masks.entry(String::new()).or_default();
                (alone.config, alone.backed_by) = (mask.config, mask.backed_by.clone());
            }
        }
    }

    /// Some events of the older cache agents count nothing until a filter is set, which Intel's lists
    /// leave to the user. They get the one that libpfm4 gives that name, or all masks of that event.
    fn complete_filters(&mut self) {
        let mut filters = BTreeMap::<u8, Vec<u64>>::new();
        for config in self.all().filter_map(|name| name.in_libpfm.first()) {
            filters.entry(config[0] as u8).or_default().push(config[1]);
        }
        for name in self.events.values_mut().flat_map(BTreeMap::values_mut) {
            let Some(config) = name.config.as_mut().filter(|config| config[1] == 0) else {
                continue;
            };
            let of_event = filters.get(&(config[0] as u8)).filter(|all| !all.contains(&0));
            let usual = of_event.and_then(|all| {
                all.iter().max_by_key(|one| all.iter().filter(|other| other == one).count())
            });
            config[1] = name.in_libpfm.first().map(|own| own[1]).or(usual.copied()).unwrap_or(0);
        }
    }

    /// On AMD, Linux and libpfm4 have different names for an event. Its masks join as those with the
    /// same codes do in libpfm4.
    fn complete_joins(&mut self) {
        let joins_of = |masks: &BTreeMap<String, Name>| -> BTreeMap<_, _> {
            masks.values().filter_map(|name| name.config.zip(name.join)).collect()
        };
        let known: Vec<_> = self.events.values().map(joins_of).collect();
        for masks in self
            .events
            .values_mut()
            .filter(|masks| masks.values().all(|name| name.in_libpfm.is_empty()))
        {
            let codes: BTreeSet<_> = masks.values().filter_map(|name| name.config).collect();
            let Some(likest) = known
                .iter()
                .max_by_key(|joins| joins.keys().filter(|code| codes.contains(*code)).count())
            else {
                continue;
            };
            for name in masks.values_mut().filter(|name| !name.mask.is_empty()) {
                name.join = name.config.and_then(|config| likest.get(&config).copied());
            }
        }
    }

    fn print(&self, pmu: &str, text: &mut String) -> Result<()> {
        writeln!(text, "[{}]", format!("{pmu} {}", self.libpfm).trim_end())?;
        let has_libpfm = self.all().any(|name| !name.in_libpfm.is_empty());
        for (event, masks) in &self.events {
            if !masks.contains_key("") {
                writeln!(text, "{event}")?;
            }
            for name in masks.values() {
                let row = Row {
                    name: if name.mask.is_empty() { event } else { &name.mask },
                    config: name.config,
                    counters: &name.counters,
                    is_taken_alone: name.is_taken_alone,
                    only_in: match (name.is_published, name.in_libpfm.is_empty()) {
                        (true, true) if has_libpfm => Some(Tool::Perf),
                        (false, _) => Some(Tool::Libpfm),
                        _ => None,
                    },
                    join: name.join,
                };
                writeln!(text, "{}{row}", if name.mask.is_empty() { "" } else { "." })?;
            }
        }
        Ok(())
    }

    fn print_corrected(&self, model: &Model, text: &mut String) -> Result<()> {
        for (event, masks) in &self.events {
            for (mask, name) in masks {
                let wrong: BTreeSet<_> =
                    name.in_libpfm.iter().filter(|theirs| Some(**theirs) != name.config).collect();
                let ours = name.config.map_or("refused".into(), spell);
                let proof = if name.backed_by.is_empty() {
                    "a later libpfm4".into()
                } else {
                    name.backed_by.join(", ")
                };
                let name = format!("{event}:{mask}");
                for theirs in wrong {
                    writeln!(
                        text,
                        "{}\t{}\t{}\t{ours}\t{proof}",
                        model.name,
                        name.trim_end_matches(':'),
                        spell(*theirs)
                    )?;
                }
            }
        }
        Ok(())
    }
}
