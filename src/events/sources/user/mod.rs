//! The events that a user defines in `PAPI_USER_EVENTS_FILE`, and the presets of `PAPI_CSV_EVENT_FILE`.

mod combine;
mod file;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Once, OnceLock};

use super::{libpfm, presets};
use crate::events::cores::core_types;
use crate::events::meaning::Meaning;
use crate::sync::lazy::{Lazy, remembered, unless_transient};
use crate::sys::environment;
use crate::text_files;
use crate::{Error, ErrorKind, Result, tables};
use file::Line;

/// The variables that name the files. A later file can build on an earlier one, and wins over it.
const VARIABLES: [&str; 2] = ["PAPI_CSV_EVENT_FILE", "PAPI_USER_EVENTS_FILE"];

/// How many events deep one may build on another.
const MAX_NESTING: usize = 32;

#[derive(Debug, Default)]
pub struct Events {
    /// The lines for this CPU.
    entries: Vec<UserEvent>,
    /// By name in capitals, the last entry that defines it.
    latest: BTreeMap<String, usize>,
    /// The entries that have a user's code, in the order of the codes.
    coded: Vec<usize>,
    /// By name in capitals, the place of a line that defines it for other CPUs.
    elsewhere: BTreeMap<String, String>,
    /// The first thing wrong with the file.
    pub fault: Option<Error>,
}

/// Finds what a term stands for that the files do not define.
type TermMeaning = fn(&str) -> Result<Meaning>;

#[derive(Debug)]
struct UserEvent {
    /// The variable, the file's path and the line's number, for errors.
    place: String,
    line: Line,
    /// For each term, the earlier entry that it names. So no event can be built on itself.
    earlier: Vec<Option<usize>>,
    nesting: usize,
    meaning: Lazy<Meaning>,
}

/// What the files define; nothing while no variable names one.
pub fn events() -> Result<&'static Events> {
    static NONE: OnceLock<Events> = OnceLock::new();
    static EVENTS: Lazy<Events> = Lazy::new();
    static WARNING: Once = Once::new();
    let paths = VARIABLES.map(environment::path);
    if paths.iter().all(Option::is_none) {
        return Ok(remembered(&NONE, Events::default));
    }
    EVENTS.get(|| {
        let mut events = Events::default();
        for (variable, path) in VARIABLES.iter().zip(&paths) {
            let Some(path) = path else { continue };
            let read =
                text_files::required(path).and_then(|text| events.parse(variable, path, &text));
            if let Err(fault) = unless_transient(read)? {
                events.fault.get_or_insert(fault.about(variable));
            }
        }
        // A lost line may have redefined a name that still resolves without it.
        if let Some(fault) = &events.fault {
            WARNING.call_once(|| environment::warn(fault));
        }
        Ok(events)
    })
}

/// Whether a `CPU` line names this machine, as `PAPIRUS_CPU` or libpfm4 would.
fn is_this_cpu(name: &str) -> Result<bool> {
    if name.eq_ignore_ascii_case("any") {
        return Ok(true);
    }
    let named = tables::by_name(name);
    for core in core_types()? {
        let table = core.table()?;
        let is_own = |source: &&libpfm::Source| source.name.eq_ignore_ascii_case(name);
        if named.iter().any(|named| named.name == table.name)
            || name.parse().is_ok_and(|id| core.id() == Ok(Some(id)))
            || table.pfm_pmus.is_empty() && libpfm::of_core(core)?.iter().any(is_own)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Events {
    /// Adds the events of a file.
    fn parse(&mut self, variable: &str, path: &Path, text: &str) -> Result<()> {
        for section in file::parse(text).map_err(|cause| text_files::bad(path, cause))? {
            let mut is_ours = section.cpus.is_empty();
            for cpu in &section.cpus {
                is_ours = is_ours || is_this_cpu(cpu)?;
            }
            for line in section.lines {
                let place = format!("{variable}: {}: line {}", path.display(), line.number);
                if is_ours {
                    self.add(place, line);
                } else if !line.name.is_empty() {
                    self.elsewhere.insert(line.name.to_ascii_uppercase(), place);
                }
            }
        }
        let is_coded = |&index: &usize| {
            let name = &self.entries[index].line.name;
            self.find(name) == Some(index) && presets::index(name).is_none()
        };
        self.coded = (0..self.entries.len()).filter(is_coded).collect();
        Ok(())
    }

    fn add(&mut self, place: String, mut line: Line) {
        let terms = line.body.iter().flat_map(|body| &body.terms);
        let earlier: Vec<_> = terms.map(|term| self.find(term)).collect();
        let below = earlier.iter().flatten().map(|&index| self.entries[index].nesting);
        let nesting = below.max().unwrap_or(0) + 1;
        if nesting > MAX_NESTING {
            line.body =
                Err(format!("events can be built on each other at most {MAX_NESTING} deep"));
        }
        if let (Err(cause), None) = (&line.body, &self.fault) {
            self.fault = Some(Error::new(ErrorKind::BadFile, cause.clone()).about(&place));
        }
        if !line.name.is_empty() {
            self.latest.insert(line.name.to_ascii_uppercase(), self.entries.len());
            self.entries.push(UserEvent { place, line, earlier, nesting, meaning: Lazy::new() });
        }
    }

    /// The index of the entry that defines this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.latest.get(&name.to_ascii_uppercase()).copied()
    }

    /// What an entry stands for.
    pub fn meaning(&self, index: usize, of_term: TermMeaning) -> Result<&Meaning> {
        let UserEvent { place, line, earlier, meaning, .. } = &self.entries[index];
        let term = |(term, earlier): (&String, &Option<usize>)| {
            let meaning = match earlier {
                Some(index) => self.meaning(*index, of_term).cloned(),
                None => of_term(term),
            };
            meaning.map_err(|error| error.about(format_args!("{term:?}")))
        };
        let derive = || {
            let bad = |cause: &String| Error::new(ErrorKind::BadFile, cause.clone());
            let body = line.body.as_ref().map_err(bad)?;
            let terms = body.terms.iter().zip(earlier).map(term).collect::<Result<Vec<_>>>()?;
            combine::terms(body, &terms)
        };
        meaning.get(|| derive().map_err(|error| error.about(place)))
    }

    /// The number in the code of the event with this name, if it has a user's code.
    pub fn number(&self, name: &str) -> Option<usize> {
        self.coded.binary_search(&self.find(name)?).ok()
    }

    /// The line of the event whose code has this number.
    pub fn line(&self, number: usize) -> Option<&Line> {
        Some(&self.entries[*self.coded.get(number)?].line)
    }

    /// The error for a name that the file defines only for other CPUs.
    pub fn elsewhere(&self, name: &str) -> Result<Option<Error>> {
        let Some(place) = self.elsewhere.get(&name.to_ascii_uppercase()) else { return Ok(None) };
        let table = core_types()?[0].table()?;
        let own = if table.cpus.is_empty() { "any" } else { table.name };
        let text = format!("it is defined for other CPUs only: put CPU,{own} above it");
        Ok(Some(Error::new(ErrorKind::UnknownEvent, text).about(place)))
    }
}

/// Works out each event of a file with this text.
#[cfg(any(test, fuzzing))]
pub fn derive_all(text: &str, of_term: TermMeaning) {
    let mut events = Events::default();
    if events.parse("", Path::new("fuzzed"), text).is_ok() {
        (0..events.entries.len()).for_each(|index| drop(events.meaning(index, of_term)));
    }
}
