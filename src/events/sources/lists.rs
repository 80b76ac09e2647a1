//! The lists of native names that are built in, for a core and for the PMUs that its cores share.

use crate::events::cores::CoreType;
use crate::events::names::modifiers::is_modifier;
use crate::events::names::number;
use crate::events::names::syntax::Name;
use crate::tables::{Block, Config, Row, Section, joined};
use crate::{Error, ErrorKind, Result};

/// A vendor's name, with its masks told from its modifiers.
pub struct Words<'a> {
    pub event: &'a str,
    pub masks: Vec<&'a str>,
    pub modifiers: Vec<&'a str>,
}

impl<'a> Words<'a> {
    /// Some masks look like modifiers, such as the E and I of a cache line's states, so `has_mask`
    /// is asked whether an event has such a mask.
    pub fn of(name: &Name<'a>, has_mask: impl Fn(&str, &str) -> Result<bool>) -> Result<Self> {
        let (event, dotted) = name.event.split_once('.').unwrap_or((name.event, ""));
        let masks = Some(dotted).filter(|mask| !mask.is_empty()).into_iter().collect();
        let mut words = Self { event, masks, modifiers: Vec::new() };
        for &word in &name.qualifiers {
            let is_mask = !is_modifier(word) || !word.contains('=') && has_mask(event, word)?;
            if is_mask { &mut words.masks } else { &mut words.modifiers }.push(word);
        }
        Ok(words)
    }

    /// `EVENT.MASK`, as if all its masks were parts of one.
    pub fn whole(&self) -> String {
        self.masks.iter().fold(self.event.to_owned(), |whole, mask| whole + "." + mask)
    }
}

/// The section for the core itself; `None` for a CPU with no table.
pub fn of_core(core: &CoreType) -> Result<Option<Section>> {
    Ok(core.model()?.map(|model| model.sections()[0]))
}

/// The sections for the PMUs that its cores share.
pub fn shared(core: &CoreType) -> Result<Vec<Section>> {
    Ok(core.model()?.map_or(Vec::new(), |model| model.sections().split_off(1)))
}

/// The line for an event with these masks, taken as parts of one.
pub fn row(event: Block, masks: &[&str]) -> Option<Row<'static>> {
    if masks.is_empty() { Some(event.alone()) } else { event.mask(&masks.join(".")) }
}

/// The code of several masks on one counter, where libpfm4 joins them.
pub fn join(event: Block, masks: &[&str]) -> Option<Config> {
    let rows = masks.iter().map(|mask| event.mask(mask)).collect::<Option<Vec<_>>>()?;
    joined(&rows).filter(|_| masks.len() > 1)
}

/// The code of an event with these masks, if the list has it.
pub fn code(event: Block, masks: &[&str]) -> Result<Option<Config>> {
    match (join(event, masks), row(event, masks)) {
        (Some(config), _) => Ok(Some(config)),
        (None, Some(Row { config: None, .. })) if !masks.is_empty() => {
            let text = "libpfm4 has this mask in error: its code counts nothing on this CPU";
            Err(Error::new(ErrorKind::BadModifier, text))
        }
        (None, row) => Ok(row.and_then(|row| row.config).or_else(|| by_number(event, masks))),
    }
}

/// libpfm4's `EVENT:0x3`, for an event whose masks are nothing but the mask byte.
fn by_number(event: Block, masks: &[&str]) -> Option<Config> {
    const MASK_BYTE: u64 = 0xff00;
    let [mask] = masks else { return None };
    let mask = u8::try_from(number(mask)?).ok()?;
    let codes = event.masks().chain([event.alone()]).filter_map(|row| row.config);
    let mut selects = codes.map(|code| (code[0] & 0xf_0000_00ff, code[1]));
    let (select, 0) = selects.next()? else { return None };
    let is_plain = selects.all(|other| other == (select, 0)) && select != 0;
    is_plain.then_some([select | u64::from(mask) << 8 & MASK_BYTE, 0, 0, 0])
}

/// An event of a shared PMU that a name is for.
pub struct Shared<'a> {
    pub section: Section,
    /// The kernel's name for the instance that the name picks, or for all of them.
    pub pmu: String,
    pub event: Block,
    pub words: Words<'a>,
}

/// The event of a shared PMU that has this name. If several PMUs have it, its masks decide.
pub fn find_shared<'a>(core: &CoreType, name: &Name<'a>) -> Result<Option<Shared<'a>>> {
    let mut found = None;
    for section in shared(core)? {
        let pmu = name.pmu.map_or(Some(section.pmu.into()), |prefix| instance(section, prefix));
        let event = section.event(name.event.split('.').next().unwrap_or_default());
        if let Some((pmu, event)) = pmu.zip(event) {
            let words = Words::of(name, |_, mask| Ok(event.mask(mask).is_some()))?;
            if found.is_none() || row(event, &words.masks).is_some() {
                found = Some(Shared { section, pmu, event, words });
            }
        }
    }
    Ok(found)
}

/// The kernel's name for what `prefix` names, if that is a PMU of this section: `uncore_imc_3` for
/// `spr_unc_imc3` or `imc_3`, and `uncore_imc` for `spr_unc_imc` or `imc`.
pub fn instance(section: Section, prefix: &str) -> Option<String> {
    let prefix = prefix.to_ascii_lowercase();
    let families = [section.libpfm, section.pmu, section.pmu.trim_start_matches("uncore_")];
    let numbered = |family: &str| match prefix.strip_prefix(family)? {
        _ if family.is_empty() => None,
        "" => Some(section.pmu.into()),
        rest => {
            Some(format!("{}_{}", section.pmu, rest.trim_start_matches('_').parse::<u32>().ok()?))
        }
    };
    families.into_iter().find_map(numbered)
}
