//! What a kind of core calls its events, on this machine or any other: names to codes and back.

mod entry;

use super::cores::roles::METRICS;
use super::cores::{CoreType, core_types};
use super::names::number;
use super::names::syntax::Name;
use super::resolve::on_core::{self, MASK_BITS, are_one_event};
use super::resolve::on_uncore;
use super::resolve::suggest::offer;
use super::sources::families::{self, Family};
use super::sources::{libpfm, lists, presets};
use crate::sync::lazy::unless_transient;
use crate::tables::{self, Count, Vendor};
use crate::{Error, ErrorKind, Event, Result};
pub use entry::Entry;

/// The kernel's names for the events of Intel's memory controllers, with Intel's.
const IN_SYSFS: [(&str, &str); 7] = [
    ("clockticks", "UNC_M_CLOCKTICKS"),
    ("cas_count_read", "UNC_M_CAS_COUNT.RD"),
    ("cas_count_write", "UNC_M_CAS_COUNT.WR"),
    ("cas_count_read_sch0", "UNC_M_CAS_COUNT_SCH0.RD"),
    ("cas_count_read_sch1", "UNC_M_CAS_COUNT_SCH1.RD"),
    ("cas_count_write_sch0", "UNC_M_CAS_COUNT_SCH0.WR"),
    ("cas_count_write_sch1", "UNC_M_CAS_COUNT_SCH1.WR"),
];

impl Event {
    /// What it counts.
    pub fn description(self) -> &'static str {
        if let Some(catalogue) = self.component().catalogue() {
            let details = catalogue.details(self).ok().flatten();
            return details.map_or(&self.definition().description, |details| &details.description);
        }
        let own = self.usual().definition();
        match &*own.description {
            "" if self.is_native() => {
                own.late_description.get(|| description(&own.name)).map_or("", |text| text)
            }
            text => text,
        }
    }
}

/// What this machine's native event of this name counts.
fn description(name: &str) -> Result<String> {
    let entries = core_types()?.iter().map(|core| unless_transient(core.entry(name)));
    let entry = entries.collect::<Result<Vec<_>>>()?.into_iter().flatten().next();
    Ok(entry.map(|entry| entry.description).unwrap_or_default())
}

impl CoreType {
    /// The event with this name in any spelling, or with a code such as `r01c7` or `0x1c7`. It may
    /// be an event of a PMU that the CPU's cores share.
    pub fn entry(&self, text: &str) -> Result<Entry> {
        let code =
            number(text).filter(|_| text.contains(['x', 'X'])).map(|code| format!("r{code:04x}"));
        let mut name = Name::parse(code.as_deref().unwrap_or(text))?;
        // A core's event comes before a shared PMU's of the same name.
        let is_cores =
            name.pmu.is_none() && on_core::find(self, &name).is_ok_and(|own| own.is_some());
        if !is_cores && let Some(entry) = self.shared_entry(&name)? {
            return Ok(entry);
        }
        if let Some(prefix) = name.pmu.filter(|_| !name.is_perfs_own())
            && !self.answers_to(prefix)?
            && !libpfm::of_core(self)?.iter().any(|own| name.has_prefix(own.name))
        {
            let is_shared =
                lists::shared(self)?.iter().any(|one| lists::instance(*one, prefix).is_some());
            let text = match is_shared {
                true => format!("{prefix} of {} has no event {:?}", self.title()?, name.event),
                false => format!("{prefix:?} is not the PMU of {}", self.title()?),
            };
            return Err(Error::new(ErrorKind::UnknownEvent, text));
        }
        // Another machine's sysfs cannot be read, but these are the same wherever they are metrics.
        let metric = METRICS.iter().find(|metric| metric.1.eq_ignore_ascii_case(name.event));
        let has_metrics =
            |level| self.table().is_ok_and(|t| t.topdown.iter().any(|m| m.needs.metrics >= level));
        if let Some(metric) =
            metric.filter(|m| self.pmu.is_none() && has_metrics(1 + u8::from(m.0 >= 0x8400)))
        {
            (name.pmu, name.event) = (None, "TOPDOWN_M");
            name.qualifiers.insert(0, metric.2);
        }
        let Some(found) = on_core::or_at_last(self, &name, on_core::find(self, &name)?)? else {
            let near = offer(text, families::names(families::of_core(self)?)?);
            let text = format!("{} has no event {:?}{near}", self.title()?, text.trim());
            return Err(Error::new(ErrorKind::UnknownEvent, text));
        };
        Entry::of_core(self, &name, found)
    }

    fn shared_entry(&self, name: &Name<'_>) -> Result<Option<Entry>> {
        let mut name = name.clone();
        let vendors = IN_SYSFS.iter().find(|row| row.0.eq_ignore_ascii_case(name.event));
        name.event = vendors.map_or(name.event, |row| row.1);
        let found = on_uncore::listed(self, &name)?;
        found.map(|(found, config)| Entry::of_shared(self, found, config)).transpose()
    }

    /// How it counts a preset or a FLOP class, or why it does not.
    pub fn count(&self, name: &str, allow_estimates: bool) -> Result<&Count> {
        presets::count(self, name, allow_estimates)
    }

    /// All its own events, each with one mask, by name.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let entry = |name: &str| {
            let name = Name::parse(name)?;
            let found = match on_core::find(self, &name)? {
                None => on_core::find_in_libpfm(self, &name)?,
                found => found,
            };
            found.map(|found| Entry::of_core(self, &name, found)).transpose()
        };
        each_entry(families::of_core(self)?, entry)
    }

    /// All events of the PMUs that the CPU's cores share, each with one mask, by PMU and name.
    fn shared_entries(&self) -> Result<Vec<Entry>> {
        let events = lists::shared(self)?.into_iter().flat_map(|section| section.events());
        let families: Vec<_> = events.map(Family::of_list).collect();
        each_entry(&families, |name| self.shared_entry(&Name::parse(name)?))
    }

    /// The names of a code.
    pub fn entries_with(&self, config: [u64; 4]) -> Result<Vec<Entry>> {
        let mut entries = self.entries()?;
        entries.retain(|entry| entry.config == Some(config));
        Ok(entries)
    }

    /// For a code with no name, the names of the one with its event and mask bytes exchanged.
    pub fn entries_swapped(&self, config: u64) -> Result<Vec<Entry>> {
        if self.vendor()? == Vendor::Arm || !self.entries_with([config, 0, 0, 0])?.is_empty() {
            return Ok(Vec::new());
        }
        self.entries_with([config & !0xffff | u64::from((config as u16).swap_bytes()), 0, 0, 0])
    }

    /// The events that have every one of these words in their name or description.
    pub fn search(&self, words: &str) -> Result<Vec<Entry>> {
        let fold = |text: &str| text.to_lowercase().replace(['_', '-', '.', ':'], " ");
        let words = fold(words);
        let mut entries = [self.entries()?, self.shared_entries()?].concat();
        entries.retain(|entry| {
            let text = fold(&format!("{} {}", entry.papi, entry.description));
            words.split_whitespace().all(|word| text.contains(word))
        });
        Ok(entries)
    }

    /// Whether adding the two counts some things twice: the table says so, or they are one event
    /// and the mask of one has every bit of the other's.
    pub fn overlap(&self, a: &Entry, b: &Entry) -> Result<bool> {
        let of_core = |entry: &Entry| entry.config.filter(|_| entry.shared_pmu.is_none());
        let (Some(a), Some(b)) = (of_core(a), of_core(b)) else { return Ok(a.papi == b.papi) };
        let events = &self.table()?.events;
        let [named_a, named_b] = [a, b].map(|config| {
            let has_it = |event: &&tables::Event| {
                self.decode(event.code).is_ok_and(|own| own.config == config)
            };
            events.iter().filter(has_it).collect::<Vec<_>>()
        });
        // The table knows where mask bits are a selector, so for its own events it has the last word.
        if !named_a.is_empty() && !named_b.is_empty() {
            let mut listed = named_a.iter().flat_map(|event| &event.overlaps);
            return Ok(a == b || listed.any(|&name| named_b.iter().any(|event| event.name == name)));
        }
        let both = a[0] & b[0] & MASK_BITS;
        let is_within = both != 0 && [a[0], b[0]].iter().any(|code| code & MASK_BITS == both);
        Ok(a == b || self.vendor()? != Vendor::Arm && are_one_event(a, b) && is_within)
    }
}

/// The entry of each name of these families that has one.
fn each_entry(
    families: &[Family],
    entry: impl Fn(&str) -> Result<Option<Entry>>,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for name in families::names(families)? {
        entries.extend(unless_transient(entry(&name))?.ok().flatten());
    }
    Ok(entries)
}
