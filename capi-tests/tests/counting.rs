//! Counting on the real kernel's software events.

use capi_tests::c;

#[test]
fn touched_pages_are_counted_exactly() {
    c("page_faults").run().ok();
}
