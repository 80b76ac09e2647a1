//! Our headers against real PAPI's, and under every C standard.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;

use capi_tests::{Build, Papi, Run, scratch};

/// The text of a papi.h and what it includes from PAPI, without comments and with its `#define`s.
fn preprocessed(papi: Papi) -> String {
    let all = Run::new("cc").args(["-E", "-dD"]).arg(papi.prefix().join("include/papi.h")).ok();
    let mut in_papi = false;
    let lines = all.stdout.lines().filter(|line| {
        if line.starts_with("# ") {
            in_papi = line.contains("/papi.h\"") || line.contains("/papiStdEventDefs.h\"");
        }
        in_papi && !line.starts_with("# ") && !line.starts_with("#pragma")
    });
    lines.map(|line| format!("{line}\n")).collect()
}

fn without_macros(header: &str) -> String {
    header.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ")
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// A label and a C expression for every constant, record size, field and macro in `header`.
fn probes(header: &str) -> Vec<(String, String)> {
    let mut probes = Vec::new();
    let mut probe = |label: &str, value: &str| probes.push((label.into(), value.into()));
    for line in header.lines().filter_map(|line| line.strip_prefix("#define ")) {
        let name = line.split(' ').next().unwrap();
        match name.split_once('(') {
            _ if name.starts_with('_') => {}
            None if name.ends_with("long_long") => probe(name, &format!("({name})-1 > 0")),
            None => probe(name, name),
            Some(("PAPI_VERSION_NUMBER", _)) => probe(name, "PAPI_VERSION_NUMBER(1,2,3,4)"),
            Some(("PAPI_descr_error" | "PAPI_COMPONENT_INDEX", _)) => {}
            Some((name, _)) => {
                for argument in ["0x12345678", "0x40000001", "PAPI_TOT_CYC", "PAPI_UE_MASK"] {
                    let call = format!("{name}({argument})");
                    probe(&call, &call);
                }
            }
        }
    }
    let code = without_macros(header);
    let mut pieces = code.split(['{', '}']);
    let mut before = pieces.next().unwrap();
    while let (Some(body), Some(after)) = (pieces.next(), pieces.next()) {
        if words(before).next_back() == Some("enum") {
            body.split(',')
                .filter_map(|item| words(item).next())
                .for_each(|name| probe(name, name));
        } else {
            let record = words(after).next().unwrap();
            probe(record, &format!("sizeof({record})"));
            for declaration in body.split(';') {
                let declarator = declaration.split(['[', ':']).next().unwrap();
                let Some(field) = words(declarator).next_back() else { continue };
                let how = if declaration.contains(':') { "BIT" } else { "PLACE" };
                probe(&format!("{record}.{field}"), &format!("{how}({record}, {field})"));
            }
        }
        before = after;
    }
    probes
}

/// The labels of the probes from `peer`'s header that come out differently with ours.
fn differences(peer: Papi) -> BTreeSet<String> {
    let probes = probes(&preprocessed(peer));
    assert!(probes.len() > 700, "{}", probes.len());
    let mut program = String::from(
        "#include <papi.h>\n#include <stddef.h>\n#include <stdio.h>\n\
         #define PLACE(R, f) (offsetof(R, f) * 100000 + sizeof(((R *)0)->f))\n\
         #define BIT(R, f) ({ static union { R r; unsigned char b[sizeof(R)]; } u; int i = 0; \
           u.r.f = 1; while (!(u.b[i / 8] >> i % 8 & 1)) i++; i; })\n\
         int main(void) {\n",
    );
    for (_, value) in &probes {
        writeln!(program, "printf(\"%lld\\n\", (long long)({value}));").unwrap();
    }
    let dir = scratch();
    let source = dir.path().join("probe.c");
    fs::write(&source, program + "}").unwrap();
    let [ours, theirs] = [Papi::Ours, peer]
        .map(|papi| Build::new(&source).against(papi).unlinked().compile().run().ok().stdout);
    let results = probes.into_iter().zip(ours.lines().zip(theirs.lines()));
    results.filter(|(_, (ours, theirs))| ours != theirs).map(|((label, _), _)| label).collect()
}

#[test]
fn constants_and_layouts_are_7_2s_with_two_more_presets() {
    assert_eq!(Vec::from_iter(differences(Papi::Conda72)), ["PAPI_END", "PAPI_END_idx"]);
}

#[test]
fn they_differ_from_7_0s_only_where_the_library_translates() {
    let translated =
        ["PAPI_component_info_t", "PAPI_PRESET_ENUM_", "PAPI_PRESET_BIT_", "PAPI_NTV_ENUM_"];
    let mut others = differences(Papi::Debian70);
    others.retain(|label| !translated.iter().any(|start| label.starts_with(start)));
    assert_eq!(
        Vec::from_iter(others),
        [
            "PAPI_END",
            "PAPI_END_idx",
            "PAPI_NUM_ERRORS",
            "PAPI_VERSION",
            "PAPI_VER_CURRENT",
            "PAPI_event_info_t"
        ]
    );
}

/// Tools that wrap PAPI define its functions again, so even `const` must agree.
#[test]
fn prototypes_are_7_2s() {
    let code = without_macros(&preprocessed(Papi::Conda72));
    let functions = code.rsplit_once('}').unwrap().1.split(';').filter(|text| text.contains('('));
    let mut program = String::from("#include <papi.h>\n");
    let mut count = 0;
    for prototype in functions {
        let name = words(prototype.split('(').next().unwrap()).next_back().unwrap();
        writeln!(program, "void *declared_{name} = {name};\n{prototype};").unwrap();
        count += 1;
    }
    assert_eq!(count, 89);
    let dir = scratch();
    fs::write(dir.path().join("again.c"), program + "int main(void) {}").unwrap();
    Build::new(dir.path().join("again.c")).compile();
}

#[test]
fn headers_compile_in_every_dialect() {
    let dir = scratch();
    let program = "#include <papi.h>\n#include <string.h>\n#include <papirus.h>\n#include <papi.h>\n\
        #if PAPI_VERSION < PAPI_VERSION_NUMBER(7,2,0,0) || PAPI_VERSION_MINOR(PAPI_VER_CURRENT) != 2\n\
        #error\n#endif\n\
        int main(void) { switch (PAPI_is_initialized()) { case PAPI_TOT_CYC: return 1; } return 0; }\n";
    for standard in ["c89", "c99", "c11", "c17", "c2x", "gnu2x", "c++98", "c++11", "c++20"] {
        let source = dir.path().join(if standard.contains('+') { "main.cpp" } else { "main.c" });
        fs::write(&source, program).unwrap();
        let strict = Build::new(source).flag("-pedantic").flag("-Wundef").flag("-Wredundant-decls");
        strict.flag(format!("-std={standard}")).compile().run().ok();
    }
}

#[test]
fn the_version_line_is_papis_to_the_byte() {
    let [ours, theirs] = [Papi::Ours, Papi::Conda72].map(|papi| {
        let header = fs::read_to_string(papi.prefix().join("include/papi.h")).unwrap();
        let defines = |line: &&str| words(line).take(2).eq(["define", "PAPI_VERSION"]);
        header.lines().filter(defines).map(String::from).collect::<Vec<_>>()
    });
    assert_eq!((ours.len(), ours), (1, theirs));
}
