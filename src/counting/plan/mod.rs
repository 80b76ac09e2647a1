//! From a list of inputs to the groups and devices that will count them.

mod grouping;
mod needs;
mod outline;

pub use grouping::Verdicts;
pub use needs::cannot_overflow;
pub use outline::{Duty, Place, Plan, PlannedGroup, Setting, TIMES, Term};

use super::Input;
use crate::Result;
use grouping::Grouping;

pub fn make(inputs: &[Input], setting: &Setting, verdicts: &mut Verdicts) -> Result<Plan> {
    let mut plan = Plan::default();
    let mut needs = needs::of(inputs, setting, &mut plan)?;
    needs.sort_by_key(|need| need.site);
    for neighbours in needs.chunk_by(|a, b| a.site == b.site) {
        Grouping::new(neighbours[0].site, setting, verdicts).place(neighbours, &mut plan)?;
    }
    plan.terms.sort_by_key(|term| (term.input, term.piece));
    Ok(plan)
}
