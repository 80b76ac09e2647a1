//! One event in each spelling, with its code and what is known of it.

use perf_event_open_sys::bindings::PERF_TYPE_HARDWARE;

use crate::Result;
use crate::events::cores::CoreType;
use crate::events::cores::roles::architectural;
use crate::events::names::format::Format;
use crate::events::names::modifiers::{Modifiers, are_flags, tidy};
use crate::events::names::syntax::Name;
use crate::events::resolve::on_core::Found;
use crate::events::sources::lists::{self, Shared, Words};
use crate::events::sources::{generic, libpfm};
use crate::perf::{Domain, Encoding};
use crate::sync::lazy::unless_transient;
use crate::tables::{Code, Config, Row, Tool};

/// One event of a core, or of a PMU that cores share, in each spelling.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// For PAPI: `EVENT:MASK`, with the kind of core in front on a hybrid.
    pub papi: String,
    /// For libpfm4, with the name of its table, if it has this event.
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
    /// The kernel's name for the PMU that counts it, such as `uncore_imc`; `None` for the core's own.
    pub shared_pmu: Option<String>,
    /// The counters that can count it, such as `0-3` or `fixed`; empty if no limit is known.
    pub counters: &'static str,
    /// Whether the vendor says that no other general counter may count beside it.
    pub is_taken_alone: bool,
}

impl Entry {
    /// perf's `r01c7`, if it is a core's event and one word holds the whole code.
    pub fn raw(&self) -> Option<String> {
        let [config, 0, 0, 0] = self.config.filter(|_| self.shared_pmu.is_none())? else {
            return None;
        };
        Some(format!("r{config:04x}"))
    }

    /// The part that the code and the name give. PAPI's spelling has no prefix, and the others are blank.
    fn new(parts: &Parts<'_>, pmu: &str, config: Option<Config>, format: &Format) -> Self {
        let fields = config.map_or(Vec::new(), |config| format.decode(&config));
        let terms: Vec<_> =
            fields.iter().map(|(term, value)| format!("{term}={value:#x}")).collect();
        Self {
            papi: parts.plain(),
            perf_terms: config.map(|_| format!("{pmu}/{}/", terms.join(","))),
            config,
            fields,
            counters: parts.row.counters,
            is_taken_alone: parts.row.is_taken_alone,
            ..Self::default()
        }
    }

    /// For an event of `core`.
    pub(super) fn of_core(core: &CoreType, name: &Name<'_>, found: Found) -> Result<Self> {
        let encoding = core.stripped(found.encoding)?;
        let is_same = |row: &&(u64, u32)| {
            (encoding.kind, encoding.config[0]) == (PERF_TYPE_HARDWARE, row.1.into())
        };
        let config = match architectural(core.vendor()?).iter().find(is_same) {
            Some(&(code, _)) => Some([code, 0, 0, 0]),
            None => (encoding.kind == core.raw_kind()).then_some(encoding.config),
        };
        let section = lists::of_core(core)?;
        let row_of = |event: &str, masks: &[&str]| lists::row(section?.event(event)?, masks);
        let words = Words::of(name, |event, mask| {
            let in_table = core.table()?.event(&format!("{event}.{mask}")).is_some();
            Ok(in_table || row_of(event, &[mask]).is_some())
        })?;
        let parts = Parts::new(row_of(words.event, &words.masks), words)?;
        let (flags, plain) = (parts.perfs_flags(&found.encoding), parts.plain());
        let mut entry = Self::new(&parts, core.name(), config, core.format()?);
        let pmu = core.model()?.and_then(|model| model.pfm_pmu);
        entry.perf_terms.iter_mut().for_each(|terms| terms.push_str(&flags));
        let ending = if flags.is_empty() { flags } else { format!(":{flags}") };
        (entry.papi, entry.libpfm, entry.perf) = match (entry.raw(), entry.perf_terms.clone()) {
            (Some(raw), _) if found.is_code => {
                let raw = raw + &ending;
                let papi = if core.is_hybrid { core.aim(&raw) } else { format!("perf_raw::{raw}") };
                (papi, Some(format!("perf_raw::{raw}")), raw)
            }
            (_, Some(terms)) if found.is_code => (terms.clone(), None, terms),
            _ if generic::find(parts.words.event, &mut Vec::new()).is_some() => {
                let perfs = format!("perf::{plain}");
                (core.aim(&perfs), Some(perfs), parts.in_perf(None, &ending))
            }
            (_, terms) => (core.aim(&plain), parts.in_libpfm(pmu), parts.in_perf(terms, &ending)),
        };
        entry.description = match &*found.description {
            "" => parts.describe(pmu, same_code(core, config)?)?,
            own => own.into(),
        };
        Ok(entry)
    }

    /// For an event of a shared PMU, whose code with no modifiers is `config`.
    pub(super) fn of_shared(
        core: &CoreType,
        found: Shared<'_>,
        mut config: Config,
    ) -> Result<Self> {
        let format = Format::of_shared(core.vendor()?);
        let mut modifiers = Modifiers::parse(&found.words.modifiers)?;
        modifiers.rename("any", "thresh")?;
        modifiers.set_fields(&mut config, || Ok(format))?;
        let parts = Parts::new(lists::row(found.event, &found.words.masks), found.words)?;
        let mut entry = Self::new(&parts, &found.pmu, Some(config), format);
        let family = Some(found.section.libpfm).filter(|family| !family.is_empty());
        let instance =
            found.pmu.strip_prefix(found.section.pmu).and_then(|rest| rest.strip_prefix('_'));
        let pmu = family.map(|family| family.to_owned() + instance.unwrap_or_default());
        entry.libpfm = parts.in_libpfm(pmu.as_deref());
        (entry.papi, entry.perf) = match (instance, entry.perf_terms.clone()) {
            (Some(_), Some(terms)) => (format!("{}::{}", found.pmu, entry.papi), terms),
            (_, terms) => (entry.papi, parts.in_perf(terms, "")),
        };
        entry.description = parts.describe(family, None)?;
        Ok(Self { shared_pmu: Some(found.pmu), ..entry })
    }
}

/// The description of an event of the core's table that has this code.
fn same_code(core: &CoreType, config: Option<Config>) -> Result<Option<&'static str>> {
    let code = config.map(|[config, config1, ..]| Code::Raw { config, config1 });
    let event = core.table()?.events.iter().find(|event| Some(event.code) == code);
    Ok(event.map(|event| event.description))
}

/// The parts of a name, as far as its spellings differ in them.
struct Parts<'a> {
    /// Masks that have a line in the list are one mask here, as that spells it.
    words: Words<'a>,
    /// The list's line for it; blank if it has none.
    row: Row<'static>,
    /// That line's mask as libpfm4 spells it, if it is a mask's line.
    mask: Option<String>,
    /// Whether a modifier changes the code, which perf then needs by fields.
    sets_fields: bool,
}

impl<'a> Parts<'a> {
    fn new(row: Option<Row<'static>>, mut words: Words<'a>) -> Result<Self> {
        let sets_fields = Modifiers::parse(&words.modifiers)?.fields().next().is_some();
        let mask = row.filter(|_| !words.masks.is_empty()).map(|row| row.name);
        words.masks = mask.map_or(words.masks, |mask| vec![mask]);
        let mask = mask.map(|mask| mask.replace('.', "_"));
        Ok(Self { words, row: row.unwrap_or_default(), mask, sets_fields })
    }

    /// The letters that have perf count where `encoding` does, and then the others that were given.
    fn perfs_flags(&self, encoding: &Encoding) -> String {
        let has = |level| encoding.domain.is_some_and(|domain| domain.contains(level));
        let places = [
            ('u', has(Domain::USER)),
            ('k', has(Domain::KERNEL)),
            ('h', has(Domain::HYPERVISOR)),
            ('G', encoding.exclude_host),
            ('H', encoding.exclude_guest),
        ];
        let given = self
            .words
            .modifiers
            .iter()
            .filter(|word| are_flags(word))
            .flat_map(|word| word.chars());
        let others = given.filter(|flag| !"ukhg".contains(flag.to_ascii_lowercase()));
        places.into_iter().filter(|place| place.1).map(|place| place.0).chain(others).collect()
    }

    /// As PAPI and libpfm4 write it.
    fn plain(&self) -> String {
        let Words { event, masks, modifiers } = &self.words;
        let masks = self.mask.as_deref().map_or(masks.clone(), |mask| vec![mask]);
        let capitals = [*event].into_iter().chain(masks).map(str::to_ascii_uppercase);
        capitals
            .chain(modifiers.iter().map(|modifier| tidy(modifier)))
            .collect::<Vec<_>>()
            .join(":")
    }

    fn in_libpfm(&self, pmu: Option<&str>) -> Option<String> {
        let has_it = self.row.only_in != Some(Tool::Perf);
        pmu.filter(|_| has_it).map(|pmu| format!("{pmu}::{}", self.plain()))
    }

    /// perf's name with `ending` if it has one, and else `terms`.
    fn in_perf(&self, terms: Option<String>, ending: &str) -> String {
        let is_perfs = !self.sets_fields
            && self.words.masks.len() <= 1
            && self.row.only_in != Some(Tool::Libpfm)
            && !self.words.event.eq_ignore_ascii_case("TOPDOWN_M");
        terms
            .filter(|_| !is_perfs)
            .unwrap_or_else(|| self.words.whole().to_ascii_lowercase() + ending)
    }

    /// The lists hold no descriptions, so it is libpfm4's, or else that of the same code.
    fn describe(&self, pmu: Option<&str>, of_same_code: Option<&str>) -> Result<String> {
        let ask = |pmu| libpfm::description(pmu, self.words.event, self.mask.as_deref());
        let theirs = unless_transient(pmu.map_or(Ok(None), ask))?.unwrap_or_default();
        Ok(theirs.or(of_same_code).unwrap_or("See the vendor's manual").into())
    }
}
