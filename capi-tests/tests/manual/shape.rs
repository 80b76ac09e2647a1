//! Comparing what a page quotes with the real thing.

use std::sync::LazyLock;

use regex_lite::{Regex, escape};

/// A number that is not part of a name, with any unit that follows its size.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[-+]?\b\d+([,.]\d+)*(e[-+]?\d+)?( *([nµm]?s|[kKMGT](i?B)?)\b)?").unwrap()
});

/// Bars, the marks that a measurement puts at the end of a row, and what only root's runs say.
static MARK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)[▉▊▋▌▍▎▏█]|  (better|worse|changed|within noise|part)$| and kernel\b").unwrap()
});

/// The words of a text, without the numbers, marks and spacing that differ from run to run.
fn shape(text: &str) -> String {
    let text = MARK.replace_all(text, "");
    NUMBER.replace_all(&text, "#").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Leaves only the label of each paragraph that starts with one, such as `Look first:`.
pub fn without_advice(quoted: &str) -> String {
    let advice = Regex::new(r"(?m)^( *[\w ]+:) .*(\n.+)*").unwrap();
    advice.replace_all(quoted, "$1 ...").into()
}

fn is_among<'a>(quoted: &str, mut candidates: impl Iterator<Item = &'a str>) -> bool {
    let pieces: Vec<_> = quoted.split("...").map(|piece| escape(&shape(piece))).collect();
    let pattern = Regex::new(&format!("^{}$", pieces.join(".*"))).unwrap();
    candidates.any(|candidate| pattern.is_match(&shape(candidate)))
}

/// The first quoted line that the output lacks. Rows may come in any order, as they are often sorted
/// by a measurement, and a whole paragraph may be wrapped in another way.
pub fn missing_from_output(quoted: &str, varying: &[String], output: &str) -> Option<String> {
    let quoted = varying.iter().fold(quoted.to_owned(), |text, piece| text.replace(piece, "..."));
    let paragraphs = quoted.split("\n\n").filter(|one| !is_among(one, output.split("\n\n")));
    let mut lines = paragraphs.flat_map(str::lines).filter(|line| !line.trim().is_empty());
    lines.find(|line| !is_among(line, output.lines())).map(Into::into)
}

/// The first part of an excerpt that the file lacks. Parts are divided by lines of `...`.
pub fn missing_from_file(excerpt: &str, file: &str) -> Option<String> {
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let (excerpt, file) = (unindented(excerpt), unindented(file));
    excerpt.split("...").find(|part| !file.contains(part.trim())).map(Into::into)
}
