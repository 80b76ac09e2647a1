//! What is needed to combine results across CPUs: where an event counts, whether it adds up, and a
//! core's slots.

use super::meaning::{Meaning, Resolved};
use super::sources::user;
use super::{Component, CoreType, Event, Part, Recipe};
use crate::Result;
use crate::perf::Unit;
use crate::tables::Share;

impl Event {
    /// What counts it; nothing if it cannot be counted here.
    pub fn counting_units(self) -> Vec<Unit> {
        match self.recipe() {
            Ok(Recipe::Share(parts)) => parts.iter().map(|part| part.unit).collect(),
            Ok(recipe) => recipe.sums().iter().flatten().map(|part| part.unit).collect(),
            Err(_) => Vec::new(),
        }
    }

    /// Whether a unit that cores share counts any of it, and so sees the work of the whole machine.
    pub fn is_node_wide(self) -> bool {
        self.counting_units().iter().any(|unit| matches!(unit, Unit::Shared { .. }))
    }

    /// Whether its values can be added up over intervals and threads. Those of a share cannot, nor
    /// those of a user's ratio or rate.
    pub fn adds_up(self) -> bool {
        match self.recipe() {
            Ok(Recipe::Share(_)) => false,
            // A table's formula stands for a count, whatever its shape.
            Ok(Recipe::Computed { formula, .. }) => {
                formula.adds_up() || user::defines(self.name()) == Ok(false)
            }
            _ => true,
        }
    }

    /// Whether `cpu` is of a kind that counts it.
    pub fn is_on(self, cpu: u32) -> bool {
        self.counting_units().iter().any(|unit| unit.is_on(cpu))
    }
}

impl CoreType {
    /// The slots that its top-down shares are parts of. Beside a share, it needs no more counters.
    pub fn slots_event(&self) -> Result<Event> {
        let Recipe::Share(parts) = Event::share(Share::Retiring, Some(self))?.recipe()? else {
            unreachable!("a share's recipe is a share");
        };
        let share = &parts[0];
        let used = share.slots.inputs();
        let alone =
            |&at: &usize| vec![Part { unit: share.unit, terms: vec![(1, share.counters[at])] }];
        let formula = share.slots.renumbered(|input| used.partition_point(|&at| at < input));
        Event::native(Resolved {
            name: self.aim("ISSUE_SLOTS"),
            component: Component::PerfEvent,
            description: "The issue slots that top-down shares are parts of".into(),
            meaning: Meaning::new(Recipe::Computed {
                inputs: used.iter().map(alone).collect(),
                formula,
            }),
        })
    }
}
