//! Formulas back to text that the parsers accept.

use std::fmt;

use super::evaluate::Value;
use super::{Comparison, Decimal, Formula, Operator, Step};

impl Formula {
    /// The formula as people write it, with no more parentheses than it needs.
    pub fn infix<N: fmt::Display>(&self, name: impl Fn(usize) -> N) -> String {
        let printed = self.run(|index| Some(Infix(name(index).to_string(), Binds::Atom)));
        printed.map(|infix| infix.0).unwrap_or_default()
    }

    /// The formula as PAPI writes it, such as `N0|N1|+|`. PAPI has no `min`, `max` or
    /// comparisons; they appear as operators of two and of four operands.
    pub fn postfix(&self) -> String {
        let token = |step: &Step| match step {
            Step::Input(index) => format!("N{index}|"),
            Step::Number(number) => format!("{number}|"),
            Step::Apply(operator) => format!("{}|", operator.as_ref()),
            Step::Choose(test) => format!("{}|", test.as_ref()),
        };
        self.steps.iter().map(token).collect()
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = usize::from(self.places);
        let digits = format!("{:0width$}", self.digits, width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        write!(f, "{whole}{}{fraction}", if places > 0 { "." } else { "" })
    }
}

/// How tightly a piece of text holds together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binds {
    Conditional,
    Sum,
    Product,
    Atom,
}

struct Infix(String, Binds);

impl Infix {
    fn at_least(self, binds: Binds) -> String {
        if self.1 < binds { format!("({})", self.0) } else { self.0 }
    }
}

impl Value for Infix {
    fn number(number: Decimal) -> Option<Self> {
        Some(Self(number.to_string(), Binds::Atom))
    }

    fn apply(self, operator: Operator, right: Self) -> Option<Self> {
        let symbol = operator.as_ref();
        let (binds, tighter) = match operator {
            Operator::Add | Operator::Subtract => (Binds::Sum, Binds::Product),
            Operator::Multiply | Operator::Divide => (Binds::Product, Binds::Atom),
            Operator::Min | Operator::Max => {
                return Some(Self(format!("{symbol}({}, {})", self.0, right.0), Binds::Atom));
            }
        };
        Some(Self(format!("{} {symbol} {}", self.at_least(binds), right.at_least(tighter)), binds))
    }

    fn choose(self, test: Comparison, right: Self, [yes, no]: [Option<Self>; 2]) -> Option<Self> {
        let [yes, left, right] = [yes?, self, right].map(|part| part.at_least(Binds::Sum));
        let text = format!("{yes} if {left} {} {right} else {}", test.as_ref(), no?.0);
        Some(Self(text, Binds::Conditional))
    }
}
