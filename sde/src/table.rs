//! The libraries and their events.
//!
//! A name keeps its id and its handle for the life of the process, also while it is withdrawn. So a
//! stale handle gives an error, and a reader finds an event again that is published anew.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_longlong, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};

use crate::collections::{CountingSet, Recorder};
use crate::interface::Hooks;
use crate::{Failure, Outcome};

/// The deepest that groups may lie in groups. Reading one recurses.
const NESTING_LIMIT: usize = 64;

/// What `papi_sde_init` hands out.
pub struct Library {
    name: CString,
    pub is_disabled: AtomicBool,
}

/// The part of an event that is used without a lock. Its address is the event's handle.
pub struct Handle {
    pub id: u32,
    pub library: &'static Library,
    pub is_created_counter: AtomicBool,
    pub count: AtomicI64,
}

pub struct Event {
    pub handle: &'static Handle,
    /// In the form `library::event`.
    pub name: &'static CStr,
    pub description: &'static CStr,
    pub source: Source,
    /// How often it has been published. A reader's zero holds for one of those times.
    pub edition: u64,
    /// A reader asked for overflows before it was published.
    pub is_watched: bool,
    /// A reader has started it, and may be counting when it is next published.
    pub was_started: bool,
}

/// Where an event's value comes from.
pub enum Source {
    /// A reader asked for it before its library published it.
    Awaited,
    /// With whether it was an instant value, which a group can do without.
    Withdrawn {
        was_instant: bool,
    },
    Number(Number),
    Group(Combination, Vec<u32>),
    Recorder(Recorder),
    /// How many values the recorder with this id has.
    RecorderLength(u32),
    /// The value at this percentile of the recorder with this id.
    Percentile(u32, usize),
    CountingSet(CountingSet),
}

#[derive(Clone, Copy)]
pub struct Number {
    pub origin: Origin,
    pub kind: Kind,
    /// It is given as it is, and not as the change since the reader's zero.
    pub is_instant: bool,
    pub is_writable: bool,
    /// The bits of a count when it was published: the zero of the readers that started before.
    pub initial: i64,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Variable(*mut c_void),
    Callback(unsafe extern "C" fn(*mut c_void) -> c_longlong, *mut c_void),
    Created(&'static Handle),
}

// SAFETY: publishers promise that any thread may use their variables and callbacks.
unsafe impl Send for Origin {}

/// A number's C type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    LongLong,
    Int,
    Double,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Combination {
    Sum,
    Greatest,
    Least,
}

/// The value that an event had at a reader's last reset.
#[derive(Clone, Copy)]
pub struct Zero {
    pub edition: u64,
    pub bits: i64,
}

impl Zero {
    /// Says only that the reader has started the event.
    pub const OF_NO_EDITION: Self = Self { edition: 0, bits: 0 };
}

pub struct Table {
    libraries: Vec<&'static Library>,
    pub events: Vec<Event>,
    ids: BTreeMap<&'static CStr, u32>,
    /// By reader, then by id.
    pub zeros: BTreeMap<usize, BTreeMap<u32, Zero>>,
}

/// Set once a reader has asked for overflows.
pub static HOOKS: std::sync::OnceLock<Hooks> = std::sync::OnceLock::new();

const UNKNOWN: Failure = Failure::Invalid("the library has published no event of that name");

impl Library {
    /// The full name of one of its events.
    pub fn name_of(&self, event: &CStr, ending: &str) -> CString {
        let parts = [self.name.to_bytes(), b"::", event.to_bytes(), ending.as_bytes()];
        CString::new(parts.concat()).expect("no part has a NUL")
    }
}

impl Source {
    pub fn is_published(&self) -> bool {
        !matches!(self, Self::Awaited | Self::Withdrawn { .. })
    }
}

impl Table {
    pub const fn new() -> Self {
        Self {
            libraries: Vec::new(),
            events: Vec::new(),
            ids: BTreeMap::new(),
            zeros: BTreeMap::new(),
        }
    }

    /// The library of this name, which is added if it is new.
    pub fn library(&mut self, name: &[u8]) -> &'static Library {
        let known = self.libraries.iter().copied().find(|library| library.name.to_bytes() == name);
        known.unwrap_or_else(|| {
            let name = CString::new(name).expect("it is part of a C string");
            let library = &*Box::leak(Box::new(Library { name, is_disabled: false.into() }));
            self.libraries.push(library);
            library
        })
    }

    pub fn event(&mut self, id: u32) -> Outcome<&mut Event> {
        self.events.get_mut(id as usize).ok_or(Failure::Invalid("no event has that id"))
    }

    /// The event of this full name, which is added as an awaited one if it is new.
    pub fn await_event(&mut self, library: &'static Library, name: &CStr) -> &mut Event {
        let id = self.ids.get(name).copied().unwrap_or_else(|| {
            let (id, name) = (self.events.len() as u32, &*Box::leak(Box::<CStr>::from(name)));
            let handle = Handle { id, library, is_created_counter: false.into(), count: 0.into() };
            self.events.push(Event {
                handle: Box::leak(Box::new(handle)),
                name,
                description: name,
                source: Source::Awaited,
                edition: 0,
                is_watched: false,
                was_started: false,
            });
            self.ids.insert(name, id);
            id
        });
        &mut self.events[id as usize]
    }

    /// Whether a reader has started the event of this full name.
    pub fn was_started(&self, name: &CStr) -> bool {
        self.ids.get(name).is_some_and(|&id| self.events[id as usize].was_started)
    }

    pub fn published(&mut self, name: &CStr) -> Outcome<&mut Event> {
        let id = *self.ids.get(name).ok_or(UNKNOWN)?;
        Some(self.event(id)?).filter(|event| event.source.is_published()).ok_or(UNKNOWN)
    }

    /// Gives the event a source, unless it has one: libraries that are initialised twice rely on that.
    pub fn publish(
        &mut self,
        library: &'static Library,
        name: &CStr,
        source: impl FnOnce(&'static Handle) -> Source,
    ) -> &mut Event {
        let event = self.await_event(library, name);
        if !event.source.is_published() {
            event.source = source(event.handle);
            event.edition += 1;
            event.handle.count.store(0, Relaxed);
            let is_created =
                matches!(event.source, Source::Number(Number { origin: Origin::Created(_), .. }));
            event.handle.is_created_counter.store(is_created, Relaxed);
        }
        event
    }

    /// Withdraws an event, and with a recorder the events that describe it.
    pub fn withdraw(&mut self, id: u32) {
        let event = &mut self.events[id as usize];
        let was_instant = !matches!(event.source, Source::Number(Number { is_instant: false, .. }));
        event.handle.is_created_counter.store(false, Relaxed);
        let source = std::mem::replace(&mut event.source, Source::Withdrawn { was_instant });
        if let Source::Recorder(recorder) = source {
            recorder.companions.iter().for_each(|&companion| self.withdraw(companion));
        }
    }

    pub fn withdraw_all(&mut self, library: &Library) {
        for id in 0..self.events.len() {
            let event = &self.events[id];
            if std::ptr::eq(event.handle.library, library) && event.source.is_published() {
                self.withdraw(id as u32);
            }
        }
    }

    pub fn add_to_group(
        &mut self,
        library: &'static Library,
        member: &CStr,
        group: &CStr,
        combination: Combination,
    ) -> Outcome {
        let member = self.published(member)?;
        if !matches!(
            member.source,
            Source::Number(_) | Source::Group(..) | Source::RecorderLength(_)
        ) {
            return Err(Failure::Invalid("only numbers and groups can be in a group"));
        }
        let member = member.handle.id;
        if self.ids.get(group).is_some_and(|&group| self.contains(member, group, NESTING_LIMIT)) {
            return Err(Failure::Invalid("a group cannot be in itself, or over 64 groups deep"));
        }
        match &mut self.publish(library, group, |_| Source::Group(combination, Vec::new())).source {
            Source::Group(own, members) if *own == combination => {
                if !members.contains(&member) {
                    members.push(member);
                }
                Ok(())
            }
            Source::Group(..) => Err(Failure::Invalid("the group was made with another flag")),
            _ => Err(Failure::Invalid("the group's name is that of another kind of event")),
        }
    }

    /// Whether `inner` is `outer` or lies in it. It is taken to, if `outer` is more than `depth` deep.
    fn contains(&self, outer: u32, inner: u32, depth: usize) -> bool {
        match &self.events[outer as usize].source {
            _ if outer == inner || depth == 0 => true,
            Source::Group(_, members) => {
                members.iter().any(|&member| self.contains(member, inner, depth - 1))
            }
            _ => false,
        }
    }
}
