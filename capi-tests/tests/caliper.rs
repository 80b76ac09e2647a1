//! Caliper's call patterns, on the PMU model. See docs/caliper.md.
#![cfg(target_arch = "x86_64")]

use capi_tests::{Build, Program, Run};

const SPR: &str = "sapphire-rapids";
const PAIR: &str = "perf::slots,perf::topdown-retiring";
const LONGER: &str = "perf::slots,perf::topdown-retiring,perf::topdown-bad-spec";
const CALIPERS: &str = "CALI_PAPI_COUNTERS";

/// The profiler, with these constants in it and no symbol table.
fn profiler(own_list: &str, setting: &str) -> Build {
    let build = Build::new("c/caliper/profiler.c").flag("-s");
    build.flag(format!("-DOWN_LIST={own_list:?}")).flag(format!("-DSETTING={setting:?}"))
}

fn pair_with_static(profiler: Build) -> Program {
    profiler.source("c/caliper/pair.c").compile()
}

#[track_caller]
fn expect(run: Run, outcomes: &str) {
    let output = run.model(SPR).ok();
    assert_eq!(output.stdout.trim_end(), outcomes, "{output}");
    if outcomes.contains("refused") {
        assert_eq!(output.stderr.lines().count(), 1, "{output}");
        assert!(output.stderr.contains("-DWITH_PAPI_RDPMC=OFF"), "{output}");
        assert!(output.stderr.contains("PAPIRUS_ALLOW_CALIPER_RDPMC=1"), "{output}");
    } else {
        assert_eq!(output.stderr, "");
    }
}

#[test]
fn long_regions_and_ones_entered_a_thousand_times_get_their_shares() {
    let program = profiler(PAIR, CALIPERS).source("c/caliper/patterns.c").compile();
    for (cpu, pattern) in
        [(SPR, "percentages"), (SPR, "slots"), ("haswell", "haswell"), ("haswell", "haswell-all")]
    {
        let run = program.run().model(cpu).env("PMU_MODEL_WATCHDOG", "1");
        // Haswell's events take turns, and most of the short regions fall between two.
        let stderr = run.arg(pattern).ok().stderr;
        assert!(stderr.lines().all(|line| cpu != SPR && line.contains("too short")), "{stderr}");
        assert!(stderr.lines().count() <= 1, "{stderr}");
    }
    for cpu in ["ice-lake", "zen4"] {
        program.run().model(cpu).env("TAKES_TURNS", "1").arg("percentages").ok();
    }
}

#[test]
fn the_rdpmc_build_is_refused_as_a_library_and_its_host_is_not() {
    let library = profiler(PAIR, CALIPERS).flag("-shared").flag("-fPIC").compile();
    let program = Build::new("c/caliper/pair.c").flag(library.path()).compile();
    expect(program.run(), "refused refused counted");
    expect(program.run().env("PAPIRUS_ALLOW_CALIPER_RDPMC", "1"), "counted counted counted");
}

#[test]
fn the_rdpmc_build_is_refused_when_linked_statically() {
    for build in [profiler(PAIR, CALIPERS), profiler(PAIR, CALIPERS).statically()] {
        expect(pair_with_static(build).run(), "refused refused refused");
    }
}

#[test]
fn other_builds_and_other_programs_get_the_two_counts() {
    // Linked statically, they also hold our own copies of the constants.
    for (own_list, setting) in [(LONGER, CALIPERS), (PAIR, "COUNTERS")] {
        let program = pair_with_static(profiler(own_list, setting).statically());
        expect(program.run().env(setting, PAIR), "counted counted counted");
    }
}
