//! Names that tell apart the functions of one ELF file, such as static ones from two source files.
//!
//! They come from the whole symbol table, so they do not depend on which functions had samples.

use std::collections::BTreeSet;
use std::path::Path;

use object::{Object, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;

use super::demangle::{demangle, is_rust, stem};
use super::elf::Elf;

const FORTRAN: [&str; 7] = ["f", "for", "f77", "f90", "f95", "f03", "f08"];

/// A source file's place in the symbol table, and its name.
type SourceFile<'a> = (usize, &'a str);

struct Symbol<'a> {
    name: &'a str,
    address: u64,
    /// Only a local symbol has one.
    file: Option<SourceFile<'a>>,
}

#[derive(Default)]
pub struct Namesakes<'a> {
    by_stem: FxHashMap<&'a str, Vec<Symbol<'a>>>,
    has_fortran: bool,
}

impl<'a> Namesakes<'a> {
    pub fn of(elf: &Elf<'a>) -> Self {
        let (mut all, mut file) = (Self::default(), None);
        for (at, symbol) in elf.symbols().enumerate() {
            let name = symbol.name().unwrap_or_default();
            if symbol.kind() == SymbolKind::File {
                // The symbols that the linker itself made local follow a file with no name.
                file = (!name.is_empty()).then_some((at, name));
                let extension = Path::new(name).extension().unwrap_or_default();
                all.has_fortran |= FORTRAN.iter().any(|one| extension.eq_ignore_ascii_case(one));
            } else if symbol.kind() == SymbolKind::Text && symbol.size() > 0 && !is_rust(name) {
                let (address, file) = (symbol.address(), file.filter(|_| symbol.is_local()));
                all.by_stem.entry(stem(name)).or_default().push(Symbol { name, address, file });
            }
        }
        all
    }

    /// The name of the function that the symbol at `address` is a part of.
    pub fn name(&self, symbol: &str, address: u64) -> String {
        let name = self.without_underscore(demangle(symbol));
        match self.qualifier(symbol, address) {
            Some(qualifier) => format!("{name} [{qualifier}]"),
            None => name,
        }
    }

    /// Fortran adds an underscore to an external procedure, but a name in C may end in one too.
    fn without_underscore(&self, name: String) -> String {
        let is_fortran = |bare: &&str| {
            self.has_fortran
                && bare.starts_with(|first: char| first.is_ascii_lowercase())
                && !self.by_stem.contains_key(bare)
        };
        name.strip_suffix('_').filter(is_fortran).unwrap_or(&name).into()
    }

    /// Its source file if it has namesakes, and a number if that is not enough.
    fn qualifier(&self, symbol: &str, address: u64) -> Option<String> {
        let all = self.by_stem.get(stem(symbol))?;
        // The parts of a global function are local symbols too.
        let function = |part: &Symbol<'a>| {
            let name = whole(part.name);
            let is_in = |file| all.iter().any(|one| (one.name, one.file) == (name, file));
            (part.file.filter(|_| is_in(part.file) || !is_in(None)), name)
        };
        let own = function(all.iter().find(|one| (one.name, one.address) == (symbol, address))?);
        let functions = BTreeSet::from_iter(all.iter().map(function));
        let file_of = |function: &(Option<SourceFile<'a>>, &str)| function.0.map(|file| file.1);
        let alike = Vec::from_iter(functions.iter().filter(|one| file_of(one) == file_of(&own)));
        let number = 1 + alike.iter().position(|&&one| one == own)?;
        match (file_of(&own), alike.len()) {
            (file, 1) => file.filter(|_| functions.len() > 1).map(String::from),
            (Some(file), _) => Some(format!("{file} #{number}")),
            (None, _) => Some(format!("#{number}")),
        }
    }
}

/// A symbol without the suffixes of a part. The number in `inner.1` or `kern.lto_priv.1` stays, as that
/// is how a compiler tells namesakes apart.
fn whole(symbol: &str) -> &str {
    let suffixes = &symbol[stem(symbol).len()..];
    let number = suffixes.strip_prefix(".lto_priv.").or_else(|| suffixes.strip_prefix('.'));
    let number = number.filter(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
    let rest =
        number.map_or(suffixes, |rest| rest.trim_start_matches(|one: char| one.is_ascii_digit()));
    &symbol[..symbol.len() - rest.len()]
}
