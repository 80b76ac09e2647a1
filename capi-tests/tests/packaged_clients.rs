//! Programs that others built against real PAPI, run on our library.

use capi_tests::{Papi, Run};

/// One of a real PAPI's tools, on our library. conda-forge's have an RPATH.
fn on_ours(papi: Papi, name: &str) -> Run {
    match papi {
        Papi::Conda72 => papi.tool(name).preloading_ours("libpapi.so.7.2"),
        _ => papi.tool(name).on(Papi::Ours),
    }
}

#[test]
fn both_command_lines_count_software_events() {
    for papi in [Papi::Debian70, Papi::Conda72] {
        // Real PAPI knows no event by the second name.
        let events = ["perf::TASK-CLOCK", "software/config=2/"];
        let output = on_ours(papi, "papi_command_line").args(events).ok();
        for event in events {
            let (_, rest) = output.stdout.split_once(&format!("\n{event} : \t")).unwrap();
            assert!(rest.split(' ').next().unwrap().parse::<u64>().unwrap() > 0, "{output}");
        }
    }
}

/// Each tool with its arguments, and something that it prints only if the library served it.
#[cfg(target_arch = "x86_64")]
fn every_tool_runs(papi: Papi) {
    const TOOLS: [(&str, &str); 13] = [
        ("papi_avail -a", "PAPI_DP_OPS  0x80000068  Yes "),
        ("papi_clockres", "PAPI_get_virt_usec :"),
        ("papi_command_line PAPI_TOT_INS", "PAPI_TOT_INS : \t"),
        ("papi_component_avail", "Name:   topdown"),
        ("papi_cost -t 20", "Total cost for PAPI_read (1 derived_[add|sub] counter)"),
        ("papi_decode -a", "PAPI_DP_OPS,DERIVED_POSTFIX,N0|"),
        ("papi_error_codes", "Error code   -7: The event does not exist"),
        ("papi_event_chooser PRESET PAPI_TOT_CYC", "PAPI_TOT_INS 0x80000032"),
        ("papi_hardware_avail", "L1d Cache"),
        ("papi_mem_info", "L1 Data Cache:"),
        ("papi_multiplex_cost -x 4 -t 20", "###Multiplexed PAPI_reset()"),
        ("papi_native_avail -e INST_RETIRED", ":ANY_P -- "),
        ("papi_xml_event_info -p", "name=\"PAPI_DP_OPS\""),
    ];
    let entries = papi.prefix().join("bin").read_dir().unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let calls_nothing = |name: &str| name.starts_with("papi_hl_") || name == "papi_version";
    let is_tool = |name: &String| name.starts_with("papi_") && !calls_nothing(name);
    let mut names: Vec<_> = names.filter(is_tool).collect();
    names.sort_unstable();
    assert_eq!(names, TOOLS.map(|(words, _)| words.split(' ').next().unwrap()));

    for (name, (words, expected)) in names.iter().zip(TOOLS) {
        let run = on_ours(papi, name).args(words.split(' ').skip(1));
        let output = run.model("skylake-sp").ok();
        let saved = std::fs::read_to_string(output.dir.join("papi_reset.dat")).unwrap_or_default();
        assert!(output.stdout.contains(expected) || saved.contains(expected), "{output}");
        assert!(!output.stderr.contains("enumeration"), "{output}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn every_tool_of_debian_runs() {
    every_tool_runs(Papi::Debian70);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn every_tool_of_conda_forge_runs() {
    every_tool_runs(Papi::Conda72);
}

/// The wheel has PAPI 6.0 linked in, which has no component named topdown.
#[test]
#[cfg(target_arch = "x86_64")]
fn python_papi_counts_and_reads_structures() {
    const PROGRAM: &str = r#"
import mmap, os, sys
from pypapi import papi_low as papi

papi.library_init()
events = papi.create_eventset()
papi.add_named_event(events, "perf::PAGE-FAULTS")
memory = mmap.mmap(-1, 3000 * mmap.PAGESIZE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
papi.start(events)
for page in range(3000):
    memory[page * mmap.PAGESIZE] = 1
faults = papi.stop(events)
assert 3000 <= faults[0] < 3100, faults

cpu, topdown = papi.get_component_info(0), papi.get_component_info(2)
assert (cpu.name, cpu.disabled, cpu.num_mpx_cntrs, topdown.name) == ("perf_event", 0, 512, "topdown")
info = papi.get_event_info(papi.event_name_to_code("perf::PAGE-FAULTS"))
assert (info.symbol, info.component_index) == ("perf::PAGE-FAULTS", 0), info
assert papi.get_event_info(papi.event_name_to_code("PAPI_TOT_CYC")).symbol == "PAPI_TOT_CYC"
assert papi.get_hardware_info().totalcpus == os.cpu_count()
assert papi.get_executable_info().fullname == os.path.realpath(sys.executable)
assert papi.get_dmem_info().resident >= 3000 * mmap.PAGESIZE // 1024
assert any("libpapi.so" in library.name for library in papi.get_shared_lib_info().map)
papi.shutdown()
"#;
    let python = Papi::Ours.prefix().with_file_name("python-papi/bin/python");
    assert!(python.exists(), "no {python:?}: run .ci/install-packages");
    let run = Run::new(python).args(["-c", PROGRAM]);
    run.preload(Papi::Ours.lib().join("libpapi.so.6.0")).ok();
}

/// PAPI's own tests pass options this way.
#[test]
fn an_option_may_be_one_member_of_the_union() {
    capi_tests::c("interface/option_members").run().ok();
}
