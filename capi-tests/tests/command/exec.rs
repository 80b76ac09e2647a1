//! `papirus exec`.

use capi_tests::{Build, Papi, Run};

use crate::{assert_says, json, papirus};

#[test]
fn programs_of_other_releases_get_our_library_whatever_their_rpath() {
    for papi in [Papi::Conda72, Papi::Debian70] {
        let tool = papi.prefix().join("bin/papi_command_line");
        let output =
            papirus("exec --").arg(tool).arg("perf::PAGE-FAULTS").env("LD_DEBUG", "bindings").ok();
        let binding =
            output.stderr.lines().find(|line| line.contains("`PAPI_library_init'")).unwrap();
        assert_says(
            binding,
            &[&format!("to {}", Papi::Ours.lib().canonicalize().unwrap().display())],
        );
        assert_says(&output.stdout, &["Successfully added"]);
    }
}

#[test]
fn every_installed_soname_is_preloaded_after_the_users_own() {
    let setting =
        json(&papirus("exec --json").env("LD_PRELOAD", "libm.so.6 /no/libpapi.so.7.1").ok());
    let preloads: Vec<_> = setting["value"].as_str().unwrap().split(':').collect();
    let installed = Papi::Ours.lib().read_dir().unwrap().map(|file| file.unwrap().file_name());
    // The file with the whole version in its name is only a link.
    let is_soname = |name: &str| name.starts_with("libpapi.so") && name != "libpapi.so.7.2.0.0";
    let sonames = installed.filter(|name| is_soname(&name.to_string_lossy()));
    assert!(preloads[preloads.len() - 1].ends_with("/libpapirus-likwid.so"));
    assert_eq!((preloads[0], preloads.len()), ("libm.so.6", 2 + sonames.count()));
}

#[test]
fn a_job_script_gets_all_that_a_command_would() {
    let seen = |script: &str| {
        let script = format!("{script} printenv LD_PRELOAD PAPIRUS_FORWARD CALI_CONFIG");
        let shell =
            Run::new("sh").arg("-c").arg(script).arg(Papi::Ours.prefix().join("bin/papirus"));
        shell.env("CALI_CONFIG", "runtime-report").ok().stdout
    };
    let exported = seen(r#"eval "$("$0" exec)";"#);
    assert_says(&exported, &["caliper.json\"),runtime-report"]);
    assert_eq!(exported, seen(r#""$0" exec --"#));
}

#[test]
fn what_would_run_without_our_library_is_refused() {
    let program = Build::new("../examples/count.c").statically().compile();
    assert_says(
        &papirus("exec").arg(program.path()).fails().stderr,
        &["statically", "Link it again"],
    );
    let others = papirus("exec -L").arg(Papi::Conda72.lib()).arg("true").fails();
    assert_says(&others.stderr, &["make install", "--library-dir"]);
}
