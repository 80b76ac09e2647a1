//! Copies the library's own source files, with loom's types in place of the standard ones.

use std::path::Path;
use std::{env, fs};

/// Each file, and the texts to replace in it. Loom's types cannot be made in constants.
const FILES: &[(&str, &[(&str, &str)])] = &[
    (
        "sync/handle_table.rs",
        &[
            ("CHUNK: usize = 512", "CHUNK: usize = 2"),
            ("CHUNKS: usize = 2048", "CHUNKS: usize = 2"),
            ("[const { Slot::new() }; CHUNK]", "std::array::from_fn(|_| Slot::new())"),
            ("[const { AtomicI32::new(0) }; NOTES]", "Default::default()"),
            ("const fn new", "fn new"),
            ("cfg(test)", "cfg(false)"),
            ("[const { AtomicPtr::new(ptr::null_mut()) }; CHUNKS]", "Default::default()"),
            ("cfg(target_arch = \"aarch64\")", "cfg(false)"),
            ("cfg(not(target_arch = \"aarch64\"))", "cfg(true)"),
        ],
    ),
    ("eventset/ledger.rs", &[]),
    ("eventset/scaling.rs", &[("cfg(test)", "cfg(false)")]),
    (
        "events/trie.rs",
        &[
            ("std::sync::OnceLock", "super::OnceLock"),
            ("const fn new", "fn new"),
            ("[const { Self::new() }; 4]", "std::array::from_fn(|_| Self::new())"),
            ("cfg(test)", "cfg(false)"),
        ],
    ),
    (
        "events/registry.rs",
        &[("std::sync::{Mutex, PoisonError}", "{loom::sync::Mutex, std::sync::PoisonError}")],
    ),
];

fn main() {
    println!("cargo::rustc-check-cfg=cfg(loom)\ncargo::rustc-cfg=loom");
    for (file, replacements) in FILES {
        let path = Path::new("../../src").join(file);
        println!("cargo::rerun-if-changed={}", path.display());
        let mut text = fs::read_to_string(&path).unwrap();
        for (old, new) in *replacements {
            assert!(text.contains(old), "{file} no longer has `{old}`");
            text = text.replace(old, new);
        }
        let line = |line: &str| match line.strip_prefix("static ") {
            Some(rest) => format!("loom::lazy_static! {{ static ref {rest} }}\n"),
            None => line.replace("std::sync::atomic", "loom::sync::atomic") + "\n",
        };
        let is_code = |line: &&str| !line.starts_with("//!") && !line.starts_with("///");
        let text: String = text.lines().filter(is_code).map(line).collect();
        let copy = Path::new(&env::var("OUT_DIR").unwrap()).join(path.file_name().unwrap());
        fs::write(copy, text).unwrap();
    }
}
