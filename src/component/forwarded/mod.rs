//! The components of a real PAPI that is loaded beside us, such as `cuda`, `net` and `io`.
//!
//! It is loaded when a component that we lack is first asked for, and initialised when one is first
//! used. Those that we have ourselves are switched off in it, so it never opens a CPU counter.

mod counters;
mod known;
#[allow(unsafe_code)]
mod loading;
mod once;
#[allow(unsafe_code)]
mod papi;

use std::cell::Cell;
use std::ffi::{CString, c_int};
use std::path::{Path, PathBuf};

use self::once::SlowOnce;
use self::papi::{Papi, Release};
use super::catalogue::{self, Catalogue, Details, Status, Step};
use super::provider::Provider;
use super::registry::BUILT_IN;
use super::{About, Component};
use crate::abi::consts::*;
use crate::counting::{Kind, Probe};
use crate::events::trie::Trie;
use crate::events::{Meaning, Recipe, Resolved};
use crate::sync::fork_guard;
use crate::sys::environment;
use crate::tables::Accuracy;
use crate::{Error, ErrorKind, Event, Result};

/// The variable that names the other PAPI.
pub const VARIABLE: &str = "PAPIRUS_FORWARD";

/// What `make install FORWARD=` has named.
const INSTALLED: Option<&str> = option_env!("PAPIRUS_BUILD_FORWARD");

struct Loaded {
    path: PathBuf,
    papi: &'static Papi,
    components: Vec<Forwarded>,
}

/// The library that the variable or the installation names, which may be given by its directory or
/// its prefix.
pub fn named_library() -> Option<PathBuf> {
    let named = environment::path(VARIABLE).or_else(|| INSTALLED.map(PathBuf::from))?;
    let word = named.to_string_lossy().trim().to_ascii_lowercase();
    if ["", "none", "no", "off", "0"].contains(&&*word) {
        return None;
    }
    let inside = ["libpapi.so", "lib/libpapi.so", "lib64/libpapi.so"].map(|file| named.join(file));
    Some(inside.into_iter().find(|file| file.exists()).unwrap_or(named))
}

fn load(named: &Path) -> Result<Loaded, Box<dyn std::error::Error>> {
    let path = named.canonicalize()?;
    let papi = &*Box::leak(Box::new(Papi::load(&path)?));
    let mut components = Vec::new();
    for (index, texts) in papi.components().filter(|(_, [name, ..])| !Component::is_built_in(name))
    {
        let [name, short_name, description] = texts.map(|text| &*text.leak());
        let about = About { short_name, ..About::plain(name, description, known::scope(name)) };
        let handle = Component(BUILT_IN.len() + components.len());
        if handle.index() == Component::LIMIT {
            return Err("it has too many components".into());
        }
        components.push(Forwarded { papi, index, about, handle });
    }
    Ok(Loaded { path, papi, components })
}

fn loaded() -> Result<Option<&'static Loaded>> {
    static LOADED: SlowOnce<Option<Loaded>> = SlowOnce::new();
    let first_time = || {
        let Some(named) = named_library() else { return Ok(None) };
        load(&named).map(Some).map_err(|cause| {
            let text = format!(
                "no components come from {}: {cause}; set {VARIABLE} to the libpapi.so of PAPI \
                 itself, or to none",
                named.display()
            );
            // A profiler that lists the components would otherwise just leave these out.
            environment::warn(&text);
            Error::new(ErrorKind::Unavailable, text)
        })
    };
    LOADED.get(first_time).map(Option::as_ref)
}

/// The file of the PAPI whose components follow ours; `None` if none is named. This loads it.
pub fn forwarded_from() -> Result<Option<&'static Path>> {
    Ok(loaded()?.map(|loaded| &*loaded.path))
}

/// One of its components, by its place among them. This loads it, with a warning if that fails.
pub(super) fn provider(place: usize) -> Option<&'static dyn Provider> {
    Some(loaded().ok()??.components.get(place)?)
}

impl Loaded {
    fn started(&self) -> Result<Release> {
        static RELEASE: SlowOnce<Release> = SlowOnce::new();
        let is_wanted =
            |index| self.components.iter().any(|one| one.index == index && one.obstacle().is_ok());
        RELEASE.get(|| self.papi.initialise(is_wanted)).copied()
    }
}

/// The event that the other PAPI knows by a name with no component in it, as it knows most.
pub fn find_bare(name: &str) -> Option<Resolved> {
    let loaded = loaded().ok()?.filter(|loaded| !loaded.components.is_empty())?;
    loaded.started().ok()?;
    let spelling = catalogue::c_name(name).ok()?;
    let (code, index) = loaded.papi.find(&spelling).ok()?;
    loaded.components.iter().find(|one| one.index == index)?.resolved(code, spelling).ok()
}

#[derive(Debug)]
struct Forwarded {
    papi: &'static Papi,
    /// Its index in the other PAPI.
    index: c_int,
    about: About,
    handle: Component,
}

/// The other PAPI's first code for each event, by our code.
static CODES: Trie<c_int> = Trie::new();

thread_local! {
    /// The event and the qualifier that were listed last, with their codes. A component may list a
    /// name twice, and going on from its first code would then go round for ever.
    static LISTED_LAST: [Cell<Option<(Event, c_int)>>; 2] = const { [const { Cell::new(None) }; 2] };
}

impl Forwarded {
    fn obstacle(&self) -> Result<()> {
        self.handle.enabled()?;
        let obstacle = known::obstacle(self.about.name);
        obstacle.map_or(Ok(()), |text| Err(Error::new(ErrorKind::Unavailable, text)))
    }

    fn started(&self) -> Result<Release> {
        self.obstacle()?;
        let text = "the PAPI that has this component is not loaded";
        loaded()?.ok_or(Error::new(ErrorKind::Unavailable, text))?.started()
    }

    /// It takes milliseconds for a GPU's event, so each answer is kept.
    fn info(&self, code: c_int) -> Result<&'static Details> {
        static INFOS: Trie<&Details> = Trie::new();
        if let Some(info) = INFOS.find(code as u64, |_| true) {
            return Ok(info);
        }
        let info = &*Box::leak(Box::new(self.papi.event_info(code)?));
        let _no_fork = fork_guard::enter();
        INFOS.insert(code as u64, info);
        Ok(info)
    }

    /// The event with this code of the other PAPI's, which will be added by `spelling`.
    fn resolved(&'static self, code: c_int, spelling: CString) -> Result<Resolved> {
        let Details { name, units, data_type, value_type, .. } = self.info(code)?;
        let is_gauge =
            *value_type == PAPI_VALUETYPE_ABSOLUTE || known::is_gauge(self.about.name, name);
        let kind = Kind::of(is_gauge, *data_type == PAPI_DATATYPE_FP64);
        let probe = Probe { device: self, code: catalogue::code_of(spelling), kind };
        let mut meaning = Meaning { units: units.into(), ..Meaning::new(Recipe::Device(probe)) };
        if let Some(flaw) = known::flaw(self.about.name) {
            meaning.rating.include(Accuracy::Approximate, flaw);
        }
        Ok(Resolved::new(name.clone(), self.handle, "", meaning))
    }

    fn their_code(&self, event: Event) -> Result<c_int> {
        if let Some(&code) = CODES.find(event.code().into(), |_| true) {
            return Ok(code);
        }
        let name = catalogue::c_name(event.name())?;
        let (code, _) = self.papi.find(&name)?;
        note_code(event, code);
        Ok(code)
    }
}

fn note_code(event: Event, code: c_int) {
    if CODES.find(event.code().into(), |_| true).is_none() {
        let _no_fork = fork_guard::enter();
        CODES.insert(event.code().into(), code);
    }
}

impl Provider for Forwarded {
    fn about(&self) -> &About {
        &self.about
    }

    fn resolve(&'static self, name: &str) -> Result<Option<Resolved>> {
        self.started()?;
        let spelling = catalogue::c_name(&format!("{}:::{name}", self.about.name))?;
        match self.papi.find(&spelling) {
            Ok((code, _)) => self.resolved(code, spelling).map(Some),
            Err(answer) => Err(self.status()?.refusal.unwrap_or_else(|| {
                let text = format!("{answer}; papi_native_avail lists its events");
                Error::new(ErrorKind::UnknownEvent, text)
            })),
        }
    }

    fn catalogue(&self) -> Option<&(dyn Catalogue + 'static)> {
        Some(self)
    }
}

impl Catalogue for Forwarded {
    fn status(&self) -> Result<Status> {
        Ok(match self.started() {
            Ok(release) => self.papi.status(release, self.index),
            Err(refusal) => Status { refusal: Some(refusal), ..Status::default() },
        })
    }

    fn step(&self, step: Step) -> Result<Option<Event>> {
        let release = self.started()?;
        let list = usize::from(matches!(step, Step::QualifierAfter(_)));
        let from = match (step, LISTED_LAST.with(|last| last[list].get())) {
            (Step::First, _) => PAPI_NATIVE_MASK,
            (Step::EventAfter(event) | Step::QualifierAfter(event), last) => last
                .filter(|last| last.0 == event)
                .map_or_else(|| self.their_code(event), |last| Ok(last.1))?,
        };
        let next = self.papi.enumerate(release, self.index, step, from)?;
        let Some(code) = next else { return Ok(None) };
        let name = match self.papi.short_name(code) {
            Some(name) => name,
            None => self.info(code)?.name.clone(),
        };
        let event = Event::listed(name, self.handle)?;
        note_code(event, code);
        LISTED_LAST.with(|last| last[list].set(Some((event, code))));
        Ok(Some(event))
    }

    fn meaning(&'static self, event: Event) -> Result<Meaning> {
        Ok(self.resolved(self.their_code(event)?, catalogue::c_name(event.name())?)?.meaning)
    }

    fn details(&self, event: Event) -> Result<Option<&'static Details>> {
        self.info(self.their_code(event)?).map(Some)
    }
}
