//! Counting on the real kernel's software events.

use capi_tests::{c, with_pages_in_place};

#[test]
fn touched_pages_are_counted_exactly() {
    with_pages_in_place(|| {
        c("sets/page_faults").run().ok();
    });
}

#[test]
fn overflows_and_profiles_come_at_their_thresholds() {
    with_pages_in_place(|| {
        c("sets/overflow").run().ok();
    });
}

#[test]
fn other_tasks_cpus_and_domains_count_or_say_why_not() {
    let program = c("sets/targets");
    program.run().ok();
    program.run().unprivileged().ok();
}

#[test]
fn counting_calls_allocate_nothing_and_nest_in_signal_handlers() {
    c("sets/reentrant").run().ok();
}
