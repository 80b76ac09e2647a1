//! Finds a name's code on one kind of core.

use std::borrow::Cow;

use super::masks;
use crate::events::cores::CoreType;
use crate::events::cores::roles::METRICS;
use crate::events::cores::sysfs::Scale;
use crate::events::names::modifiers::Modifiers;
use crate::events::names::raw_code;
use crate::events::names::syntax::Name;
use crate::events::sources::lists::{self, Words};
use crate::events::sources::{families, generic, libpfm, site};
use crate::perf::Encoding;
use crate::tables::{self, Code, Config, Table, Vendor};
use crate::{Error, ErrorKind, Result};

/// The mask bytes of an x86 code.
pub const MASK_BITS: u64 = 0xff00_0000_ff00;

/// A name's meaning on one kind of core, before [`CoreType::settle`].
#[derive(Clone, Debug)]
pub struct Found {
    /// The whole name, tidied.
    pub name: String,
    pub encoding: Encoding,
    /// Empty for a name from the built-in lists, which have no descriptions.
    pub description: Cow<'static, str>,
    pub scale: Option<Scale>,
    /// A bare code, which another kind of core takes for another event.
    pub is_code: bool,
}

/// An event and its description.
type Described = (Encoding, Cow<'static, str>);

/// Asks every source but libpfm4, which is slow to start.
pub fn find(core: &CoreType, name: &Name<'_>) -> Result<Option<Found>> {
    let code = if name.event.is_empty() { Some(0) } else { raw_code(name.event) };
    if let Some(code) = code {
        let event = (core.raw([code, 0, 0, 0]), "A raw code of the core's PMU".into());
        let found = modified(core, name.in_lower_case(), event, &name.qualifiers)?;
        return Ok(Some(Found { is_code: true, ..found }));
    }
    if name.has_prefix("perf_raw") {
        return Ok(None);
    }
    let mut rest = name.qualifiers.clone();
    if let Some(generic) = generic::find(name.event, &mut rest) {
        let event = (generic.encoding, generic.description);
        return modified(core, generic::tidy(name, &generic.name), event, &rest).map(Some);
    }
    if let Some(found) = find_in_sysfs(core, name)? {
        return Ok(Some(found));
    }
    if name.has_prefix("perf") { Ok(None) } else { find_vendors(core, name) }
}

fn find_in_sysfs(core: &CoreType, name: &Name<'_>) -> Result<Option<Found>> {
    let Some(pmu) = core.pmu else { return Ok(None) };
    let Some(event) = pmu.find(name.event)? else { return Ok(None) };
    // Arm's names in sysfs are those of its lists, which have descriptions.
    let known = core.table()?.event(event).map(|known| known.description.into());
    let is_vendors = known.is_some() && !name.is_perfs_own();
    let tidy = if is_vendors { name.in_capitals() } else { name.in_lower_case() };
    let description = known.unwrap_or_else(|| format!("The kernel's event {event}").into());
    let config = pmu.config(event, &Modifiers::parse(&name.qualifiers)?)?;
    let found = modified(core, tidy, (core.raw(config), description), &name.qualifiers)?;
    Ok(Some(Found { scale: pmu.scale(event)?, ..found }))
}

/// One of the vendor's events, with any number of masks.
fn find_vendors(core: &CoreType, name: &Name<'_>) -> Result<Option<Found>> {
    let words = Words::of(name, |event, mask| Ok(with_masks(core, event, &[mask])?.is_some()))?;
    let event = match with_masks(core, words.event, &words.masks)? {
        None if words.masks.len() > 1 => with_flags(core, words.event, &words.masks)?,
        event => event,
    };
    let Some(event) = event else { return Ok(None) };
    modified(core, name.in_capitals_with(&words.masks), event, &words.modifiers).map(Some)
}

/// In the core's table, the site's lists and the built-in list, in that order.
fn with_masks(core: &CoreType, event: &str, masks: &[&str]) -> Result<Option<Described>> {
    let listed = lists::of_core(core)?.and_then(|section| section.event(event));
    if let Some(config) = listed.and_then(|event| lists::join(event, masks)) {
        return Ok(Some((core.raw(config), SEVERAL_MASKS.into())));
    }
    let whole = Words { event, masks: masks.into(), modifiers: Vec::new() }.whole();
    let config = listed.map_or(Ok(None), |event| lists::code(event, masks))?;
    // The table's aliases are libpfm4's names on some CPU, and give way to those that it has here.
    let holds = |event: &&tables::Event| {
        event.name.eq_ignore_ascii_case(&whole)
            || config
                .is_none_or(|[config, config1, ..]| event.code == Code::Raw { config, config1 })
    };
    if let Some(event) = core.table()?.event(&whole).filter(holds) {
        return Ok(Some((core.decode(event.code)?, event.description.into())));
    }
    let key = site::key(&whole);
    let metric = METRICS.iter().find(|row| key.strip_prefix("TOPDOWN_M.") == Some(row.2));
    if let (Some(&(config, name, _)), Vendor::Intel) = (metric, core.vendor()?) {
        let description = format!("Issue slots, as the kernel's event {name} counts them");
        return Ok(Some((core.raw([config, 0, 0, 0]), description.into())));
    }
    if let Some(event) = site::events(core)?.core.get(&key) {
        let config = event.config(core.format()?)?;
        return Ok(Some((core.raw(config), event.description.clone().into())));
    }
    Ok(config.map(|config| (core.raw(config), "".into())))
}

const SEVERAL_MASKS: &str = "The events of several masks, on one counter";

/// Masks that libpfm4 does not join, but that are flags. Intel's are if they share no bit. Many of
/// AMD's are numbers, so that two of them would make a third: there the table must say so.
fn with_flags(core: &CoreType, event: &str, masks: &[&str]) -> Result<Option<Described>> {
    let table = core.table()?;
    if let Some(code) = in_a_preset(table, &format!("{event}.{}", masks.join(":"))) {
        return Ok(Some((core.decode(code)?, SEVERAL_MASKS.into())));
    }
    let is_it = |flags: &&str| flags.eq_ignore_ascii_case(event);
    if core.vendor()? != Vendor::Intel && !table.bit_masks.iter().any(is_it) {
        return Ok(None);
    }
    let mut joined = [0; 4];
    for (place, mask) in masks.iter().enumerate() {
        let Some((Encoding { config, .. }, _)) = with_masks(core, event, &[mask])? else {
            return Ok(None);
        };
        let is_apart = config[0] & MASK_BITS != 0 && config[0] & joined[0] & MASK_BITS == 0;
        if !is_apart || place > 0 && !are_one_event(joined, config) {
            return Ok(None);
        }
        joined = std::array::from_fn(|word| joined[word] | config[word]);
    }
    Ok(Some((core.raw(joined), SEVERAL_MASKS.into())))
}

/// Whether two x86 codes differ only in their masks.
pub fn are_one_event(a: Config, b: Config) -> bool {
    // Intel's event 0 is no event: its masks choose among the fixed counters.
    (a[0] ^ b[0]) & !MASK_BITS == 0 && a[0] & !MASK_BITS != 0 && a[1..] == b[1..]
}

/// The code of a preset's term, which clients add by its name.
fn in_a_preset(table: &Table, name: &str) -> Option<Code<'static>> {
    let counts = table.presets.iter().filter_map(|preset| preset.definition.count());
    let mut counters = counts.flat_map(|count| &count.terms).map(|term| term.counter);
    Some(counters.find(|counter| counter.name.eq_ignore_ascii_case(name))?.code)
}

/// What [`find`] gave. Failing that, it asks libpfm4, then whether a mask is amiss.
pub fn or_at_last(core: &CoreType, name: &Name<'_>, found: Option<Found>) -> Result<Option<Found>> {
    if found.is_some() || name.is_perfs_own() {
        return Ok(found);
    }
    match find_in_libpfm(core, name) {
        Ok(None) => wrong_masks(core, name)?.map_or(Ok(None), Err),
        Err(error) if error.kind() == ErrorKind::BadModifier => {
            Err(wrong_masks(core, name)?.unwrap_or(error))
        }
        found => found,
    }
}

pub fn find_in_libpfm(core: &CoreType, name: &Name<'_>) -> Result<Option<Found>> {
    let sources = libpfm::of_core(core)?;
    for source in sources.iter().filter(|source| name.has_prefix(source.name)).chain(sources) {
        if let Some(answer) = source.encode(name)? {
            let event = (core.raw(answer.config), answer.description.into());
            return modified(core, name.in_capitals(), event, &answer.rest).map(Some);
        }
    }
    Ok(None)
}

fn modified(core: &CoreType, name: String, event: Described, words: &[&str]) -> Result<Found> {
    let (mut modifiers, (mut encoding, description)) = (Modifiers::parse(words)?, event);
    if encoding.kind == core.raw_kind() {
        if let Some(cycles) = modifiers.remove("fe_thres") {
            set_frontend_threshold(&mut encoding.config, cycles)?;
        }
        modifiers.set_fields(&mut encoding.config, || core.format())?;
    } else {
        modifiers.expect_no_fields()?;
    }
    let encoding = modifiers.place(encoding)?;
    Ok(Found { name, encoding, description, scale: None, is_code: false })
}

/// libpfm4's `fe_thres` is part of the kernel's field `frontend`, in the masks that count bubbles.
fn set_frontend_threshold(config: &mut [u64; 4], cycles: u64) -> Result<()> {
    const THRESHOLD: u64 = 0xf_ff00;
    match (config[0] as u8, config[1] & THRESHOLD, cycles) {
        (0xc6, 1.., 1..=0xfff) => config[1] = config[1] & !THRESHOLD | cycles << 8,
        (0xc6, 0, 0) => {}
        _ => {
            let text =
                "fe_thres is from 1 to 4095, and is for the latency masks of FRONTEND_RETIRED";
            return Err(Error::new(ErrorKind::BadModifier, text));
        }
    }
    Ok(())
}

/// The error for a name whose event the core has, but not with those masks; `None` for any other.
fn wrong_masks(core: &CoreType, name: &Name<'_>) -> Result<Option<Error>> {
    let event = name.event.split('.').next().unwrap_or_default();
    let aliases = core.table()?.events.iter().flat_map(|known| &known.aliases);
    let aliases: Vec<_> = aliases.map(|alias| families::Family::of(alias, "")).collect();
    let known = families::of_core(core)?.iter().chain(&aliases);
    let same = known.filter(|family| family.name.eq_ignore_ascii_case(event)).cloned();
    Ok(families::merge(same).pop().and_then(|family| masks::fault(name, family)))
}
