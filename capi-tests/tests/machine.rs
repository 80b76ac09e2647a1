//! Timers, locks and facts about the machine, through the C interface.

use capi_tests::{Build, Papi, Run, c};

#[test]
fn timers_follow_the_kernels_clocks() {
    c("interface/timers").run().unprivileged().ok();
}

#[test]
fn the_processor_is_the_one_that_papi_sees() {
    let program = Build::new("c/interface/machine.c").against(Papi::Conda72).compile();
    assert_eq!(program.run().on(Papi::Ours).ok().stdout, program.run().ok().stdout);
}

#[test]
fn caches_are_the_ones_that_lscpu_sees() {
    let ours = c("interface/machine").run().arg("all").ok().stdout;
    let mut ours: Vec<_> = ours.lines().filter_map(|line| line.strip_prefix("cache ")).collect();
    let lscpu = Run::new("lscpu").args(["-B", "-C=NAME,ONE-SIZE,WAYS,COHERENCY-SIZE"]).ok().stdout;
    let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    ours.sort_unstable();
    assert_eq!(ours, lscpu.lines().skip(1).map(squeeze).collect::<Vec<_>>());
}

#[test]
fn the_program_its_libraries_and_its_memory() {
    c("interface/process").run().ok();
}

#[test]
fn locks_and_thread_storage() {
    c("interface/locks").run().ok();
}
