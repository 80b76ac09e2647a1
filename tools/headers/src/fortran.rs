//! The Fortran includes: the values that the C compiler finds in the C headers.

use std::fs;
use std::process::Command;

use crate::File;

/// One include each for the preprocessor, Fortran 77 and Fortran 90.
pub fn includes(headers: &[File], constants: &[String]) -> Vec<File> {
    let wanted = constants.iter().map(String::as_str);
    let names: Vec<_> = ["PAPI_VERSION", "PAPI_VER_CURRENT"].into_iter().chain(wanted).collect();
    let values = evaluate(headers, &names);
    let include = |line: fn(&str, &str) -> String| {
        let lines = names.iter().zip(&values).map(|(name, value)| line(name, value));
        format!(
            "! The constants of papi.h. `make headers` writes this file.\n{}",
            lines.collect::<String>()
        )
    };
    vec![
        ("fpapi.h", include(|name, value| format!("#define {name} {value}\n"))),
        (
            "f77papi.h",
            include(|name, value| {
                format!("      INTEGER {name}\n      PARAMETER ({name}={value})\n")
            }),
        ),
        // Indented and short enough for fixed form too.
        ("f90papi.h", include(|name, value| format!("      INTEGER,PARAMETER::{name}={value}\n"))),
    ]
}

fn evaluate(headers: &[File], names: &[&str]) -> Vec<String> {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in headers {
        fs::write(dir.path().join(name), text).unwrap();
    }
    let prints: String =
        names.iter().map(|name| format!("printf(\"%d \", (int){name});")).collect();
    let program =
        format!("#include <stdio.h>\n#include \"papirus.h\"\nint main(void) {{{prints}}}");
    fs::write(dir.path().join("values.c"), program).unwrap();
    assert!(Command::new("cc").current_dir(&dir).arg("values.c").status().unwrap().success());
    let printed = Command::new(dir.path().join("a.out")).output().unwrap().stdout;
    // Fortran reads a negative number as a minus before a positive one, which must fit.
    let printed = String::from_utf8(printed).unwrap().replace("-2147483648", "(-2147483647-1)");
    printed.split_whitespace().map(String::from).collect()
}
