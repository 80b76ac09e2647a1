//! The events and metrics that the options of a subcommand ask for.

use anyhow::{Result, anyhow, ensure};
use papirus::events::{Chosen, split_groups, split_list};
use papirus::{ErrorKind, Event, EventGroup};

use crate::saved::Omission;
use crate::values::omit;

#[derive(Default)]
pub struct Choice {
    /// Each once, under the name that it was first given.
    pub events: Vec<(String, Event)>,
    /// Which of them take their turns together, as perf's braces say.
    pub groups: Vec<EventGroup>,
    /// Those that cannot be counted here.
    pub omitted: Vec<Omission>,
}

/// The names in some lists, as they were typed. A list that was given must name something.
pub fn names(lists: &[String]) -> Result<Vec<String>> {
    let names: Vec<_> = lists.iter().flat_map(|list| split_list(list)).collect();
    ensure!(
        lists.is_empty() || !names.is_empty(),
        "the list of events is empty; name at least one"
    );
    Ok(names)
}

/// `event`, if it can be counted here.
pub fn usable(event: papirus::Result<Event>) -> papirus::Result<Event> {
    event.and_then(|event| event.check().map(|()| event))
}

/// For an event that needs a PMU: where there is none, that is the cause to give.
pub fn on_pmu(event: impl FnOnce() -> papirus::Result<Event>) -> papirus::Result<Event> {
    papirus::missing_pmu().map_or_else(event, Err)
}

impl Choice {
    /// The events in some lists. An event is counted again for each further group that has it.
    pub fn of_events(lists: &[String]) -> Result<Self> {
        names(lists)?;
        let mut all = Self::default();
        for (number, names) in (1..).zip(lists.iter().flat_map(|list| split_groups(list))) {
            let mut group = EventGroup::new(&names);
            for name in &names.names {
                let (mut name, mut event) = (name.clone(), Event::named(name)?);
                if names.names.len() > 1 && all.has(event) && !group.events.contains(&event) {
                    name = EventGroup::repeated(&name, number);
                    event = Event::named(&name)?;
                }
                event.recipe()?;
                if !all.has(event) {
                    let has_room = all.events.len() + 1 < papirus::EVENT_LIMIT;
                    ensure!(has_room, "too many events; count them in several runs");
                    all.events.push((name, event));
                    group.events.push(event);
                }
            }
            all.groups.push(group);
        }
        Ok(all)
    }

    fn has(&self, event: Event) -> bool {
        self.events.iter().any(|known| known.1 == event)
    }

    /// The events without their names.
    pub fn bare(&self) -> Vec<Event> {
        self.events.iter().map(|one| one.1).collect()
    }

    /// Adds an event, or else says why it is omitted.
    pub fn add(&mut self, name: &str, event: papirus::Result<Event>) {
        match event {
            Ok(event) if self.has(event) => {}
            Ok(event) => self.events.push((name.into(), event)),
            Err(error) => omit(&mut self.omitted, name, error.cause()),
        }
    }

    /// Adds the metrics in some lists of names and groups. Some of a group may be omitted, but not all.
    pub fn add_metrics(&mut self, lists: &[String]) -> Result<()> {
        let _reserved = (!lists.is_empty()).then(papirus::keep_pmu_reserved);
        for typed in names(lists)? {
            let refuse = |error: &papirus::Error| match error.kind() {
                ErrorKind::BadFile => error.clone().into(),
                _ => anyhow!("no {typed}: {}", error.cause()),
            };
            let tried =
                |Chosen { name, event }| (name, usable(event.and_then(Event::with_own_counts)));
            let metrics = Event::metrics(&typed).map_err(|error| refuse(&error))?;
            let metrics: Vec<_> = metrics.into_iter().map(tried).collect();
            if let Some((_, Err(error))) = metrics.first()
                && metrics.iter().all(|one| one.1.is_err())
            {
                return Err(refuse(error));
            }
            metrics.into_iter().for_each(|(name, event)| self.add(&name, event));
        }
        Ok(())
    }
}
