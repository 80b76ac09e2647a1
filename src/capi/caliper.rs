//! The one request that no value answers rightly.
//!
//! Caliper built with `WITH_PAPI_RDPMC` takes `perf::topdown-retiring` for the register of packed
//! fractions, and unpacks a sum of its readings. Counts and the register both give it nonsense.

use std::ffi::c_int;
use std::sync::Once;

use super::consts::*;
use super::status::{Failure, Outcome};
use crate::events::Event;
use crate::sys::{environment, loader};

// That build is known by its constants, which survive stripping, renaming and static linking. Other
// builds have the list only as the start of a longer one. These are statics so that no linker merges
// them with Caliper's.
static LIST: [u8; 35] = *b"perf::slots,perf::topdown-retiring\0";
static SETTING: [u8; 18] = *b"CALI_PAPI_COUNTERS";

const OVERRIDE: &str = "PAPIRUS_ALLOW_CALIPER_RDPMC";

/// Fails if these are that build's two events, and that build is asking.
pub fn refuse_raw_register(codes: &[c_int]) -> Outcome {
    let is_named = |code: c_int, name: &str| {
        code & PAPI_UE_MASK == PAPI_NATIVE_MASK
            && Event::from_code(code.cast_unsigned())
                .is_ok_and(|event| event.name().eq_ignore_ascii_case(name))
    };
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
