//! Every native name of each model, with its code. The lists stay the text that they are under
//! `data/names`, and a look-up parses only the lines that it finds.

use std::cmp::Ordering;

use super::decode;
use super::row::Row;
use super::schema::{Model, Section};

/// Each event's line and then those of its masks. Models that have an event in common share its lines.
static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/names.txt"));
/// For each model, its sections.
static SECTIONS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sections.postcard"));

/// An event with its masks.
#[derive(Clone, Copy, Debug)]
pub struct Block(&'static str);

/// A letter of a name as names are compared. libpfm4 writes the dots in a mask as underscores.
fn fold(letter: u8) -> u8 {
    if matches!(letter, b'.' | b':') { b'_' } else { letter.to_ascii_uppercase() }
}

/// The order of the name that begins `line`, and `name`.
fn compare(line: &str, name: &str) -> Ordering {
    let own = line.bytes().take_while(|letter| !letter.is_ascii_whitespace());
    own.map(fold).cmp(name.bytes().map(fold))
}

fn parse(line: &'static str) -> Row<'static> {
    Row::parse(line).expect("the build script parsed this line")
}

impl Model {
    /// Its names: first those of its core, then those of each kind of PMU that its cores share.
    pub fn sections(&self) -> Vec<Section> {
        sections_at(self.sections)
    }
}

pub(super) fn sections_at(offset: usize) -> Vec<Section> {
    decode(&SECTIONS[offset..])
}

impl Section {
    fn starts(&self) -> &'static [[u8; 4]] {
        self.starts.as_chunks().0
    }

    /// Its events, by name.
    pub fn events(&self) -> impl Iterator<Item = Block> + use<> {
        self.starts().iter().map(Block::at)
    }

    /// The event of this name, in any letter case.
    pub fn event(&self, name: &str) -> Option<Block> {
        let place = self.starts().binary_search_by(|start| compare(Block::at(start).0, name));
        Some(Block::at(&self.starts()[place.ok()?]))
    }
}

impl Block {
    fn at(start: &[u8; 4]) -> Self {
        Self(&TEXT[u32::from_le_bytes(*start) as usize..])
    }

    /// The event with no mask.
    pub fn alone(self) -> Row<'static> {
        parse(self.0.lines().next().unwrap_or_default())
    }

    fn mask_lines(self) -> impl Iterator<Item = &'static str> {
        self.0.lines().skip(1).map_while(|line| line.strip_prefix('.'))
    }

    /// The names of its masks, in order.
    pub fn mask_names(self) -> impl Iterator<Item = &'static str> {
        self.mask_lines().filter_map(|line| Some(line.split_once(' ')?.0))
    }

    /// Its masks, by name.
    pub fn masks(self) -> impl Iterator<Item = Row<'static>> {
        self.mask_lines().map(parse)
    }

    /// The mask of this name, in any letter case and with dots or underscores.
    pub fn mask(self, name: &str) -> Option<Row<'static>> {
        self.mask_lines().find(|line| compare(line, name).is_eq()).map(parse)
    }
}
