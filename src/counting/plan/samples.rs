//! Groups that tell how far the scaled counts of a site may be off.
//!
//! Scaling takes the work in a group's turns to be like all the rest. To see whether it is, one event
//! is counted in a few groups at different places of the rotation. On steady work they agree.

use super::outline::{Place, Plan, PlannedGroup};
use crate::perf::Counter;

impl Plan {
    /// Puts the samples among the `count` rotating groups that begin at `first`. The last and the
    /// first are neighbours in the rotation, so that work which alternates with the turns shows too.
    pub(super) fn add_samples(&mut self, first: usize, count: usize, counter: Counter) {
        let sample = PlannedGroup { counters: vec![counter], ..self.groups[first].clone() };
        let places = [first, first + 1 + count / 2, first + 2 + count];
        for at in places {
            self.groups.insert(at, sample.clone());
            for term in &mut self.terms {
                if let Place::Group(group, _) = &mut term.place {
                    *group += usize::from(*group >= at);
                }
            }
        }
        self.samples.push(places);
    }
}
