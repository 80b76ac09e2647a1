//! What a kind of core calls its events, on this machine or any other: names to codes and back.

use perf_event_open_sys::bindings::PERF_TYPE_HARDWARE;

use super::cores::CoreType;
use super::cores::roles::{METRICS, architectural};
use super::resolve::on_core::{Found, MASK_BITS};
use super::sources::families;
use crate::events::names::number;
use crate::events::names::syntax::Name;
use crate::events::resolve::suggest::{nearest, offer};
use crate::events::sources::generic;
use crate::sync::lazy::unless_transient;
use crate::tables::Vendor;
use crate::{Error, ErrorKind, Result};

/// One event of a core, in each spelling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// For PAPI: `EVENT:MASK`, with the kind of core in front on a hybrid.
    pub papi: String,
    /// For libpfm4, with the name of its table, if it has one for this core.
    pub libpfm: Option<String>,
    /// For perf: `event.mask`.
    pub perf: String,
    /// For perf, by fields: `cpu/event=0xc7,umask=0x1/`. `None` if the kernel chooses the code.
    pub perf_terms: Option<String>,
    /// `perf_event_attr.config` and `config1` to `config3`. `None` if the kernel chooses the code.
    pub config: Option<[u64; 4]>,
    /// The fields of the code that are not zero, such as `event` and `umask`, from the lowest bit.
    pub fields: Vec<(String, u64)>,
    /// What it counts.
    pub description: String,
}

impl Entry {
    /// perf's `r01c7`, if one word holds the whole code.
    pub fn raw(&self) -> Option<String> {
        let [config, 0, 0, 0] = self.config? else { return None };
        Some(format!("r{config:04x}"))
    }
}

impl CoreType {
    /// The event with this name in any spelling, or with a code such as `r01c7` or `0x1c7`.
    pub fn entry(&self, text: &str) -> Result<Entry> {
        let code =
            number(text).filter(|_| text.contains(['x', 'X'])).map(|code| format!("r{code:04x}"));
        let mut name = Name::parse(code.as_deref().unwrap_or(text))?;
        if let Some(prefix) = name.pmu.filter(|_| !name.is_perfs_own())
            && !self.answers_to(prefix)?
            && !self.libpfm()?.iter().any(|own| name.has_prefix(own.name))
        {
            let text = format!("{prefix:?} is not the PMU of {}", self.title()?);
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
        let found = match self.find(&name)? {
            None => self.find_at_last(&name)?,
            found => found,
        };
        let Some(found) = found else {
            let known = families::names(self.families()?)?;
            let near = offer(&nearest(text, known));
            let text = format!("{} has no event {:?}{near}", self.title()?, text.trim());
            return Err(Error::new(ErrorKind::UnknownEvent, text));
        };
        self.spell(&name, found)
    }

    fn spell(&self, name: &Name<'_>, found: Found) -> Result<Entry> {
        let encoding = self.stripped(found.encoding)?;
        let is_same = |row: &&(u64, u32)| {
            (encoding.kind, encoding.config[0]) == (PERF_TYPE_HARDWARE, row.1.into())
        };
        let config = match architectural(self.vendor()?).iter().find(is_same) {
            Some(&(code, _)) => Some([code, 0, 0, 0]),
            None => (encoding.kind == self.raw_kind()).then_some(encoding.config),
        };
        let fields =
            config.map_or(Ok(Vec::new()), |config| self.format().map(|f| f.decode(&config)))?;
        let terms: Vec<_> =
            fields.iter().map(|(term, value)| format!("{term}={value:#x}")).collect();
        let perf_terms = config.map(|_| format!("{}/{}/", self.name(), terms.join(",")));
        let (event, dotted) = name.event.split_once('.').unwrap_or((name.event, ""));
        let words = [event, dotted].into_iter().chain(name.qualifiers.iter().copied());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let (modifiers, parts): (Vec<&str>, Vec<&str>) =
            words.iter().partition(|word| word.contains('=') || ["u", "k"].contains(word));
        let is_generic = generic::find(event, &mut Vec::new()).is_some();
        let plain = [parts.join(":").to_ascii_uppercase()]
            .into_iter()
            .chain(modifiers.iter().map(|m| m.to_ascii_lowercase()));
        let plain = plain.collect::<Vec<_>>().join(":");
        let by_name = parts.join(".").to_ascii_lowercase();
        let (papi, libpfm, perf) = match (config, &perf_terms) {
            (Some([code, 0, 0, 0]), _) if found.is_code => {
                let raw = format!("r{code:04x}");
                let papi = if self.is_hybrid { self.aim(&raw) } else { format!("perf_raw::{raw}") };
                (papi, Some(format!("perf_raw::{raw}")), raw)
            }
            (_, Some(terms)) if found.is_code => (terms.clone(), None, terms.clone()),
            _ if is_generic => {
                (self.aim(&format!("perf::{plain}")), Some(format!("perf::{plain}")), by_name)
            }
            (_, terms) => {
                let libpfm = self.table()?.pfm_pmus.first().map(|pmu| format!("{pmu}::{plain}"));
                let is_perfs =
                    modifiers.is_empty() && parts.len() <= 2 && !plain.starts_with("TOPDOWN_M:");
                (self.aim(&plain), libpfm, terms.clone().filter(|_| !is_perfs).unwrap_or(by_name))
            }
        };
        Ok(Entry {
            papi,
            libpfm,
            perf,
            perf_terms,
            config,
            fields,
            description: found.description.into(),
        })
    }

    /// All its own events, each with one mask, by name.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for name in families::names(self.families()?)? {
            let name = Name::parse(&name);
            let found = name.and_then(|name| self.spell(&name, self.find_quietly(&name)?));
            entries.extend(unless_transient(found)?.ok());
        }
        Ok(entries)
    }

    fn find_quietly(&self, name: &Name<'_>) -> Result<Found> {
        let found =
            self.find(name)?.map_or_else(|| self.find_in_libpfm(name), |own| Ok(Some(own)))?;
        found.ok_or(Error::new(ErrorKind::BadModifier, "it needs a mask"))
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
        let mut entries = self.entries()?;
        entries.retain(|entry| {
            let text = fold(&format!("{} {}", entry.papi, entry.description));
            words.split_whitespace().all(|word| text.contains(word))
        });
        Ok(entries)
    }

    /// Whether adding the two counts some things twice: the table says so, or they are one event
    /// and the mask of one has every bit of the other's.
    pub fn overlap(&self, a: &Entry, b: &Entry) -> Result<bool> {
        let (Some(a), Some(b)) = (a.config, b.config) else { return Ok(a.papi == b.papi) };
        let table = self.table()?;
        let has_code = |name: &str, code| {
            table
                .event(name)
                .is_some_and(|event| self.decode(event.code).is_ok_and(|e| e.config == code))
        };
        let is_listed = |one, other| {
            let mut events = table.events.iter().filter(|event| has_code(event.name, one));
            events.any(|event| event.overlaps.iter().any(|name| has_code(name, other)))
        };
        let (both, is_x86) = (a[0] & b[0] & MASK_BITS, self.vendor()? != Vendor::Arm);
        let is_one_event =
            (a[0] ^ b[0]) & !MASK_BITS == 0 && a[0] & !MASK_BITS != 0 && a[1..] == b[1..];
        let is_within = both != 0 && [a[0], b[0]].iter().any(|code| code & MASK_BITS == both);
        // The table knows where mask bits are a selector, so for its own events it has the last word.
        let is_own = |code| table.events.iter().any(|event| has_code(event.name, code));
        let by_bits = is_x86 && is_one_event && is_within && !(is_own(a) && is_own(b));
        Ok(a == b || by_bits || is_listed(a, b) || is_listed(b, a))
    }
}
