//! The options of sets and of the library.

pub(crate) mod by_number;
pub(crate) mod changes;
pub(crate) mod defaults;
