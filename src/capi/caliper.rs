//! Caliper's built-in top-down options make wrong numbers of right answers. This knows their requests,
//! and names the file of options that replaces them. See docs/caliper.md.

use std::ffi::c_int;
use std::sync::Once;

use super::consts::*;
use super::status::{Failure, Outcome};
use crate::events::Event;
use crate::installed::{self, CALIPER_OPTIONS};
use crate::sys::{environment, loader};

// Caliper is known by its constants, which survive stripping, renaming and static linking. These are
// statics so that no linker merges them with Caliper's.
static SETTING: [u8; 18] = *b"CALI_PAPI_COUNTERS";
/// Builds without rdpmc have this only as the start of a longer list.
static PAIR: [u8; 35] = *b"perf::slots,perf::topdown-retiring\0";

const OVERRIDE: &str = "PAPIRUS_ALLOW_CALIPER_RDPMC";

/// What a built-in option does with the values that it asks for.
#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    /// It takes a count for the register of packed fractions, and unpacks a sum of its readings.
    Unpacks,
    /// It averages the percentages of a region's intervals, however long each is.
    Averages,
    /// It computes right shares for each thread and rank, and then shows any one of them.
    PicksOne,
}

/// The first two events of each request. A name may come back from its code with a prefix.
const REQUESTS: [([&str; 2], Flaw); 4] = [
    (["perf::slots", "perf::topdown-retiring"], Flaw::Unpacks),
    (["TOPDOWN_RETIRING_PERC", "TOPDOWN_BAD_SPEC_PERC"], Flaw::Averages),
    (["CPU_CLK_THREAD_UNHALTED:THREAD_P", "IDQ_UOPS_NOT_DELIVERED:CORE"], Flaw::PicksOne),
    (["BR_MISP_RETIRED:ALL_BRANCHES", "CPU_CLK_THREAD_UNHALTED:THREAD_P"], Flaw::PicksOne),
];

fn is_named(code: c_int, name: &str) -> bool {
    let ends_so = |own: &str| {
        let end = own.len().checked_sub(name.len()).and_then(|start| own.get(start..));
        end.is_some_and(|end| end.eq_ignore_ascii_case(name))
    };
    code & PAPI_UE_MASK == PAPI_NATIVE_MASK
        && Event::from_code(code.cast_unsigned()).is_ok_and(|event| ends_so(event.usual().name()))
}

/// The flaw of the built-in option that is asking for `codes`, if one is.
fn flaw_of(codes: &[c_int]) -> Option<Flaw> {
    let &[first, second, ref rest @ ..] = codes else { return None };
    let is_this = |[one, two]: [&str; 2]| is_named(first, one) && is_named(second, two);
    match REQUESTS.into_iter().find(|request| is_this(request.0))?.1 {
        Flaw::Unpacks if rest.is_empty() => {
            let is_refused =
                !environment::flag(OVERRIDE) && loader::a_caller_has(&[&PAIR, &SETTING]);
            is_refused.then_some(Flaw::Unpacks)
        }
        // A build without rdpmc asks for the other shares' slots too.
        Flaw::Unpacks => loader::a_caller_has(&[&SETTING]).then_some(Flaw::PicksOne),
        flaw => loader::a_caller_has(&[&SETTING]).then_some(flaw),
    }
}

/// Fails if Caliper is asking for events of which it would make wrong shares, and warns if it would
/// only with several threads or ranks.
pub fn vet(codes: &[c_int]) -> Outcome {
    let Some(flaw) = flaw_of(codes) else { return Ok(()) };
    let file = loader::own_library().and_then(|own| installed::beside(&own.path, CALIPER_OPTIONS));
    let file = file.map_or(format!("PREFIX/{CALIPER_OPTIONS}"), |file| file.display().to_string());
    let cure = format!(
        "use topdown.toplevel or topdown.all, not topdown-counters.*, and have load({file}), at \
         the start of Caliper's configuration, where `papirus exec` puts it in CALI_CONFIG"
    );
    let text = match flaw {
        Flaw::Unpacks => format!(
            "refusing Caliper's top-down events, which this build of it would turn into wrong \
             numbers: {cure}, or set {OVERRIDE}=1 if you want only the two slot counts"
        ),
        Flaw::Averages => format!(
            "refusing Caliper's top-down percentages, which it would average over intervals of \
             any length into wrong numbers: {cure}"
        ),
        Flaw::PicksOne => format!(
            "Caliper's own top-down options show the shares of one thread of one rank; for those \
             of all, {cure}"
        ),
    };
    // Caliper prints no more than the code's text.
    static WARNED: Once = Once::new();
    WARNED.call_once(|| environment::warn(&text));
    if flaw == Flaw::PicksOne { Ok(()) } else { Err(Failure::new(PAPI_ENOSUPP, text)) }
}
