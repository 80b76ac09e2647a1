//! The quick way to the values of a set's metrics, for the usual read in which all of them have one.
//! The twelve top-down shares have most of their arithmetic in common.

use super::inputs::Member;
use crate::counting::{Layout, Totals};
use crate::formula::{Batch, Formula, Line, Results};

#[derive(Debug, Default)]
pub(super) struct Shortcut {
    batch: Batch,
    /// The result of each event that has one.
    lines: Vec<Option<Line>>,
}

impl Shortcut {
    /// It is `None` if no event would gain by it.
    pub fn new(members: &[Member], layout: &Layout) -> Option<Self> {
        let mut shortcut = Self::default();
        for Member { recipe, first_input, .. } in members {
            let mut line = None;
            if let Some((inputs, formula)) = recipe.only_formula() {
                let number = |at| layout.first_alike(first_input + inputs.start + at);
                // An input that only its weight uses must have had a turn too.
                let mut each = (0..inputs.len()).map(|at| Formula::input(number(at)));
                if each.all(|input| shortcut.batch.add(&input).is_some()) {
                    line = shortcut.batch.add(&formula.renumbered(number));
                }
                if line.is_none() {
                    break;
                }
            }
            shortcut.lines.push(line);
        }
        shortcut.lines.iter().any(Option::is_some).then_some(shortcut)
    }

    /// Fills `results`, and tells whether every input was counted all the time. It is `None` if
    /// something is missing, and each event must then be evaluated by itself to learn what.
    #[inline]
    pub fn run(&self, totals: &Totals, results: &mut Results) -> Option<bool> {
        let mut are_whole = true;
        self.batch.run(results, |at| {
            let input = totals.input(at);
            are_whole &= input.running >= input.enabled;
            if input.had_no_turn() { f64::NAN } else { input.count as f64 }
        })?;
        Some(are_whole)
    }

    /// The value of the event at `position`, if the run gave it.
    #[inline]
    pub fn value(&self, position: usize, results: &Results) -> Option<f64> {
        Some(results.of((*self.lines.get(position)?)?)).filter(|value| value.is_finite())
    }
}
