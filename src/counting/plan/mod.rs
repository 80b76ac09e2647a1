//! From a list of inputs to the groups and devices that will count them.

mod grouping;
mod outline;
mod pieces;
mod samples;

pub use grouping::Verdicts;
pub use outline::{Duty, Place, Plan, PlannedGroup, Setting};
pub use pieces::cannot_overflow;

use super::Input;
use crate::Result;
use grouping::Grouping;

pub fn make(inputs: &[Input], setting: &Setting, verdicts: &mut Verdicts) -> Result<Plan> {
    let mut plan = Plan::default();
    let mut pieces = pieces::of(inputs, setting, &mut plan)?;
    pieces.sort_by_key(|piece| piece.site);
    for neighbours in pieces.chunk_by(|a, b| a.site == b.site) {
        Grouping::new(neighbours[0].site, setting, verdicts).place(neighbours, &mut plan)?;
    }
    plan.terms.sort_by_key(|term| (term.input, term.piece));
    Ok(plan)
}
