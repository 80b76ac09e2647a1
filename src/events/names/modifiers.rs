//! What may follow an event's name to change how it is counted: `:u`, `:k=1`, `:c=2`, `:cpu=0`.

use super::format::Format;
use super::number;
use crate::perf::{Domain, Encoding};
use crate::{Error, ErrorKind, Result};

/// libpfm4's names for the fields of a counter's control register, with the kernel's.
const FIELDS: [(&str, &str); 8] = [
    ("c", "cmask"),
    ("e", "edge"),
    ("i", "inv"),
    ("t", "any"),
    ("intx", "in_tx"),
    ("intxcp", "in_tx_cp"),
    ("eq", "eq"),
    ("pc", "pc"),
];

/// These concern sampling or placement, which a set decides. They never change a count.
const HINTS: [&str; 8] =
    ["period", "freq", "precise", "excl", "pinned", "hw_smpl", "name", "metric-id"];

/// The letters that perf lets run together, as in `:ukpp`. Their case matters.
const FLAGS: &str = "ukhpPGHSDIWebRX";
/// Those of them that we take in either case.
const CASELESS_FLAGS: &str = "ukhgp";

/// perf's flags that are libpfm4's modifiers too, in words that only perf's meaning has. It is for
/// where only perf's syntax has flags: after a slash or a brace.
pub fn perfs_flag(word: &str) -> &str {
    match word {
        "e" => "excl",
        "H" => "mh",
        "I" => "non_idle",
        other => other,
    }
}

/// A modifier as listings show it, with a value that leaves an ordinary event as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modifier {
    /// What to put after a colon, such as `c=0`.
    pub example: &'static str,
    /// What it does.
    pub description: &'static str,
}

pub const LISTED: [Modifier; 7] = [
    Modifier { example: "u=1", description: "count in the program's own code" },
    Modifier { example: "k=0", description: "count in the kernel" },
    Modifier { example: "c=0", description: "count the cycles with at least this many events" },
    Modifier { example: "e=0", description: "count how often the condition begins to hold" },
    Modifier { example: "i=0", description: "count the cycles with fewer events than c" },
    Modifier { example: "t=0", description: "count for both threads of the core" },
    Modifier { example: "cpu=0", description: "count on this CPU only" },
];

impl Modifier {
    /// The listed modifier that `name` ends with, and what comes before it.
    #[cfg(feature = "capi")]
    pub(crate) fn ending(name: &str) -> Option<(&str, Self)> {
        let (stem, last) = name.rsplit_once(':')?;
        Some((stem, LISTED.into_iter().find(|listed| listed.example == last)?))
    }
}

/// The PMU's field that a listed modifier sets, if it sets one.
pub fn field_of(modifier: &Modifier) -> Option<&'static str> {
    let (key, _) = modifier.example.split_once('=')?;
    FIELDS.iter().find(|field| field.0 == key).map(|field| field.1)
}

/// Whether `word` has the shape of a modifier, and not of a mask.
pub fn is_modifier(word: &str) -> bool {
    let is = |known: &str| known.eq_ignore_ascii_case(word);
    word.contains('=')
        || are_flags(word)
        || FIELDS.iter().any(|(short, long)| is(short) || is(long))
        || HINTS.into_iter().chain(["mg", "mh", "estimate", "non_idle"]).any(is)
}

/// Whether `word` is made of perf's flags. Alone, `e` and `I` are libpfm4's edge and inversion.
pub fn are_flags(word: &str) -> bool {
    are_caseless_flags(word)
        || word.chars().all(|c| FLAGS.contains(c)) && !["e", "I"].contains(&word)
}

fn are_caseless_flags(word: &str) -> bool {
    word.chars().all(|c| CASELESS_FLAGS.contains(c.to_ascii_lowercase()))
}

/// A modifier in the one letter case that means the same.
pub fn tidy(word: &str) -> String {
    let keeps_case = are_flags(word) && (!are_caseless_flags(word) || word.contains('H'));
    if keeps_case {
        word.into()
    } else {
        word.to_ascii_lowercase().replace(char::is_whitespace, "")
    }
}

/// The modifiers of one name.
#[derive(Debug, Default)]
pub struct Modifiers {
    /// Lower-case keys with their values, each key once.
    values: Vec<(String, u64)>,
    /// A level was named with no value, which in perf and libpfm4 leaves out all others.
    only_named_levels: bool,
}

const NO_IDLE: &str = "perf's I leaves out idle time, which Papirus cannot do";

fn refuse(text: String) -> Error {
    Error::new(ErrorKind::BadModifier, text)
}

impl Modifiers {
    pub fn parse(words: &[&str]) -> Result<Self> {
        let mut modifiers = Self::default();
        words.iter().try_for_each(|word| modifiers.take(word))?;
        // An inversion needs a threshold, so without one it is perf's flag that was meant.
        if words.contains(&"I") && modifiers.get("cmask").is_none() {
            return Err(refuse(format!("{NO_IDLE}; for libpfm4's inversion, write i=1")));
        }
        Ok(modifiers)
    }

    /// Those of a preset or a metric, and whether they ask for it even if it is an estimate.
    pub fn of_formula(words: &[&str]) -> Result<(Self, bool)> {
        let mut modifiers = Self::parse(words)?;
        let allows_estimates = modifiers.remove("estimate").is_some_and(|value| value != 0);
        modifiers.expect_no_fields().map(|()| (modifiers, allows_estimates))
    }

    fn take(&mut self, word: &str) -> Result<()> {
        if are_flags(word) {
            return self.take_flags(word);
        }
        if word.eq_ignore_ascii_case("non_idle") {
            return Err(refuse(NO_IDLE.into()));
        }
        if !is_modifier(word) {
            return Err(refuse(format!("it has no mask or modifier {word:?}")));
        }
        let (key, value) = word.split_once('=').unwrap_or((word, "1"));
        let is_key = |known: &&str| known.eq_ignore_ascii_case(key.trim());
        if ["name", "metric-id"].iter().any(is_key) {
            return Ok(());
        }
        let value = match value.trim() {
            "y" | "Y" | "t" | "T" => Some(1),
            "n" | "N" | "f" | "F" => Some(0),
            digits => number(digits),
        };
        let value = value.ok_or_else(|| {
            refuse(format!("{word:?} needs a decimal number, or a hexadecimal one after 0x"))
        })?;
        if HINTS.iter().any(is_key) { Ok(()) } else { self.insert(key.trim(), value) }
    }

    fn take_flags(&mut self, word: &str) -> Result<()> {
        let is_perfs = word.len() > 1 && word.chars().all(|c| FLAGS.contains(c));
        self.only_named_levels |= word.contains(['u', 'U', 'k', 'K', 'h']);
        word.chars().try_for_each(|flag| match flag {
            'u' | 'U' | 'k' | 'K' | 'h' | 'g' | 'G' => self.insert(&flag.to_string(), 1),
            'H' if is_perfs => self.insert("mh", 1),
            'H' => Err(refuse(
                "H is the host to perf and the hypervisor to libpfm4: write mh or h=1".into(),
            )),
            'I' => Err(refuse(NO_IDLE.into())),
            'R' => Err(refuse("perf's R gives a latency from PEBS samples, and no count".into())),
            // The others say how to sample or place an event, which changes no count.
            _ => Ok(()),
        })
    }

    fn insert(&mut self, key: &str, value: u64) -> Result<()> {
        let key = key.to_ascii_lowercase();
        let mut aliases = FIELDS.iter().chain(&[("g", "mg")]);
        let key = aliases.find(|alias| alias.0 == key).map_or(key, |alias| alias.1.into());
        match self.get(&key) {
            Some(earlier) if earlier != value => {
                Err(refuse(format!("{key} is given as both {earlier} and {value}")))
            }
            Some(_) => Ok(()),
            None => {
                self.values.push((key, value));
                Ok(())
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<u64> {
        self.values.iter().find(|(known, _)| known == key).map(|(_, value)| *value)
    }

    /// Takes a modifier that the caller deals with itself.
    pub fn remove(&mut self, key: &str) -> Option<u64> {
        let at = self.values.iter().position(|(known, _)| known == key)?;
        Some(self.values.remove(at).1)
    }

    /// Gives a modifier the name that a PMU has for it.
    pub fn rename(&mut self, key: &str, to: &str) -> Result<()> {
        self.remove(key).map_or(Ok(()), |value| self.insert(to, value))
    }

    fn switch(&self, key: &str) -> Result<Option<bool>> {
        match self.get(key) {
            Some(2..) => Err(refuse(format!("{key} can be 0 or 1"))),
            value => Ok(value.map(|value| value == 1)),
        }
    }

    /// As in PAPI, `k=1` adds the kernel to the program's own code, and `u=0:k=1` has it alone.
    fn domain(&self) -> Result<Option<Domain>> {
        let (user, kernel, hypervisor) = (self.switch("u")?, self.switch("k")?, self.switch("h")?);
        if (user, kernel) == (None, None) && hypervisor != Some(true) {
            return Ok(None);
        }
        let mut domain = Domain::empty();
        domain.set(Domain::USER, user.unwrap_or(!self.only_named_levels));
        domain.set(Domain::HYPERVISOR, hypervisor == Some(true));
        domain.set(Domain::KERNEL, kernel.unwrap_or(domain.is_empty()));
        match domain.is_empty() {
            true => Err(refuse("with u=0 and k=0 nothing is left to count".into())),
            false => Ok(Some(domain)),
        }
    }

    /// The modifiers that are fields of the PMU's own `config`.
    pub fn fields(&self) -> impl Iterator<Item = (&str, u64)> {
        let all = self.values.iter().map(|(key, value)| (key.as_str(), *value));
        all.filter(|(key, _)| !["u", "k", "h", "mg", "mh", "cpu"].contains(key))
    }

    /// Puts the [`fields`](Self::fields) into `config`. `format` is asked for only if there are any.
    pub fn set_fields<'a>(
        &self,
        config: &mut [u64; 4],
        format: impl Fn() -> Result<&'a Format>,
    ) -> Result<()> {
        self.fields().try_for_each(|(term, value)| {
            let format = format()?;
            // Names made for another generation spell out zeros, as in `:t=0`.
            let is_void = value == 0
                && format.get(config, term).is_none()
                && (term == "thresh" || FIELDS.iter().any(|field| field.1 == term));
            if is_void { Ok(()) } else { format.set(config, term, value) }
        })
    }

    /// An error if there are [`fields`](Self::fields), for events that are not a PMU's own codes.
    pub fn expect_no_fields(&self) -> Result<()> {
        self.fields().next().map_or(Ok(()), |(term, _)| {
            Err(refuse(format!("it takes the modifiers u, k, h, mg, mh and cpu, but not {term}")))
        })
    }

    /// `encoding`, counted where the modifiers say.
    pub fn place(&self, encoding: Encoding) -> Result<Encoding> {
        let (guest, host) = (self.switch("mg")?, self.switch("mh")?);
        let exclude_guest = guest.map_or(host == Some(true), |wanted| !wanted);
        let exclude_host = host.map_or(guest == Some(true), |wanted| !wanted);
        if exclude_guest && exclude_host {
            return Err(refuse("with mg=0 and mh=0 nothing is left to count".into()));
        }
        let cpu = |cpu| match i32::try_from(cpu) {
            Ok(cpu) => Ok(cpu.cast_unsigned()),
            Err(_) => Err(refuse(format!("there is no CPU {cpu}"))),
        };
        let cpu = self.get("cpu").map(cpu).transpose()?;
        Ok(Encoding { domain: self.domain()?, cpu, exclude_guest, exclude_host, ..encoding })
    }
}
