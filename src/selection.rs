//! A set made from names as users type them, for the interfaces that take no event codes.

use crate::events::{Chosen, Event, split_groups};
use crate::{Error, ErrorKind, EventGroup, EventSet, Options, Result, keep_pmu_reserved};

/// A set of events, metrics and groups of metrics, with the names by which they were asked for.
#[derive(Debug)]
pub struct Selection {
    /// The stopped set. It is multiplexed only if that was asked for, or the events do not fit without.
    pub set: EventSet,
    /// Each name, with its event's position in the set. An event may have been given several names.
    pub names: Vec<(String, usize)>,
    /// The metrics of a group that cannot be counted here, each with the reason.
    pub omitted: Vec<(String, Error)>,
}

impl Selection {
    /// Opens all that `lists` name. It is an error if some name gives nothing that can be counted.
    pub fn open(lists: &[&str], options: Options) -> Result<Self> {
        let (mut events, mut groups) = (Vec::new(), Vec::new());
        let (mut names, mut omitted) = (Vec::new(), Vec::new());
        for typed in lists.iter().flat_map(|list| split_groups(list)) {
            let mut group = EventGroup::new(&typed);
            for name in &typed.names {
                for (name, event) in countable(name, &mut omitted)? {
                    let position = events.iter().position(|&known| known == event);
                    names.push((name, position.unwrap_or(events.len())));
                    if position.is_none() {
                        events.push(event);
                        group.events.push(event);
                    }
                }
            }
            groups.push(group);
        }
        if events.is_empty() {
            return Err(Error::new(ErrorKind::Invalid, "no event is named; name at least one"));
        }
        let open = |options| {
            let mut set = EventSet::with_options(options)?;
            set.add_grouped(&events, &groups).map(|()| set)
        };
        let set = open(options).or_else(|error| match error.kind() {
            ErrorKind::Conflict => open(Options { multiplex: true, ..options }),
            ErrorKind::DescriptorLimit => Err(error),
            // Trying each alone finds the one at fault, so that the error names it.
            _ => {
                let refusal =
                    |(name, at): &(String, usize)| Some(about(events[*at].check().err()?, name));
                Err(names.iter().find_map(refusal).unwrap_or(error))
            }
        })?;
        Ok(Self { set, names, omitted })
    }
}

/// A metric's own name has parts that the user never typed.
fn about(error: Error, typed: &str) -> Error {
    match error.subject() {
        Some(subject) if subject.starts_with("metric:::") => {
            Error::new(error.kind(), error.cause().to_owned()).about(typed)
        }
        _ => error,
    }
}

/// What `typed` stands for, less the metrics of a group that are refused.
fn countable(typed: &str, omitted: &mut Vec<(String, Error)>) -> Result<Vec<(String, Event)>> {
    let chosen = Event::selected(typed).map_err(|error| about(error, typed))?;
    let (is_group, mut events) = (chosen.len() > 1, Vec::new());
    let _reserved = is_group.then(keep_pmu_reserved);
    for Chosen { name, event } in chosen {
        let event = event.and_then(Event::with_own_counts);
        match event
            .and_then(|event| if is_group { event.check().map(|()| event) } else { Ok(event) })
        {
            Ok(event) => events.push((name, event)),
            Err(error) => omitted.push((name, error)),
        }
    }
    match omitted.last() {
        Some((_, error)) if events.is_empty() => Err(about(error.clone(), typed)),
        _ => Ok(events),
    }
}
