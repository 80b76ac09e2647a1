//! A table's named events, and the counters that formulas make from them.

use super::schema::{Code, Counter, Event, Vendor};
use super::source::{CpuFile, EventEntry, Glossary};
use super::{Checked, keep};

/// The bits of `config` that hold the unit mask, on x86.
const MASK: u64 = 0xff00_0000_ff00;

/// The events of a merged file, sorted by name.
pub fn compile(file: &CpuFile, glossary: Option<&Glossary>) -> Checked<Vec<Event>> {
    let compiled = file.events.iter().map(|(name, entry)| {
        event(name, &entry.0, glossary).map_err(|fault| format!("event {name}: {fault}"))
    });
    let mut events = compiled.collect::<Checked<Vec<_>>>()?;
    for name in file.overlaps.iter().flat_map(|(name, others)| others.iter().chain([name])) {
        find(&events, name).map_err(|fault| format!("overlaps: {fault}"))?;
    }
    for index in 0..events.len() {
        let event = &events[index];
        let others = || events.iter().filter(|other| other.name != event.name);
        for alias in &event.aliases {
            let dotted = alias.replace(':', ".");
            let takes = |other: &&Event| other.name == dotted || other.aliases.contains(alias);
            if let Some(other) = others().find(takes) {
                return Err(format!("{alias} names both {} and {}", event.name, other.name));
            }
        }
        let overlapping = others().filter(|other| overlap(file, event, other));
        events[index].overlaps = overlapping.map(|other| other.name).collect();
    }
    Ok(events)
}

fn event(name: &str, entry: &EventEntry, glossary: Option<&Glossary>) -> Checked<Event> {
    if !name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || "_.".contains(c)) {
        return Err("a name is made of capitals, digits, underscores and dots".into());
    }
    let code = match (entry.config, entry.config1, entry.hardware, entry.cache, &entry.sysfs) {
        (Some(config), config1, None, None, None) => Code::Raw { config, config1 },
        (None, 0, Some(config), None, None) => Code::Hardware(config),
        (None, 0, None, Some(config), None) => Code::Cache(config),
        (None, 0, None, None, Some(file)) => Code::Sysfs(keep(file)),
        _ => return Err("give one of config, hardware, cache and sysfs".into()),
    };
    let description = entry.description.as_ref().or_else(|| glossary?.descriptions.get(name));
    let known_aliases = glossary.and_then(|glossary| glossary.aliases.get(name));
    let aliases = entry.aliases.iter().chain(known_aliases.into_iter().flatten());
    Ok(Event {
        name: keep(name),
        aliases: aliases.map(|alias| keep(alias)).collect(),
        code,
        description: keep(description.ok_or("it has no description, here or under data/events")?),
        overlaps: Vec::new(),
    })
}

fn family(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

fn overlap(file: &CpuFile, a: &Event, b: &Event) -> bool {
    let listed = |a: &Event, b: &Event| {
        file.overlaps.get(a.name).is_some_and(|others| others.iter().any(|name| name == b.name))
    };
    let share_a_bit = match (a.code, b.code) {
        (Code::Raw { config: a, .. }, Code::Raw { config: b, .. }) => {
            a & !MASK == b & !MASK && a & b & MASK != 0
        }
        _ => false,
    };
    a.code == b.code
        || listed(a, b)
        || listed(b, a)
        || share_a_bit && file.bit_masks.contains(family(a.name))
}

pub fn find<'e>(events: &'e [Event], name: &str) -> Checked<&'e Event> {
    let found = events.iter().find(|event| event.name == name);
    found.ok_or_else(|| format!("this table has no event {name}"))
}

/// The counter for `EVENT.MASK`, followed by any further `:MASK`s and by `:c=N`, `:e=1`, `:i=1`
/// or `:t=1`, which mean what they do in libpfm4.
pub fn counter(events: &[Event], vendor: Vendor, name: &str) -> Checked<Counter> {
    let mut parts = name.split(':');
    let mut code = find(events, parts.next().unwrap_or(name))?.code;
    for part in parts {
        let (Code::Raw { config, .. }, Vendor::Intel | Vendor::Amd) = (&mut code, vendor) else {
            return Err("only raw x86 events take masks and modifiers".into());
        };
        *config |= match part.split_once('=') {
            Some(("e", "1")) => 1 << 18,
            Some(("t", "1")) if vendor == Vendor::Intel => 1 << 21,
            Some(("i", "1")) => 1 << 23,
            Some(("c", threshold)) if *config & 0xff00_0000 == 0 => {
                u64::from(threshold.parse::<u8>().map_err(|error| format!("{part}: {error}"))?)
                    << 24
            }
            Some(_) => return Err(format!("this event cannot take the modifier {part}")),
            None => match find(events, &format!("{}.{part}", family(name)))?.code {
                Code::Raw { config: other, .. } if other & !MASK == *config & !MASK => other,
                _ => return Err(format!("{part} differs by more than its mask")),
            },
        };
    }
    Ok(Counter { name: keep(name), code })
}
