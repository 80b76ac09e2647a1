//! The shapes that event names come in:
//!
//! ```text
//! [component:::][pmu::]event[.mask][:mask or modifier]...     PAPI, libpfm4 and perf
//! pmu/[event,]term=value,.../[flags]                          perf
//! event/term=value,.../[flags]                                perf
//! ```

use super::modifiers;
use crate::events::Component;
use crate::{Error, ErrorKind, Result};

/// The longest name, in bytes: what fits the `symbol` of PAPI's event info.
pub const MAX_NAME_LENGTH: usize = 1023;

/// A name taken apart. No part has spaces around it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Name<'a> {
    pub component: Option<Component>,
    pub pmu: Option<&'a str>,
    /// Empty if perf's terms alone make the event.
    pub event: &'a str,
    /// Masks and modifiers.
    pub qualifiers: Vec<&'a str>,
    /// How many of `qualifiers` stood between perf's slashes, if there were any slashes.
    terms: Option<usize>,
}

impl<'a> Name<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        if text.len() > MAX_NAME_LENGTH {
            let text =
                format!("an event name may have {MAX_NAME_LENGTH} bytes, not {}", text.len());
            return Err(Error::new(ErrorKind::Invalid, text));
        }
        let unknown = |cause: &str| {
            Error::new(ErrorKind::UnknownEvent, format!("{text:?} is no event name: {cause}"))
        };
        let mut name = Self::default();
        let mut rest = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if let Some((component, after)) = rest.split_once(":::") {
            name.component = Some(Component::require(component)?);
            rest = after;
        }
        if let Some((pmu, after)) = rest.split_once('/') {
            let (terms, flags) =
                after.split_once('/').ok_or_else(|| unknown("its closing slash is missing"))?;
            name.pmu = Some(pmu.trim());
            name.qualifiers = words(terms, ',').collect();
            if name.qualifiers.first().is_some_and(|first| !modifiers::is_modifier(first)) {
                name.event = name.qualifiers.remove(0);
            }
            name.terms = Some(name.qualifiers.len());
            name.qualifiers.extend(
                words(flags, ':').map(|word| {
                    if flags.contains(':') { word } else { modifiers::perfs_flag(word) }
                }),
            );
            if name.terms == Some(0) && name.event.is_empty() {
                name = name.as_event_with_terms().unwrap_or(name);
            }
        } else {
            if let Some((pmu, after)) = rest.split_once("::") {
                name.pmu = Some(pmu.trim());
                rest = after;
            }
            let (event, qualifiers) = rest.split_once(':').unwrap_or((rest, ""));
            name.event = event.trim();
            name.qualifiers = words(qualifiers, ':').collect();
        }
        if name.event.is_empty() && name.terms.unwrap_or(0) == 0 {
            return Err(unknown("the event is missing"));
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.+".contains(c);
        let values = name.qualifiers.iter().flat_map(|word| word.splitn(2, '=').map(str::trim));
        let mut parts = values.chain(name.pmu).chain([name.event]).flat_map(str::chars);
        match parts.find(|&c| !is_plain(c)) {
            Some(',' | ' ') => Err(unknown("give one event at a time")),
            Some('{' | '}') => {
                Err(unknown("braces must come in pairs, one pair deep, in a list of events"))
            }
            Some(stray) => Err(unknown(&format!("it has a stray {stray:?}"))),
            None => Ok(name),
        }
    }

    /// What it means if the word before perf's slashes is an event and no PMU, as in
    /// `page-faults/period=1/u`. `None` if it has no slashes.
    pub fn as_event_with_terms(&self) -> Option<Self> {
        let first_term = Some(self.event).filter(|term| !term.is_empty());
        let qualifiers = first_term.into_iter().chain(self.qualifiers.iter().copied()).collect();
        self.terms.and(self.pmu).map(|event| Self {
            pmu: None,
            event,
            qualifiers,
            terms: None,
            ..*self
        })
    }

    /// The same name, after that of a component.
    pub fn of(&self, component: Component) -> Self {
        Self { component: Some(component), ..self.clone() }
    }

    /// Whether it names this component, or none.
    pub fn is_for(&self, component: Component) -> bool {
        self.component.is_none_or(|named| named == component)
    }

    pub fn has_prefix(&self, pmu: &str) -> bool {
        self.pmu.is_some_and(|prefix| prefix.eq_ignore_ascii_case(pmu))
    }

    /// Whether its prefix leaves only the kernel's names, or raw codes.
    pub fn is_perfs_own(&self) -> bool {
        self.has_prefix("perf") || self.has_prefix("perf_raw")
    }

    /// Tidied, for a vendor's event.
    pub fn in_capitals(&self) -> String {
        self.in_capitals_with(&[])
    }

    /// The same where these words are known to be masks, though some look like modifiers.
    pub fn in_capitals_with(&self, masks: &[&str]) -> String {
        self.tidy_with(&self.event.to_ascii_uppercase(), str::to_ascii_uppercase, masks)
    }

    /// Tidied, for one of the kernel's.
    pub fn in_lower_case(&self) -> String {
        self.tidy(&self.event.to_ascii_lowercase(), str::to_ascii_lowercase)
    }

    /// The spelling that is counted on this PMU alone.
    pub fn aimed_at(&self, pmu: &str) -> String {
        Name { pmu: Some(pmu), ..self.clone() }.tidy(self.event, str::to_owned)
    }

    /// The name in the shape that it was given in, but in one letter case and with no spaces.
    /// `event` and `mask` put those parts into the case that their source uses.
    pub fn tidy(&self, event: &str, mask: fn(&str) -> String) -> String {
        self.tidy_with(event, mask, &[])
    }

    fn tidy_with(&self, event: &str, mask: fn(&str) -> String, masks: &[&str]) -> String {
        let tidy = |word: &&str| match modifiers::is_modifier(word) && !masks.contains(word) {
            true => modifiers::tidy(word),
            false => mask(word),
        };
        let mut words = self.qualifiers.iter().map(tidy);
        let first = (!event.is_empty()).then(|| event.to_owned());
        let body = match (self.pmu.map(str::to_ascii_lowercase), self.terms) {
            (Some(pmu), Some(count)) => {
                let terms: Vec<_> = first.into_iter().chain(words.by_ref().take(count)).collect();
                format!("{pmu}/{}/{}", terms.join(","), words.collect::<Vec<_>>().join(":"))
            }
            (pmu, _) => {
                let words: Vec<_> = first.into_iter().chain(words).collect();
                pmu.map_or_else(String::new, |pmu| pmu + "::") + &words.join(":")
            }
        };
        match self.component {
            Some(component @ (Component::Topdown | Component::Rapl | Component::Metric)) => {
                format!("{}:::{body}", component.name())
            }
            _ => body,
        }
    }
}

fn words(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator).map(str::trim).filter(|word| !word.is_empty())
}
