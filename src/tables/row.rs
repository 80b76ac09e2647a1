//! One line of a list under `data/names`: `NAME CODE FACT...`. docs/adding-a-cpu.md has the format.

use std::fmt;

/// `perf_event_attr.config`, then `config1` to `config3`.
pub type Config = [u64; 4];

/// An event, or one of its masks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Row<'a> {
    /// The name of the event or the mask, in capitals. A colon parts two masks that go together.
    pub name: &'a str,
    /// `None` for an event that needs a mask, and for a mask that libpfm4 has in error.
    pub config: Option<Config>,
    /// The counters that can count it, such as `0-3` or `fixed`; empty if any general one can.
    pub counters: &'a str,
    /// Whether the vendor says that no other general counter may count beside it.
    pub is_taken_alone: bool,
    /// Who has this name, if perf and libpfm4 do not both have it.
    pub only_in: Option<Tool>,
    /// How it shares a counter with other masks; `None` if libpfm4 does not let it.
    pub join: Option<Join>,
}

/// A program with its own names for events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// Its names are the vendor's.
    Perf,
    /// The library that PAPI takes its names from.
    Libpfm,
}

/// How a mask joins others of its event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Join {
    /// Masks of different groups can always be joined.
    pub group: u16,
    /// Whether it selects a value and is no flag, so that it cannot join others of its group.
    pub is_selector: bool,
    /// The bits of its code that only stand in for the groups of which no mask is given.
    pub defaults: Config,
}

/// The code of these masks of one event on one counter, if they can share one.
pub fn joined(masks: &[Row<'_>]) -> Option<Config> {
    if masks.windows(2).all(|pair| pair[0].config == pair[1].config) {
        return masks.first()?.config;
    }
    let (mut given, mut defaults) = ([0; 4], [u64::MAX; 4]);
    for (place, mask) in masks.iter().enumerate() {
        let (config, join) = (mask.config?, mask.join?);
        let clashes = |earlier: Join| {
            earlier.group == join.group && (earlier.is_selector || join.is_selector)
        };
        if masks[..place].iter().filter_map(|earlier| earlier.join).any(clashes) {
            return None;
        }
        for word in 0..4 {
            given[word] |= config[word] & !join.defaults[word];
            defaults[word] &= join.defaults[word];
        }
    }
    Some(std::array::from_fn(|word| given[word] | defaults[word]))
}

/// A code as the lists spell it: words in hex, with commas between and no zeros at the end.
pub fn spell(config: Config) -> String {
    let length = config.iter().rposition(|&word| word != 0).unwrap_or(0) + 1;
    config[..length].iter().map(|word| format!("{word:x}")).collect::<Vec<_>>().join(",")
}

fn config(text: &str) -> Option<Config> {
    let mut config = [0; 4];
    for (place, word) in text.split(',').enumerate() {
        *config.get_mut(place)? = u64::from_str_radix(word, 16).ok()?;
    }
    Some(config)
}

impl<'a> Row<'a> {
    /// From a line, less the dot before a mask; `None` if it is malformed.
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split(' ');
        let mut row = Self { name: words.next()?, ..Self::default() };
        if let Some(code) = words.next() {
            row.config = Some(config(code)?);
        }
        for fact in words {
            match fact.split_once('=').unwrap_or((fact, "")) {
                ("on", counters) => row.counters = counters,
                ("alone", "") => row.is_taken_alone = true,
                ("perf", "") => row.only_in = Some(Tool::Perf),
                ("pfm", "") => row.only_in = Some(Tool::Libpfm),
                (kind @ ("flag" | "one"), group) => {
                    let (group, is_selector) = (group.parse().ok()?, kind == "one");
                    row.join = Some(Join { group, is_selector, defaults: [0; 4] });
                }
                ("default", bits) => row.join.as_mut()?.defaults = config(bits)?,
                _ => return None,
            }
        }
        Some(row)
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        let Some(config) = self.config else { return Ok(()) };
        write!(f, " {}", spell(config))?;
        if !self.counters.is_empty() {
            write!(f, " on={}", self.counters)?;
        }
        f.write_str(if self.is_taken_alone { " alone" } else { "" })?;
        f.write_str(match self.only_in {
            Some(Tool::Perf) => " perf",
            Some(Tool::Libpfm) => " pfm",
            None => "",
        })?;
        let Some(Join { group, is_selector, defaults }) = self.join else { return Ok(()) };
        write!(f, " {}={group}", if is_selector { "one" } else { "flag" })?;
        if defaults == [0; 4] { Ok(()) } else { write!(f, " default={}", spell(defaults)) }
    }
}
