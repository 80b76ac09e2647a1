//! What is needed to combine results across CPUs: where an event counts, whether it adds up, and a
//! core's slots.

use super::meaning::{Meaning, Resolved};
use super::sources::user;
use super::{Component, CoreType, Event, Recipe};
use crate::Result;
use crate::counting::Kind;
use crate::metrics::Combine;
use crate::perf::Unit;
use crate::tables::Share;

impl Event {
    /// What counts it; nothing if it cannot be counted here.
    pub fn counting_units(self) -> Vec<Unit> {
        let inputs = self.recipe().map_or(&[][..], Recipe::inputs);
        inputs.iter().flatten().map(|part| part.unit).collect()
    }

    /// Whether a unit that cores share counts any of it, and so sees the work of the whole machine.
    pub fn is_node_wide(self) -> bool {
        self.counting_units().iter().any(|unit| matches!(unit, Unit::Shared { .. }))
    }

    /// How its values combine over intervals and threads.
    pub fn combine(self) -> Combine {
        let adds_up = match self.recipe() {
            Ok(Recipe::Metric(metric)) => return metric.combine,
            Ok(Recipe::Ratio { .. }) => false,
            Ok(Recipe::Device(probe)) => matches!(probe.kind, Kind::Count | Kind::RealCount),
            // A table's formula stands for a count, whatever its shape.
            Ok(Recipe::Computed { formula, .. }) => {
                formula.adds_up() || user::defines(self.name()) == Ok(false)
            }
            _ => true,
        };
        if adds_up { Combine::Sum } else { Combine::Never }
    }

    /// Whether its values can be added up. Those of a share cannot, nor those of a ratio or a rate.
    pub fn adds_up(self) -> bool {
        self.combine() == Combine::Sum
    }

    /// Whether `cpu` is of a kind that counts it.
    pub fn is_on(self, cpu: u32) -> bool {
        self.counting_units().iter().any(|unit| unit.is_on(cpu))
    }
}

impl CoreType {
    /// The slots that its top-down shares are parts of. Beside a share, it needs no more counters.
    pub fn slots_event(&self) -> Result<Event> {
        let share = Event::share(Share::Retiring, Some(self))?.recipe()?;
        let slots = &self.topdown_method()?.slots;
        let used = slots.inputs();
        let formula = slots.renumbered(|input| used.partition_point(|&at| at < input));
        Event::native(Resolved {
            name: self.aim("ISSUE_SLOTS"),
            component: Component::PerfEvent,
            description: "The issue slots that top-down shares are parts of".into(),
            meaning: Meaning::new(Recipe::Computed {
                inputs: used.iter().map(|&at| share.inputs()[at].clone()).collect(),
                formula,
            }),
        })
    }
}
