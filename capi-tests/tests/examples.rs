//! The C, C++, Fortran and CMake examples.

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
