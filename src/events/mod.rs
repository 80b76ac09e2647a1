//! From names and codes to recipes: which kernel events to count, and how to combine them.
//!
//! [`Event::named`] takes every spelling. [`presets`], [`user_events`] and [`Component::natives`]
//! list what this machine has, and [`CoreType`] answers for the events of any known CPU.

mod catalogue;
mod component;
mod cores;
mod event;
mod families;
mod format;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod generic;
mod identity;
pub mod json;
mod libpfm;
mod list;
mod listing;
mod meaning;
mod modifiers;
mod native;
mod presets;
mod rapl;
mod recipe;
mod registry;
mod resolve;
mod roles;
mod shared;
mod site;
mod suggest;
mod syntax;
mod sysfs;
#[cfg(test)]
mod tests;
mod topdown;
mod trials;
mod trie;
mod user;
mod weights;

pub use crate::sys::lazy::lasting;
pub use catalogue::Entry;
pub use component::Component;
pub use cores::{CoreType, core_types};
pub use event::{Event, ValueType};
pub use format::Format;
pub use identity::{Identity, IdentitySource, identity};
pub use list::split_list;
pub use listing::{Native, NativeMask, presets, user_events};
pub use meaning::{Derivation, Derived};
pub use modifiers::Modifier;
pub use presets::FlopEvent;
pub use recipe::{Part, Recipe, SharePart, Sum};
pub use registry::MAX_NAMES;
pub use syntax::MAX_NAME_LENGTH;
pub use sysfs::Scale;
pub use topdown::share_name;

use crate::sys::{lazy, text_files as files};
