//! What is needed to combine results across CPUs: where an event counts, and how its values combine.

use super::sources::user;
use super::{Event, Part, Recipe};
use crate::counting::Kind;
use crate::metrics::Combine;
use crate::perf::{Role, Unit};

impl Event {
    /// What counts it; nothing if it cannot be counted here.
    pub fn counting_units(self) -> Vec<Unit> {
        let inputs = self.recipe().map_or(&[][..], Recipe::inputs);
        // Time passes everywhere, so a rate is counted wherever its other inputs are.
        let is_time = |part: &&Part| part.terms.iter().all(|term| term.1.role == Role::WallClock);
        let parts = inputs.iter().flatten().filter(|part| inputs.len() == 1 || !is_time(part));
        parts.map(|part| part.unit).collect()
    }

    /// Whether a unit that cores share counts any of it, and so sees the work of the whole machine.
    pub fn is_node_wide(self) -> bool {
        self.component().has_node_wide_device()
            || self.counting_units().iter().any(|unit| matches!(unit, Unit::Shared { .. }))
    }

    /// Whether it sets what its own tasks did against what the whole machine did.
    pub fn mixes_scopes(self) -> bool {
        let is_shared = |unit: &Unit| matches!(unit, Unit::Shared { .. });
        self.is_node_wide() && !self.counting_units().iter().all(is_shared)
    }

    /// How its values combine over intervals and threads.
    pub fn combine(self) -> Combine {
        let adds_up = match self.recipe() {
            Ok(Recipe::Metric(metric)) => return metric.combine,
            Ok(Recipe::Ratio { .. }) => false,
            // Threads have their real time in common.
            Ok(Recipe::Count(sum)) => {
                sum.iter().flat_map(|part| &part.terms).all(|term| term.1.role != Role::WallClock)
            }
            Ok(Recipe::Device(probe)) => matches!(probe.kind, Kind::Count | Kind::RealCount),
            // A table's formula stands for a count, whatever its shape.
            Ok(Recipe::Computed { formula, .. }) => {
                formula.adds_up()
                    || user::events().is_ok_and(|users| users.find(self.name()).is_none())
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
