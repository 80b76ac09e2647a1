//! The events that every region of a process records.

use super::problems::{Kind, Problems};
use crate::events::{Event, split_groups};
use crate::metrics::Missing;
use crate::{Error, ErrorKind, EventGroup, EventSet, Options, Result, missing_pmu};

const DEFAULTS: &str = "perf::TASK-CLOCK,PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_FP_OPS";
const DEFAULTS_WITHOUT_PMU: &str = "perf::TASK-CLOCK,perf::PAGE-FAULTS";

/// One event of the report.
#[derive(Debug)]
pub struct Column {
    /// Its name there.
    pub key: String,
    pub event: Event,
    /// Its value is the counter's since counting began, not the region's part of it.
    pub is_instant: bool,
}

impl Column {
    /// Whether its values in several calls add up.
    pub fn is_count(&self) -> bool {
        !self.is_instant && self.event.adds_up()
    }

    /// Why it has no value in any region, where that showed only after it was chosen.
    pub fn why_valueless(&self) -> Option<&'static str> {
        Some(match self.event.recipe().ok()?.probe()?.missing()? {
            Missing::Unpublished => {
                "no library had published it; check its spelling and letter case"
            }
            _ => {
                "it became a gauge or a double, or changed its kind, after its name was first used; \
                  have its library publish it before the first region"
            }
        })
    }

    /// The columns that one name stands for. A group of metrics has as many as this CPU gives.
    fn parse(typed: &str) -> Vec<Result<Self>> {
        let (name, is_instant) = match typed.rsplit_once('=') {
            Some((name, kind)) if kind.eq_ignore_ascii_case("instant") => (name, true),
            Some((name, kind)) if kind.eq_ignore_ascii_case("delta") => (name, false),
            _ => (typed, false),
        };
        let column = |name: &str, event: Result<Event>| {
            let event = event?.with_own_counts()?;
            let is_gauge =
                event.recipe().is_ok_and(|own| own.probe().is_some()) && !event.adds_up();
            Ok(Self { key: key(name, event.name()), event, is_instant: is_instant || is_gauge })
        };
        match Event::selected(name) {
            Ok(chosen) => {
                let given = chosen.into_iter().filter(|one| one.event.is_ok());
                given.map(|one| column(&one.name, one.event)).collect()
            }
            Err(error) => vec![Err(error)],
        }
    }
}

/// Scripts look for the name that was typed, and PAPI's for the usual letter case of a few.
fn key(typed: &str, usual: &str) -> String {
    const TAKEN: [&str; 4] = ["cycles", "real_time_nsec", "region_count", "parent_region_id"];
    let is_usual = typed.eq_ignore_ascii_case(usual) || TAKEN.contains(&typed);
    let key = if is_usual { usual } else { typed };
    // PAPI's script takes any key that contains "name" for the region's name.
    if TAKEN.contains(&key) { key.to_uppercase() } else { key.replace("name", "NAME") }
}

/// The events that can be counted together, and how.
pub struct Choice {
    pub columns: Vec<Column>,
    /// Those that take their turns together.
    groups: Vec<EventGroup>,
    options: Options,
    /// Whether a metric is among them, wherever it was named. All may then take turns.
    has_metric: bool,
}

impl Choice {
    /// From the events of `list`, or the defaults. It comes with a set that holds them.
    pub fn new(list: Option<&str>, options: Options, problems: &mut Problems) -> (Self, EventSet) {
        let defaults = || if missing_pmu().is_some() { DEFAULTS_WITHOUT_PMU } else { DEFAULTS };
        let asked = list.map(split_groups).filter(|groups| !groups.is_empty());
        let is_asked = asked.is_some();
        let listed = asked.unwrap_or_else(|| split_groups(defaults()));
        let typed = listed.iter().flat_map(|group| &group.names);
        let has_metric = typed.flat_map(|typed| Column::parse(typed)).flatten().any(|one| {
            one.event.recipe().is_ok_and(|own| own.may_take_turns()) && one.event.check().is_ok()
        });
        let mut choice = Self { columns: Vec::new(), groups: Vec::new(), options, has_metric };
        let mut set = EventSet::new();
        for (number, names) in (1..).zip(listed) {
            let mut group = EventGroup::new(&names);
            let own_turns = (options.multiplex && names.names.len() > 1).then_some(number);
            for typed in names.names.iter().filter(|typed| !typed.eq_ignore_ascii_case("NONE")) {
                for column in Column::parse(typed) {
                    let added =
                        column.and_then(|one| choice.add(one, &mut set, &mut group, own_turns));
                    // The defaults are whatever works, but having none of them needs explaining.
                    if let Some(error) =
                        added.err().filter(|_| is_asked || choice.columns.is_empty())
                    {
                        let may_rotate = error.kind() == ErrorKind::Conflict
                            && !options.multiplex
                            && !has_metric;
                        let cure = if may_rotate {
                            " (PAPI_MULTIPLEX=1 lets events take turns)"
                        } else {
                            ""
                        };
                        problems.note(Kind::DroppedEvent, typed, format_args!("{error}{cure}"));
                    }
                }
            }
            if own_turns.is_some() || options.multiplex && names.is_pinned {
                set = choice.regrouped(set, group, problems);
            }
        }
        // If turns were taken for a metric that was then dropped, other threads' sets need them too.
        choice.options.multiplex |= set.options().multiplex;
        (choice, set)
    }

    /// Adds a column of `group`, unless it is there. A group that takes its `own_turns` under a number
    /// has its own copy of an event that another has.
    fn add(
        &mut self,
        mut column: Column,
        set: &mut EventSet,
        group: &mut EventGroup,
        own_turns: Option<usize>,
    ) -> Result<()> {
        let known = |event| self.columns.iter().find(|other| other.event == event);
        let is_of_another = !group.events.contains(&column.event) && known(column.event).is_some();
        if let Some(number) = own_turns.filter(|_| is_of_another) {
            let again = EventGroup::repeated(column.event.name(), number);
            column.event = Event::named(&again)?;
            column.key = key(&again, column.event.name());
        }
        match known(column.event) {
            Some(other) if other.is_instant == column.is_instant => return Ok(()),
            Some(_) => return Err(Error::new(ErrorKind::Invalid, "it is both delta and instant")),
            None => match set.add_under(&[column.event], self.options) {
                // The metric that will let the set take turns may be yet to come.
                Err(error) if error.kind() == ErrorKind::Conflict && self.has_metric => {
                    set.add_under(&[column.event], Options { multiplex: true, ..self.options })?
                }
                added => added?,
            },
        }
        group.events.push(column.event);
        self.columns.push(column);
        Ok(())
    }

    /// A further set of these events.
    pub fn open(&self) -> Result<EventSet> {
        self.open_with(self.options)
    }

    fn open_with(&self, options: Options) -> Result<EventSet> {
        let mut set = EventSet::with_options(options)?;
        set.add_grouped(&Vec::from_iter(self.columns.iter().map(|one| one.event)), &self.groups)?;
        Ok(set)
    }

    /// `set` with `group` counted as one. If it cannot be, its events are dropped.
    fn regrouped(
        &mut self,
        mut set: EventSet,
        group: EventGroup,
        problems: &mut Problems,
    ) -> EventSet {
        self.groups.push(group);
        self.open_with(set.options()).unwrap_or_else(|error| {
            let dropped = self.groups.pop().map(|group| group.events).unwrap_or_default();
            let is_dropped =
                |one: &mut Column| dropped.contains(&one.event) && set.remove(one.event).is_ok();
            for column in self.columns.extract_if(.., is_dropped) {
                problems.note(Kind::DroppedEvent, &column.key, &error);
            }
            set
        })
    }
}
