//! Infix and postfix text to formulas.

use std::fmt;

use strum::VariantArray;
use winnow::Parser;
use winnow::ascii::digit1;
use winnow::combinator::{alt, delimited, repeat};
use winnow::error::EmptyError;
use winnow::token::{take_till, take_while};

use super::{Comparison, Decimal, Formula, MAX_DEPTH, MAX_STEPS, MAX_TEXT, Operator, Step};

/// What a name in a formula stands for.
#[derive(Clone, Debug)]
pub enum Binding {
    /// The input with this index.
    Input(usize),
    /// Another formula over the same inputs, which takes the name's place.
    Formula(Formula),
}

/// Why a text is not a formula.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormulaError {
    /// The character at which the trouble starts, counted from 1.
    pub column: usize,
    /// What is wrong there.
    pub cause: String,
}

impl fmt::Display for FormulaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at character {} of the formula: {}", self.column, self.cause)
    }
}

impl std::error::Error for FormulaError {}

type Parsed<T = ()> = Result<T, FormulaError>;

impl Formula {
    /// Parses numbers, names, `+ - * /`, parentheses, `min(a, b)`, `max(a, b)` and
    /// `x if a < b else y` (also `<=`, `>`, `>=`, `==`, `!=`).
    ///
    /// A name is made of letters, digits and `_ . : #`, and may hold settings such as `:c=4`.
    /// Any other name goes between braces, as `{page-faults}` does.
    /// `bind` says what it stands for, or why it stands for nothing.
    pub fn parse(
        text: &str,
        mut bind: impl FnMut(&str) -> Result<Binding, String>,
    ) -> Parsed<Self> {
        let mut reader = Reader::new(text, &mut bind)?;
        reader.conditional()?;
        reader.finish()
    }

    /// Parses PAPI's postfix, such as `N0|N1|4|*|+|`. `bind` is given `N0`, `N1` and `#`.
    pub fn parse_postfix(
        text: &str,
        mut bind: impl FnMut(&str) -> Result<Binding, String>,
    ) -> Parsed<Self> {
        let mut reader = Reader::new(text, &mut bind)?;
        loop {
            while reader.accept("|") {}
            if reader.rest.is_empty() {
                return reader.finish();
            }
            if let Some(operator) = reader.operator(Operator::VARIANTS) {
                reader.push(Step::Apply(operator))?;
            } else if let Some(test) = reader.comparison() {
                reader.push(Step::Choose(test))?;
            } else {
                reader.number_or_name()?;
            }
        }
    }
}

fn word<'t>(input: &mut &'t str) -> Result<&'t str, EmptyError> {
    let letters = take_while(1.., |c: char| c.is_ascii_alphanumeric() || "_.:#".contains(c));
    let setting = ('=', digit1).take();
    repeat::<_, _, (), _, _>(1.., alt((letters, setting))).take().parse_next(input)
}

fn decimal(text: &str) -> Option<Decimal> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let places = u8::try_from(fraction.len()).ok().filter(|places| *places <= 18)?;
    Some(Decimal { digits: [whole, fraction].concat().parse().ok()?, places })
}

/// A number such as `1e9`.
fn scaled(digits: &str, power: &str) -> Option<Decimal> {
    let Decimal { digits, places } = decimal(digits)?;
    Some(Decimal { digits: digits.checked_mul(10u64.checked_pow(power.parse().ok()?)?)?, places })
}

struct Reader<'a> {
    text: &'a str,
    /// What is left, with no leading space.
    rest: &'a str,
    /// `rest` as it was before the last token.
    last: &'a str,
    bind: &'a mut dyn FnMut(&str) -> Result<Binding, String>,
    steps: Vec<Step>,
    /// Values that `steps` leave on the stack.
    height: usize,
    nesting: usize,
}

impl<'a> Reader<'a> {
    fn new(
        text: &'a str,
        bind: &'a mut dyn FnMut(&str) -> Result<Binding, String>,
    ) -> Parsed<Self> {
        if text.len() > MAX_TEXT {
            return Err(FormulaError { column: 1, cause: format!("longer than {MAX_TEXT} bytes") });
        }
        let rest = text.trim_start();
        Ok(Self { text, rest, last: rest, bind, steps: Vec::new(), height: 0, nesting: 0 })
    }

    fn error(&self, at: &str, cause: String) -> FormulaError {
        FormulaError { column: self.text[..self.text.len() - at.len()].chars().count() + 1, cause }
    }

    fn expected(&self, what: &str) -> FormulaError {
        let found = self.rest.chars().next().map_or("the end".into(), |c| format!("{c:?}"));
        self.error(self.rest, format!("expected {what}, found {found}"))
    }

    fn token(&mut self, mut token: impl Parser<&'a str, &'a str, EmptyError>) -> Option<&'a str> {
        let (rest, found) = token.parse_peek(self.rest).ok()?;
        (self.last, self.rest) = (self.rest, rest.trim_start());
        Some(found)
    }

    fn accept(&mut self, symbol: &str) -> bool {
        let keyword = word.verify(|found: &str| found.eq_ignore_ascii_case(symbol));
        if symbol.starts_with(char::is_alphabetic) {
            self.token(keyword).is_some()
        } else {
            self.token(symbol).is_some()
        }
    }

    fn require(&mut self, symbol: &str) -> Parsed {
        if self.accept(symbol) { Ok(()) } else { Err(self.expected(&format!("'{symbol}'"))) }
    }

    fn operator(&mut self, among: &[Operator]) -> Option<Operator> {
        among.iter().copied().find(|operator| self.accept(operator.as_ref()))
    }

    fn comparison(&mut self) -> Option<Comparison> {
        Comparison::VARIANTS.iter().copied().find(|test| self.accept(test.as_ref()))
    }

    fn push(&mut self, step: Step) -> Parsed {
        let cause = match self.height.checked_sub(step.operands()) {
            None => format!("this operator needs {} operands before it", step.operands()),
            Some(MAX_DEPTH..) => format!("more than {MAX_DEPTH} operands wait for an operator"),
            Some(_) if self.steps.len() == MAX_STEPS => {
                format!("more than {MAX_STEPS} numbers, names and operators")
            }
            Some(below) => {
                self.height = below + 1;
                self.steps.push(step);
                return Ok(());
            }
        };
        Err(self.error(self.last, cause))
    }

    fn finish(self) -> Parsed<Formula> {
        match self.height {
            0 => Err(self.expected("a number or a name")),
            1 if self.rest.is_empty() => Ok(Formula { steps: self.steps }),
            _ => Err(self.expected("an operator")),
        }
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Parsed) -> Parsed {
        if self.nesting == MAX_DEPTH {
            return Err(self.error(self.last, format!("nested more than {MAX_DEPTH} deep")));
        }
        self.nesting += 1;
        inner(self)?;
        self.nesting -= 1;
        Ok(())
    }

    fn conditional(&mut self) -> Parsed {
        self.sum()?;
        if !self.accept("if") {
            return Ok(());
        }
        self.sum()?;
        let test = self.comparison().ok_or_else(|| self.expected("a comparison such as '<'"))?;
        self.sum()?;
        self.require("else")?;
        self.nested(Self::conditional)?;
        self.push(Step::Choose(test))
    }

    fn chain(&mut self, operators: &[Operator], operand: fn(&mut Self) -> Parsed) -> Parsed {
        operand(self)?;
        while let Some(operator) = self.operator(operators) {
            operand(self)?;
            self.push(Step::Apply(operator))?;
        }
        Ok(())
    }

    fn sum(&mut self) -> Parsed {
        self.chain(&[Operator::Add, Operator::Subtract], |reader| {
            reader.chain(&[Operator::Multiply, Operator::Divide], Self::operand)
        })
    }

    fn operand(&mut self) -> Parsed {
        if self.accept("-") {
            self.push(Step::whole(0))?;
            self.nested(Self::operand)?;
            self.push(Step::Apply(Operator::Subtract))
        } else if self.accept("(") {
            self.nested(Self::conditional)?;
            self.require(")")
        } else if let Some(function) = self.operator(&[Operator::Min, Operator::Max]) {
            for opening in ["(", ","] {
                self.require(opening)?;
                self.nested(Self::conditional)?;
            }
            self.require(")")?;
            self.push(Step::Apply(function))
        } else {
            self.number_or_name()
        }
    }

    fn number_or_name(&mut self) -> Parsed {
        if let Some(name) = self.token(delimited('{', take_till(1.., '}'), '}')) {
            return self.name(name.trim());
        }
        let word = self.token(word).ok_or_else(|| self.expected("a number or a name"))?;
        if word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
            let cause = || format!("{word} is not a number of at most 18 digits");
            let number = decimal(word).ok_or_else(|| self.error(self.last, cause()))?;
            return self.push(Step::Number(number));
        }
        match word.split_once(['e', 'E']).and_then(|(digits, power)| scaled(digits, power)) {
            Some(number) => self.push(Step::Number(number)),
            None => self.name(word),
        }
    }

    fn name(&mut self, word: &str) -> Parsed {
        match (self.bind)(word) {
            Ok(Binding::Input(index)) => self.push(Step::Input(index)),
            Ok(Binding::Formula(inner)) => inner.steps.iter().try_for_each(|step| self.push(*step)),
            Err(cause) => Err(self.error(self.last, format!("{word}: {cause}"))),
        }
    }
}
