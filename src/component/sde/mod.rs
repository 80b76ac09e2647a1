//! The `sde` component: the events that the program's libraries publish through libsde.

pub mod interface;
#[allow(unsafe_code)]
mod libsde;
mod sightings;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

pub use libsde::Libsde;

use self::interface::{IS_INSTANT, IS_PUBLISHED, IS_REAL, IS_WRITABLE};
use self::sightings::Sightings;
use super::catalogue::{self, Catalogue, Status, Step};
use super::provider::Provider;
use super::{About, Component, Scope};
use crate::counting::{Device, DeviceCounters, Kind, Options, Probe};
use crate::events::{Meaning, Recipe, Resolved};
use crate::metrics::Missing;
use crate::{EVENT_LIMIT, Error, ErrorKind, Event, Result, StaticResult};

const PREFIX: &str = "sde:::";

#[derive(Debug)]
pub struct Sde;

fn libsde() -> Result<&'static Libsde> {
    let text = "this program has not loaded libsde, so nothing in it publishes events";
    Libsde::find().ok_or(Error::new(ErrorKind::Unavailable, text))
}

fn kind_of(traits: u32) -> Kind {
    Kind::of(traits & IS_INSTANT != 0, traits & IS_REAL != 0)
}

/// The id that libsde has for `event` now; `None` if it is no software-defined event.
pub fn id_of(event: Event) -> Result<Option<u32>> {
    let Some(name) = event.name().strip_prefix(PREFIX) else { return Ok(None) };
    Ok(Some(libsde()?.id(&catalogue::c_name(name)?)?))
}

/// Has libsde call `hooks` for the event. The answer is whether a timer has to look at it instead.
pub fn watch(id: u32, hooks: interface::Hooks) -> StaticResult<bool> {
    Libsde::find().map_or(Ok(false), |libsde| libsde.watch(id, hooks))
}

/// A created counter's count, which no reader's reset affects, where libsde tells it.
pub fn count_of(id: u32) -> Option<i64> {
    const READER_THAT_NEVER_RESETS: usize = usize::MAX;
    let libsde = Libsde::find()?;
    match libsde.traits(id)? & IS_PUBLISHED {
        0 => Some(0),
        _ => libsde.read(READER_THAT_NEVER_RESETS, id).ok(),
    }
}

impl Provider for Sde {
    fn about(&self) -> &About {
        const DESCRIPTION: &str = "Events that the program's libraries define in software";
        &const { About { overflows: true, ..About::plain("sde", DESCRIPTION, Scope::Process) } }
    }

    fn resolve(&self, name: &str) -> Result<Option<Resolved>> {
        let (libsde, own_name) = (libsde()?, catalogue::c_name(name)?);
        let id = libsde.id(&own_name)?;
        let kind = kind_of(libsde.traits(id).unwrap_or(0));
        let probe = Probe { device: &Sde, code: catalogue::code_of(own_name), kind };
        Sightings::begin(probe.code, kind);
        Ok(Some(Resolved {
            name: [PREFIX, name].concat(),
            component: Component::Sde,
            description: libsde.description(id).unwrap_or_default().into(),
            meaning: Meaning::new(Recipe::Device(probe)),
        }))
    }

    fn catalogue(&self) -> Option<&(dyn Catalogue + 'static)> {
        Some(self)
    }
}

/// The names of the events from this id on, without those that were only asked for.
fn names_from(libsde: &Libsde, first: u32) -> impl Iterator<Item = String> {
    let is_published =
        |&id: &u32| libsde.traits(id).is_none_or(|traits| traits & IS_PUBLISHED != 0);
    (first..libsde.id_limit()).filter(is_published).filter_map(|id| libsde.name(id))
}

impl Catalogue for Sde {
    fn status(&self) -> Result<Status> {
        let version = env!("CARGO_PKG_VERSION").into();
        Ok(match libsde() {
            Ok(libsde) => {
                let events = names_from(libsde, 0).count();
                Status { version, counters: EVENT_LIMIT, events, ..Status::default() }
            }
            Err(refusal) => Status { version, refusal: Some(refusal), ..Status::default() },
        })
    }

    fn step(&self, step: Step) -> Result<Option<Event>> {
        let first = match step {
            Step::First => Some(0),
            Step::EventAfter(event) => id_of(event)?.map(|id| id + 1),
            Step::QualifierAfter(_) => None,
        };
        let Some(first) = first else { return Ok(None) };
        // Looking up a name with spaces around it, or one that is not UTF-8, would find another event.
        let is_plain = |name: &String| name.trim() == name && !name.contains('\u{fffd}');
        let name = names_from(libsde()?, first).find(is_plain);
        name.map(|name| Event::named(&[PREFIX, &name].concat())).transpose()
    }
}

impl Device for Sde {
    fn open(&self, codes: &[u64], options: &Options) -> Result<Box<dyn DeviceCounters>> {
        static READERS: AtomicUsize = AtomicUsize::new(1);
        Component::Sde.check_target(options)?;
        let libsde = libsde()?;
        let id = |&code| Ok(libsde.id(catalogue::name_of(code)?)?);
        Ok(Box::new(Counters {
            libsde,
            reader: READERS.fetch_add(1, Relaxed),
            ids: codes.iter().map(id).collect::<Result<_>>()?,
            codes: codes.into(),
            is_running: AtomicBool::new(false),
            at_stop: codes.iter().map(|_| AtomicU64::new(0)).collect(),
        }))
    }

    /// Only libsde knows for certain which events are counts, since they may be published later.
    fn zeroes_itself(&self) -> bool {
        true
    }

    fn missing(&self, code: u64) -> Option<Missing> {
        Sightings::of(code)?.missing()
    }
}

#[derive(Debug)]
struct Counters {
    libsde: &'static Libsde,
    reader: usize,
    ids: Vec<u32>,
    codes: Vec<u64>,
    is_running: AtomicBool,
    /// The events go on changing while the set is stopped.
    at_stop: Vec<AtomicU64>,
}

impl Counters {
    /// It is 0 until the event is published, which is where a count then begins.
    fn value(&self, place: usize) -> StaticResult<u64> {
        let (id, sightings) = (self.ids[place], Sightings::of(self.codes[place]));
        // Asked first, so that a publication in between cannot make a value of the -1.
        let traits = self.libsde.traits(id);
        let value = self.libsde.read(self.reader, id)?;
        let Some(sightings) = sightings else { return Ok(value.cast_unsigned()) };
        let kind = match traits {
            Some(traits) => (traits & IS_PUBLISHED != 0).then(|| kind_of(traits)),
            // PAPI's libsde does not tell, so an event is unpublished until it reads otherwise.
            None => (value != -1 || sightings.was_published()).then_some(sightings.expected),
        };
        sightings.note(kind);
        Ok(kind.map_or(0, |_| value.cast_unsigned()))
    }

    fn zero(&self) -> StaticResult {
        self.ids.iter().try_for_each(|&id| self.libsde.reset(self.reader, id))
    }
}

impl DeviceCounters for Counters {
    fn start(&self) -> StaticResult {
        self.zero().inspect(|()| self.is_running.store(true, Relaxed))
    }

    fn stop(&self) -> StaticResult {
        if !self.is_running.swap(false, Relaxed) {
            return Ok(());
        }
        let mut pairs = self.at_stop.iter().enumerate();
        pairs
            .try_for_each(|(place, kept)| self.value(place).map(|value| kept.store(value, Relaxed)))
    }

    fn read(&self, values: &mut [u64]) -> StaticResult {
        let is_running = self.is_running.load(Relaxed);
        for (place, (value, kept)) in values.iter_mut().zip(&self.at_stop).enumerate() {
            *value = if is_running { self.value(place)? } else { kept.load(Relaxed) };
        }
        Ok(())
    }

    fn reset(&self) -> StaticResult {
        self.at_stop.iter().for_each(|kept| kept.store(0, Relaxed));
        if self.is_running.load(Relaxed) { self.zero() } else { Ok(()) }
    }

    fn write(&self, values: &[u64]) -> StaticResult {
        // None is written unless all can be.
        let is_fixed =
            |&id: &u32| self.libsde.traits(id).is_some_and(|traits| traits & IS_WRITABLE == 0);
        if self.ids.iter().any(is_fixed) {
            return Err(&libsde::REFUSED);
        }
        self.ids
            .iter()
            .zip(values)
            .try_for_each(|(&id, value)| self.libsde.write(id, value.cast_signed()))
    }
}

impl Drop for Counters {
    fn drop(&mut self) {
        self.libsde.forget(self.reader);
    }
}
