//! From names and codes to recipes: which kernel events to count, and how to combine them.

mod component;
mod event;
mod generic;
mod recipe;
mod registry;
mod resolve;
mod trie;

pub use component::Component;
pub use event::{Event, ValueType};
pub use recipe::{Part, Recipe, SharePart, Sum};
