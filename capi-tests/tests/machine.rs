//! Timers, locks and facts about the machine, through the C interface.

use capi_tests::{Build, Papi, c};

#[test]
fn timers_follow_the_kernels_clocks() {
    let timers = c("timers");
    timers.run().ok();
    timers.run().unprivileged().ok();
    timers.run().valgrind().ok();
    Build::new("c/timers.c").statically().compile().run().ok();
}

#[test]
#[should_panic(expected = "gets the wrong libpapi")]
fn the_harness_notices_an_rpath_that_beats_our_library() {
    Papi::Conda72.tool("papi_avail").on(Papi::Ours).ok();
}
