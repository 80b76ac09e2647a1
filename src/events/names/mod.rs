//! Names as people type them: their syntax and their look-up.

pub mod list;
pub mod modifiers;
pub mod resolve;
pub mod suggest;
pub mod syntax;
