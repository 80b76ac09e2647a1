//! perf's groups: events that were written in one pair of braces, or that are pinned.

use super::{EventSet, Turns};
use crate::events::{Event, NameGroup};
use crate::{ErrorKind, Options, Result};

/// How the events of a [`NameGroup`] are to take turns.
#[derive(Clone, Debug)]
pub struct EventGroup {
    /// Its members.
    pub events: Vec<Event>,
    is_weak: bool,
    is_pinned: bool,
}

impl EventGroup {
    /// The group that `names` asks for, with no members yet.
    pub fn new(names: &NameGroup) -> Self {
        Self { events: Vec::new(), is_weak: names.is_weak, is_pinned: names.is_pinned }
    }

    /// A set holds an event once, so to count it again in the group with this number, as perf does,
    /// it needs another name. perf's `name` term changes no count.
    pub fn repeated(name: &str, number: usize) -> String {
        format!("{name}:name={number}")
    }

    fn turns(&self, options: Options) -> Result<Turns> {
        match self.events[..] {
            _ if self.is_pinned => Ok(Turns::Never),
            [first, _, ..] if options.multiplex => {
                match EventSet::fit_together(&self.events, options) {
                    Ok(()) => Ok(Turns::With(first)),
                    Err(error) if error.kind() != ErrorKind::Conflict => Err(error),
                    Err(_) if self.is_weak => Ok(Turns::Own),
                    Err(_) => {
                        let text = format!(
                            "the {} events in the braces that begin with {first} do not fit the counters \
                         together; make smaller groups, or put :W after the braces",
                            self.events.len()
                        );
                        Err(crate::Error::new(ErrorKind::Conflict, text))
                    }
                }
            }
            _ => Ok(Turns::Own),
        }
    }
}

impl EventSet {
    /// As [`Self::add_all`]. Those of `events` that are in one of `groups` take their turns as it says.
    pub fn add_grouped(&mut self, events: &[Event], groups: &[EventGroup]) -> Result<()> {
        let mut turns = vec![Turns::Own; events.len()];
        for group in groups {
            let own = group.events.iter().copied().filter(|member| events.contains(member));
            let group = EventGroup { events: own.collect(), ..*group };
            let of_group = group.turns(self.options)?;
            let places =
                events.iter().zip(&mut turns).filter(|(event, _)| group.events.contains(event));
            places.for_each(|(_, place)| *place = of_group);
        }
        self.extend(events, turns, self.options)
    }
}
