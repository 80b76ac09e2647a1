//! From names and codes to recipes: which kernel events to count, and how to combine them.
//!
//! [`Event::named`] takes every spelling. [`presets`], [`user_events`] and [`Component::natives`]
//! list what this machine has, and [`CoreType`] answers for the events of any known CPU.
//!
//! Inside, each layer imports only those before it. `names` takes a name apart, `cores` knows the CPU
//! and its PMUs, `event` is the handle, the `sources` say what names mean, `resolve` asks them in turn,
//! and `lookup` has the `registry` give the result its code. Metrics and the user's events are built
//! on other events, so `lookup` passes their sources the function that finds those.

mod catalogue;
mod combining;
pub(crate) mod cores;
mod define;
mod event;
mod flops;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
pub(crate) mod listing;
mod lookup;
mod meaning;
pub(crate) mod memo;
mod metrics;
pub(crate) mod names;
mod recipe;
mod registry;
mod resolve;
pub(crate) mod sources;
#[cfg(test)]
mod tests;
pub(crate) mod trie;

pub use crate::component::Component;
pub use crate::component::forwarded::{
    VARIABLE as FORWARD_VARIABLE, forwarded_from, named_library,
};
pub use crate::sync::lazy::unless_transient;
pub use catalogue::Entry;
pub use cores::identity::{Identity, IdentitySource, identity};
pub(crate) use cores::instances::counts_for_cpu;
pub(crate) use cores::stand_ins::general_stand_in;
pub use cores::sysfs::Scale;
pub use cores::{CoreType, core_types};
pub use event::Event;
pub(crate) use event::LookUp;
pub use flops::FlopEvent;
pub use listing::{presets, user_events};
pub use meaning::{Derivation, Derived};
pub(crate) use meaning::{Meaning, Resolved};
pub use metrics::{Assumed, Chosen};
pub use names::format::Format;
pub use names::list::{NameGroup, split_groups, split_list};
pub use names::modifiers::Modifier;
pub use names::syntax::MAX_NAME_LENGTH;
pub use recipe::{MetricRecipe, Part, Recipe, SlotCount, Sum, ValueType, Variant};
pub use registry::MAX_NAMES;
pub(crate) use sources::families::Family;
pub use sources::json;
pub use sources::topdown::share_name;
