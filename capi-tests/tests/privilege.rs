//! Users with fewer rights than the kernel asks for, and hosts with more than their users.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use capi_tests::{Build, Output, c, scratch};

#[test]
fn each_paranoid_level_gives_right_counts_or_the_cure() {
    let program = c("hardening/paranoid");
    for level in -1..=4 {
        program.run().model("sapphire-rapids").env("PMU_MODEL_PARANOID", level.to_string()).ok();
    }
}

#[test]
fn a_setuid_host_obeys_no_variable_that_names_a_file_or_steers_libpfm4() {
    const NOBODY: u32 = 65534;
    let (program, dir) =
        (Build::new("c/hardening/setuid_host.c").statically().compile(), scratch());
    if program.path().metadata().unwrap().uid() != 0 {
        return eprintln!("skipped: only root can make a program that runs as nobody");
    }
    let (events, json, reports) =
        ["events.csv", "json", "reports"].map(|name| dir.path().join(name)).into();
    fs::write(&events, "EVENT,FROM_FILE,NOT_DERIVED,page-faults\n").unwrap();
    fs::create_dir(&json).unwrap();
    fs::write(json.join("broken.json"), "not JSON").unwrap();
    let cases = [
        ("PAPI_USER_EVENTS_FILE", events.as_os_str(), "FROM_FILE: found"),
        ("PAPIRUS_EVENTS_DIR", json.as_os_str(), "broken.json"),
        ("PAPIRUS_LIBPFM", "/no/such/libpfm.so".as_ref(), "/no/such/libpfm.so"),
        ("PAPI_OUTPUT_DIRECTORY", reports.as_os_str(), "/reports/"),
        ("LIBPFM_VERBOSE", "1".as_ref(), "PERF[type="),
    ];
    let run = |variable, value| {
        let run = program.run().args([
            "FROM_FILE",
            "spr::INT_MISC:MBA_STALLS",
            "RS_EMPTY:CYCLES",
            "snb::L2_RQSTS:CODE_RD_HIT",
        ]);
        let run = run.env("PAPI_HL_VERBOSE", "1").env("PAPIRUS_CPU", "spr");
        let Output { stdout, stderr, .. } =
            run.env("LIBPFM_DEBUG_STDOUT", "1").env(variable, value).ok();
        stdout + &stderr
    };
    for (variable, value, sign) in cases {
        let text = run(variable, value);
        assert!(text.contains("secure 0") && text.contains(sign), "{variable}: {text}");
    }
    chown(program.path(), Some(NOBODY), None).unwrap();
    fs::set_permissions(program.path(), Permissions::from_mode(0o4700)).unwrap();
    for (variable, value, sign) in cases {
        let text = run(variable, value);
        if text.contains("secure 0") {
            return eprintln!("skipped: setuid has no effect in the directory for temporary files");
        }
        assert!(!text.contains(sign), "{variable}: {text}");
    }
}
