//! Hosts with more rights than their users. Only root can set these up, and in the guest we are root.

use std::fs;

use capi_tests::{Build, Output, scratch};

use crate::SPR;

#[test]
#[ignore = "run make test-x86"]
fn the_capability_is_as_good_as_root() {
    let grant = "setpriv --reuid=65534 --inh-caps=+perfmon --ambient-caps=+perfmon".split(' ');
    let program = Build::new("c/sets/pitfalls.c").statically().compile();
    let run = program.run().under(grant).arg("with_the_capability_alone").guest(SPR);
    run.env("PMU_MODEL_PARANOID", "2").ok();
}

#[test]
#[ignore = "run make test-x86"]
fn a_setuid_host_obeys_no_variable_that_names_a_file_or_steers_libpfm4() {
    let (program, dir) =
        (Build::new("c/hardening/setuid_host.c").statically().compile(), scratch());
    let (events, json, reports) =
        ["events.csv", "json", "reports"].map(|name| dir.path().join(name)).into();
    fs::write(&events, "EVENT,FROM_FILE,NOT_DERIVED,page-faults\n").unwrap();
    fs::create_dir(&json).unwrap();
    fs::write(json.join("broken.json"), "not JSON").unwrap();
    let cases = [
        ("PAPI_USER_EVENTS_FILE", events.as_os_str(), "FROM_FILE: found"),
        ("PAPIRUS_EVENTS_DIR", json.as_os_str(), "broken.json"),
        ("PAPIRUS_LIBPFM", "/no/such/libpfm.so".as_ref(), "/no/such/libpfm.so"),
        ("PAPIRUS_FORWARD", "/no/such/libpapi.so".as_ref(), "/no/such/libpapi.so"),
        ("PAPI_OUTPUT_DIRECTORY", reports.as_os_str(), "/reports/"),
    ];
    let run = |mode, variable, value| {
        let script = format!("cp $0 host; chown nobody host; chmod {mode} host; exec ./host $*");
        let run = program.run().arg("FROM_FILE");
        let run = run.env("PAPI_HL_VERBOSE", "1");
        let run = run.under(["sh", "-c", &script]).dir(&dir).guest(SPR);
        let Output { stdout, stderr, .. } = run.env(variable, value).ok();
        stdout + &stderr
    };
    for (variable, value, sign) in cases {
        let text = run("0700", variable, value);
        assert!(text.contains("secure 0") && text.contains(sign), "{variable}: {text}");
        let text = run("4700", variable, value);
        assert!(text.contains("secure 1") && !text.contains(sign), "{variable}: {text}");
    }
    // libpfm4 cannot be told to ignore its own variables, so it is not used at all.
    for (mode, is_refused) in [("0700", false), ("4700", true)] {
        let text = run(mode, "LIBPFM_VERBOSE", "1".as_ref());
        assert_eq!(text.contains("does not use libpfm4"), is_refused, "{text}");
    }
}
