//! A preloaded library that plays the kernel's side of perf_event for a described CPU, with known
//! ground truth. It is for tests and is never shipped; `docs/model.md` is its manual.
//!
//! `interpose` and `api` are the ways in. They bring a `thread` up to date and then ask the
//! `kernel`, which counts `work` as the descriptions in `cpus` say. The `emulator` is the same
//! hardware for the x86 guest, which has a real kernel.
#![cfg(target_arch = "x86_64")]

mod api;
mod cpuid;
mod cpus;
mod emulator;
mod faults;
mod interpose;
mod kernel;
mod metrics;
mod model;
mod quantity;
mod real;
mod sources;
mod sysfs;
mod thread;
mod traps;
mod work;
