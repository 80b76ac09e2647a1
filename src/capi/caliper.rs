//! The two cases in which Caliper would make wrong numbers of right answers. See docs/caliper.md.

use std::ffi::c_int;
use std::sync::Once;

use super::consts::*;
use super::status::{Failure, Outcome, fixed_failure};
use crate::EventSet;
use crate::events::{Event, Recipe};
use crate::sys::{environment, loader};

// A build is known by its constants, which survive stripping, renaming and static linking. These are
// statics so that no linker merges them with Caliper's.
/// Builds without rdpmc have this only as the start of a longer list.
static LIST: [u8; 35] = *b"perf::slots,perf::topdown-retiring\0";
static SETTING: [u8; 18] = *b"CALI_PAPI_COUNTERS";
/// In the query that averages the shares.
static COLUMN: [u8; 40] = *b"avg#papi.topdown:::TOPDOWN_RETIRING_PERC";

const OVERRIDE: &str = "PAPIRUS_ALLOW_CALIPER_RDPMC";

/// Caliper's own limit.
const MOST_EVENTS: usize = 32;

fn is_named(code: c_int, name: &str) -> bool {
    code & PAPI_UE_MASK == PAPI_NATIVE_MASK
        && Event::from_code(code.cast_unsigned())
            .is_ok_and(|event| event.usual().name().eq_ignore_ascii_case(name))
}

/// Whether this is Caliper asking for shares, which it will average with equal weights.
pub fn averages(codes: &[c_int]) -> bool {
    matches!(*codes, [retiring, bad_speculation, ..]
        if is_named(retiring, "topdown:::TOPDOWN_RETIRING_PERC")
            && is_named(bad_speculation, "topdown:::TOPDOWN_BAD_SPEC_PERC"))
        && loader::a_caller_has(&[&COLUMN])
}

/// Fails if the last read gave 0 for a share that had no turn. Caliper asks for the number of events
/// after each read and reset, and a failure there keeps just that interval out of its averages.
pub fn require_measured(set: &EventSet) -> Outcome {
    let exists = |event: Event| {
        matches!(event.recipe(), Ok(Recipe::Metric(metric))
            if metric.variants.iter().all(|variant| variant.value.is_some()))
    };
    let mut coverage = [1.0; MOST_EVENTS];
    if set.coverage(&mut coverage).is_ok()
        && set.events().zip(coverage).any(|(event, coverage)| coverage == 0.0 && exists(event))
    {
        return Err(fixed_failure!(
            PAPI_ECLOST,
            "an interval too short for every share to be measured is left out of Caliper's averages"
        ));
    }
    Ok(())
}

/// Caliper built with `WITH_PAPI_RDPMC` takes `perf::topdown-retiring` for the register of packed
/// fractions, and unpacks a sum of its readings. Fails if this is that build's request.
pub fn refuse_raw_register(codes: &[c_int]) -> Outcome {
    let is_its_pair = matches!(*codes, [slots, retiring]
        if is_named(slots, "perf::slots") && is_named(retiring, "perf::topdown-retiring"));
    if !is_its_pair || environment::flag(OVERRIDE) || !loader::a_caller_has(&[&LIST, &SETTING]) {
        return Ok(());
    }
    let text = format!(
        "refusing Caliper's top-down events, which this build of it would turn into wrong numbers: \
         rebuild Caliper with -DWITH_PAPI_RDPMC=OFF, or set {OVERRIDE}=1 if you want only the two \
         slot counts"
    );
    // Caliper prints no more than the code's text.
    static WARNED: Once = Once::new();
    WARNED.call_once(|| environment::warn(&text));
    Err(Failure::new(PAPI_ENOSUPP, text))
}
