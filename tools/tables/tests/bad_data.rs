//! The build script refuses bad data, and names the file and the cause.

#[path = "../../../build/mod.rs"]
mod build;

use std::fs;
use std::path::Path;

use papirus::formula;

const BASE: &str = r#"
title = "Base"
vendor = "intel"
cpus = ["GenuineIntel-6-10"]
sources = ["list.json"]
counters = { general = 4, fixed = 0 }
integer_work = "Nothing."
events."A.X" = { config = 0x101, description = "x" }
events."A.Y" = { config = 0x202, description = "y" }
presets.PAPI_TOT_INS = "A.X"
"#;

const HEAD: &str = "title = 'New'\nextends = ['base']\nsources = ['list.json']\n";
const CPUS: &str = "cpus = ['GenuineIntel-6-11']\n";

/// Compiles the base file and `new`.
fn compile(new: &str) -> Result<(), String> {
    let data = tempfile::tempdir().unwrap();
    let data = data.path();
    for directory in ["cpus/parts", "events"] {
        fs::create_dir_all(data.join(directory)).unwrap();
    }
    let presets = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data/presets.toml");
    fs::copy(presets, data.join("presets.toml")).unwrap();
    fs::write(data.join("cpus/base.toml"), BASE).unwrap();
    fs::write(data.join("cpus/new.toml"), new).unwrap();
    build::encode(data).map(drop)
}

#[track_caller]
fn refused(new: &str, cause: &str) {
    let fault = compile(new).expect_err(new);
    assert!(fault.contains("cpus/new.toml") && fault.contains(cause), "{new}\ngave: {fault}");
}

#[test]
fn bad_entries_are_refused() {
    compile(&format!("{HEAD}{CPUS}presets.PAPI_FP_OPS = 'PAPI_TOT_INS + 2 * A.Y:c=1'")).unwrap();
    for (line, cause) in [
        ("titel = 'x'", "unknown field `titel`"),
        ("events.B = { config = 1, descripton = 'b' }", "unknown field `descripton`"),
        ("events.B = 0x3", "no description"),
        ("events.B = { description = 'b' }", "give one of"),
        ("events.B = { config = 1, description = 'b', aliases = ['A:X'] }", "names both"),
        ("presets.PAPI_NOTHING = 'A.X'", "PAPI_NOTHING: no such preset"),
        ("presets.PAPI_FP_OPS = 'A.X + A.Z'", "character 7 of the formula: A.Z"),
        ("presets.PAPI_FP_OPS = 'A.X * A.Y'", "not a sum"),
        ("presets.PAPI_FP_OPS = 'A.X - A.X'", "counts nothing"),
        ("presets.PAPI_FP_OPS = 'A.X:Y'", "differs by more than its mask"),
        ("presets.PAPI_FP_OPS = 'A.X:k=1'", "modifier k=1"),
        ("presets.PAPI_FP_OPS = 'PAPI_FP_OPS'", "defined by itself"),
        ("presets.PAPI_FP_OPS = '(sve_quadwords - 1) * A.X + A.Y'", "once or never"),
        ("presets.PAPI_FP_OPS = { is = 'A.X', accuracy = 'approximate' }", "a note must say"),
        (
            "presets.PAPI_FP_OPS = { is = 'A.X / A.Y', accuracy = 'estimate', note = 'n' }",
            "by zero",
        ),
        ("presets.PAPI_FP_OPS = { refused = 'no', alternative = 'PAPI_SP_OPS' }", "not counted"),
        ("flops.'double 64' = 'A.X'", "unknown variant `64`"),
        ("without = ['A.X']", "PAPI_TOT_INS"),
        ("without = ['A.Z']", "does not inherit"),
        ("overlaps.'A.X' = ['A.Z']", "no event A.Z"),
        ("errata.one = { events = ['A.X'], text = 't', published = [1, 2] }", "one code for each"),
        ("topdown = [{ name = 'm', formulas = { slots = '4 * A.X' } }]", "retiring"),
        ("aliases = ['BASE']", "also has the name base"),
    ] {
        refused(&format!("{HEAD}{CPUS}{line}"), cause);
    }
}

#[test]
fn a_cpu_belongs_to_one_table() {
    for (cpus, cause) in [
        ("GenuineIntel-6-10-3", "also has the CPU GenuineIntel-6-10-3"),
        ("GenuineIntel-6-0F..GenuineIntel-6-12", "also has the CPU GenuineIntel-6-10-0"),
        ("GenuineIntel-6-12..GenuineIntel-6-11", "must rise"),
        ("Skylake", "not a CPU id"),
    ] {
        refused(&format!("{HEAD}cpus = ['{cpus}']"), cause);
    }
    refused("extends = ['new']", "extends itself");
    refused("extends = ['gone']", "there is no");
}
