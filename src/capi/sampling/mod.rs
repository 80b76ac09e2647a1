//! The calls that ask for a handler or a histogram for each time that an event passes a threshold.

mod buffers;
mod delivery;
mod sde;

use std::ffi::{c_int, c_longlong, c_uint, c_void};

use super::consts::*;
use super::options::defaults;
use super::set::{Sampling, Set};
use super::status::{Failure, Outcome, fixed_failure, need};
use super::types::{PAPI_overflow_handler_t, PAPI_sprofil_t, fill_array, vptr_t};
use super::{guard, handles};
use crate::events::{Event, Recipe};
use crate::sampling::Watch;
use crate::{ErrorKind, StaticResult, Target};

/// The most address ranges in one profile.
const RANGE_LIMIT: usize = 65_536;

/// The event with this code, if the set can be sampled and holds it.
fn sampled_event(set: &Set, code: c_int, threshold: c_int) -> Outcome<Event> {
    set.binding()?;
    let options = set.events.options();
    let text = "only a set that counts its own thread can be sampled; make a set in each thread";
    need(options.target == Target::ThisThread && options.cpu.is_none(), PAPI_EINVAL, text)?;
    let event = set.events.events().find(|event| event.code() == code as u32).ok_or_else(|| {
        Failure::new(PAPI_ENOEVNT, format!("event {code:#x} is not in the set; add it first"))
    })?;
    need(threshold >= 0, PAPI_EINVAL, "the threshold is negative; 0 turns sampling off")?;
    Ok(event)
}

fn timer_ns() -> u32 {
    defaults::TIMER_NS.get().max(1) as u32
}

impl Set {
    /// Its `PAPI_OVERFLOWING` and `PAPI_PROFILING` bits.
    pub(super) fn sampling_state(&self) -> c_int {
        match &self.sampling {
            Some(sampling) if sampling.has_histogram() => PAPI_OVERFLOWING | PAPI_PROFILING,
            Some(_) => PAPI_OVERFLOWING,
            None => 0,
        }
    }

    #[inline]
    pub(super) fn start_sampling(&self) {
        if let Some(sampling) = &self.sampling {
            sde::begin_periods(sampling);
            sampling.started(timer_ns());
        }
    }

    #[inline]
    pub(super) fn stop_sampling(&self) -> StaticResult {
        self.sampling.as_ref().map_or(Ok(()), |sampling| sampling.stopped(&self.events))
    }

    fn watch(&mut self, mut watch: Watch, by_timer: bool) -> Outcome<&mut Sampling> {
        // The kernel knows nothing of a device's values.
        let by_timer = by_timer || watch.event.recipe()?.probe().is_some();
        sde::prepare(&mut watch)?;
        need(
            self.sampling.as_ref().is_none_or(|sampling| sampling.by_timer == by_timer),
            PAPI_ECNFLCT,
            "a set is sampled by the kernel or by a timer; give all its events the same flag",
        )?;
        need(
            self.events.position(watch.event)? < c_longlong::BITS as usize,
            PAPI_ECNFLCT,
            "only the first 64 events have a bit in the overflow vector; add this one earlier",
        )?;
        need(
            !matches!(watch.event.recipe()?, Recipe::Metric(_)),
            PAPI_EINVAL,
            "a percentage does not add up to a threshold; sample a count",
        )?;
        if !by_timer {
            self.events.set_period(watch.event, watch.threshold as u64).map_err(
                |error| match error.kind() {
                    ErrorKind::Unsupported => Failure::from(error).with_code(PAPI_EINVAL),
                    _ => error.into(),
                },
            )?;
        }
        let sampling = self
            .sampling
            .get_or_insert_with(|| Box::new(Sampling::new(by_timer, delivery::receive)));
        sampling.watches.retain(|other| other.event != watch.event);
        sampling.watches.push(watch);
        Ok(sampling)
    }

    /// The set's sampling, if it sends this event to a histogram or else to the handler.
    fn sampling_of(&self, code: c_int, to_histogram: bool) -> Outcome<&Sampling> {
        let is_it = |one: &Watch| {
            one.event.code() == code as u32 && one.histogram.is_some() == to_histogram
        };
        self.sampling.as_deref().filter(|all| all.watches.iter().any(is_it)).ok_or_else(|| {
            Failure::invalid(
                "a threshold of 0 turns sampling off, but this call never turned it on",
            )
        })
    }

    fn unwatch(&mut self, event: Event, to_histogram: bool) -> Outcome {
        if !self.sampling_of(event.code() as c_int, to_histogram)?.by_timer {
            self.events.set_period(event, 0)?;
        }
        self.forget_watch(event);
        Ok(())
    }

    /// Drops `event`'s watch, once nothing signals for it any more.
    pub(super) fn forget_watch(&mut self, event: Event) {
        self.sampling.take_if(|sampling| {
            sampling.watches.retain(|watch| watch.event != event);
            sampling.watches.is_empty()
        });
    }
}

/// Has `handler` called, in a signal handler on the counted thread, after each `threshold` counts of
/// an event of a stopped set; 0 turns that off. With `PAPI_OVERFLOW_FORCE_SW` a timer looks at the
/// count instead, and calls once for however many thresholds have passed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_overflow(
    set: c_int,
    code: c_int,
    threshold: c_int,
    flags: c_int,
    handler: PAPI_overflow_handler_t,
) -> c_int {
    guard::call(|| {
        let mut set = handles::hold_stopped(set)?;
        let event = sampled_event(&set, code, threshold)?;
        if threshold == 0 {
            return set.unwatch(event, false);
        }
        let handler = handler.or_else(|| set.sampling.as_ref()?.handler);
        let handler =
            handler.ok_or_else(|| Failure::invalid("the handler is NULL; give a function"))?;
        let watch = Watch::new(event, threshold.into(), None);
        set.watch(watch, flags & PAPI_OVERFLOW_FORCE_SW != 0)?.handler = Some(handler);
        Ok(())
    })
}

/// Writes the positions in the set of at most `*number` of the events in a handler's
/// `overflow_vector`, and sets `*number` to how many it wrote.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_get_overflow_event_index(
    set: c_int,
    overflow_vector: c_longlong,
    positions: *mut c_int,
    number: *mut c_int,
) -> c_int {
    guard::catch(|| {
        // SAFETY: the caller's contract.
        let number = unsafe { guard::variable(number) }?;
        if overflow_vector == 0 || positions.is_null() || *number < 1 {
            return Err(fixed_failure!(
                PAPI_EINVAL,
                "give the handler's vector, and an array with room"
            ));
        }
        let events = handles::share(set)?.events.len().min(c_longlong::BITS as usize) as c_int;
        if events == 0 {
            return Err(fixed_failure!(PAPI_EINVAL, "the event set has no events"));
        }
        let overflowed = (0..events).filter(|position| overflow_vector >> position & 1 != 0);
        // SAFETY: the caller's contract.
        *number = unsafe { fill_array(positions, *number, overflowed) };
        Ok(())
    })
}

/// As `PAPI_profil`, for `count` address ranges. A range with offset 0 and scale 2 has one bucket,
/// which takes the addresses that no other does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_sprofil(
    ranges: *mut PAPI_sprofil_t,
    count: c_int,
    set: c_int,
    code: c_int,
    threshold: c_int,
    flags: c_int,
) -> c_int {
    guard::call(|| {
        let mut set = handles::hold_stopped(set)?;
        let event = sampled_event(&set, code, threshold)?;
        if threshold == 0 {
            return set.unwatch(event, true);
        }
        let count = usize::try_from(count).ok().filter(|count| (1..=RANGE_LIMIT).contains(count));
        let count = count.ok_or_else(|| {
            Failure::invalid(format!("a profile has 1 to {RANGE_LIMIT} address ranges"))
        })?;
        // SAFETY: the caller's contract, for the array and for the buffers that it names.
        let histogram = unsafe { buffers::histogram(guard::array(ranges, count)?, flags) }?;
        let watch = Watch::new(event, threshold.into(), Some(histogram));
        set.watch(watch, flags & PAPI_PROFIL_FORCE_SW != 0).map(drop)
    })
}

/// After each `threshold` counts of an event of a stopped set, adds one to the bucket of `buffer` with
/// the number (address - `offset`) * `scale` / 131072. A threshold of 0 turns that off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_profil(
    buffer: *mut c_void,
    bytes: c_uint,
    offset: vptr_t,
    scale: c_uint,
    set: c_int,
    code: c_int,
    threshold: c_int,
    flags: c_int,
) -> c_int {
    let mut range =
        PAPI_sprofil_t { pr_base: buffer, pr_size: bytes, pr_off: offset, pr_scale: scale };
    // Unlike the other two calls, this one takes a negative threshold for 0, and checks this first.
    let is_profiled = || handles::share(set)?.sampling_of(code, true).map(drop);
    match if threshold > 0 { PAPI_OK } else { guard::call(is_profiled) } {
        // SAFETY: the caller's contract.
        PAPI_OK => unsafe { PAPI_sprofil(&mut range, 1, set, code, threshold.max(0), flags) },
        failed => failed,
    }
}
