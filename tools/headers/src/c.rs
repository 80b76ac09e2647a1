//! The C headers: what cbindgen finds in src/capi, shared out by name and set into templates.

use std::fs;
use std::path::Path;

use cbindgen::{Bindings, Builder, Config};

use crate::File;

/// The three headers, and the names of the constants in them.
pub fn headers(root: &Path) -> (Vec<File>, Vec<String>) {
    let here = root.join("tools/headers");
    let parse = |source: &str| {
        let config = Config::from_file(here.join("cbindgen.toml")).unwrap();
        Builder::new().with_config(config).with_src(root.join(source)).generate().unwrap()
    };
    let header = |name, bindings, belongs: &dyn Fn(&str) -> bool| {
        let template = fs::read_to_string(here.join("templates").join(name)).unwrap();
        (name, template.replace("@DECLARATIONS@", declarations(bindings, belongs).trim()))
    };
    let is_ours = |name: &str| name.starts_with("papirus_") || name.starts_with("PAPIRUS_");
    let is_papis = |name: &str| ["PAPI_", "PAPIF_", "vptr_t"].iter().any(|p| name.starts_with(p));

    let (presets, all) = (parse("src/capi/consts/presets.rs"), parse("src/capi/mod.rs"));
    let preset_names = constants(&presets);
    let names = constants(&all).into_iter().filter(|name| is_papis(name) || is_ours(name));
    let names = names.collect();
    let (papi_h, text) = header("papi.h", all, &|name| {
        is_papis(name) && !preset_names.iter().any(|preset| preset == name)
    });
    let headers = vec![
        (papi_h, text.replace("  Abilities abilities;\n", &bit_fields(root))),
        header("papiStdEventDefs.h", presets, &|_| true),
        header("papirus.h", parse("src/capi/mod.rs"), &is_ours),
    ];
    (headers, names)
}

fn constants(bindings: &Bindings) -> Vec<String> {
    bindings.constants.iter().map(|constant| constant.export_name.clone()).collect()
}

fn declarations(mut bindings: Bindings, belongs: &dyn Fn(&str) -> bool) -> String {
    bindings.constants.retain(|constant| belongs(&constant.export_name));
    bindings.items.retain(|item| belongs(item.deref().export_name()));
    bindings.functions.retain(|function| belongs(function.path.name()));
    let mut text = Vec::new();
    bindings.write(&mut text);
    let text = String::from_utf8(text).unwrap();
    // C89 has no line comments, and a run of constants reads better without gaps.
    text.replace("  // __cplusplus", "")
        .replace(" // __cplusplus", "")
        .replace("  // extern \"C\"", "")
        .replace("\n\n#define", "\n#define")
}

/// Rust has no bit-fields, so C's are spelt out from the flags of `Abilities`.
fn bit_fields(root: &Path) -> String {
    let source = fs::read_to_string(root.join("src/capi/types/events.rs")).unwrap();
    let flags = source.lines().filter_map(|line| line.trim().strip_prefix("const "));
    let fields: Vec<_> = flags
        .filter_map(|flag| flag.split_once(" = 1 << "))
        .map(|(name, _)| format!("  unsigned int {}: 1;\n", name.to_lowercase()))
        .collect();
    format!("{}  unsigned int reserved_bits: {};\n", fields.concat(), 32 - fields.len())
}
