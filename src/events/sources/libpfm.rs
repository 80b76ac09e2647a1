//! libpfm4 as the source of the names that nothing else knows.

use std::sync::OnceLock;

use crate::events::cores::identity::{IdentitySource, identity};
use crate::events::cores::{CoreType, PerCore};
use crate::events::names::number;
use crate::events::names::syntax::Name;
use crate::libpfm as pfm;
use crate::sync::lazy::{Lazy, remembered};
use crate::sys::environment;
use crate::{Error, ErrorKind, Result};

const NOT_PRESENT: &str = "the libpfm4 of PAPIRUS_LIBPFM encodes events for another CPU than the one \
                           it sees only with LIBPFM_ENCODE_INACTIVE=1";

/// One of libpfm4's tables.
#[derive(Debug)]
pub struct Source {
    pub name: &'static str,
    pmu: pfm::Pmu,
    events: Lazy<Vec<Listed>>,
    /// The `perf_event_attr.type` of its events, once one has been encoded.
    kind: OnceLock<u32>,
}

/// An event of such a table. libpfm4 is slow to give masks and modifiers, so each is asked for only
/// when it is needed.
#[derive(Debug)]
pub struct Listed {
    pub event: pfm::Event,
    attributes: OnceLock<Box<[Lazy<Option<pfm::Attribute>>]>>,
}

/// What libpfm4 made of a name.
pub struct Answer<'a> {
    /// The event and what follows it, as libpfm4 took them.
    spelling: String,
    pub config: [u64; 4],
    pub description: &'static str,
    /// The modifiers that are ours to apply.
    pub rest: Vec<&'a str>,
}

fn sources() -> Result<&'static Vec<Source>> {
    static SOURCES: Lazy<Vec<Source>> = Lazy::new();
    let source =
        |pmu: pfm::Pmu| Source { name: pmu.name, pmu, events: Lazy::new(), kind: OnceLock::new() };
    SOURCES.get(|| Ok(pfm::lock()?.pmus().into_iter().map(source).collect()))
}

/// Whether libpfm4 has a table of this name, for whichever CPU.
pub fn knows(prefix: &str) -> Result<bool> {
    Ok(sources()?.iter().any(|source| source.name.eq_ignore_ascii_case(prefix)))
}

/// libpfm4 sees the real CPU, so what it finds present is wrong for one that we were told of.
fn sees_our_cpu() -> Result<bool> {
    Ok(identity()?.source != IdentitySource::PapirusCpu)
}

/// Its tables for the PMUs that this machine's cores share. It has one for each instance of a PMU,
/// and these are given together.
pub fn shared() -> Result<&'static Vec<Vec<&'static Source>>> {
    static SHARED: Lazy<Vec<Vec<&Source>>> = Lazy::new();
    SHARED.get(|| {
        let is_ours = sees_our_cpu()?;
        let is_shared = |one: &&Source| is_ours && one.pmu.is_present && one.pmu.is_uncore;
        let all: Vec<_> = sources()?.iter().filter(is_shared).collect();
        let kind = |one: &Source| (one.name.trim_end_matches(char::is_numeric), one.pmu.events);
        Ok(all.chunk_by(|a, b| kind(a) == kind(b)).map(Vec::from).collect())
    })
}

/// Whether `PAPIRUS_LIBPFM` names a libpfm4, which may have names that our lists lack.
pub fn is_the_users() -> bool {
    environment::path("PAPIRUS_LIBPFM").is_some()
}

/// libpfm4's tables for this kind of core, the best first.
pub fn of_core(core: &CoreType) -> Result<&'static Vec<&'static Source>> {
    static TABLES: PerCore<Vec<&Source>> = PerCore::new();
    core.once(&TABLES, || {
        let (own, all) = (core.model()?.and_then(|model| model.pfm_pmu), sources()?);
        let trusts = core.is_here && sees_our_cpu()?;
        // With a table of its own, these add only the events that all of a maker's cores have.
        let others = all.iter().filter(|Source { pmu, .. }| {
            let fits = own.is_none() && !core.is_hybrid || pmu.name == "ix86arch";
            trusts && fits && pmu.is_present && pmu.is_core
        });
        Ok(all.iter().filter(|one| own == Some(one.name)).chain(others).collect())
    })
}

/// What the table `pmu`, or its first instance, says of an event or of one of its masks.
pub fn description(pmu: &str, event: &str, mask: Option<&str>) -> Result<Option<&'static str>> {
    let is_it =
        |one: &&Source| one.name.strip_prefix(pmu).is_some_and(|rest| ["", "0"].contains(&rest));
    let Some(source) = sources()?.iter().find(is_it) else { return Ok(None) };
    let Some(listed) = source.event(event)? else { return Ok(None) };
    let Some(mask) = mask else { return Ok(Some(listed.event.description)) };
    Ok(listed.attribute(mask)?.map(|mask| mask.description))
}

impl Listed {
    fn attributes(&self) -> impl Iterator<Item = Result<&pfm::Attribute>> {
        let unasked = || (0..self.event.attributes).map(|_| Lazy::new()).collect();
        let places = remembered(&self.attributes, unasked).iter().enumerate();
        places.filter_map(|(index, place)| {
            let ask = || Ok(pfm::lock()?.attribute(&self.event, index as _));
            place.get(ask).map(Option::as_ref).transpose()
        })
    }

    pub fn masks(&self) -> impl Iterator<Item = Result<&str>> {
        let masks =
            self.attributes().take_while(|one| one.as_ref().map_or(true, |one| one.is_mask));
        masks.map(|mask| Ok(mask?.name))
    }

    /// The mask or modifier that `word` gives.
    fn attribute(&self, word: &str) -> Result<Option<&pfm::Attribute>> {
        let key = word.split('=').next().unwrap_or_default().trim();
        let is_it = |one: &&pfm::Attribute| one.name.eq_ignore_ascii_case(key);
        self.attributes().find(|one| one.as_ref().map_or(true, is_it)).transpose()
    }
}

impl Source {
    pub fn events(&self) -> Result<&Vec<Listed>> {
        let listed = |event| Listed { event, attributes: OnceLock::new() };
        self.events.get(|| Ok(pfm::lock()?.events(&self.pmu).into_iter().map(listed).collect()))
    }

    fn event(&self, name: &str) -> Result<Option<&Listed>> {
        Ok(self.events()?.iter().find(|known| known.event.name.eq_ignore_ascii_case(name)))
    }

    /// The `perf_event_attr.type` of this instance of a PMU, for which another gave `answer`.
    pub fn kind(&self, answer: &Answer<'_>) -> Result<u32> {
        if let Some(&kind) = self.kind.get() {
            return Ok(kind);
        }
        let (kind, _) = self.ask(&answer.spelling)?;
        Ok(*remembered(&self.kind, || kind))
    }

    fn ask(&self, spelling: &str) -> Result<(u32, [u64; 4])> {
        let refuse = |cause: &str| match self.pmu.is_present || pfm::encodes_any_cpu() {
            true => Error::new(ErrorKind::BadModifier, format!("libpfm4 says: {cause}")),
            false => Error::new(ErrorKind::Unavailable, NOT_PRESENT),
        };
        pfm::lock()?.encode(&[self.name, "::", spelling].concat()).map_err(refuse)
    }

    /// `None` if it has no such event.
    pub fn encode<'a>(&self, name: &Name<'a>) -> Result<Option<Answer<'a>>> {
        let (event, dotted) = name.event.split_once('.').unwrap_or((name.event, ""));
        let Some(listed) = self.event(event)? else { return Ok(None) };
        let (mut words, mut rest, event) = (Vec::new(), Vec::new(), listed.event);
        if !dotted.is_empty() {
            let whole = listed.attribute(&dotted.replace('.', "_"))?.map_or(dotted, |one| one.name);
            words.extend(whole.split('.').filter(|mask| !mask.is_empty()));
        }
        for &word in &name.qualifiers {
            let is_theirs = |known: &pfm::Attribute| !["u", "k", "h", "g"].contains(&known.name);
            match number(word).is_some() || listed.attribute(word)?.is_some_and(is_theirs) {
                true => words.push(word),
                false => rest.push(word),
            }
        }
        let spelling = words.iter().fold(event.name.to_owned(), |spelling, word| {
            spelling + ":" + &word.replace(char::is_whitespace, "")
        });
        let (_, config) = self.ask(&spelling)?;
        let mut masks = Vec::<&pfm::Attribute>::new();
        for word in words {
            masks.extend(listed.attribute(word)?.filter(|known| known.is_mask));
        }
        let description = if let [mask] = masks[..] { mask.description } else { event.description };
        Ok(Some(Answer { spelling, config, description, rest }))
    }
}
