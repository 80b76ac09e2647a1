//! The native events and modifiers that can be added to a set here.

use perf_event_open_sys::bindings::{PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE};
use rustc_hash::FxHashSet;

use super::native::{Native, NativeMask};
use super::trials::{countable, keep_pmu_reserved};
use crate::Result;
use crate::events::names::modifiers;
use crate::events::sources::families::Family;
use crate::events::{Component, Event, Modifier, Recipe, core_types};
use crate::sync::lazy::Lazy;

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

/// A native event of which something can be counted. Its other masks are tried only on request.
#[derive(Debug)]
pub struct CountableFamily {
    family: Family,
    /// The event itself, or if it needs a mask, the event with one.
    pub event: Event,
    pub needs_mask: bool,
    native: Lazy<Native>,
}

impl Component {
    /// Its native events that the kernel lets this process count.
    pub fn natives(self) -> Result<&'static [Native]> {
        static NATIVES: [Lazy<Vec<Native>>; Component::LIMIT] = [const { Lazy::new() }; _];
        if let Some(catalogue) = self.catalogue() {
            return self.check().and_then(|()| catalogue.natives());
        }
        let families = self.countable_families()?;
        let list = || {
            let _reserved = keep_pmu_reserved();
            families.iter().map(|family| family.native().cloned()).collect()
        };
        NATIVES[self.index()].get(list).map(Vec::as_slice)
    }

    /// The one of its [`natives`](Self::natives) that has this name, without trying the others.
    pub fn native(self, name: &str) -> Result<Option<Native>> {
        self.enabled()?;
        if let Some(catalogue) = self.catalogue() {
            let event = Event::named(name).ok().filter(|event| event.component() == self);
            return event.map(|event| catalogue.native(event)).transpose();
        }
        let is_it = |one: &Family| one.name.eq_ignore_ascii_case(name.trim());
        let Some(family) = self.families()?.into_iter().find(is_it) else { return Ok(None) };
        CountableFamily::of(family)?.map(|family| family.native().cloned()).transpose()
    }

    /// How many [`natives`](Self::natives) it has, without trying all their masks.
    pub fn native_count(self) -> Result<usize> {
        match self.catalogue() {
            Some(catalogue) => Ok(catalogue.status_awake()?.events),
            None => self.countable_families().map(<[_]>::len),
        }
    }

    pub(crate) fn countable_families(self) -> Result<&'static [CountableFamily]> {
        static FAMILIES: [Lazy<Vec<CountableFamily>>; Component::LIMIT] =
            [const { Lazy::new() }; _];
        self.enabled()?;
        let list = || {
            let _reserved = matches!(self, Self::PerfEvent | Self::Topdown).then(keep_pmu_reserved);
            let (mut families, mut seen) = (Vec::new(), FxHashSet::default());
            for family in self.families()? {
                families.extend(CountableFamily::of(family)?.filter(|one| seen.insert(one.event)));
            }
            Ok(families)
        };
        FAMILIES[self.index()].get(list).map(Vec::as_slice)
    }
}

impl CountableFamily {
    fn of(family: Family) -> Result<Option<Self>> {
        let bare = countable(&family.name)?;
        let masked = || {
            let each = family.any_masks().map(|mask| countable(&family.name_with(mask?)));
            each.filter_map(Result::transpose).next().transpose()
        };
        let event = if bare.is_some() { bare } else { masked()? };
        let needs_mask = bare.is_none();
        Ok(event.map(|event| Self { family, event, needs_mask, native: Lazy::new() }))
    }

    pub fn native(&self) -> Result<&Native> {
        self.native.get(|| {
            let mut masks = Vec::new();
            for mask in self.family.masks()? {
                let event = countable(&self.family.name_with(mask))?;
                masks.extend(event.map(|event| NativeMask { name: mask.into(), event }));
            }
            let event = Some(self.event).filter(|_| !self.needs_mask);
            let own = event.filter(|_| self.family.description.is_empty()).map(Event::description);
            let description = own.unwrap_or(&self.family.description).into();
            let name = event.map_or(&*self.family.name, |event| event.name()).into();
            Ok(Native { name, description, event, masks })
        })
    }
}
