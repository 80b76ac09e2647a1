//! Software-defined events, with our libsde and with PAPI's.

use std::fs;
use std::path::{Path, PathBuf};

use capi_tests::{Build, Papi, Program, Run, root, scratch, tool};

/// Links the libsde of `papi`, which then beats ours in the search path.
fn with_libsde(build: Build, papi: Papi) -> Build {
    let path = format!("-Wl,--disable-new-dtags,-rpath,{}", papi.lib().display());
    build.flag(papi.lib().join("libsde.so")).flag(path)
}

/// Runs on our libpapi, whatever the program's RPATH.
fn on_ours(program: &Program) -> Run {
    tool("papirus").args(["exec", "--"]).arg(program.path())
}

fn publisher(papi: Papi) -> Program {
    let build = Build::new("c/components/publisher.c").against(papi).unlinked();
    with_libsde(build.flag("-shared").flag("-fPIC"), papi).compile()
}

#[test]
fn every_kind_of_event_is_read_from_our_libsde() {
    let build = Build::new("c/components/sde.c");
    let output = with_libsde(build, Papi::Ours).compile().run().arg("ours").ok();
    assert_eq!(output.stderr.matches("reads -1").count(), 1, "{output}");
}

#[test]
fn every_kind_of_event_is_read_from_papis_libsde() {
    for papi in [Papi::Debian70, Papi::Conda72] {
        on_ours(&with_libsde(Build::new("c/components/sde.c").against(papi), papi).compile()).ok();
    }
}

#[test]
fn in_regions_a_late_count_is_right_and_other_late_events_have_no_value() {
    let names = ["QUEUE=0/0", "QUEUE=0/1", "level", "seconds", "misspelt"]
        .map(|own| format!("sde:::Lib::{own}"));
    let program = with_libsde(Build::new("c/components/sde_regions.c"), Papi::Ours).compile();
    let output = program.run().env("PAPI_EVENTS", names.join(",")).ok();
    let report = fs::read(output.dir.join("papi_hl_output/rank_000000.json")).unwrap();
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    for region in ["0", "1"] {
        let values =
            names.each_ref().map(|name| report["threads"]["0"]["regions"][region][name].as_str());
        assert_eq!(values, [Some("40"), Some("2"), None, None, None], "{report}");
    }
    let problems = report["problems"].as_array().unwrap();
    for (name, cause) in
        names[2..].iter().zip(["before the first region", "before the first region", "spelling"])
    {
        let problem = problems.iter().find(|problem| problem["item"] == **name).unwrap();
        assert!(problem["cause"].as_str().unwrap().contains(cause), "{problem}");
    }
}

#[test]
fn the_archives_find_each_other_without_a_symbol_table() {
    let archive = Papi::Ours.lib().join("libsde.a");
    let build = || Build::new("c/components/sde.c").flag(&archive);
    build().compile().run().arg("ours").ok();
    build().statically().flag("-static").flag("-w").compile().run().arg("ours").ok();
}

#[test]
fn the_cpp_header_publishes_for_us_and_for_papi() {
    let source = || Build::new("c/components/sde.cpp").flag("-std=c++11").flag("-pedantic");
    with_libsde(source(), Papi::Ours).compile().run().ok();
    let for_debian = source().unlinked().flag(Papi::Debian70.lib().join("libpapi.so"));
    let release = "-DRELEASE=0x07000000";
    with_libsde(for_debian.flag(release), Papi::Ours).compile().run().ok();
}

#[test]
fn a_publisher_that_is_loaded_late_and_locally_is_found() {
    let host = capi_tests::c("components/plugin_host");
    for papi in [Papi::Ours, Papi::Debian70] {
        host.run().arg(publisher(papi).path()).ok();
    }
}

#[test]
fn native_avail_lists_the_events_of_a_library_or_of_a_programs_libraries() {
    for papi in [Papi::Ours, Papi::Debian70] {
        let library = publisher(papi);
        let program = Build::new("c/interface/client.c").flag(library.path()).compile();
        for file in [library.path(), program.path()] {
            let listed = tool("papi_native_avail").arg("-sde").arg(file).ok().stdout;
            assert!(listed.contains("| sde:::Solver::STEPS "), "{listed}");
            assert!(listed.contains("Steps of the solver"), "{listed}");
        }
    }
    let none = tool("papi_native_avail").args(["-sde", "/bin/true"]).fails();
    assert!(none.stderr.contains("papi_sde_hook_list_events"), "{none}");
}

#[test]
fn we_export_all_that_papis_libsde_does() {
    let exports = |papi: Papi| {
        let listing = Run::new("nm").args(["-Dj", "--defined-only"]);
        listing.arg(papi.lib().join("libsde.so")).ok().stdout
    };
    let ours = exports(Papi::Ours);
    for name in exports(Papi::Debian70).lines().chain(exports(Papi::Conda72).lines()) {
        assert!(!name.contains("sde") || ours.lines().any(|own| own == name), "{name}");
    }
}

const EXAMPLES: &str = "/usr/share/doc/papi-examples/examples";

/// Each of PAPI's drivers that Debian ships, with the library that it drives.
const DRIVERS: [(&str, Option<&str>); 9] = [
    ("Minimal_Test", None),
    ("Simple_Driver", Some("Simple_Lib")),
    ("Simple2_Driver", Some("Simple2_Lib")),
    ("Simple2_NoPAPI_Driver", Some("Simple2_Lib")),
    ("Recorder_Driver", Some("Lib_With_Recorder")),
    ("Created_Counter_Driver", Some("Lib_With_Created_Counter")),
    ("Overflow_Driver", Some("Lib_With_Created_Counter")),
    ("Simple_CountingSet_Driver", Some("CountingSet_Lib")),
    ("MemoryLeak_CountingSet_Driver", Some("CountingSet_Lib")),
];

#[test]
#[ignore = "run make test-sde"]
fn papis_own_tests_pass_on_our_libsde_and_on_debians() {
    let source = |name| PathBuf::from(format!("{EXAMPLES}/components/sde/tests/{name}.c"));
    let testlib = Path::new(EXAMPLES).join("testlib");
    let include = format!("-I{}", testlib.display());
    for papi in [Papi::Ours, Papi::Debian70] {
        for (driver, library) in DRIVERS {
            let library = library.map(|name| {
                let build = Build::new(source(name)).against(papi).unlinked().flag(&include);
                with_libsde(build.flag("-shared").flag("-fPIC").flag("-w"), papi).compile()
            });
            let build = Build::new(source(driver)).source(testlib.join("test_utils.c"));
            let build = build.against(papi).flag("-w").flag(&include);
            let build = library.iter().fold(build, |build, library| build.flag(library.path()));
            let output = on_ours(&with_libsde(build, papi).compile()).ok();
            assert!(output.stdout.contains("PASSED"), "{output}");
            println!("{driver} passes on the libsde of {papi:?}");
        }
    }
}

#[test]
fn the_manuals_example_prints_what_it_says() {
    let manual = fs::read_to_string(root().join("docs/components.md")).unwrap();
    let example = manual.split("```c\n").nth(1).unwrap().split("```").next().unwrap();
    let dir = scratch();
    fs::write(dir.path().join("example.c"), example).unwrap();
    let program = with_libsde(Build::new(dir.path().join("example.c")), Papi::Ours).compile();
    assert_eq!(program.run().ok().stdout, "40 steps\n");
}
