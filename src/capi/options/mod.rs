//! The options of sets and of the library.

pub mod by_number;
pub mod changes;
pub mod defaults;
