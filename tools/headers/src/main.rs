//! Writes the generated files of include/. Run it from the top of the source tree.

mod c;
mod fortran;

use std::fs;
use std::path::Path;

/// A generated file's name and text.
type File = (&'static str, String);

fn generate(root: &Path) -> Vec<File> {
    let (headers, constants) = c::headers(root);
    let includes = fortran::includes(&headers, &constants);
    [headers, includes].concat()
}

fn main() -> std::io::Result<()> {
    let mut files = generate(Path::new(".")).into_iter();
    files.try_for_each(|(name, text)| fs::write(Path::new("include").join(name), text))
}

#[test]
fn committed_headers_match_the_source() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for (name, text) in generate(&root) {
        let committed = fs::read_to_string(root.join("include").join(name)).unwrap();
        assert!(committed == text, "include/{name} is out of date: run make headers");
    }
}
