//! A piece of text or a number, as people read it and as CSV holds it.

use std::borrow::Cow;

use console::Style;

use crate::printable::printable;

/// What a cell's colour says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    Accent,
    Good,
    Warning,
    Bad,
}

/// It never holds a control character.
#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub(super) shown: String,
    /// A number in full, or empty for a missing one; `None` for text.
    pub(super) number: Option<String>,
    pub tone: Tone,
}

impl Cell {
    pub fn text(text: impl AsRef<str>) -> Self {
        Self { shown: printable(text.as_ref()).into_owned(), ..Self::default() }
    }

    /// A number with its thousands apart. A missing one is `n/a`, and an empty field in CSV.
    pub fn number(value: impl Into<Option<f64>>, decimals: usize) -> Self {
        let Some(value) = value.into().filter(|value| value.is_finite()) else {
            return Self { shown: "n/a".into(), number: Some(String::new()), tone: Tone::Faint };
        };
        let shown = grouped(&format!("{value:.decimals$}"));
        Self { shown, number: Some(value.to_string()), tone: Tone::Plain }
    }

    pub fn count(value: impl Into<Option<i64>>) -> Self {
        let Some(digits) = value.into().map(|value| value.to_string()) else {
            return Self::number(None, 0);
        };
        Self { shown: grouped(&digits), number: Some(digits), tone: Tone::Plain }
    }

    /// `true` or `false`, which JSON holds as such and not as text.
    pub fn flag(value: bool) -> Self {
        Self { shown: value.to_string(), number: Some(value.to_string()), tone: Tone::Plain }
    }

    /// A number from 0 to 100, with one decimal.
    pub fn percent(value: impl Into<Option<f64>>) -> Self {
        Self::number(value, 1).unit("%")
    }

    /// A bar that is `width` columns long at a `fraction` of 1.
    pub fn bar(fraction: impl Into<Option<f64>>, width: usize) -> Self {
        let eighths = (fraction.into().unwrap_or(0.0).clamp(0.0, 1.0) * 8.0 * width as f64).round();
        let eighths = eighths as usize;
        let tip = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
        Self::text(format!("{:width$}", "█".repeat(eighths / 8) + tip)).tone(Tone::Accent)
    }

    /// Puts `unit` after a number that is there. CSV leaves it out.
    pub fn unit(mut self, unit: &str) -> Self {
        if self.number.as_ref().is_some_and(|digits| !digits.is_empty()) {
            self.shown += &printable(unit);
        }
        self
    }

    /// Pads a number to `width` columns, so that its column stays put as it changes.
    pub fn widened(self, width: usize) -> Self {
        Self { shown: format!("{:>width$}", self.shown), ..self }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub fn is_number(&self) -> bool {
        self.number.is_some()
    }

    /// What people see, without colour.
    pub fn shown(&self) -> &str {
        &self.shown
    }

    pub(super) fn json(&self) -> serde_json::Value {
        match &self.number {
            Some(digits) => digits.parse().unwrap_or_default(),
            None => self.shown.as_str().into(),
        }
    }

    /// Text that a spreadsheet would run as a formula gets an apostrophe in front.
    pub(super) fn field(&self) -> Cow<'_, str> {
        match &self.number {
            Some(digits) => digits.into(),
            None if self.shown.trim_start().starts_with(['=', '+', '-', '@']) => {
                format!("'{}", self.shown).into()
            }
            None => self.shown.as_str().into(),
        }
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::text(text)
    }
}

impl Tone {
    /// A cell of text in this tone.
    pub fn text(self, text: impl AsRef<str>) -> Cell {
        Cell::text(text).tone(self)
    }

    pub(super) fn style(self) -> Style {
        let style = Style::new().force_styling(true);
        match self {
            Self::Plain => style,
            Self::Strong => style.bold(),
            Self::Faint => style.dim(),
            Self::Accent => style.cyan(),
            Self::Good => style.green(),
            Self::Warning => style.yellow(),
            Self::Bad => style.red().bold(),
        }
    }
}

fn grouped(number: &str) -> String {
    let mut text = number.to_owned();
    let first = usize::from(number.starts_with('-'));
    let point = number.find('.').unwrap_or(number.len());
    (first + 1..point).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped_for_people_and_plain_in_csv() {
        for (value, shown) in [(0, "0"), (999, "999"), (-100, "-100"), (-1234567, "-1,234,567")] {
            assert_eq!(Cell::count(value).shown(), shown);
            assert_eq!(Cell::count(value).field(), value.to_string());
        }
        assert_eq!(Cell::number(1234.567, 2).shown(), "1,234.57");
        assert_eq!((Cell::percent(None).shown(), &*Cell::percent(f64::NAN).field()), ("n/a", ""));
    }

    #[test]
    fn names_stay_text() {
        assert_eq!(Cell::text("a\x1b[2J\u{9b}\né").shown(), r"a\u{1b}[2J\u{9b}\né");
        for formula in ["=1+1", " +1", "-1", "@SUM(A1)"] {
            assert_eq!(Cell::text(formula).field(), format!("'{formula}"));
        }
    }
}
