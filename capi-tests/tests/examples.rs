//! The C, C++, Fortran and CMake examples. That of papirus.hpp is built in cpp.rs.

use capi_tests::examples::{assert_filled_64_mib, printed};
use capi_tests::{Build, Papi, Run, root, scratch};

#[test]
fn c() {
    assert_filled_64_mib(&Build::new("../examples/count.c").compile().run().ok().stdout);
}

#[test]
fn cpp_with_openmp() {
    let program = Build::new("../examples/threads.cpp").flag("-fopenmp").compile();
    let output = program.run().env("OMP_NUM_THREADS", "3").ok().stdout;
    for (thread, pages) in [1000, 2000, 3000].into_iter().enumerate() {
        let faults = printed(&output, &format!("page faults of thread {thread}"));
        assert!((pages..pages + 20).contains(&faults), "{output}");
    }
}

#[test]
fn fortran() {
    let module = Papi::Ours.prefix().join("include/papi.f90");
    assert_filled_64_mib(
        &Build::new(module).source("../examples/count.f90").compile().run().ok().stdout,
    );
}

#[test]
fn cmake() {
    let build = scratch();
    let prefix = format!("-DPAPI_PREFIX={}", Papi::Ours.prefix().display());
    let found = Run::new("cmake").arg(prefix).arg(root().join("examples/cmake")).dir(&build).ok();
    assert!(
        found.stdout.contains(r#"stage/lib/libpapi.so (found suitable version "7.2.0""#),
        "{found}"
    );
    Run::new("cmake").args(["--build", "."]).dir(&build).ok();
    assert_filled_64_mib(&Run::new(build.path().join("count")).on(Papi::Ours).ok().stdout);
}

#[test]
fn top_down() {
    let program = Build::new("../examples/topdown.c").compile();
    let mix =
        "retiring=0.1,bad_speculation=0.1,frontend_bound=0.2,backend_bound=0.6,memory_bound=0.4";
    let run = program.run().model("sapphire-rapids").env("PMU_MODEL_WORK", "cpu-time");
    let output = run.env("PMU_MODEL_MIX", mix).ok().stdout;
    let share = |line: &str| line.rsplit(' ').next()?.strip_suffix('%')?.parse::<f64>().ok();
    let shares: Vec<_> = output.lines().filter_map(share).collect();
    assert_eq!(shares.len(), 12, "{output}");
    for (line, expected) in [(0, 10.0), (3, 10.0), (6, 20.0), (9, 60.0), (10, 40.0), (11, 20.0)] {
        assert!((shares[line] - expected).abs() < 1.0, "{output}");
    }
    assert!(program.run().model("no-pmu").fails().stderr.contains("no PMU"));
}
