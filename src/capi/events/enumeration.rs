//! Enumeration. The code alone is the position, so any number of threads can enumerate at once.

use std::ffi::c_int;
use std::iter::once;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::qualified_stem;
use crate::availability::CountableFamily;
use crate::capi::consts::*;
use crate::capi::status::{Failure, OrCode, Outcome, fixed_failure};
use crate::capi::{compat, guard, init, sets};
use crate::component::catalogue::Step;
use crate::events::{Component, Event, Modifier, unless_transient};
use crate::sync::lazy::{Lazy, remembered};

/// A component's native events in the order of an enumeration. `PAPI_ENUM_EVENTS` gives each once,
/// and `PAPI_NTV_ENUM_UMASKS` its masks. So that every one can be added, an event that needs a mask
/// comes with one.
struct Order {
    families: &'static [CountableFamily],
    /// Where each is, by its name with no mask.
    places: FxHashMap<&'static str, usize>,
}

fn unmasked(event: Event) -> &'static str {
    let name = event.name();
    qualified_stem(name).map_or(name, |stem| &name[..stem.end])
}

impl Order {
    fn of(component: Component) -> crate::Result<&'static Self> {
        static ORDERS: [OnceLock<Order>; Component::LIMIT] = [const { OnceLock::new() }; _];
        let families = component.countable_families()?;
        let name = |family: &CountableFamily| {
            if family.needs_mask { unmasked(family.event) } else { family.event.name() }
        };
        let places = || families.iter().map(name).zip(0..).collect();
        Ok(remembered(&ORDERS[component.index()], || Self { families, places: places() }))
    }

    /// The event that a listed modifier was put on, with the modifier.
    fn stem(event: Event) -> (Event, Option<Modifier>) {
        let split = Modifier::ending(event.name());
        let stem =
            split.and_then(|(stem, modifier)| Some((Event::named(stem).ok()?, Some(modifier))));
        stem.unwrap_or((event, None))
    }

    fn place(&self, event: Event) -> Option<usize> {
        self.places.get(event.name()).or_else(|| self.places.get(unmasked(event))).copied()
    }

    fn step(&self, step: Step) -> crate::Result<Option<Event>> {
        let place = match step {
            Step::First => Some(0),
            Step::EventAfter(event) => self.place(Self::stem(event).0).map(|place| place + 1),
            Step::QualifierAfter(event) => return self.next_qualifier(event),
        };
        Ok(place.and_then(|place| self.families.get(place)).map(|family| family.event))
    }

    /// The masks, then the modifiers.
    fn next_qualifier(&self, event: Event) -> crate::Result<Option<Event>> {
        let (mut stem, last) = Self::stem(event);
        if let Some(family) = self.place(stem).map(|place| &self.families[place]) {
            let masks = family.native()?.masks.iter().map(|mask| mask.event);
            let mut walk = once(family.event).chain(masks.filter(|&mask| mask != family.event));
            if walk.any(|walked| walked == stem) {
                match walk.next().filter(|_| last.is_none()) {
                    Some(mask) => return Ok(Some(mask)),
                    None => stem = family.event,
                }
            }
        }
        Ok(stem.modifiers_after(last).next().map(|(_, modified)| modified))
    }
}

fn end(code: c_int) -> Failure {
    fixed_failure!(PAPI_EINVAL, "the enumeration has no more events").with_code(code)
}

fn bad_modifier(modifier: c_int) -> Failure {
    Failure::invalid(format!("{modifier} is no enumeration modifier for this kind of event"))
}

fn next_preset(code: c_int, modifier: c_int) -> Outcome<Event> {
    let (category, only_available) = match modifier {
        PAPI_ENUM_FIRST => return Ok(Event::from_code(PAPI_PRESET_MASK.cast_unsigned())?),
        PAPI_ENUM_EVENTS | PAPI_PRESET_ENUM_CPU => (0, false),
        PAPI_PRESET_ENUM_AVAIL | PAPI_PRESET_ENUM_CPU_AVAIL => (0, true),
        PAPI_PRESET_ENUM_MSC..=PAPI_PRESET_ENUM_FP => {
            (1 << (modifier - PAPI_PRESET_ENUM_MSC), false)
        }
        PAPI_PRESET_ENUM_FIRST_COMP => return Err(end(PAPI_ENOEVNT)),
        _ => return Err(bad_modifier(modifier)),
    };
    if only_available {
        // Trying them together is quicker than one in each call.
        static TRIED: Lazy<()> = Lazy::new();
        unless_transient(TRIED.get(|| Component::PerfEvent.presets().map(drop)))?.ok();
    }
    for next in code + 1..=compat::last_preset() {
        let preset = Event::from_code(next.cast_unsigned())?;
        if preset.categories() & category == category
            && (!only_available || unless_transient(preset.query())?.is_ok())
        {
            return Ok(preset);
        }
    }
    let is_cpu_walk = matches!(modifier, PAPI_PRESET_ENUM_CPU | PAPI_PRESET_ENUM_CPU_AVAIL);
    Err(end(if is_cpu_walk { PAPI_ENOEVNT } else { PAPI_EINVAL }))
}

fn next_native(code: c_int, modifier: c_int, component: Component) -> Outcome<Event> {
    let current = || Event::from_code(code.cast_unsigned()).map(Event::usual).or_code(PAPI_EINVAL);
    let step = match modifier {
        PAPI_ENUM_FIRST => Step::First,
        // Older programs leave out PAPI_ENUM_FIRST.
        PAPI_ENUM_EVENTS if code == PAPI_NATIVE_MASK => Step::First,
        PAPI_ENUM_EVENTS => Step::EventAfter(current()?),
        PAPI_NTV_ENUM_UMASKS => Step::QualifierAfter(current()?),
        _ => return Err(bad_modifier(modifier)),
    };
    let next = match component.catalogue() {
        Some(catalogue) => catalogue.step(step)?,
        None => Order::of(component)?.step(step)?,
    };
    next.ok_or_else(|| end(PAPI_EINVAL))
}

fn next_user_event(code: c_int, modifier: c_int) -> Outcome<Event> {
    let next = match modifier {
        PAPI_ENUM_FIRST => PAPI_UE_MASK,
        PAPI_ENUM_EVENTS | PAPI_PRESET_ENUM_AVAIL => code.wrapping_add(1),
        _ => return Err(bad_modifier(modifier)),
    };
    for next in next..0 {
        let Ok(event) = unless_transient(Event::from_code(next.cast_unsigned()))? else { break };
        if unless_transient(event.query())?.is_ok() {
            return Ok(event);
        }
    }
    Err(end(PAPI_ENOEVNT))
}

/// # Safety
/// `code` must be null or point to a variable.
unsafe fn step(code: *mut c_int, next: impl FnOnce(c_int) -> Outcome<Event>) -> c_int {
    guard::catch(|| {
        // SAFETY: the caller's promise.
        let code = unsafe { guard::variable(code) }?;
        let moved = next(*code).map(|event| *code = event.code().cast_signed());
        // Every loop ends in a failure, and PAPI's tools probe with modifiers, so none is printed.
        Ok(moved.map_or_else(Failure::remember, |()| PAPI_OK))
    })
}

/// Replaces `*code` with the next event of its kind: preset, native or user's. Begin with that kind's
/// mask and `PAPI_ENUM_FIRST`. Every native or user's event that it gives can be added to a set,
/// so an event that needs a mask comes with one; `PAPI_NTV_ENUM_UMASKS` gives the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_enum_event(code: *mut c_int, modifier: c_int) -> c_int {
    let modifier = compat::modifier(modifier);
    let next = |code: c_int| {
        if code & PAPI_UE_MASK == PAPI_UE_MASK {
            return next_user_event(code, modifier);
        }
        init::require_for(code).or_code(PAPI_ENOCMP)?;
        let component = match code & PAPI_UE_MASK {
            PAPI_PRESET_MASK if code & PAPI_PRESET_AND_MASK >= PAPI_MAX_PRESET_EVENTS => {
                return Err(Failure::new(PAPI_ENOCMP, format!("no preset has the code {code:#x}")));
            }
            PAPI_PRESET_MASK => return next_preset(code, modifier),
            PAPI_NATIVE_MASK if code == PAPI_NATIVE_MASK => Component::PerfEvent,
            PAPI_NATIVE_MASK => {
                Event::from_code(code.cast_unsigned()).or_code(PAPI_ENOCMP)?.component()
            }
            _ => return Err(Failure::invalid(format!("{code:#x} is no kind of event code"))),
        };
        next_native(code, modifier, component)
    };
    // SAFETY: the caller passes a variable, or null.
    unsafe { step(code, next) }
}

/// As `PAPI_enum_event`, for the presets or the native events of one component.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_enum_cmp_event(
    code: *mut c_int,
    modifier: c_int,
    cidx: c_int,
) -> c_int {
    let modifier = compat::modifier(modifier);
    let next = |code: c_int| {
        let component = sets::component(cidx)?;
        if (code & PAPI_UE_MASK, modifier) != (PAPI_PRESET_MASK, PAPI_ENUM_FIRST) {
            init::require_for(code).or_code(PAPI_EINVAL)?;
        }
        let is_usable =
            if modifier == PAPI_ENUM_FIRST { component.query() } else { component.enabled() };
        unless_transient(is_usable)?.or_code(PAPI_ENOCMP)?;
        match code & PAPI_UE_MASK {
            PAPI_PRESET_MASK if component == Component::PerfEvent => next_preset(code, modifier),
            PAPI_PRESET_MASK => Err(end(PAPI_EINVAL)),
            PAPI_NATIVE_MASK => next_native(code, modifier, component),
            _ => Err(Failure::invalid(format!("{code:#x} is no preset or native code"))),
        }
    };
    // SAFETY: the caller passes a variable, or null.
    unsafe { step(code, next) }
}
