//! libpfm4 as the source of the names that nothing else knows.

use crate::events::cores::CoreType;
use crate::events::cores::families::Family;
use crate::events::cores::identity::{IdentitySource, identity};
use crate::events::names::syntax::{Name, number};
use crate::sys::lazy::Lazy;
use crate::sys::pfm;
use crate::{Error, ErrorKind, Result};

/// Where libpfm4's code differs from Intel's: its PMUs, the name, and the right code.
const CORRECTIONS: &[(&str, &str, u64)] = &[
    ("icl icx spr emr gnr adl_glc", "TOPDOWN:BACKEND_BOUND_SLOTS", 0x02a4),
    ("spr emr gnr adl_glc", "TOPDOWN:BAD_SPEC_SLOTS", 0x04a4),
    ("icl icx spr emr gnr adl_glc", "TOPDOWN:BR_MISPREDICT_SLOTS", 0x08a4),
    ("spr emr gnr adl_glc", "TOPDOWN:MEMORY_BOUND_SLOTS", 0x10a4),
    ("spr emr", "ARITH:INT_DIVIDER_ACTIVE", 0x0100_08b0),
    ("spr emr gnr adl_glc", "MEM_TRANS_RETIRED:STORE_SAMPLE", 0x02cd),
    ("gnr", "FRONTEND_RETIRED:MISP_ANT", 0x02c6),
    ("icl icx", "MEM_LOAD_MISC_RETIRED:UC", 0x04d4),
    ("hsw hsw_ep bdw bdw_ep", "L2_RQSTS:L2_PF_HIT", 0xd024),
    ("ivb ivb_ep", "MOVE_ELIMINATION:INT_ELIMINATED", 0x0158),
    ("ivb ivb_ep", "MOVE_ELIMINATION:INT_NOT_ELIMINATED", 0x0458),
    ("nhm nhm_ex", "MACRO_INSTS:FUSIONS_DECODED", 0x01a6),
];

/// The event and mask bytes of an Intel code.
const EVENT_AND_MASK: u64 = 0xffff;
const THRESHOLD: u64 = 0xff00_0000;

const NOT_PRESENT: &str = "the libpfm4 of PAPIRUS_LIBPFM encodes events for another CPU than the one \
                           it sees only with LIBPFM_ENCODE_INACTIVE=1";

/// One of libpfm4's tables.
#[derive(Debug)]
pub struct Source {
    pub name: &'static str,
    is_usable: bool,
    events: Vec<(pfm::Event, Lazy<Vec<pfm::Attribute>>)>,
}

/// What libpfm4 made of a name.
pub struct Answer<'a> {
    pub kind: u32,
    pub config: [u64; 4],
    pub description: &'static str,
    /// The modifiers that are ours to apply.
    pub rest: Vec<&'a str>,
}

fn pmus() -> Result<&'static Vec<pfm::Pmu>> {
    static PMUS: Lazy<Vec<pfm::Pmu>> = Lazy::new();
    PMUS.get(|| Ok(pfm::lock()?.pmus()))
}

/// Whether libpfm4 has a table of this name, for whichever CPU.
pub fn knows(prefix: &str) -> Result<bool> {
    Ok(pmus()?.iter().any(|pmu| pmu.name.eq_ignore_ascii_case(prefix)))
}

/// libpfm4 sees the real CPU, so what it finds present is wrong for one that we were told of.
fn sees_our_cpu() -> Result<bool> {
    Ok(identity()?.source != IdentitySource::PapirusCpu)
}

/// Its tables for the PMUs that this machine's cores share.
pub fn shared() -> Result<&'static Vec<Source>> {
    static SHARED: Lazy<Vec<Source>> = Lazy::new();
    SHARED.get(|| {
        let is_ours = sees_our_cpu()?;
        let pmus = pmus()?.iter().filter(|pmu| is_ours && pmu.is_present && pmu.is_uncore);
        pmus.map(Source::new).collect()
    })
}

impl CoreType {
    /// libpfm4's tables for this kind of core, the best first.
    pub(crate) fn libpfm(&self) -> Result<&Vec<Source>> {
        self.libpfm.get(|| {
            let (listed, all) = (&self.table()?.pfm_pmus, pmus()?);
            let trusts = self.is_here && sees_our_cpu()?;
            let known =
                || listed.iter().filter_map(|name| all.iter().find(|pmu| pmu.name == *name));
            let present = known().find(|pmu| trusts && pmu.is_present);
            let own = known().filter(|pmu| present.is_none_or(|only| only.name == pmu.name));
            // With a table of ours, these add only the events that all of a maker's cores have.
            let others = all.iter().filter(|pmu| {
                let fits = listed.is_empty() && !self.is_hybrid || pmu.name == "ix86arch";
                trusts && fits && pmu.is_present && pmu.is_core
            });
            own.chain(others).map(Source::new).collect()
        })
    }
}

impl Source {
    fn new(pmu: &pfm::Pmu) -> Result<Self> {
        let events = pfm::lock()?.events(pmu).into_iter().map(|event| (event, Lazy::new()));
        Ok(Self {
            name: pmu.name,
            is_usable: pmu.is_present || pfm::encodes_any_cpu(),
            events: events.collect(),
        })
    }

    fn attributes(&self, index: usize) -> Result<&Vec<pfm::Attribute>> {
        let (event, attributes) = &self.events[index];
        attributes.get(|| Ok(pfm::lock()?.attributes(event)))
    }

    pub fn families(&self) -> Result<Vec<Family>> {
        let family = |(index, (event, _)): (usize, &(pfm::Event, _))| {
            let masks = self.attributes(index)?.iter().filter(|attribute| attribute.is_mask);
            let masks = masks.map(|mask| mask.name.into()).collect();
            Ok(Family { masks, ..Family::new(event.name, event.description) })
        };
        self.events.iter().enumerate().map(family).collect()
    }

    /// `None` if it has no such event.
    pub fn encode<'a>(&self, name: &Name<'a>) -> Result<Option<Answer<'a>>> {
        let (event, dotted) = name.event.split_once('.').unwrap_or((name.event, ""));
        let is_it = |(known, _): &(pfm::Event, _)| known.name.eq_ignore_ascii_case(event);
        let Some(index) = self.events.iter().position(is_it) else { return Ok(None) };
        let (event, attributes) = (self.events[index].0, self.attributes(index)?);
        let attribute = |word: &str| {
            let key = word.split('=').next().unwrap_or_default().trim();
            attributes.iter().find(|attribute| attribute.name.eq_ignore_ascii_case(key))
        };
        let is_level = |name| ["u", "k", "h", "g"].contains(&name);
        let (theirs, rest): (Vec<&str>, Vec<&str>) = name.qualifiers.iter().partition(|word| {
            number(word).is_some() || attribute(word).is_some_and(|known| !is_level(known.name))
        });
        let joined = dotted.replace('.', "_");
        let dotted = attribute(&joined).map_or(dotted, |mask| mask.name);
        let words: Vec<_> =
            dotted.split('.').filter(|mask| !mask.is_empty()).chain(theirs).collect();
        let text = words.iter().fold(format!("{}::{}", self.name, event.name), |text, word| {
            text + ":" + &word.replace(char::is_whitespace, "")
        });
        let refuse = |cause: &str| match self.is_usable {
            true => Error::new(ErrorKind::BadModifier, format!("libpfm4 says: {cause}")),
            false => Error::new(ErrorKind::Unavailable, NOT_PRESENT),
        };
        let (kind, mut config) = pfm::lock()?.encode(&text).map_err(refuse)?;
        let masks = words.iter().filter_map(|word| attribute(word)).filter(|known| known.is_mask);
        let masks: Vec<_> = masks.collect();
        if let Some(code) = masks.iter().find_map(|mask| self.correction(event.name, mask.name)) {
            if masks.len() > 1 {
                let text = "these masks cannot share a counter: add them as separate events";
                return Err(Error::new(ErrorKind::BadModifier, text));
            }
            let given = config[0] & !EVENT_AND_MASK;
            config[0] = given | if given & THRESHOLD == 0 { code } else { code & EVENT_AND_MASK };
        }
        let description = if let [mask] = masks[..] { mask.description } else { event.description };
        Ok(Some(Answer { kind, config, description, rest }))
    }

    fn correction(&self, event: &str, mask: &str) -> Option<u64> {
        let mut rows =
            CORRECTIONS.iter().filter(|row| row.1.split_once(':') == Some((event, mask)));
        rows.find(|row| row.0.split(' ').any(|pmu| pmu == self.name)).map(|row| row.2)
    }
}
