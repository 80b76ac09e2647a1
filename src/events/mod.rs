//! From names and codes to recipes: which kernel events to count, and how to combine them.

mod recipe;

pub use recipe::{Part, Recipe, SharePart, Sum};
