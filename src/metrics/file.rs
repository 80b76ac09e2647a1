//! The text in which metrics are defined. docs/metrics.md describes it.
//!
//! ```text
//! cpu: zen4, zen5
//! let lines = l2_fills + l2_prefetches
//! traffic = 64 * lines
//!   unit: B
//! or = 64 * l2_fills
//!   accuracy: estimate
//! ```

use strum::VariantNames;

use crate::tables::Accuracy;

/// The facts that belong to a name, and not to one of its formulas.
const FACTS: [&str; 8] =
    ["about", "unit", "group", "parent", "threshold", "advice", "weight", "whole"];
const MAX_NAME: usize = 64;

/// A name with what the lines below it say.
#[derive(Debug, PartialEq)]
pub struct Entry<'a> {
    /// In lower case.
    pub name: String,
    /// Whether it is only a part of other formulas, and no metric.
    pub is_helper: bool,
    /// Whether it is from the user's file.
    pub is_users: bool,
    /// The CPUs that it is for, separated by commas; empty for any.
    pub cpus: &'a str,
    /// The first that can be counted is used. A name that is only described has one, with no formula.
    pub ways: Vec<Way<'a>>,
    facts: [Option<&'a str>; FACTS.len()],
}

/// One formula for a name.
#[derive(Debug, Default, PartialEq)]
pub struct Way<'a> {
    pub line: usize,
    pub formula: &'a str,
    pub accuracy: Accuracy,
    pub note: &'a str,
}

impl<'a> Entry<'a> {
    /// The value of one of [`FACTS`].
    pub fn fact(&self, key: &str) -> Option<&'a str> {
        self.facts[FACTS.iter().position(|known| *known == key)?]
    }

    pub fn has_formula(&self) -> bool {
        !self.ways[0].formula.is_empty()
    }

    fn set(&mut self, key: &str, value: &'a str) -> Result<(), String> {
        let way = self.ways.last_mut().expect("an entry begins with a way");
        match (key, FACTS.iter().position(|known| *known == key)) {
            ("note", _) => way.note = value,
            ("accuracy", _) => {
                let unknown = |_| format!("the accuracies are {}", Accuracy::VARIANTS.join(", "));
                way.accuracy = value.parse().map_err(unknown)?;
            }
            ("threshold", _) if !value.parse().is_ok_and(f64::is_finite) => {
                return Err("a threshold is a number, such as 20".into());
            }
            ("whole", _) if !["yes", "no"].iter().any(|word| word.eq_ignore_ascii_case(value)) => {
                return Err("whole is yes or no".into());
            }
            (_, Some(place)) if self.facts[place].is_none() => self.facts[place] = Some(value),
            (_, Some(_)) => return Err(format!("{} has its {key} already", self.name)),
            (_, None) => {
                let known = FACTS.join(", ");
                return Err(format!("{key:.40} is none of cpu, {known}, accuracy and note"));
            }
        }
        Ok(())
    }
}

/// The entries of a file, or the first line that is wrong and why.
pub fn parse(text: &str) -> Result<Vec<Entry<'_>>, (usize, String)> {
    let (mut entries, mut cpus) = (Vec::new(), "");
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    for (number, line) in (1..).zip(lines.map(str::trim)) {
        if !line.is_empty() && !line.starts_with('#') {
            take(line, number, &mut cpus, &mut entries).map_err(|cause| (number, cause))?;
        }
    }
    Ok(entries)
}

fn take<'a>(
    text: &'a str,
    line: usize,
    cpus: &mut &'a str,
    entries: &mut Vec<Entry<'a>>,
) -> Result<(), String> {
    let (key, rest) = text.split_at(text.find([':', '=']).unwrap_or(text.len()));
    let (key, value) = (key.trim_end().to_ascii_lowercase(), rest.get(1..).unwrap_or("").trim());
    let is_prose = ["about", "advice", "note"].contains(&key.as_str()) && rest.starts_with(':');
    let value = if is_prose { value } else { value.split('#').next().unwrap_or("").trim_end() };
    let no_entry = || "it must follow a line such as `name = formula`".to_owned();
    if rest.starts_with(':') && key == "cpu" {
        *cpus = if value.eq_ignore_ascii_case("any") { "" } else { value };
        return Ok(());
    }
    if rest.starts_with(':') {
        return entries.last_mut().ok_or_else(no_entry)?.set(&key, value);
    }
    if value.is_empty() && (!rest.is_empty() || key == "or") {
        return Err("the formula after = is missing".into());
    }
    let way = Way { line, formula: value, ..Way::default() };
    if key == "or" {
        entries.last_mut().filter(|last| last.has_formula()).ok_or_else(no_entry)?.ways.push(way);
        return Ok(());
    }
    let helper = key.split_once(char::is_whitespace).filter(|(word, _)| *word == "let");
    let name = helper.map_or(key.as_str(), |(_, name)| name.trim_start());
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_name || name.len() > MAX_NAME {
        return Err(format!(
            "expected `name = formula` or `fact: text`; a name has up to {MAX_NAME} letters, digits \
             and _, and begins with a letter"
        ));
    }
    let (name, is_helper) = (name.into(), helper.is_some());
    entries.push(Entry {
        name,
        is_helper,
        is_users: false,
        cpus,
        ways: vec![way],
        facts: Default::default(),
    });
    Ok(())
}
