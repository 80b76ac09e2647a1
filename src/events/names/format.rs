//! Where a PMU wants each field of an event, as its sysfs `format` directory says.

use std::sync::OnceLock;

use crate::events::names::number;
use crate::sync::lazy::remembered;
use crate::tables::Vendor;
use crate::{Error, ErrorKind, Result};

/// The fields of one PMU's `config` words.
#[derive(Clone, Debug, Default)]
pub struct Format(Vec<(String, Field)>);

#[derive(Clone, Copy, Debug)]
struct Field {
    word: usize,
    bits: u64,
}

const WORDS: [&str; 4] = ["config", "config1", "config2", "config3"];

const INTEL: &[(&str, &str)] = &[
    ("event", "config:0-7"),
    ("umask", "config:8-15,40-47"),
    ("edge", "config:18"),
    ("pc", "config:19"),
    ("any", "config:21"),
    ("inv", "config:23"),
    ("cmask", "config:24-31"),
    ("in_tx", "config:32"),
    ("in_tx_cp", "config:33"),
    ("eq", "config:36"),
    ("offcore_rsp", "config1:0-63"),
    ("ldlat", "config1:0-15"),
    ("frontend", "config1:0-23"),
];
const AMD: &[(&str, &str)] = &[
    ("event", "config:0-7,32-35"),
    ("umask", "config:8-15"),
    ("edge", "config:18"),
    ("inv", "config:23"),
    ("cmask", "config:24-31"),
];
const ARM: &[(&str, &str)] = &[("event", "config:0-15")];

/// The fields that the PMUs which cores share have between them, from the kernel's `arch/x86/events`.
const INTEL_SHARED: &[(&str, &str)] = &[
    ("event", "config:0-7,21"),
    ("umask", "config:8-15,32-63"),
    ("edge", "config:18"),
    ("inv", "config:23"),
    ("thresh", "config:24-31"),
];
const AMD_SHARED: &[(&str, &str)] = &[
    ("event", "config:0-7,32-37"),
    ("umask", "config:8-15,24-27"),
    ("rdwrmask", "config:8-9"),
    ("enallslices", "config:46"),
    ("enallcores", "config:47"),
    ("sliceid", "config:48-50"),
    ("threadmask", "config:56-57"),
];

impl Field {
    /// From text such as `config:0-7,32-35`.
    fn parse(text: &str) -> Option<Self> {
        let (word, ranges) = text.trim().split_once(':')?;
        let word = WORDS.iter().position(|known| *known == word)?;
        let bits = ranges.split(',').try_fold(0, |bits, range| {
            let (low, high) = range.split_once('-').unwrap_or((range, range));
            let (low, high) = (number(low)?, number(high)?);
            (low <= high && high < 64).then(|| bits | (u64::MAX >> (63 - high + low)) << low)
        })?;
        Some(Self { word, bits })
    }

    /// Each bit of a value, with its place in the word.
    fn places(self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip((0..64).filter(move |place| self.bits >> place & 1 == 1))
    }
}

impl Format {
    /// From each field's name and the text of its file. One that makes no sense is left out, so
    /// that using it is an error.
    pub fn new<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let parse = |(name, text): (&str, &str)| Some((name.to_owned(), Field::parse(text)?));
        Self(fields.into_iter().filter_map(parse).collect())
    }

    /// The fields that a maker's cores have between them, for when there is no sysfs to ask.
    pub fn of(vendor: Vendor) -> &'static Self {
        static FORMATS: [OnceLock<Format>; 4] = [const { OnceLock::new() }; 4];
        let fields = match vendor {
            Vendor::Intel => INTEL,
            Vendor::Amd => AMD,
            Vendor::Arm => ARM,
            Vendor::Generic => &[],
        };
        remembered(&FORMATS[vendor as usize], || Self::new(fields.iter().copied()))
    }

    /// As [`of`](Self::of), for the PMUs that cores share.
    pub fn of_shared(vendor: Vendor) -> &'static Self {
        static FORMATS: [OnceLock<Format>; 2] = [const { OnceLock::new() }; 2];
        let (place, fields) = match vendor {
            Vendor::Intel => (0, INTEL_SHARED),
            Vendor::Amd => (1, AMD_SHARED),
            other => return Self::of(other),
        };
        remembered(&FORMATS[place], || Self::new(fields.iter().copied()))
    }

    fn field(&self, term: &str) -> Option<Field> {
        let named = self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(term));
        let whole = || WORDS.iter().position(|word| word.eq_ignore_ascii_case(term));
        named.map(|(_, field)| *field).or_else(|| Some(Field { word: whole()?, bits: u64::MAX }))
    }

    /// The names of its fields.
    pub fn terms(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// The value that `config` has in a field, if there is such a field.
    pub fn get(&self, config: &[u64; 4], term: &str) -> Option<u64> {
        let field = self.field(term)?;
        Some(field.places().map(|(bit, place)| (config[field.word] >> place & 1) << bit).sum())
    }

    /// Replaces a field of `config`.
    pub fn set(&self, config: &mut [u64; 4], term: &str, value: u64) -> Result<()> {
        let refuse = |text: String| Error::new(ErrorKind::BadModifier, text);
        let field = self.field(term).ok_or_else(|| {
            let known: Vec<_> = self.terms().chain(["config"]).collect();
            refuse(format!("this PMU has no field {term:?}, only {}", known.join(", ")))
        })?;
        let largest = u64::MAX >> field.bits.count_zeros();
        if value > largest {
            return Err(refuse(format!("{term} can be at most {largest:#x}, not {value:#x}")));
        }
        let spread: u64 = field.places().map(|(bit, place)| (value >> bit & 1) << place).sum();
        config[field.word] = config[field.word] & !field.bits | spread;
        Ok(())
    }

    /// The `config` words that have these fields. Fields that overlap add their bits, as in perf.
    pub fn encode<'a>(&self, terms: impl IntoIterator<Item = (&'a str, u64)>) -> Result<[u64; 4]> {
        terms.into_iter().try_fold([0; 4], |config: [u64; 4], (term, value)| {
            let mut alone = [0; 4];
            self.set(&mut alone, term, value)?;
            Ok(std::array::from_fn(|word| config[word] | alone[word]))
        })
    }

    /// The fields that `config` sets, from the lowest bit up.
    pub fn decode(&self, config: &[u64; 4]) -> Vec<(String, u64)> {
        let mut rest = *config;
        // Several fields share config1, and only the event tells which of them is meant.
        let own = self.0.iter().filter(|(_, field)| field.word == 0).map(|(term, _)| &**term);
        let mut own: Vec<_> = own.collect();
        own.sort_by_key(|term| self.field(term).map(|field| field.bits.trailing_zeros()));
        let terms = own.into_iter().chain(WORDS).filter_map(|term| {
            let value = self.get(&rest, term).filter(|&value| value != 0 || term == "event")?;
            self.set(&mut rest, term, 0).ok()?;
            Some((term.to_owned(), value))
        });
        terms.collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::formula::tests::seeded;

    #[test]
    fn a_value_fills_split_ranges_from_the_lowest_bit() {
        let format = Format::new([("event", "config:0-7,32-35\n"), ("odd", "config1:1,6-10,44")]);
        assert_eq!(format.encode([("event", 0x1a0)]).unwrap(), [0x1_0000_00a0, 0, 0, 0]);
        assert_eq!(format.encode([("ODD", 0x43)]).unwrap(), [0, 1 << 44 | 0x42, 0, 0]);
        assert_eq!(format.encode([("config2", u64::MAX)]).unwrap(), [0, 0, u64::MAX, 0]);
        assert!(format.encode([("event", 0x1000)]).unwrap_err().text().contains("at most 0xfff"));
        assert!(format.encode([("umask", 1)]).unwrap_err().text().contains("event, odd"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn what_is_set_is_got_back_and_touches_nothing_else(
            text in "config[0-4]?:[0-9]{1,2}(-[0-9]{1,2})?(,[0-9]{1,2}(-[0-9]{1,2})?){0,2}",
            before: [u64; 4],
            value: u64,
            shift in 0..64u32,
        ) {
            let (format, value) = (Format::new([("x", text.as_str())]), value >> shift);
            let mut config = before;
            if format.set(&mut config, "x", value).is_ok() {
                prop_assert_eq!(format.get(&config, "x"), Some(value));
                format.set(&mut config, "x", format.get(&before, "x").unwrap()).unwrap();
            }
            prop_assert_eq!(config, before);
        }
    }
}
