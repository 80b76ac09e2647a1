//! The events that a user defines in `PAPI_USER_EVENTS_FILE`, and the presets of `PAPI_CSV_EVENT_FILE`.

mod combine;
mod file;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Once;

use super::{libpfm, presets};
use crate::events::cores::core_types;
use crate::events::meaning::Meaning;
use crate::sync::lazy::{Lazy, unless_transient};
use crate::sys::environment;
use crate::text_files;
use crate::{Error, ErrorKind, Result, tables};
use file::Line;

/// The variables that name the files. A later file can build on an earlier one, and wins over it.
const VARIABLES: [&str; 2] = ["PAPI_CSV_EVENT_FILE", "PAPI_USER_EVENTS_FILE"];

/// How many events deep one may build on another.
const MAX_NESTING: usize = 32;

#[derive(Debug, Default)]
struct Events {
    /// The variable and the path of each file.
    files: Vec<String>,
    /// The lines for this CPU.
    entries: Vec<UserEvent>,
    /// By name in capitals, the last entry that defines it.
    latest: HashMap<String, usize>,
    /// The entries that have a user's code, in the order of the codes.
    coded: Vec<usize>,
    /// By name in capitals, a line that defines it for other CPUs.
    elsewhere: HashMap<String, Place>,
    /// The first thing wrong with the file.
    fault: Option<Error>,
}

/// Finds what a term stands for that the files do not define.
type TermMeaning = fn(&str) -> Result<Meaning>;

/// One of the files, and the number of a line in it.
type Place = (usize, usize);

#[derive(Debug)]
struct UserEvent {
    file: usize,
    line: Line,
    /// For each term, the earlier entry that it names. So no event can be built on itself.
    earlier: Vec<Option<usize>>,
    nesting: usize,
    meaning: Lazy<Meaning>,
}

fn events() -> Result<Option<&'static Events>> {
    static EVENTS: Lazy<Events> = Lazy::new();
    static WARNING: Once = Once::new();
    let paths = VARIABLES.map(environment::path);
    if paths.iter().all(Option::is_none) {
        return Ok(None);
    }
    let events = EVENTS.get(|| {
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
    })?;
    Ok(Some(events))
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
        let file = file::parse(text).map_err(|cause| text_files::bad(path, cause))?;
        let is_ours =
            |cpus: &Vec<String>| cpus.iter().try_fold(false, |is, cpu| Ok(is || is_this_cpu(cpu)?));
        let applies = file.sections.iter().map(is_ours).collect::<Result<Vec<_>>>()?;
        self.files.push(format!("{variable}: {}", path.display()));
        for line in file.lines {
            if line.section.is_none_or(|section| applies[section]) {
                self.add(line);
            } else if !line.name.is_empty() {
                self.elsewhere
                    .insert(line.name.to_ascii_uppercase(), (self.files.len() - 1, line.number));
            }
        }
        let is_coded = |&index: &usize| {
            let name = &self.entries[index].line.name;
            self.find(name) == Some(index) && presets::index(name).is_none()
        };
        self.coded = (0..self.entries.len()).filter(is_coded).collect();
        Ok(())
    }

    /// Adds a line of the latest file.
    fn add(&mut self, mut line: Line) {
        let file = self.files.len() - 1;
        let terms = line.body.iter().flat_map(|body| &body.terms);
        let earlier: Vec<_> = terms.map(|term| self.find(term)).collect();
        let below = earlier.iter().flatten().map(|&index| self.entries[index].nesting);
        let nesting = below.max().unwrap_or(0) + 1;
        if nesting > MAX_NESTING {
            line.body =
                Err(format!("events can be built on each other at most {MAX_NESTING} deep"));
        }
        if let (Err(cause), None) = (&line.body, &self.fault) {
            self.fault =
                Some(self.at((file, line.number), Error::new(ErrorKind::BadFile, cause.clone())));
        }
        if !line.name.is_empty() {
            self.latest.insert(line.name.to_ascii_uppercase(), self.entries.len());
            self.entries.push(UserEvent { file, line, earlier, nesting, meaning: Lazy::new() });
        }
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.latest.get(&name.to_ascii_uppercase()).copied()
    }

    fn at(&self, (file, line): Place, error: Error) -> Error {
        error.about(format_args!("{}: line {line}", self.files[file]))
    }

    fn meaning(&self, index: usize, of_term: TermMeaning) -> Result<&Meaning> {
        let UserEvent { file, ref line, ref earlier, ref meaning, .. } = self.entries[index];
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
        meaning.get(|| derive().map_err(|error| self.at((file, line.number), error)))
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

/// What the file makes of this name, if it defines it.
pub fn meaning(name: &str, of_term: TermMeaning) -> Result<Option<Meaning>> {
    let Some(events) = events()? else { return Ok(None) };
    events.find(name).map(|index| events.meaning(index, of_term).cloned()).transpose()
}

pub fn defines(name: &str) -> Result<bool> {
    Ok(events()?.is_some_and(|events| events.find(name).is_some()))
}

/// The names of the events with a user's code, in the order of the codes.
pub fn names() -> Result<Vec<String>> {
    let Some(events) = events()? else { return Ok(Vec::new()) };
    Ok(events.coded.iter().map(|&index| events.entries[index].line.name.clone()).collect())
}

/// The number in the code of the event with this name, if it has a user's code.
pub fn number(name: &str) -> Result<Option<usize>> {
    let Some(events) = events()? else { return Ok(None) };
    Ok(events.find(name).and_then(|index| events.coded.binary_search(&index).ok()))
}

/// The name, the label and the description of the event whose code has this number.
pub fn texts(number: usize) -> Result<Option<(&'static str, &'static str, &'static str)>> {
    let Some(events) = events()? else { return Ok(None) };
    let Some(&index) = events.coded.get(number) else { return Ok(None) };
    let Line { name, body, .. } = &events.entries[index].line;
    let (short, long) = body.as_ref().map_or(("", ""), |body| (&body.short, &body.long));
    Ok(Some((name, short, long)))
}

/// The first thing wrong with the file.
pub fn fault() -> Result<Option<Error>> {
    Ok(events()?.and_then(|events| events.fault.clone()))
}

/// The error for a name that the file defines only for other CPUs.
pub fn elsewhere(name: &str) -> Result<Option<Error>> {
    let Some(events) = events()? else { return Ok(None) };
    let Some(&line) = events.elsewhere.get(&name.to_ascii_uppercase()) else { return Ok(None) };
    let table = core_types()?[0].table()?;
    let own = if table.cpus.is_empty() { "any" } else { table.name };
    let text = format!("it is defined for other CPUs only: put CPU,{own} above it");
    Ok(Some(events.at(line, Error::new(ErrorKind::UnknownEvent, text))))
}
