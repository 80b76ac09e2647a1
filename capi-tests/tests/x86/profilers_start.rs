//! What the library costs before a profiler's first sample.

use capi_tests::{Build, Papi};

#[test]
#[ignore = "run make test-x86"]
fn a_profilers_start_takes_a_third_of_papis_instructions() {
    let [ours, theirs] = [Papi::Ours, Papi::Conda72].map(|papi| {
        let program = Build::new("c/events/profilers_start.c").against(papi).compile();
        let steps = program.run().guest(crate::SPR).guest_slowness(0).ok().stdout;
        println!("{papi:?}: {}", steps.replace('\n', "  "));
        steps.split_whitespace().flat_map(str::parse::<u64>).sum::<u64>()
    });
    assert!(3 * ours <= theirs, "{ours} instructions against {theirs}");
}
