//! The C tests under valgrind, which alone judges them: `make test-valgrind`.

use capi_tests::{Build, Run};

fn check(name: &str, runs: &[&[&str]], prepare: impl Fn(Run) -> Run) {
    let build = Build::new(format!("c/{name}.c"))
        .flag("-DGIVE_UP=")
        .flag("-DUNDER_VALGRIND")
        .flag("-Wno-error");
    let program = build.compile();
    for arguments in runs {
        let run = prepare(program.run().args(*arguments).env("PAPI_EVENTS", "perf::PAGE-FAULTS"));
        let output = run.valgrind().under(["--fair-sched=yes"]).timeout(900).ok();
        // A forked child's errors are not in the exit status.
        assert!(!output.stderr.lines().any(|line| line.starts_with("==")), "{output}");
    }
}

#[test]
#[ignore = "slow"]
fn on_the_real_kernel() {
    for name in [
        "sets/page_faults",
        "sets/overflow",
        "sets/targets",
        "interface/locks",
        "interface/machine",
        "interface/process",
        "interface/timers",
    ] {
        check(name, &[&[]], |run| run);
    }
    check("high_level/regions", &[&["nested"], &["one"]], |run| run);
    // These fork, and a child has no saver thread to own that thread's few bytes, which pass for a leak.
    let unsaved = |run: Run| run.env("PAPIRUS_HL_SAVE_SECONDS", "0");
    check("hardening/concurrency", &[&["shutdown"], &["first-set"], &["cancel"]], unsaved);
}

#[test]
#[ignore = "slow"]
fn on_the_model() {
    // Valgrind has no rdpmc, and answers cpuid itself.
    let on = |cpu| {
        move |run: Run| run.model(cpu).env("PMU_MODEL_CPUID", "0").env("PMU_MODEL_RDPMC", "0")
    };
    check("hardening/random_calls", &[&["1", "10"]], on("sapphire-rapids"));
    check("hardening/faults", &[&["mixed"]], on("sapphire-rapids"));
    check("sets/sharing", &[&[]], on("zen4"));
    check("sets/hybrid", &[&[]], on("alder-lake"));
}
