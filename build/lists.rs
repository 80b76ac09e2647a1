//! The lists under `data/names`, to one text in which each different event stands once.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;

use super::row::Row;
use super::schema::Section;
use super::{Checked, bytes, keep};

/// What `src/tables/lists.rs` includes.
#[derive(Default)]
pub struct Lists {
    pub text: String,
    pub sections: Vec<u8>,
    /// Where in `text` the lines of an event begin.
    starts: HashMap<String, u32>,
}

impl Lists {
    /// Adds the list in a file, and returns where its sections begin. A new model has no list until
    /// `make names` writes one, for which the library must build.
    pub fn add(&mut self, path: &Path) -> Checked<usize> {
        let text = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok("[cpu]".into()),
            text => text.map_err(|error| error.to_string()),
        };
        let sections = text.and_then(|text| self.sections_of(&text));
        let sections = sections.map_err(|fault| format!("{}: {fault}", path.display()))?;
        let offset = self.sections.len();
        self.sections.extend(bytes(&sections)?);
        Ok(offset)
    }

    fn sections_of(&mut self, text: &str) -> Checked<Vec<Section>> {
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
        let sections = lines.chunk_by(|_, next| !next.starts_with('['));
        sections.map(|lines| self.section(lines[0], &lines[1..])).collect()
    }

    fn section(&mut self, heading: &str, lines: &[&str]) -> Checked<Section> {
        let names = heading.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let names = names.ok_or_else(|| format!("{heading:?} is no heading such as [cpu]"))?;
        let (pmu, libpfm) = names.split_once(' ').unwrap_or((names, ""));
        let (mut starts, mut previous) = (Vec::new(), "");
        for event in lines.chunk_by(|_, next| next.starts_with('.')) {
            let name = event[0].split(' ').next().unwrap_or_default();
            if name <= previous || name.contains(|c: char| c == '.' || c.is_lowercase()) {
                return Err(format!("{name:?} is out of order, or is no event's name in capitals"));
            }
            starts.extend(self.start_of(event)?.to_le_bytes());
            previous = name;
        }
        Ok(Section { pmu: keep(pmu), libpfm: keep(libpfm), starts: starts.leak() })
    }

    fn start_of(&mut self, event: &[&str]) -> Checked<u32> {
        let lines = event.join("\n") + "\n";
        if let Some(&start) = self.starts.get(&lines) {
            return Ok(start);
        }
        if let Some(line) = event.iter().find(|line| Row::parse(line).is_none()) {
            return Err(format!("the line {line:?} is malformed"));
        }
        let start = u32::try_from(self.text.len()).map_err(|error| error.to_string())?;
        self.text += &lines;
        self.starts.insert(lines, start);
        Ok(start)
    }
}
