//! The components of another PAPI: a mock in the layouts of two releases, and Debian's.

use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;

use capi_tests::{Build, Papi, Program, Run, c, scratch, target_dir, tool};

const FORWARD: &str = "PAPIRUS_FORWARD";

/// A prefix with the runtime in lib/, and the mock PAPI in 7.0/lib and 7.2/lib.
fn mocks() -> &'static PathBuf {
    static DIR: OnceLock<PathBuf> = OnceLock::new();
    DIR.get_or_init(|| {
        let dir = target_dir().join("tmp/forwarding");
        let install = |source: &str, papi, file: &str, soname: &str| {
            let build = Build::new(source).against(papi).unlinked().flag("-shared").flag("-fPIC");
            let path = format!("-Wl,-z,now,-soname,{soname},-rpath,{}/lib", dir.display());
            let file = dir.join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            let _ = fs::remove_file(&file);
            fs::copy(build.flag(path).compile().path(), file).unwrap();
        };
        install("c/components/runtime.c", Papi::Ours, "lib/libruntime.so", "libruntime.so");
        for (release, papi) in [("7.0", Papi::Debian70), ("7.2", Papi::Conda72)] {
            let soname = format!("libpapi.so.{release}");
            install("c/components/mock_papi.c", papi, &format!("{release}/lib/{soname}"), &soname);
            let link = dir.join(format!("{release}/lib/libpapi.so"));
            let _ = fs::remove_file(&link);
            std::os::unix::fs::symlink(soname, link).unwrap();
        }
        dir
    })
}

fn client(papi: Papi) -> Build {
    let lib = mocks().join("lib");
    let build = Build::new("c/components/forwarded.c").against(papi);
    build.flag(lib.join("libruntime.so")).flag(format!("-Wl,-rpath,{}", lib.display()))
}

fn case(words: &str) -> Run {
    static CLIENT: OnceLock<Program> = OnceLock::new();
    let client = CLIENT.get_or_init(|| client(Papi::Ours).compile());
    client.run().env(FORWARD, mocks().join("7.2")).args(words.split(' '))
}

fn with_mock(name: &str) -> Run {
    let runtime = mocks().join("lib/libruntime.so");
    tool(name).env(FORWARD, mocks().join("7.0/lib")).env("LD_PRELOAD", runtime)
}

#[test]
fn it_is_loaded_and_started_only_when_needed() {
    case("lazy").ok();
    case("lazy").model("sapphire-rapids").ok();
}

#[test]
fn a_component_counts_beside_the_cpu_in_two_threads() {
    case("counts").ok();
    client(Papi::Ours)
        .statically()
        .compile()
        .run()
        .env(FORWARD, mocks().join("7.0"))
        .arg("counts")
        .ok();
}

#[test]
fn it_works_under_addresssanitizer() {
    let program = client(Papi::Ours).flag("-fsanitize=address").compile();
    let run = program.run().env(FORWARD, mocks().join("7.2")).env("ASAN_OPTIONS", "detect_leaks=0");
    run.arg("gauge").ok();
}

#[test]
fn a_gauge_reads_as_a_gauge() {
    case("gauge").ok();
}

#[test]
fn regions_add_counts_up_and_keep_gauges() {
    let events = "gpu:::launches,nvml:::H100:power,gpu:::context=instant,perf::PAGE-FAULTS";
    let output = case("regions").env("PAPI_EVENTS", events).ok();
    let report = fs::read_dir(output.dir.join("papi_hl_output")).unwrap().next().unwrap().unwrap();
    let report: serde_json::Value =
        serde_json::from_str(&fs::read_to_string(report.path()).unwrap()).unwrap();
    let regions = report["threads"]["0"]["regions"].as_object().unwrap();
    assert_eq!(regions.len(), 2, "{report:#}");
    for region in regions.values() {
        assert_eq!(region["gpu:::launches"], "9", "{report:#}");
        assert_eq!(region["nvml:::H100:power"], "75", "{report:#}");
        assert_eq!(region["gpu:::context"], "7", "{report:#}");
    }
}

#[test]
fn a_timer_finds_its_overflows() {
    case("overflow").ok();
}

#[test]
fn each_caller_sees_each_release_in_its_own_layouts() {
    let events = "gpu:::launches|Event number 0|0\n\
                  gpu:::launches:device=0|Event number 1|0\n\
                  gpu:::launches:device=1|Event number 2|0\n\
                  gpu:::context|Event number 3|0\n\
                  gpu:::busy|Event number 4|2\n\
                  gpu:::multipass|Event number 5|0\n";
    let (old, new) = (client(Papi::Debian70).compile(), client(Papi::Conda72).compile());
    for (caller, mock, rest) in [
        (&old, "7.0", ""),
        (&old, "7.2", ""),
        (&new, "7.0", "qualifiers: 0\n"),
        (&new, "7.2", "qualifiers: 1\n"),
    ] {
        let run = caller.run().on(Papi::Ours).env(FORWARD, mocks().join(mock));
        assert_eq!(run.arg("listing").ok().stdout, [events, rest].concat());
    }
}

#[test]
fn a_slow_component_does_not_stall_another_threads_fork() {
    for call in ["load", "init", "name", "add", "start", "read", "stop", "destroy"] {
        case("fork").arg(call).ok();
    }
}

#[test]
fn papis_soname_stays_ours() {
    case("soname libpapi.so.7.0").env(FORWARD, mocks().join("7.0")).ok();
}

#[test]
fn the_tools_list_and_count_its_events() {
    let components = with_mock("papi_component_avail").ok().stdout;
    assert!(components.contains("Native: 4, Preset: 0, Counters: 8"), "{components}");
    assert!(components.contains("Disabled: libbroken.so is missing"), "{components}");
    let events = with_mock("papi_native_avail").ok().stdout;
    assert!(
        events.contains("| gpu:::launches ") && events.contains("|     :device=1 "),
        "{events}"
    );
    assert_eq!(events.matches("| nvml:::H100:power ").count(), 2, "{events}");
    let counted = with_mock("papi_command_line").args(["gpu:::busy", "perf::TASK-CLOCK"]).ok();
    assert!(counted.stdout.contains("gpu:::busy : \t0.250"), "{counted}");
}

#[test]
fn stat_counts_machine_wide_events_and_refuses_those_of_its_own_process() {
    let stat = |event| with_mock("papirus").args(["stat", "-e", event, "--", "true"]);
    let power = stat("nvml:::H100:power").ok();
    assert!(power.stderr.contains("nvml:::H100:power"), "{power}");
    let launches = stat("gpu:::launches").fails();
    assert!(launches.stderr.contains("from inside the program"), "{launches}");
}

#[test]
fn a_wrong_library_is_reported_once_and_the_cpu_still_counts() {
    let dir = scratch();
    fs::write(dir.path().join("text"), "no library").unwrap();
    for (path, cause) in [
        (dir.path().join("missing"), "No such file"),
        (dir.path().join("text"), "no shared library"),
        (Papi::Ours.prefix(), "Papirus's own"),
        (Papi::Ours.lib().join("libpapi.so.7.0"), "Papirus's own"),
    ] {
        let output = c("events/event_listing").run().env(FORWARD, path).ok();
        assert_eq!(output.stderr.matches(cause).count(), 1, "{output}");
    }
    let quiet = tool("papi_component_avail").env(FORWARD, " None ").ok();
    assert!(quiet.stderr.is_empty() && !quiet.stdout.contains("come from"), "{quiet}");
}

#[test]
fn debians_papi_lends_its_gpu_component_and_opens_no_counter() {
    let listed = |run: Run| {
        let stdout = run.ok().stdout;
        let mut lines = stdout.lines().skip_while(|line| !line.starts_with("Name:   rocm_smi"));
        [lines.next().unwrap().to_owned(), lines.next().unwrap().to_owned()]
    };
    let library = Papi::Debian70.lib().join("libpapi.so");
    let ours = listed(tool("papi_component_avail").env(FORWARD, &library));
    assert_eq!(ours, listed(Papi::Debian70.tool("papi_component_avail")));

    let trace =
        Run::new("strace").args(["-fe", "trace=perf_event_open,openat"]).env(FORWARD, library);
    let tool = Papi::Ours.prefix().join("bin/papi_command_line");
    let calls = trace.arg(tool).arg("rocm_smi:::NUMDevices").fails().stderr;
    assert!(calls.contains("libpapi.so.7.0") && !calls.contains("perf_event_open"), "{calls}");
}

#[test]
fn exec_forwards_to_the_papi_that_the_program_was_linked_with() {
    let exec = || tool("papirus").args(["exec", "--"]);
    let mock = mocks().join("7.0/lib");
    let program = client(Papi::Debian70).flag(format!("-Wl,-rpath,{}", mock.display())).compile();
    exec().arg(program.path()).arg("counts").env("LD_LIBRARY_PATH", Papi::Ours.lib()).ok();
    let unwanted = exec().arg(program.path()).arg("counts").env(FORWARD, "none").fails();
    assert!(unwanted.stderr.contains("PAPI_add_named_event"), "{unwanted}");
}

#[test]
fn exec_answers_dlopen_and_forwards_to_the_systems_papi() {
    let program = Build::new("c/components/by_dlopen.c").unlinked().compile();
    program.run().fails();
    assert_eq!(tool("papirus").args(["exec", "--"]).arg(program.path()).ok().stdout, "1\n");
}
