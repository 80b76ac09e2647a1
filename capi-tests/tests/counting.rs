//! Counting on the real kernel's software events.

use capi_tests::c;

#[test]
fn touched_pages_are_counted_exactly() {
    c("page_faults").run().ok();
}

#[test]
fn overflows_and_profiles_come_at_their_thresholds() {
    c("overflow").run().ok();
}
