//! Plants the faults of mutants.toml in a copy of the source, and expects the tests to catch each.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use capi_tests::{Papi, root};
use serde::Deserialize;

#[derive(Deserialize)]
struct List {
    fault: Vec<Fault>,
}

#[derive(Deserialize)]
struct Fault {
    name: String,
    #[serde(flatten)]
    planting: Planting,
    test: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Planting {
    Switch { planted: String },
    Edit { file: String, old: String, new: String },
}

fn faults() -> Vec<Fault> {
    toml::from_str::<List>(include_str!("../mutants.toml")).unwrap().fault
}

#[test]
fn every_fault_still_fits_the_source() {
    for Fault { name, planting, .. } in faults() {
        let found = match planting {
            Planting::Switch { planted } => {
                let search = format!("grep -rF 'planted = \"{planted}\"' src");
                String::from_utf8_lossy(&shell(root(), &search).stdout).lines().count()
            }
            Planting::Edit { file, old, .. } => {
                fs::read_to_string(root().join(file)).unwrap().matches(&old).count()
            }
        };
        assert_eq!(found, 1, "bring \"{name}\" in mutants.toml up to date");
    }
}

fn shell(dir: &Path, script: &str) -> Output {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(dir).env_remove("CARGO_TARGET_DIR");
    // Cargo's variables for this test would make the copy's build scripts run again.
    let own = std::env::vars()
        .map(|pair| pair.0)
        .filter(|name| name.starts_with("CARGO_PKG") || name.starts_with("CARGO_MANIFEST"));
    own.fold(&mut shell, Command::env_remove).env_remove("MAKEFLAGS").output().unwrap()
}

#[track_caller]
fn succeed(dir: &Path, script: &str) {
    let output = shell(dir, script);
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "builds the library once for each fault"]
fn the_tests_catch_every_planted_fault() {
    let (stage, copy) =
        (Papi::Ours.prefix(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("mutants"));
    fs::create_dir_all(copy.join("target")).unwrap();
    succeed(&copy, "find . -mindepth 1 -maxdepth 1 ! -name target -exec rm -r {} +");
    succeed(root(), &format!("git ls-files -z | xargs -0 cp --parents -t {copy:?}"));
    succeed(
        &copy,
        &format!("cp -a {stage:?} target; ln -sfn {:?} target/papi72", Papi::Conda72.prefix()),
    );

    let only = std::env::var("ONLY").unwrap_or_default();
    let faults: Vec<_> = faults().into_iter().filter(|fault| fault.name.contains(&only)).collect();
    let rebuild = |flags: &str| {
        succeed(&copy, &format!("cargo rustc --lib --crate-type cdylib -- {flags}"));
        succeed(&copy, "cp target/debug/libpapirus.so target/stage/lib/libpapi.so.7.2");
    };
    rebuild("");
    let tests: std::collections::BTreeSet<_> = faults.iter().map(|fault| &fault.test).collect();
    tests.iter().for_each(|test| succeed(&copy, &format!("cargo test {test}")));

    let survives = |fault: &&Fault| {
        match &fault.planting {
            Planting::Switch { planted } => rebuild(&format!("--cfg 'planted=\"{planted}\"'")),
            Planting::Edit { file, old, new } => {
                let text = fs::read_to_string(copy.join(file)).unwrap();
                fs::write(copy.join(file), text.replace(old, new)).unwrap();
                rebuild("");
                fs::write(copy.join(file), text).unwrap();
            }
        }
        let output = shell(&copy, &format!("cargo test {}", fault.test));
        let is_caught = String::from_utf8_lossy(&output.stdout).contains("test result: FAILED");
        println!("{}: {}", if is_caught { "caught" } else { "SURVIVED" }, fault.name);
        !is_caught
    };
    assert_eq!(faults.iter().filter(survives).count(), 0);
}
