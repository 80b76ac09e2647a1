//! The C headers: what cbindgen finds in src/abi and src/capi, shared out by name and set into templates.

use std::fs;
use std::path::Path;

use cbindgen::{Bindings, Builder, Config};

use crate::File;

/// The three headers, and the names of the constants in them.
pub fn headers(root: &Path) -> (Vec<File>, Vec<String>) {
    let read = |file: &str| fs::read_to_string(root.join(file)).unwrap();
    let parse = |sources: &[&str]| {
        let config = Config::from_file(root.join("tools/headers/cbindgen.toml")).unwrap();
        let add = |builder: Builder, source| builder.with_src(root.join(source));
        sources.iter().fold(Builder::new().with_config(config), add).generate().unwrap()
    };
    let everything = || parse(&["src/abi/mod.rs", "src/capi/mod.rs"]);
    let (codes, all) = (parse(&["src/abi/consts/presets.rs"]), everything());
    let (code_names, presets) = (constants(&codes), presets(&read("data/presets.toml")));
    let (defines, abilities) = (defines(&presets), bit_fields(&read("src/abi/types/events.rs")));
    let header = |name, bindings, belongs: &dyn Fn(&str) -> bool| {
        let text = read(&format!("tools/headers/templates/{name}"))
            .replace("@DECLARATIONS@", declarations(bindings, belongs).trim())
            .replace("@PRESETS@", &defines)
            .replace("  Abilities abilities;\n", &abilities);
        (name, text)
    };
    let is_in = |names: &[String], name: &str| names.iter().any(|one| one == name);
    let is_ours = |name: &str| name.starts_with("papirus_") || name.starts_with("PAPIRUS_");
    let is_papis = |name: &str| ["PAPI_", "PAPIF_", "vptr_t"].iter().any(|p| name.starts_with(p));

    let mut names = constants(&all);
    names.retain(|name| (is_papis(name) || is_ours(name)) && !presets.contains(name));
    let headers = vec![
        header("papi.h", all, &|name| is_papis(name) && !is_in(&code_names, name)),
        header("papiStdEventDefs.h", codes, &|name| !is_in(&presets, name)),
        header("papirus.h", everything(), &is_ours),
    ];
    (headers, [names, presets].concat())
}

fn constants(bindings: &Bindings) -> Vec<String> {
    bindings.constants.iter().map(|constant| constant.export_name.clone()).collect()
}

/// The presets' names in the order of their codes, and the name of the code after the last.
fn presets(table: &str) -> Vec<String> {
    let table: toml::Table = table.parse().unwrap();
    let names = table["presets"].as_array().unwrap().iter().flat_map(|one| one["name"].as_str());
    names.chain(["PAPI_END"]).map(String::from).collect()
}

fn defines(presets: &[String]) -> String {
    let indexes = (0..).zip(presets).map(|(index, name)| format!("#define {name}_idx {index}"));
    let codes =
        presets.iter().map(|name| format!("#define {name} ({name}_idx | PAPI_PRESET_MASK)"));
    Vec::from_iter(indexes.chain(codes)).join("\n")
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
fn bit_fields(source: &str) -> String {
    let flags = source.lines().filter_map(|line| line.trim().strip_prefix("const "));
    let fields: Vec<_> = flags
        .filter_map(|flag| flag.split_once(" = 1 << "))
        .map(|(name, _)| format!("  unsigned int {}: 1;\n", name.to_lowercase()))
        .collect();
    format!("{}  unsigned int reserved_bits: {};\n", fields.concat(), 32 - fields.len())
}
