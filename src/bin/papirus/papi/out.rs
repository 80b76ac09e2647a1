//! Where a tool prints.

use std::fmt;
use std::io::{self, Write};

/// Text on its way to stdout. It is gathered first, so that `write!` to it cannot fail.
#[derive(Default)]
pub struct Out(pub Vec<u8>);

impl Out {
    /// What `write!` and `writeln!` call.
    pub fn write_fmt(&mut self, text: fmt::Arguments) {
        self.0.write_fmt(text).expect("a vector takes any text");
    }

    /// A line of `width` times `character`.
    pub fn rule(&mut self, character: &str, width: usize) {
        writeln!(self, "{}", character.repeat(width));
    }

    /// Prints what has been gathered.
    pub fn flush(&mut self) -> io::Result<()> {
        io::stdout().write_all(&std::mem::take(&mut self.0))?;
        io::stdout().flush()
    }
}
