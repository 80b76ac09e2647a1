//! Many formulas run at once over doubles, with each part that they have in common computed once.

use super::evaluate::Value;
use super::{Formula, Step};

/// The most different steps in a batch. Their results are on the stack, perhaps of a signal handler.
const MAX_LINES: usize = 128;

/// Formulas over the same numbered inputs.
#[derive(Debug, Default)]
pub struct Batch {
    /// Each step, with the earlier lines whose results are its operands.
    lines: Vec<(Step, [u8; 4])>,
}

/// Stands for the result of one formula of a batch.
#[derive(Clone, Copy, Debug)]
pub struct Line(u8);

/// The values of a batch's formulas.
pub struct Results([f64; MAX_LINES]);

impl Batch {
    /// Takes in a formula, or is left as it was if it has no room for it.
    pub fn add(&mut self, formula: &Formula) -> Option<Line> {
        let (before, mut waiting) = (self.lines.len(), Vec::new());
        for &step in &formula.steps {
            let mut line = (step, [0; 4]);
            let operands = waiting.drain(waiting.len().checked_sub(step.operands())?..);
            line.1.iter_mut().zip(operands).for_each(|(to, from)| *to = from);
            let at = self.lines.iter().position(|known| *known == line).unwrap_or_else(|| {
                self.lines.push(line);
                self.lines.len() - 1
            });
            if at >= MAX_LINES {
                self.lines.truncate(before);
                return None;
            }
            waiting.push(at as u8);
        }
        waiting.pop().map(Line)
    }

    /// Gives each formula the value of [`Formula::real`], and returns `None` if any part of any has
    /// no value. It neither allocates nor panics.
    #[inline]
    pub fn run(&self, results: &mut Results, mut input: impl FnMut(usize) -> f64) -> Option<()> {
        for (at, (step, operands)) in self.lines.iter().enumerate() {
            let operand = |which: usize| results.of(Line(operands[which]));
            results.0[at % MAX_LINES] = match *step {
                Step::Input(index) => Some(input(index)).filter(|value| !value.is_nan()),
                Step::Number(number) => f64::number(number),
                Step::Apply(operator) => operand(0).apply(operator, operand(1)),
                Step::Choose(test) => {
                    operand(1).choose(test, operand(2), [Some(operand(0)), Some(operand(3))])
                }
            }?;
        }
        Some(())
    }
}

impl Results {
    /// Room for a [run](Batch::run).
    pub const EMPTY: Self = Self([0.0; MAX_LINES]);

    /// The value of one formula.
    #[inline]
    pub fn of(&self, line: Line) -> f64 {
        self.0[usize::from(line.0) % MAX_LINES]
    }
}
