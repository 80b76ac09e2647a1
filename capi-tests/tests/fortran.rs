//! The Fortran routines, includes and module, from gfortran.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use capi_tests::{Build, Papi, Program, Run, root, scratch};

fn module() -> PathBuf {
    Papi::Ours.prefix().join("include/papi.f90")
}

fn compile(program: &str, spelling: &str) -> Program {
    let dir = scratch();
    let headers = [Papi::Ours.prefix().join("include"), "c".into(), "model".into()];
    let cc =
        Run::new("cc").args(["-c", "-O1", "-Wall", "-Wextra", "-Werror", "fortran/work.c", "-o"]);
    let cc =
        cc.arg(dir.path().join("work.o")).args(headers.map(|dir| format!("-I{}", dir.display())));
    cc.dir(root().join("capi-tests")).ok();
    let build =
        Build::new(module()).source("fortran/support.f90").source(dir.path().join("work.o"));
    build.source(format!("fortran/{program}.f90")).flag(spelling).compile()
}

fn routines_in(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_lowercase);
    let routines = words.filter(|word| word.starts_with("papif_") || word.starts_with("papirusf_"));
    routines
        .filter(|word| !word.starts_with("papif_dmem"))
        .map(|word| word.trim_end_matches('_').into())
        .collect()
}

#[test]
fn low_level_routines_in_three_spellings() {
    for spelling in ["-funderscoring", "-fno-underscoring", "-fsecond-underscore"] {
        let program = compile("low_level", spelling);
        let output = program.run().model("sapphire-rapids").ok();
        assert!(
            output.stderr.starts_with("from Fortran: ") && output.stderr.contains("NO_SUCH"),
            "{output}"
        );
    }
}

/// gfortran cannot spell names in upper case, so the object file is edited.
#[test]
fn the_fourth_spelling() {
    let dir = scratch();
    let include = format!("-I{}", Papi::Ours.prefix().join("include").display());
    let compile = Run::new("gfortran").args(["-c", &include, "-DHEADER=\"fpapi.h\""]);
    compile.arg(root().join("capi-tests/fortran/includes.F")).dir(&dir).ok();
    let called = routines_in(&Run::new("nm").args(["-u", "includes.o"]).dir(&dir).ok().stdout);
    assert_eq!(called.len(), 3);
    let renames =
        called.iter().map(|name| format!("--redefine-sym={name}_={}", name.to_uppercase()));
    Run::new("objcopy").args(renames).arg("includes.o").dir(&dir).ok();
    Build::new(dir.path().join("includes.o")).compile().run().ok();
}

#[test]
fn high_level_routines() {
    let run = compile("high_level", "-funderscoring").run().model("sapphire-rapids");
    let output = run.env("PAPI_EVENTS", "PAPI_TOT_INS").ok();
    let report = fs::read_dir(output.dir.join("papi_hl_output")).unwrap().next().unwrap().unwrap();
    let report: serde_json::Value =
        serde_json::from_slice(&fs::read(report.path()).unwrap()).unwrap();
    let region = &report["threads"]["0"]["regions"]["0"];
    assert_eq!(region["name"], "solver", "{report}");
    assert_eq!(region["PAPI_TOT_INS"]["read_1"], "1000000", "{report}");
    assert_eq!(region["PAPI_TOT_INS"]["region_value"], "2000000", "{report}");
}

#[test]
fn each_include_works_in_fixed_form_and_so_does_papis_own() {
    for header in ["fpapi.h", "f77papi.h", "f90papi.h"] {
        for (papi, width) in [(Papi::Ours, 72), (Papi::Debian70, 132)] {
            let build = Build::new("fortran/includes.F")
                .flag(format!("-ffixed-line-length-{width}"))
                .against(papi)
                .flag("-Wno-unused-parameter");
            build.flag(format!("-DHEADER=\"{header}\"")).compile().run().on(Papi::Ours).ok();
        }
    }
}

#[test]
fn every_routine_is_in_the_module_and_the_tests() {
    let exported = Run::new("nm").arg("-D").arg(Papi::Ours.lib().join("libpapi.so")).ok().stdout;
    let read = |name| fs::read_to_string(root().join("capi-tests/fortran").join(name)).unwrap();
    assert_eq!(routines_in(&fs::read_to_string(module()).unwrap()), routines_in(&exported));
    assert_eq!(
        routines_in(&(read("low_level.f90") + &read("high_level.f90"))),
        routines_in(&exported)
    );
}

#[test]
fn every_extension_has_a_fortran_form() {
    let exported = Run::new("nm").arg("-D").arg(Papi::Ours.lib().join("libpapi.so")).ok().stdout;
    let routines = routines_in(&exported);
    let calls = exported.lines().filter_map(|line| line.split_once(" T papirus_"));
    let forms = Vec::from_iter(calls.map(|(_, call)| format!("papirusf_{call}")));
    assert!(!forms.is_empty());
    assert_eq!(forms.iter().find(|form| !routines.contains(*form)), None);
}

#[test]
fn the_module_is_standard_and_rejects_counts_of_32_bits() {
    let dir = scratch();
    let wrong = "use papi\ninteger :: values(2), check\ncall PAPIF_read(0, values, check)\nend\n";
    fs::write(dir.path().join("wrong.f90"), wrong).unwrap();
    let compile = || Run::new("gfortran").args(["-c", "-std=f2003"]).dir(&dir);
    compile().arg(module()).ok();
    assert!(
        compile().arg("wrong.f90").fails().stderr.contains("Type mismatch in argument 'values'")
    );
}
