//! A preset or a user's event, with the fields that the tools show for it.

use papirus::events::{Derivation, Derived, unless_transient};
use papirus::{Error, Event};

use super::Out;

/// As wide as the longest preset name and a space.
pub const NAME_WIDTH: usize = 13;

pub struct Preset {
    pub event: Event,
    /// Why it cannot be added to a set.
    pub refusal: Option<Error>,
}

impl Preset {
    pub fn check(event: Event) -> papirus::Result<Self> {
        Ok(Self { event, refusal: unless_transient(event.query())?.err() })
    }

    pub fn is_available(&self) -> bool {
        self.refusal.is_none()
    }

    /// Scripts take an event without terms as unavailable, so a refused one shows none.
    fn derived(&self) -> Option<&'static Derived> {
        self.event.derived().filter(|_| self.is_available())
    }

    pub fn terms(&self) -> &'static [String] {
        self.derived().map_or(&[], |derived| &derived.terms)
    }

    pub fn derivation(&self) -> Derivation {
        self.derived().map_or(Derivation::Single, |derived| derived.derivation)
    }

    pub fn is_derived(&self) -> bool {
        !matches!(self.derivation(), Derivation::Single | Derivation::Compound)
    }

    pub fn postfix(&self) -> String {
        self.derived().map(Derived::postfix).unwrap_or_default()
    }

    /// Why it is refused, or else its accuracy and what a user should know.
    pub fn note(&self) -> String {
        self.refusal.as_ref().map_or_else(|| self.event.remarks(), |refusal| refusal.cause().into())
    }

    /// One row under [`print_heading`].
    pub fn print_row(&self, with_availability: bool, note: &str, out: &mut Out) {
        let word = |truth| if truth { "Yes" } else { "No" };
        let event = self.event;
        write!(out, "{:NAME_WIDTH$}{:#x}  ", format!("{event} "), event.code());
        if with_availability {
            write!(out, "{:6}", word(self.is_available()));
        }
        write!(out, "{:5}{}", word(self.is_derived()), event.description());
        if !note.is_empty() {
            write!(out, " ({note})");
        }
        writeln!(out);
    }
}

pub fn print_heading(with_availability: bool, out: &mut Out) {
    let available = if with_availability { "Avail " } else { "" };
    writeln!(out, "    Name        Code    {available}Deriv Description (Note)");
}
