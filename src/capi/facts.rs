//! What profilers ask of a set at every sample. Each answer is noted until the set is next changed, so
//! that asking again takes no atomic instruction. All are safe in a signal handler.

use std::ffi::c_int;

use super::consts::*;
use super::set::Set;
use super::status::Outcome;
use super::{caliper, handles};

/// The places of the notes.
#[derive(Clone, Copy)]
enum Fact {
    Events,
    IsAveraged,
    Component,
    Modes,
}

#[inline(always)]
fn recall(handle: c_int, fact: Fact, work_out: fn(&Set) -> Outcome<c_int>) -> Outcome<c_int> {
    #[cold]
    fn note(handle: c_int, fact: Fact, work_out: fn(&Set) -> Outcome<c_int>) -> Outcome<c_int> {
        let set = handles::share(handle)?;
        work_out(&set).inspect(|&answer| set.leave_note(fact as usize, answer))
    }
    handles::note(handle, fact as usize).map_or_else(|| note(handle, fact, work_out), Ok)
}

/// How many events the set has.
#[inline(always)]
pub fn events(handle: c_int) -> Outcome<c_int> {
    recall(handle, Fact::Events, |set| Ok(set.events.len() as c_int))
}

/// As [`events`], but fails for an interval that Caliper must leave out of its averages.
#[inline(always)]
pub fn events_measured(handle: c_int) -> Outcome<c_int> {
    #[inline(never)]
    fn require_measured(handle: c_int) -> Outcome {
        caliper::require_measured(&handles::share(handle)?.events)
    }
    if recall(handle, Fact::IsAveraged, |set| Ok(set.is_averaged.into()))? != 0 {
        require_measured(handle)?;
    }
    events(handle)
}

/// The index of the set's component.
#[inline(always)]
pub fn component(handle: c_int) -> Outcome<c_int> {
    recall(handle, Fact::Component, |set| Ok(set.binding()?.component.index() as c_int))
}

#[inline(always)]
fn modes(handle: c_int) -> Outcome<c_int> {
    recall(handle, Fact::Modes, |set| Ok(set.modes()))
}

/// 1 if it has this one of its [modes](Set::modes), otherwise 0.
#[inline(always)]
pub fn has_mode(handle: c_int, bit: c_int) -> Outcome<c_int> {
    Ok(c_int::from(modes(handle)? & bit != 0))
}

/// All its state bits.
#[inline(always)]
pub fn state(handle: c_int) -> Outcome<c_int> {
    Ok(modes(handle)? | if handles::is_running(handle) { PAPI_RUNNING } else { PAPI_STOPPED })
}
