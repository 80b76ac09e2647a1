//! What this machine can count. Whatever is listed here as a native event can be added to a set.

use perf_event_open_sys::bindings::{PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE};

use super::cores::{core_types, missing_pmu};
use super::families::Family;
use super::lazy::{Lazy, lasting};
use super::modifiers::{self, Modifier};
use super::trials::countable;
use super::{Component, Event, Recipe, generic, rapl, shared, topdown, user};
use crate::{Error, ErrorKind, Result, hardware_counters};

/// A native event with its masks.
#[derive(Clone, Debug)]
pub struct Native {
    /// Its name, with any prefix and no mask.
    pub name: String,
    /// What it counts; may be empty if only its masks say.
    pub description: String,
    /// The event with no mask; `None` if it needs one.
    pub event: Option<Event>,
    /// The masks that can be counted here.
    pub masks: Vec<NativeMask>,
}

/// One mask of a native event.
#[derive(Clone, Debug)]
pub struct NativeMask {
    /// What to put after a colon.
    pub name: String,
    /// The event with this mask.
    pub event: Event,
}

/// All of PAPI's presets in the order of their codes, whether or not they can be counted here.
pub fn presets() -> impl Iterator<Item = Event> {
    (0..super::presets::infos().len()).filter_map(|index| Event::preset(index).ok())
}

/// The events of `PAPI_USER_EVENTS_FILE` for this CPU, whether or not they can be counted. It is
/// an error if a line of the file is malformed.
pub fn user_events() -> Result<Vec<Event>> {
    user::fault()?.map_or(Ok(()), Err)?;
    (0..).map_while(|place| user::by_place(place).transpose()).collect()
}

impl Event {
    /// The modifiers that it takes here, each with the event that it gives.
    pub fn modifiers(self) -> impl Iterator<Item = (Modifier, Event)> {
        self.modifiers_after(None)
    }

    pub(crate) fn modifiers_after(
        self,
        last: Option<Modifier>,
    ) -> impl Iterator<Item = (Modifier, Event)> {
        let (is_count, is_raw) = match self.recipe() {
            Ok(Recipe::Count(sum)) => {
                let is_generic =
                    [PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE].contains(&sum[0].terms[0].1.kind);
                (self.derived().is_none(), sum[0].unit.is_core() && !is_generic)
            }
            _ => (false, false),
        };
        let has_field = move |field| {
            let format = || core_types().and_then(|cores| cores[0].format());
            is_raw && format().is_ok_and(|format| format.terms().any(|own| own == field))
        };
        let start = modifiers::LISTED.iter().position(|&listed| Some(listed) == last);
        let rest = modifiers::LISTED.into_iter().skip(start.map_or(0, |at| at + 1));
        rest.filter(move |modifier| is_count && modifiers::field_of(modifier).is_none_or(has_field))
            .filter_map(move |modifier| {
                Some((modifier, countable(&format!("{self}:{}", modifier.example)).ok()??))
            })
    }
}

impl Component {
    /// Its native events that the kernel lets this process count.
    pub fn natives(self) -> Result<&'static [Native]> {
        static NATIVES: [Lazy<Vec<Native>>; Component::ALL.len()] = [const { Lazy::new() }; _];
        self.enabled()?;
        let list = || {
            self.families()?.iter().filter_map(|family| try_family(family).transpose()).collect()
        };
        NATIVES[self.index()].get(list).map(Vec::as_slice)
    }

    /// Its presets that can be counted here.
    pub fn presets(self) -> Result<Vec<Event>> {
        let countable = |event: Event| {
            lasting(event.check_for_listing()).map(|tried| tried.ok().map(|()| event))
        };
        let own = presets().filter(|event| event.component() == self);
        own.filter_map(|event| countable(event).transpose()).collect()
    }

    /// Whether it can count anything, found out by trying; the error says why not.
    pub fn check(self) -> Result<()> {
        self.enabled()?;
        let names = match self {
            Self::PerfEvent => vec!["perf::TASK-CLOCK".into()],
            Self::Sysdetect => return Ok(()),
            _ => self.families()?.iter().flat_map(Family::names).collect::<Vec<_>>(),
        };
        let mut refusal = None;
        for name in names {
            match lasting(Event::named(&name).and_then(Event::check))? {
                Ok(()) => return Ok(()),
                Err(error) if error.kind() == ErrorKind::Permission => return Err(error),
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        let text = "the kernel has no PMU that cores share, as is usual in a virtual machine";
        Err(refusal.unwrap_or(Error::new(ErrorKind::Unavailable, text)))
    }

    /// How many of its events a set can count without multiplexing; 0 if it can count none. For the
    /// CPU these are the general counters that the kernel offers on every kind of core.
    pub fn counters(self) -> Result<usize> {
        /// The fewest that the cache and memory PMUs of Intel and AMD have.
        const UNCORE_COUNTERS: usize = 4;
        static COUNTERS: [Lazy<usize>; Component::ALL.len()] = [const { Lazy::new() }; _];
        let count = || match self {
            _ if lasting(self.check())?.is_err() => Ok(0),
            Self::PerfEvent => {
                let each = core_types()?.iter().map(|core| hardware_counters(core.unit));
                Ok(each.collect::<Result<Vec<_>>>()?.into_iter().min().unwrap_or(0))
            }
            Self::Uncore => Ok(UNCORE_COUNTERS),
            Self::Topdown | Self::Rapl | Self::Sysdetect => Ok(self.natives()?.len()),
        };
        COUNTERS[self.index()].get(count).copied()
    }

    /// The prefixes that its events' names can have.
    pub fn pmu_names(self) -> Result<Vec<&'static str>> {
        let mut names = Vec::new();
        if self == Self::PerfEvent {
            names.extend(["perf", "perf_raw"]);
            for core in core_types()?.iter().filter(|core| core.pmu.is_some()) {
                names.extend(core.table()?.pfm_pmus.first());
                names.push(core.name());
            }
        }
        if matches!(self, Self::PerfEvent | Self::Uncore) {
            names.extend(shared::pmu_names(self == Self::Uncore)?);
        }
        Ok(names)
    }

    fn families(self) -> Result<Vec<Family>> {
        let plain = |names: Vec<String>| names.iter().map(|name| Family::new(name, "")).collect();
        match self {
            Self::PerfEvent => cpu_families(),
            Self::Uncore => shared::families(),
            Self::Topdown => topdown::names().map(plain),
            Self::Rapl => rapl::names().map(plain),
            Self::Sysdetect => Ok(Vec::new()),
        }
    }
}

fn cpu_families() -> Result<Vec<Family>> {
    let has_pmu = missing_pmu()?.is_none();
    let generic = generic::all().filter(|event| has_pmu || event.is_software());
    let mut families: Vec<_> =
        generic.map(|e| Family::new(&format!("perf::{}", e.name), "")).collect();
    families.extend(shared::sysfs_families(false)?);
    for core in core_types()?.iter().filter(|_| has_pmu) {
        let plain = |name: String| Family::new(&core.aim(&name), "");
        if let Some(pmu) = core.pmu {
            let own = pmu.events()?.filter(|event| generic::find(event, &mut Vec::new()).is_none());
            families.extend(own.map(|event| plain(format!("perf::{event}"))));
        }
        families.extend(core.table()?.flops.iter().map(super::presets::class_name).map(plain));
        let aim = |family: &Family| Family { name: core.aim(&family.name), ..family.clone() };
        families.extend(core.families()?.iter().map(aim));
    }
    Ok(families)
}

fn try_family(family: &Family) -> Result<Option<Native>> {
    let mut events = Vec::new();
    for name in family.names() {
        events.push(countable(&name)?.filter(|event| event.is_native()));
    }
    let event = events.remove(0);
    let mask = |(mask, event): (&String, Option<Event>)| {
        Some(NativeMask { name: mask.clone(), event: event? })
    };
    let masks: Vec<_> = family.masks.iter().zip(events).filter_map(mask).collect();
    let own = event.filter(|_| family.description.is_empty()).map(Event::description);
    Ok((event.is_some() || !masks.is_empty()).then(|| Native {
        name: event.map_or_else(|| family.name.clone(), |event| event.name().into()),
        description: own.unwrap_or(&family.description).into(),
        event,
        masks,
    }))
}
