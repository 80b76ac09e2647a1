//! papirus.hpp, and the package that CMake finds.

use std::fs;

use capi_tests::examples::printed;
use capi_tests::{Build, Papi, Run, root, scratch, with_pages_in_place};

#[test]
fn sets_and_regions_count_known_work() {
    // The second flag makes many programs blind to NaN.
    let program = Build::new("c/cpp/cases.cpp").flag("-std=c++11").flag("-ffast-math");
    let program = program.flag(Papi::Ours.lib().join("libsde.so")).compile();
    let on_kernel =
        ["page_faults", "mistakes", "moves", "unwinding", "beside_papis_calls", "threads", "forks"];
    for case in on_kernel {
        with_pages_in_place(|| {
            let output = program.run().arg(case).env("PAPI_EVENTS", "page-faults").ok();
            assert_eq!(output.stderr, "", "{case}");
        });
    }

    let dir = scratch();
    let events = dir.path().join("events");
    let ratio = |name, by| format!("EVENT,{name},DERIVED_INFIX,N0/N1,PAPI_TOT_INS,{by}\n");
    let ratios = ratio("MY_RATIO", "PAPI_TOT_CYC") + &ratio("MY_UNDEFINED", "alignment-faults");
    fs::write(&events, ratios).unwrap();
    let on_model = |case| program.run().arg(case).model("sapphire-rapids");
    on_model("ratios").env("PAPI_USER_EVENTS_FILE", events).ok();
    assert_eq!(on_model("turns").ok().stderr, "");
    on_model("lost_counters").ok();
    on_model("estimates").env("PMU_MODEL_PARANOID", "2").ok();
}

#[test]
fn the_header_is_clean_in_every_dialect() {
    let warnings = "-Wall -Wextra -Werror -pedantic -Wshadow -Wconversion -Wsign-conversion -Wundef \
                    -Wold-style-cast -Wfloat-equal -Weffc++ -Wzero-as-null-pointer-constant";
    let dir = scratch();
    let check = |standard, body| {
        let source =
            format!("#include <papirus.hpp>\n#include <papirus.hpp>\nint main() {{ {body} }}\n");
        fs::write(dir.path().join("main.cpp"), source).unwrap();
        let compiler = Run::new("c++").args(warnings.split_whitespace()).dir(&dir);
        let compiler =
            compiler.arg(format!("-std=c++{standard}")).args(["-fsyntax-only", "main.cpp"]);
        compiler.arg("-I").arg(Papi::Ours.prefix().join("include"))
    };
    let body = r#"papirus::region r("r"); papirus::event_set a("x"), b({"x", "y"}, 1), c{"x"};"#;
    for standard in [11, 14, 17, 20, 23] {
        check(standard, body).ok();
    }
    assert!(check(17, r#"papirus::region("r");"#).fails().stderr.contains("nodiscard"));
}

/// Instructions in user mode, as valgrind counts them.
#[test]
fn a_read_adds_only_a_copy_to_the_c_call() {
    let program = Build::new("c/cpp/cost.cpp").flag("-O2").flag("-Wl,-z,now").compile();
    let [papi_read, read_values, event_set] =
        ["papi_read", "read_values", "event_set"].map(|way| {
            let only = format!("--toggle-collect=by_{way}");
            let output = program
                .run()
                .under(["valgrind", "--tool=callgrind", "--callgrind-out-file=counts", &only])
                .ok();
            printed(&fs::read_to_string(output.dir.join("counts")).unwrap(), "totals:") / 1000
        });
    println!(
        "PAPI_read {papi_read}, papirus_read_values {read_values}, event_set::read {event_set}"
    );
    assert!((read_values..=read_values + 60).contains(&event_set) && papi_read > 20);
}

/// Runs `make TARGET` for the files that are staged, which it is told not to build again.
fn make(target: &str, variables: &[String]) {
    let make =
        Run::new("sh").args(["-c", r#"umask 077 && exec make -s -o all "$@""#, "sh", target]);
    make.args(variables)
        .arg(format!("CARGO_TARGET_DIR={}", capi_tests::target_dir().display()))
        .dir(root())
        .ok();
}

#[test]
fn cmake_finds_an_install_that_was_moved_whatever_its_libdir() {
    for lib in ["lib64", &format!("lib/{}-linux-gnu", std::env::consts::ARCH)] {
        let dir = scratch();
        let places = |root: &str| {
            let destination = format!("DESTDIR={}/{root}", dir.path().display());
            ["PREFIX=/opt/p".into(), format!("LIBDIR=/opt/p/{lib}"), destination]
        };
        make("install", &places("staging"));
        let moved = dir.path().join("moved here");
        fs::rename(dir.path().join("staging"), &moved).unwrap();
        let prefix = moved.join("opt/p");
        assert_eq!(Run::new("find").arg(&prefix).args(["!", "-perm", "-o=r"]).ok().stdout, "");

        let cmake = || Run::new("cmake").dir(&dir);
        let example = prefix.join("share/doc/papirus/examples/cpp");
        cmake().arg(format!("-DCMAKE_PREFIX_PATH={}", prefix.display())).arg(example).ok();
        cmake().args(["--build", "."]).ok();
        for (name, is_shared) in [("fill", true), ("fill_static", false)] {
            let output = Run::new(dir.path().join(name)).ok().stdout;
            assert!((32..16_800).contains(&printed(&output, "page-faults")), "{output}");
            let loaded = Run::new("ldd").arg(dir.path().join(name)).ok().stdout;
            assert_eq!(loaded.contains("libpapi"), is_shared, "{loaded}");
            assert_eq!(loaded.contains(&format!("moved here/opt/p/{lib}/libpapi")), is_shared);
        }

        make("uninstall", &places("moved here"));
        assert_eq!(Run::new("find").arg(moved).args(["!", "-type", "d"]).ok().stdout, "");
    }
}

#[test]
fn the_module_file_leads_cmake_to_the_versions_that_it_serves() {
    let requests = [
        ("", true),
        ("0.0.1", true),
        (concat!(env!("CARGO_PKG_VERSION"), " EXACT"), true),
        ("0.0.1...99", true),
        ("0.0.1 EXACT", false),
        (concat!("0.0.1...<", env!("CARGO_PKG_VERSION")), false),
        ("7.2", false),
    ];
    let mut project = String::from("cmake_minimum_required(VERSION 3.19)\nproject(p NONE)\n");
    for (request, _) in requests {
        project += &format!("find_package(Papirus {request} QUIET)\nmessage(${{Papirus_FOUND}})\n");
    }
    let dir = scratch();
    fs::write(dir.path().join("CMakeLists.txt"), project).unwrap();
    let script = r#"eval "$(modulecmd bash load papirus)" && cmake ."#;
    let modules = Papi::Ours.prefix().join("share/modulefiles");
    let found = Run::new("bash").args(["-c", script]).env("MODULEPATH", modules).dir(&dir).ok();
    let found: Vec<_> = found.stderr.lines().map(|line| line == "1").collect();
    assert_eq!(found, requests.map(|request| request.1));
}
