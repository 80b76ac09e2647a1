//! The calls that need no initialisation and no event set.

pub(crate) mod counter_array;
pub(crate) mod implicit_set;
pub(crate) mod rates;
pub(crate) mod regions;
