//! The mistakes that people make with native events: swapped bytes, overlapping masks, known faults.

use papirus::events::{CoreType, Entry, core_types};
use papirus::tables::{Accuracy, Code, Vendor};
use papirus::{Event, Result};

/// What to know about one event by itself.
pub fn of_entry(core: &CoreType, entry: &Entry) -> Result<Vec<String>> {
    let (Some([config, config1, ..]), None) = (entry.config, &entry.shared_pmu) else {
        return Ok(Vec::new());
    };
    let mut cautions = Vec::new();
    // Only a code can have been put together wrongly, and the search loads every name.
    if entry.raw().as_ref() == Some(&entry.perf) {
        cautions.extend(swapped(core, config)?);
    }
    let table = core.table()?;
    if table.sampled_only.contains(&(config as u16)) {
        cautions
            .push("It counts only while PEBS samples it, so Papirus refuses to count it.".into());
    }
    let is_it = |name: &&str| {
        table.event(name).is_some_and(|own| own.code == Code::Raw { config, config1 })
    };
    let errata = table.errata.iter().filter(|erratum| erratum.events.iter().any(is_it));
    cautions.extend(errata.map(|erratum| erratum.text.to_owned()));
    Ok(cautions)
}

/// A code with no name looks swapped if the other order has one, or at least is of a known event.
fn swapped(core: &CoreType, config: u64) -> Result<Option<String>> {
    let [event, mask, ..] = config.to_le_bytes();
    let entries = core.entries()?;
    let is_event =
        |byte| entries.iter().any(|entry| entry.config.is_some_and(|own| own[0] as u8 == byte));
    let name = match core.entries_swapped(config)?.first() {
        Some(meant) => format!(" ({})", meant.papi),
        None if core.vendor()? != Vendor::Arm
            && mask != 0
            && is_event(mask)
            && !is_event(event) =>
        {
            String::new()
        }
        None => return Ok(None),
    };
    let other = config & !0xffff | u64::from(u16::from_be_bytes([event, mask]));
    Ok(Some(format!(
        "The bytes look swapped: this is event {event:#04x} with mask {mask:#04x}, which has no name. \
         The mask comes first, so event {mask:#04x} with mask {event:#04x}{name} is r{other:04x}."
    )))
}

/// The warning for the entry at `place`, if it counts some of the same things as others.
pub fn of_sum(
    core: &CoreType,
    entries: &[Option<(&str, Entry)>],
    place: usize,
) -> Result<Option<String>> {
    let Some((_, entry)) = &entries[place] else { return Ok(None) };
    let mut overlapping = Vec::new();
    for (name, other) in entries.iter().flatten() {
        // The same code in another domain, or under another name, is plainly meant.
        if other.config != entry.config && core.overlap(entry, other)? {
            overlapping.push(*name);
        }
    }
    Ok((!overlapping.is_empty()).then(|| {
        format!("Overlaps {}: adding them counts some things twice.", overlapping.join(", "))
    }))
}

/// Whether it is one of the FLOP events that this core is known to count far too often.
fn is_estimate(core: &CoreType, entry: &Entry) -> bool {
    let (Some([config, config1, ..]), Ok(table)) = (entry.config, core.table()) else {
        return false;
    };
    let counts = table.flops.iter().map(|class| &class.operations);
    let mut terms =
        counts.filter(|count| count.accuracy == Accuracy::Estimate).flat_map(|count| &count.terms);
    terms.any(|term| term.counter.code == Code::Raw { config, config1 })
}

/// For each of some events that were counted on this machine: the best accuracy that it can have,
/// and its cautions.
pub fn of_counted(events: &[Event]) -> Vec<(Accuracy, Vec<String>)> {
    let mut cautions = vec![(Accuracy::Exact, Vec::new()); events.len()];
    let is_cores_own = |event: &Event| {
        event.is_native()
            && event.derived().is_none()
            && event.counting_units().iter().any(|unit| unit.is_core())
    };
    if !events.iter().any(is_cores_own) {
        return cautions;
    }
    // The counts stand whether or not anything is known of their events.
    for core in core_types().unwrap_or_default() {
        let entry = |event: &Event| {
            is_cores_own(event).then(|| Some((event.name(), core.entry(event.name()).ok()?)))?
        };
        let entries: Vec<_> = events.iter().map(entry).collect();
        for (place, (accuracy, known)) in cautions.iter_mut().enumerate() {
            let Some((_, entry)) = &entries[place] else { continue };
            let overlap = of_sum(core, &entries, place).unwrap_or_default();
            known.extend(of_entry(core, entry).unwrap_or_default().into_iter().chain(overlap));
            known.dedup();
            if is_estimate(core, entry) {
                *accuracy = Accuracy::Estimate;
            }
        }
    }
    cautions
}
