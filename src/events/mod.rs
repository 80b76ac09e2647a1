//! From names and codes to recipes: which kernel events to count, and how to combine them.

mod component;
mod event;
mod generic;
mod list;
mod recipe;
mod registry;
mod resolve;
mod trie;

pub use component::Component;
pub use event::{Event, ValueType};
pub use list::split_list;
pub use recipe::{Part, Recipe, SharePart, Sum};
