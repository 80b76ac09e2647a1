//! The library among threads, forks, signals and the dynamic loader, on the real kernel.

use capi_tests::{Build, Papi, Run, c, scratch};

fn scenario(name: &str) {
    c("hardening/concurrency").run().arg(name).env("PAPI_EVENTS", "perf::PAGE-FAULTS").ok();
}

#[test]
fn threads_may_make_their_first_calls_at_once() {
    scenario("init");
}

#[test]
fn any_call_may_race_any_other_and_a_shutdown() {
    scenario("shutdown");
}

#[test]
fn a_child_forked_among_busy_threads_counts_and_disturbs_nothing() {
    scenario("fork");
}

#[test]
fn the_first_set_may_be_created_while_another_thread_forks() {
    scenario("first-set");
}

#[test]
fn an_event_is_added_or_not_while_the_counted_threads_come_and_go() {
    scenario("whole-process");
}

#[test]
fn signals_may_interrupt_any_call() {
    scenario("signals");
}

#[test]
fn cancellation_waits_until_a_call_has_returned() {
    scenario("cancel");
}

#[test]
fn a_process_may_exit_while_its_threads_count_and_sample() {
    scenario("exit");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_handler_may_use_a_set_after_any_instruction() {
    let dir = capi_tests::scratch();
    let events = dir.path().join("events");
    let ratio = "EVENT,TIME_PER_FAULT,DERIVED_INFIX,N0/N1,perf::TASK-CLOCK,perf::PAGE-FAULTS\n";
    std::fs::write(&events, ratio).unwrap();
    c("hardening/every_instruction").run().env("PAPI_USER_EVENTS_FILE", events).ok();
}

fn unloads(library: impl Into<std::ffi::OsString>) {
    Build::new("c/hardening/unloading.c").unlinked().compile().run().arg(library).ok();
}

#[test]
fn the_library_survives_dlclose() {
    unloads(Papi::Ours.lib().join("libpapi.so"));
}

#[test]
fn so_does_a_plugin_that_links_the_archive() {
    let dir = scratch();
    let link = Run::new("cc").args(["-shared", "-o", "plugin.so", "-Wl,-u,PAPI_library_init"]);
    link.arg(Papi::Ours.lib().join("libpapi.a")).args(["-pthread", "-lm", "-ldl"]).dir(&dir).ok();
    unloads(dir.path().join("plugin.so"));
}
