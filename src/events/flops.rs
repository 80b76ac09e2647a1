//! A core's floating-point operations, as events.

use super::sources::presets::{class_name, count};
use super::{CoreType, Event};
use crate::Result;
use crate::tables::{Accuracy, FlopClass, Precision, Width};

/// The floating-point operations of one precision and width, on one kind of core.
#[derive(Clone, Copy, Debug)]
pub struct FlopEvent {
    /// The operands' format.
    pub precision: Precision,
    /// The instructions' width.
    pub width: Width,
    /// Counts the operations. It may be an estimate: see [`Event::accuracy`].
    pub event: Event,
}

impl CoreType {
    /// Its floating-point operations, in classes that do not overlap. The error says why a core has
    /// none.
    pub fn flop_events(&self) -> Result<Vec<FlopEvent>> {
        let classes = &self.table()?.flops;
        if classes.is_empty() {
            count(self, "PAPI_FP_OPS", true)?;
        }
        let event = |class: &FlopClass| {
            let suffix =
                if class.operations.accuracy == Accuracy::Estimate { ":estimate" } else { "" };
            let event = Event::named(&self.aim(&(class_name(class) + suffix)))?;
            Ok(FlopEvent { precision: class.precision, width: class.width, event })
        };
        classes.iter().map(event).collect()
    }
}
