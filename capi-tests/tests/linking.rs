//! What the libraries export, and each way in which a program comes to load them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use capi_tests::{Build, Papi, Program, Run, c, scratch};

const RELEASES: [&str; 7] = ["5", "5.7", "6.0", "7.0", "7.1", "7.2", "7.3"];
const REMOVED_IN_6_0: [&str; 7] = [
    "accum_counters",
    "flips",
    "flops",
    "num_counters",
    "read_counters",
    "start_counters",
    "stop_counters",
];

fn symbols(which: &str, file: PathBuf) -> BTreeSet<String> {
    let listing = Run::new("nm").args([which, "--defined-only"]).arg(file).ok().stdout;
    listing.lines().filter_map(|line| line.split(' ').nth(2)).map(String::from).collect()
}

#[test]
fn exports_are_debians_the_removed_calls_and_our_extensions() {
    let ours = symbols("-D", Papi::Ours.lib().join("libpapi.so"));
    assert_eq!(symbols("-g", Papi::Ours.lib().join("libpapi.a")), ours);

    let mut expected = symbols("-D", Papi::Debian70.lib().join("libpapi.so"));
    assert_eq!(expected.len(), 383);
    for call in REMOVED_IN_6_0 {
        expected.extend([format!("PAPI_{call}"), format!("PAPIF_{}", call.to_uppercase())]);
        expected.extend(["", "_", "__"].map(|end| format!("papif_{call}{end}")));
    }
    let missing: Vec<_> = expected.difference(&ours).collect();
    assert!(missing.is_empty(), "{missing:?}");
    let is_extension = |name: &&String| {
        ["papirus_", "papirusf_", "PAPIRUSF_"].iter().any(|prefix| name.starts_with(prefix))
    };
    let strays: Vec<_> = ours.difference(&expected).filter(|name| !is_extension(name)).collect();
    assert!(strays.is_empty(), "{strays:?}");
}

#[test]
fn each_release_reads_its_own_layouts() {
    c("interface/layouts").run().model("sapphire-rapids").ok();
}

#[test]
fn programs_built_with_real_papi_count() {
    for papi in [Papi::Debian70, Papi::Conda72] {
        let client = Build::new("c/interface/client.c").against(papi).compile();
        assert_served_by_us(&client.run().on(Papi::Ours).ok().stdout);
    }
    let debian = Papi::Debian70.tool("papi_command_line").on(Papi::Ours);
    let conda = Papi::Conda72.tool("papi_command_line").preloading_ours("libpapi.so.7.2");
    for tool in [debian, conda] {
        let output = tool.arg("perf::TASK-CLOCK").ok();
        let line = output.stdout.lines().find_map(|line| line.strip_prefix("perf::TASK-CLOCK :"));
        assert!(
            line.is_some_and(
                |count| count.trim().trim_end_matches(" ns").parse::<u64>().unwrap() > 0
            ),
            "{output}"
        );
    }
}

#[test]
#[should_panic(expected = "gets the wrong libpapi")]
fn the_harness_notices_an_rpath_that_beats_our_library() {
    Papi::Conda72.tool("papi_avail").on(Papi::Ours).ok();
}

#[track_caller]
fn assert_served_by_us(client_output: &str) {
    let served_by = Path::new(client_output.trim()).canonicalize().unwrap();
    assert_eq!(served_by, Papi::Ours.lib().join("libpapi.so.7.2").canonicalize().unwrap());
}

/// Builds the client as if against another release, with a stand-in that has its soname.
fn client_needing(soname: &str) -> Program {
    let dir = scratch();
    let functions = symbols("-D", Papi::Ours.lib().join("libpapi.so"));
    let source: String = functions.iter().map(|name| format!("void {name}(void) {{}}\n")).collect();
    fs::write(dir.path().join("stand_in.c"), source).unwrap();
    let flags = ["-shared", "stand_in.c", "-o", soname, &format!("-Wl,-soname,{soname}")];
    Run::new("cc").args(flags).dir(&dir).ok();
    Build::new("c/interface/client.c").unlinked().flag(dir.path().join(soname)).compile()
}

#[test]
fn every_soname_loads_by_search_path_preload_and_cache() {
    // The loader reads only /etc/ld.so.cache, so ours covers it in a mount namespace of its own.
    let dir = scratch();
    fs::write(dir.path().join("conf"), Papi::Ours.lib().to_str().unwrap()).unwrap();
    Run::new("/sbin/ldconfig").args(["-X", "-f", "conf", "-C", "cache"]).dir(&dir).ok();
    let cache = Run::new("/sbin/ldconfig").args(["-p", "-C", "cache"]).dir(&dir).ok().stdout;
    let mount = r#"mount --bind cache /etc/ld.so.cache && exec "$0""#;
    let with_our_cache = || Run::new("unshare").args(["-rm", "sh", "-c", mount]).dir(&dir);
    let can_mount = with_our_cache().arg("true").output().status.success();

    for release in RELEASES {
        let soname = format!("libpapi.so.{release}");
        let client = client_needing(&soname);
        assert_served_by_us(&client.run().on(Papi::Ours).ok().stdout);
        assert_served_by_us(&client.run().preloading_ours(&soname).ok().stdout);

        let entry = cache.lines().find(|line| line.trim().starts_with(&format!("{soname} ")));
        assert!(entry.unwrap().ends_with(Papi::Ours.lib().join(&soname).to_str().unwrap()));
        if can_mount {
            assert_served_by_us(&with_our_cache().arg(client.path()).ok().stdout);
        } else {
            eprintln!(
                "no mount namespace: {soname} is in the cache, but was not loaded through it"
            );
        }
    }
}

#[test]
fn the_archive_links_beside_libpfm4_and_rust_and_into_a_shared_object() {
    let dir = scratch();
    let rust = r#"#[unsafe(no_mangle)] pub extern "C" fn neighbour() { println!("neighbour") }"#;
    fs::write(dir.path().join("neighbour.rs"), rust).unwrap();
    let mut rustc = std::process::Command::new("rustc");
    rustc.args(["--crate-type=staticlib", "neighbour.rs"]).current_dir(&dir);
    assert!(rustc.status().unwrap().success());
    let crowded =
        Build::new("c/interface/client.c").statically().flag("-Wl,-u,neighbour,-u,pfm_initialize");
    let crowded = crowded
        .flag(dir.path().join("libneighbour.a"))
        .flag(Papi::Conda72.lib().join("libpfm.a"))
        .compile();
    assert_eq!(Path::new(crowded.run().ok().stdout.trim()), crowded.path());

    let wrapper = dir.path().join("libwrapper.so");
    let link = Run::new("cc").args(["-shared", "-Wl,-z,text,-u,PAPI_start", "-o"]).arg(&wrapper);
    link.arg(Papi::Ours.lib().join("libpapi.a")).ok();
    let client = Build::new("c/interface/client.c").unlinked().flag(&wrapper).compile();
    assert_eq!(Path::new(client.run().ok().stdout.trim()), wrapper);
}

#[test]
fn the_prefix_has_every_file_of_papis_that_a_build_names() {
    let listing = Run::new("find").args(["bin", "include", "lib", "-maxdepth", "2"]);
    let listing = listing.dir(Papi::Conda72.prefix()).ok().stdout;
    let is_papis = |path: &&str| ["papi", "sde", "pfm", "perfmon"].iter().any(|w| path.contains(w));
    let files: Vec<_> = listing.lines().filter(is_papis).collect();
    let mut missing = files.clone();
    missing.retain(|file| !Papi::Ours.prefix().join(file).exists());
    missing.sort_unstable();
    // Only PAPI's own header includes the first. The others would displace a newer libpfm4.
    let unwanted =
        ["include/papi_components_config_event_defs.h", "lib/libpfm.so.4", "lib/libpfm.so.4.13.0"];
    assert_eq!((missing, files.len() > 30), (unwanted.into(), true));
}

#[test]
fn libpfm_links_from_our_prefix_and_works() {
    let dir = scratch();
    let source = "#include <papi.h>\n#include <perfmon/pfmlib_perf_event.h>\n\
        int main(void) { return PAPI_library_init(PAPI_VER_CURRENT) < 0 || pfm_initialize() \
            || pfm_find_event(\"perf::PAGE-FAULTS\") < 0; }";
    fs::write(dir.path().join("both.c"), source).unwrap();
    let (lib, build) = (Papi::Ours.lib(), || Build::new(dir.path().join("both.c")));
    build().statically().flag(lib.join("libpfm.a")).compile().run().ok();
    let shared = build().flag(format!("-L{}", lib.display())).flag("-lpfm").compile();
    shared.run().ok();
    let loaded = Run::new("ldd").arg(shared.path()).env("LD_LIBRARY_PATH", &lib).ok().stdout;
    assert!(loaded.contains(lib.join("libpfm.so").to_str().unwrap()), "{loaded}");
}
