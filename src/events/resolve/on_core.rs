//! Finds a name's code on one kind of core.

use std::borrow::Cow;

use crate::events::cores::CoreType;
use crate::events::cores::roles::METRICS;
use crate::events::cores::sysfs::Scale;
use crate::events::names::modifiers::{Modifiers, is_modifier};
use crate::events::names::raw_code;
use crate::events::names::syntax::Name;
use crate::events::sources::families::Family;
use crate::events::sources::{generic, site};
use crate::perf::Encoding;
use crate::tables::Vendor;
use crate::{Error, ErrorKind, Result};

/// The mask bytes of an x86 code.
pub const MASK_BITS: u64 = 0xff00_0000_ff00;

/// A name's meaning on one kind of core, before [`CoreType::settle`].
#[derive(Clone, Debug)]
pub struct Found {
    /// The whole name, tidied.
    pub name: String,
    pub encoding: Encoding,
    pub description: Cow<'static, str>,
    pub scale: Option<Scale>,
    /// A bare code, which another kind of core takes for another event.
    pub is_code: bool,
}

/// An event and its description.
type Listed = (Encoding, Cow<'static, str>);

impl CoreType {
    /// Asks every source but libpfm4, which is slow to start.
    pub(crate) fn find(&self, name: &Name<'_>) -> Result<Option<Found>> {
        let code = if name.event.is_empty() { Some(0) } else { raw_code(name.event) };
        if let Some(code) = code {
            let listed = (self.raw([code, 0, 0, 0]), "A raw code of the core's PMU".into());
            let found = self.modified(name.in_lower_case(), listed, &name.qualifiers)?;
            return Ok(Some(Found { is_code: true, ..found }));
        }
        if name.has_prefix("perf_raw") {
            return Ok(None);
        }
        let mut rest = name.qualifiers.clone();
        if let Some(event) = generic::find(name.event, &mut rest) {
            let listed = (event.encoding, event.description.into());
            return self.modified(generic::tidy(name, &event.name), listed, &rest).map(Some);
        }
        if let Some(found) = self.find_in_sysfs(name)? {
            return Ok(Some(found));
        }
        if name.has_prefix("perf") { Ok(None) } else { self.find_listed(name) }
    }

    fn find_in_sysfs(&self, name: &Name<'_>) -> Result<Option<Found>> {
        let Some(pmu) = self.pmu else { return Ok(None) };
        let Some(event) = pmu.find(name.event)? else { return Ok(None) };
        // Arm's names in sysfs are those of its lists, which have descriptions.
        let known = self.table()?.event(event).map(|known| known.description.into());
        let is_vendors = known.is_some() && !name.is_perfs_own();
        let tidy = if is_vendors { name.in_capitals() } else { name.in_lower_case() };
        let description = known.unwrap_or_else(|| format!("The kernel's event {event}").into());
        let config = pmu.config(event, &Modifiers::parse(&name.qualifiers)?)?;
        let found = self.modified(tidy, (self.raw(config), description), &name.qualifiers)?;
        Ok(Some(Found { scale: pmu.scale(event)?, ..found }))
    }

    /// In its table and the site's lists.
    fn find_listed(&self, name: &Name<'_>) -> Result<Option<Found>> {
        let (event, dotted) = name.event.split_once('.').unwrap_or((name.event, ""));
        let mut masks: Vec<_> = Some(dotted).filter(|mask| !mask.is_empty()).into_iter().collect();
        let mut rest = Vec::new();
        for &word in &name.qualifiers {
            // Some masks are single letters, such as the E and I of a cache line's states.
            let is_mask = !is_modifier(word)
                || !word.contains('=') && self.listed(&format!("{event}.{word}"))?.is_some();
            if is_mask { &mut masks } else { &mut rest }.push(word);
        }
        let whole = masks.iter().fold(event.to_owned(), |whole, mask| whole + "." + mask);
        let listed = match self.listed(&whole)? {
            None if masks.len() > 1 => self.combined(event, &masks)?,
            listed => listed,
        };
        listed.map(|listed| self.modified(name.in_capitals(), listed, &rest)).transpose()
    }

    fn listed(&self, name: &str) -> Result<Option<Listed>> {
        if let Some(event) = self.table()?.event(name) {
            return Ok(Some((self.decode(event.code)?, event.description.into())));
        }
        let key = site::key(name);
        let metric = METRICS.iter().find(|row| key.strip_prefix("TOPDOWN_M.") == Some(row.2));
        if let (Some(&(config, name, _)), Vendor::Intel) = (metric, self.vendor()?) {
            let description = format!("Issue slots, as the kernel's event {name} counts them");
            return Ok(Some((self.raw([config, 0, 0, 0]), description.into())));
        }
        let Some(event) = self.site_events()?.core.get(&key) else { return Ok(None) };
        Ok(Some((self.raw(event.config(self.format()?)?), event.description.clone().into())))
    }

    /// Several masks on one counter. Masks that share a bit may be codes and not flags, so that
    /// joining them would select something else: those are left to libpfm4, which knows which are.
    fn combined(&self, event: &str, masks: &[&str]) -> Result<Option<Listed>> {
        let mut joined: Option<Encoding> = None;
        for mask in masks {
            let Some((next, _)) = self.listed(&format!("{event}.{mask}"))? else { return Ok(None) };
            let Some(so_far) = &mut joined else {
                joined = Some(next);
                continue;
            };
            let (a, b) = (so_far.config[0], next.config[0]);
            let are_flags = a & b & MASK_BITS == 0 && a & MASK_BITS != 0 && b & MASK_BITS != 0;
            // Intel's event 0 is no event: its masks choose among the fixed counters.
            let is_one_event = (a ^ b) & !MASK_BITS == 0 && a & !MASK_BITS != 0;
            if !are_flags || !is_one_event || so_far.config[1..] != next.config[1..] {
                return Ok(None);
            }
            so_far.config[0] |= b;
        }
        Ok(joined.map(|encoding| (encoding, "The events of several masks, on one counter".into())))
    }

    /// For a name that [`find`](Self::find) did not: asks libpfm4, then whether a mask is amiss.
    pub(crate) fn find_at_last(&self, name: &Name<'_>) -> Result<Option<Found>> {
        if name.is_perfs_own() {
            return Ok(None);
        }
        match self.find_in_libpfm(name) {
            Ok(None) => self.wrong_masks(name)?.map_or(Ok(None), Err),
            Err(error) if error.kind() == ErrorKind::BadModifier => {
                Err(self.wrong_masks(name)?.unwrap_or(error))
            }
            found => found,
        }
    }

    pub(crate) fn find_in_libpfm(&self, name: &Name<'_>) -> Result<Option<Found>> {
        let sources = self.libpfm()?;
        for source in sources.iter().filter(|source| name.has_prefix(source.name)).chain(sources) {
            if let Some(answer) = source.encode(name)? {
                let listed = (self.raw(answer.config), answer.description.into());
                return self.modified(name.in_capitals(), listed, &answer.rest).map(Some);
            }
        }
        Ok(None)
    }

    fn modified(&self, name: String, listed: Listed, words: &[&str]) -> Result<Found> {
        let (modifiers, (mut encoding, description)) = (Modifiers::parse(words)?, listed);
        if encoding.kind == self.raw_kind() {
            modifiers.set_fields(&mut encoding.config, || self.format())?;
        } else {
            modifiers.expect_no_fields()?;
        }
        let encoding = modifiers.place(encoding)?;
        Ok(Found { name, encoding, description, scale: None, is_code: false })
    }

    /// The error for a name whose event it has, but not with those masks; `None` for any other.
    fn wrong_masks(&self, name: &Name<'_>) -> Result<Option<Error>> {
        let (event, dotted) = name.event.split_once('.').unwrap_or((name.event, ""));
        let is_it = |known: &str| known.eq_ignore_ascii_case(event);
        let family = self.families()?.iter().find(|family| is_it(&family.name));
        let aliases = self.table()?.events.iter().flat_map(|known| &known.aliases);
        let aliases = aliases.filter_map(|alias| alias.split_once(['.', ':']));
        let aliased: Vec<_> = aliases.filter(|alias| is_it(alias.0)).map(|alias| alias.1).collect();
        if family.is_none() && aliased.is_empty() {
            return Ok(None);
        }
        let family = family.cloned().unwrap_or_else(|| Family::new(event, ""));
        let masks = || family.any_masks().chain(aliased.iter().copied().map(Ok));
        let given = name.qualifiers.iter().copied().filter(|word| !is_modifier(word));
        let given: Vec<_> = given.chain(Some(dotted).filter(|mask| !mask.is_empty())).collect();
        let is_unknown =
            |word: &&&str| !masks().any(|mask| mask.is_ok_and(|m| m.eq_ignore_ascii_case(word)));
        let (event, has_masks) = (event.to_ascii_uppercase(), masks().next().is_some());
        let refuse = |text: String| Ok(Some(Error::new(ErrorKind::BadModifier, text)));
        let start = match (given.iter().find(is_unknown), given.len()) {
            (Some(word), _) if !has_masks => {
                return refuse(format!("{event} has no masks, and {word:?} is no modifier"));
            }
            (Some(word), _) => format!("{event} has no mask {word:?}, only"),
            (None, 0) if has_masks => format!("{event} needs a mask after a colon, one of"),
            (None, 0 | 1) => return Ok(None),
            (None, _) => {
                return refuse(
                    "these masks cannot share a counter: add them as separate events".into(),
                );
            }
        };
        Ok(Some(Error::deferred(ErrorKind::BadModifier, move || {
            let mut masks = family.masks().unwrap_or_default();
            for mask in &aliased {
                if !masks.contains(mask) {
                    masks.push(mask);
                }
            }
            format!("{start} {}", masks.join(", "))
        })))
    }
}
