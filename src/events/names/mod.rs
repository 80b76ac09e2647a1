//! Names as people type them: their shapes, modifiers and fields. Nothing here knows a CPU.

pub mod format;
pub mod list;
pub mod modifiers;
mod numbers;
pub mod syntax;

pub use numbers::{number, raw_code};
