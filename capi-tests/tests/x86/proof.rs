//! The guest itself is right, as perf and real PAPI show. Nothing here uses Papirus.

use capi_tests::{Build, Output, Papi, Run, work};

use crate::{MACHINES, SPR};

/// The counts of `perf stat` around the `work` command.
fn perf_stat(machine: &str, events: &str, phases: &[&str]) -> Vec<String> {
    let work = work();
    let perf = ["perf", "stat", "-x,", "-e", events];
    let Output { stderr, .. } = work.run().args(phases).under(perf).guest(machine).ok();
    stderr.lines().map(|line| line.split(',').next().unwrap().into()).collect()
}

#[test]
#[ignore = "run make test-x86"]
fn perf_counts_the_declared_work_exactly() {
    // Half a second at 2 GHz. Each slot of light work holds 1.1 instructions, and every eighth branches.
    for (machine, width) in [(SPR, 6), ("zen4", 6), ("skylake-sp", 4)] {
        let instructions = 330_000_000u64 * width;
        let counts = perf_stat(machine, "cycles:u,instructions:u,branches:u", &["typical=500"]);
        let truth = [1_000_000_000, instructions, instructions / 8];
        assert_eq!(counts, truth.map(|count| count.to_string()), "{machine}");
    }
    let both = "cpu_core/cycles/u,cpu_atom/cycles/u";
    let scaled_by_perf = perf_stat("alder-lake", both, &["cpu=1", "typical=500"]);
    assert_eq!(scaled_by_perf[0], "0");
    let cycles: f64 = scaled_by_perf[1].parse().unwrap();
    assert!((1.0..1.02).contains(&(cycles / 1e9)), "{cycles}");
}

#[test]
#[ignore = "run make test-x86"]
fn the_virtual_machine_lacks_what_a_hypervisor_keeps() {
    let off_core = "cpu/event=0x2a,umask=1,offcore_rsp=0x10001/";
    assert_eq!(perf_stat("vm", off_core, &["typical=1"]), ["<not supported>"]);
    assert_ne!(perf_stat(SPR, off_core, &["typical=1"]), ["<not supported>"]);
    let events = "ls /sys/bus/event_source/devices/cpu/events";
    assert!(!Run::new("sh").args(["-c", events]).guest("vm").ok().stdout.contains("slots"));
}

#[test]
#[ignore = "run make test-x86"]
fn the_driver_finds_nothing_to_complain_of() {
    for machine in MACHINES {
        let log = Run::new("sh").args(["-c", "uname -r; dmesg"]).guest(machine).ok().stdout;
        assert!(log.contains("PMU driver"), "{log}");
        assert!(!log.contains("Call Trace") && !log.contains("unchecked MSR"), "{log}");
    }
}

#[test]
#[ignore = "run make test-x86"]
fn real_papi_shows_its_known_faults() {
    let program = Build::new("c/model/real_papi.c").against(Papi::Conda72).compile();
    let case = |machine, name| program.run().guest(machine).arg(name);
    for name in ["one_event_when_multiplexed", "four_equal_shares", "backend_bound_reads_zero"] {
        case(SPR, name).ok();
    }
    case(SPR, "sane_without_rdpmc").env("PMU_MODEL_RDPMC", "0").ok();
    for machine in [SPR, "skylake-sp", "zen4"] {
        case(machine, "ordinary_events").ok();
    }
    case(SPR, "ordinary_events").env("PMU_MODEL_PARANOID", "2").unprivileged().guest_cpus(1).ok();
}
