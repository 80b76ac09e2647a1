//! The manual's links, and the output in the README.

use std::fs;
use std::path::{Path, PathBuf};

use capi_tests::root;
use regex_lite::Regex;

fn pages() -> Vec<PathBuf> {
    let entries = ["", "docs", "docs/how-to"]
        .into_iter()
        .flat_map(|dir| fs::read_dir(root().join(dir)).unwrap());
    let all = entries.map(|entry| entry.unwrap().path());
    all.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// A page without its blocks of code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The anchors that a page's headings get on the web.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let (mut seen, mut broken) = (0, Vec::new());
    for page in pages() {
        for found in link.captures_iter(&prose(&page)) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_anchor =
                |anchor: regex_lite::Match| anchors(&target).contains(&anchor.as_str().into());
            if !target.exists() || !found.get(2).is_none_or(has_anchor) {
                broken.push(format!("{}: {}", page.display(), &found[0][1..]));
            }
            seen += 1;
        }
    }
    assert!(seen > 0 && broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

/// tests/manual holds the tutorial's output to the command's.
#[test]
fn the_readmes_output_is_the_tutorials() {
    let [readme, tutorial] = ["README.md", "docs/tutorial.md"]
        .map(|page| fs::read_to_string(root().join(page)).unwrap());
    let (output, _) = readme.split_once("```text\n").unwrap().1.split_once("```").unwrap();
    assert!(tutorial.contains(output), "{output}");
}
