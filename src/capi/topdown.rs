//! The twelve top-down shares as plain doubles.

#![allow(dead_code, reason = "the constants are for papirus.h")]

use std::ffi::c_int;

use super::consts::PAPI_EINVAL;
use super::status::need;
use super::{guard, handles};
use crate::analysis::Shares;
use crate::events::Component;
use crate::tables::Share;
use crate::{Event, Result};

/// Level 1 of top-down analysis: slots of useful work.
pub const PAPIRUS_RETIRING: c_int = 0;
/// Level 1: work that was thrown away, and the recovery from it.
pub const PAPIRUS_BAD_SPECULATION: c_int = 1;
/// Level 1: the front end had nothing to issue.
pub const PAPIRUS_FRONTEND_BOUND: c_int = 2;
/// Level 1: the back end could take nothing.
pub const PAPIRUS_BACKEND_BOUND: c_int = 3;
/// Part of retiring: instructions of several operations, or from microcode.
pub const PAPIRUS_HEAVY_OPERATIONS: c_int = 4;
/// Part of bad speculation: mispredicted branches.
pub const PAPIRUS_BRANCH_MISPREDICTS: c_int = 5;
/// Part of frontend bound: nothing at all was delivered.
pub const PAPIRUS_FETCH_LATENCY: c_int = 6;
/// Part of backend bound: waiting for loads and stores.
pub const PAPIRUS_MEMORY_BOUND: c_int = 7;
/// The rest of retiring.
pub const PAPIRUS_LIGHT_OPERATIONS: c_int = 8;
/// The rest of bad speculation.
pub const PAPIRUS_MACHINE_CLEARS: c_int = 9;
/// The rest of frontend bound.
pub const PAPIRUS_FETCH_BANDWIDTH: c_int = 10;
/// The rest of backend bound.
pub const PAPIRUS_CORE_BOUND: c_int = 11;
/// How many shares there are.
pub const PAPIRUS_SHARES: c_int = 12;

type All = [f64; PAPIRUS_SHARES as usize];

/// Adds the twelve top-down shares to a stopped set, or on failure none of them.
#[unsafe(no_mangle)]
pub extern "C" fn papirus_add_topdown(set: c_int) -> c_int {
    guard::call(|| {
        let mut set = handles::hold_stopped(set)?;
        let shares = Share::ALL.into_iter().map(|share| Event::share(share, None));
        set.add(&shares.collect::<Result<Vec<_>>>()?)
    })
}

/// Writes a set's `PAPIRUS_SHARES` shares since its start or last reset, in percent of all slots and
/// indexed by `PAPIRUS_RETIRING` and its kin. One that the CPU lacks, or that was not measured, is
/// NaN. `coverage` may be NULL, or gets each share's as from `papirus_get_coverage`. The set may be
/// running or stopped. Not for signal handlers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn papirus_read_topdown(
    set: c_int,
    percent: *mut f64,
    coverage: *mut f64,
) -> c_int {
    guard::call(|| {
        let set = handles::share(set)?;
        let has_shares = set.events.events().any(|event| event.component() == Component::Topdown);
        need(has_shares, PAPI_EINVAL, "the set has no shares; call papirus_add_topdown first")?;
        let shares = Shares::among(&set.events.readings()?, None)?;
        // SAFETY: the caller's contract.
        let (percent, coverage) =
            unsafe { (guard::variable(percent.cast::<All>())?, coverage.cast::<All>().as_mut()) };
        *percent = Share::ALL.map(|share| shares.percent(share).unwrap_or(f64::NAN));
        if let Some(coverage) = coverage {
            *coverage = Share::ALL.map(|share| shares.coverage(share));
        }
        Ok(())
    })
}
